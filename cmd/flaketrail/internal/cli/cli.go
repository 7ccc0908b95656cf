// Package cli is flaketrail's command line: settings, wiring and output, a file per command.
package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/gcs"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/internal/upstream/release"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/web/view"
)

// Exit codes.
const (
	exitFailed = 1
	exitUsage  = 2
)

// Process is what a command has of the outside world. Results go to Stdout, progress and logs to Stderr.
type Process struct {
	Version        string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
	// LimitMemory sets the garbage collector's goal for the whole process. It may be nil.
	LimitMemory func(bytes int64) int64
}

// commands are run by their method Run(context.Context, Process) error. The tag example ends a
// command's help. One with several examples gives them in its method Help.
type commands struct {
	Serve  serveCmd  `cmd:"" help:"Run the web UI, the API, the scheduler and the workers." example:"serve --since 7d --listen 127.0.0.1:8080"`
	Demo   demoCmd   `cmd:"" help:"Serve a simulated CI, offline." example:"demo --listen 127.0.0.1:8081"`
	Sync   syncCmd   `cmd:"" help:"Make one pass: discover, ingest, classify, analyse, refresh bugs." example:"sync --since 3d --jobs '.*-5\\.0-.*aws.*upgrade.*'"`
	Ingest ingestCmd `cmd:"" help:"Ingest single runs, by URL or from a folder." example:"ingest https://prow.ci.openshift.org/view/gs/BUCKET/logs/JOB/BUILD ./downloaded-run"`
	Worker workerCmd `cmd:"" help:"Work on the jobs of a shared database, and nothing else." example:"worker --database-url postgres://flaketrail@db/flaketrail"`

	Classify classifyCmd `cmd:"" help:"Find the signatures in a log, a JUnit file or a bug report."`
	Bisect   bisectCmd   `cmd:"" help:"Find the payloads that introduced a failure, and the change to look at."`
	Explain  explainCmd  `cmd:"" help:"Say why a payload was rejected, and what to do."`
	Search   searchCmd   `cmd:"" help:"Search failures, kept logs and bugs with a regex." example:"search 'lease.*(lost|expired)' --name=aws --window=14d"`
	Rules    rulesCmd    `cmd:"" help:"List, preview, save, delete, export and import rules." example:"rules preview --title='Cloud quota exceeded' --text='(?i)quota (exceeded|reached)'"`
	Bug      bugCmd      `cmd:"" help:"Link bugs to signatures, and see whether their fixes worked." example:"bug link 3f9c1a7be204 OCPBUGS-123 --server https://flaketrail.example.com"`

	Backup     backupCmd     `cmd:"" help:"Copy the database to a file." example:"backup flaketrail.backup"`
	Restore    restoreCmd    `cmd:"" help:"Fill a new database from a backup." example:"restore flaketrail.backup --data-dir ./restored"`
	Version    versionCmd    `cmd:"" help:"Print the version." example:"version"`
	Completion completionCmd `cmd:"" help:"Print the script that completes commands in a shell."`
}

// Main runs the command that args name, and returns its exit code.
func Main(ctx context.Context, args []string, proc Process) int {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	// Help and completion end the program through kong's exit function, which must not end a test.
	exited := -1
	parser := newParser(proc, kong.BindTo(ctx, (*context.Context)(nil)), kong.Exit(func(code int) { exited = code }))
	if kongplete.Complete(parser); exited >= 0 {
		return exited
	}
	command, err := parser.Parse(args)
	if exited >= 0 {
		return exited
	}
	if err != nil {
		say(proc.Stderr, "flaketrail: %s\nSee \"flaketrail %s--help\".", err, selected(err))
		return exitUsage
	}
	if err := command.Run(); err != nil {
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			err = errors.New("interrupted")
		}
		say(proc.Stderr, "flaketrail: %s", err)
		return exitFailed
	}
	return 0
}

func newParser(proc Process, extra ...kong.Option) *kong.Kong {
	return kong.Must(&commands{}, append([]kong.Option{
		kong.Name("flaketrail"),
		kong.Description("Track flakes and regressions in OpenShift's upgrade CI.\n\nTry \"flaketrail demo\" first, then \"flaketrail serve\"."),
		kong.Writers(proc.Stdout, proc.Stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 110}),
		kong.ValueFormatter(helpWithVariable),
		kong.PostBuild(addExamples),
		kong.Resolvers(&resolver{getenv: proc.Getenv}),
		kong.Bind(proc),
		kong.Vars{
			"list_window": view.ListWindow,
			"stale_after": strings.TrimSuffix(ci.StaleAfter.String(), "0m0s"),
			"gcs":         gcs.DefaultEndpoint, "bucket": prow.DefaultBucket, "controller": release.DefaultController,
			"jira": tracker.DefaultJiraURL, "project": tracker.DefaultJiraProject,
			"bugzilla": tracker.DefaultBugzillaURL, "github": tracker.DefaultGitHubURL,
			"user_header": access.DefaultUserHeader,
		},
	}, extra...)...)
}

// selected returns the command that a parse error arose in, with a final space, or nothing.
func selected(err error) string {
	if parse, ok := errors.AsType[*kong.ParseError](err); ok && parse.Context != nil && parse.Context.Selected() != nil {
		return parse.Context.Selected().Path() + " "
	}
	return ""
}

// addExamples ends the help of each command that has the tag example with those arguments.
func addExamples(k *kong.Kong) error {
	return kong.Visit(k.Model, func(visited kong.Visitable, next kong.Next) error {
		if node, ok := visited.(*kong.Node); ok && node.Tag.Has("example") {
			node.Detail = strings.TrimSpace(node.Detail + "\n\nExample:\n\n    flaketrail " + node.Tag.Get("example"))
		}
		return next(nil)
	})
}
