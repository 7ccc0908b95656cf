package cli

import (
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
)

const maxConfigSize = 1 << 20

// A setting is a flag with a group. It can also come from a variable, and failing that from the YAML file.
func isSetting(flag *kong.Flag) bool { return flag != nil && flag.Group != nil }

func variableOf(flag *kong.Flag) string {
	return "FLAKETRAIL_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

func helpWithVariable(value *kong.Value) string {
	if !isSetting(value.Flag) {
		return value.Help
	}
	return fmt.Sprintf("%s ($%s)", value.Help, variableOf(value.Flag))
}

// resolver supplies the settings that no flag gave. kong's own would let the file override a variable.
type resolver struct {
	getenv func(string) string
	loaded bool
	file   map[string]string // by flag name
	err    error             // kept for Validate, since kong would blame whichever flag was being resolved
}

func (r *resolver) Validate(*kong.Application) error { return r.err }

func (r *resolver) Resolve(ctx *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if !isSetting(flag) {
		return nil, nil
	}
	if !r.loaded {
		r.loaded, r.err = true, r.load(ctx)
	}
	value, set := r.file[flag.Name]
	// An empty variable counts as unset, as Compose and Kubernetes write one.
	if variable := r.getenv(variableOf(flag)); variable != "" && r.err == nil {
		value, set = variable, true
		if err := checkValue(flag, value); err != nil {
			r.err = fmt.Errorf("%s: %w", variableOf(flag), err)
		}
	}
	if !set || r.err != nil {
		return nil, nil
	}
	return value, nil
}

// checkValue parses a value ahead of kong, whose error would name only the flag.
func checkValue(flag *kong.Flag, value string) error {
	scan := kong.ScanFromTokens(kong.Token{Type: kong.FlagValueToken, Value: value})
	return flag.Mapper.Decode(&kong.DecodeContext{Value: flag.Value, Scan: scan}, reflect.New(flag.Target.Type()).Elem())
}

func (r *resolver) load(ctx *kong.Context) error {
	path := r.getenv("FLAKETRAIL_CONFIG")
	for _, flag := range ctx.Flags() {
		if given, _ := ctx.FlagValue(flag).(string); flag.Name == "config" && given != "" {
			path = given
		}
	}
	if path == "" {
		return nil
	}
	file, err := os.Open(kong.ExpandPath(path))
	if err != nil {
		return fmt.Errorf("read the settings: %w", err)
	}
	defer file.Close()
	text, err := textfile.Read(file, maxConfigSize)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	r.file, err = parseSettings(path, text, settingsOf(ctx.Model.Node))
	return err
}

// settingsOf returns the settings of all commands, since one file serves them all.
func settingsOf(root *kong.Node) map[string]*kong.Flag {
	settings := map[string]*kong.Flag{}
	_ = kong.Visit(root, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok && isSetting(flag) && flag.Name != "config" {
			settings[flag.Name] = flag
		}
		return next(nil)
	})
	return settings
}
