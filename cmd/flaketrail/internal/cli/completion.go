package cli

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `Example, for ~/.bashrc:

    source <(flaketrail completion bash)`
}

// Each script has the shell ask the binary itself, so none goes out of date.
var completionScripts = map[string]string{
	"bash": `complete -o default -C flaketrail flaketrail`,
	"zsh": `autoload -U +X compinit bashcompinit && compinit && bashcompinit
complete -o default -C flaketrail flaketrail`,
	"fish": `complete -c flaketrail -a '(env COMP_LINE=(commandline -cp) flaketrail)'`,
}

func (c *completionCmd) Run(proc Process) error {
	say(proc.Stdout, "%s", completionScripts[c.Shell])
	return nil
}
