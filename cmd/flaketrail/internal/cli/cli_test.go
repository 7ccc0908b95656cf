package cli

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// shell runs commands with a database of its own, and every upstream on loopback.
type shell struct {
	t   *testing.T
	env map[string]string
}

func newShell(t *testing.T, c *citest.CI) shell {
	t.Helper()
	env := map[string]string{"FLAKETRAIL_DATABASE_URL": storetest.URL(t), "FLAKETRAIL_JOBS": ".*", "FLAKETRAIL_SINCE": "2019-01-01"}
	url := c.Serve(t)
	for _, name := range []string{"GCS_ENDPOINT", "RELEASE_CONTROLLER", "JIRA_URL", "BUGZILLA_URL", "GITHUB_URL"} {
		env["FLAKETRAIL_"+name] = url
	}
	return shell{t: t, env: env}
}

// outcome is how a command ended.
type outcome struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

func (s shell) run(stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	code := Main(s.t.Context(), args, Process{
		Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr, Getenv: func(name string) string { return s.env[name] },
	})
	return outcome{t: s.t, code: code, stdout: stdout.String(), stderr: stderr.String()}
}

// want checks the exit code, and that the output and the errors each hold a text.
func (o outcome) want(code int, stdout, stderr string) {
	o.t.Helper()
	if o.code != code || !strings.Contains(o.stdout, stdout) || !strings.Contains(o.stderr, stderr) {
		o.t.Errorf("exit %d, output %q, errors %q\nwant exit %d, %q and %q", o.code, o.stdout, o.stderr, code, stdout, stderr)
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	t.Parallel()
	root := newParser(Process{Stdout: io.Discard, Stderr: io.Discard}).Model.Node
	for _, command := range root.Leaves(false) {
		var words []string
		for node := command; node.Type == kong.CommandNode; node = node.Parent {
			words = append([]string{node.Name}, words...)
		}
		help := shell{t: t}.run("", append(words, "--help")...)
		help.want(0, "Example", "")
		if strings.Count(help.stdout, "Usage:") != 1 || help.stderr != "" {
			t.Errorf("%v --help printed more than its help:\n%s%s", words, help.stdout, help.stderr)
		}
	}
}

func TestUsage(t *testing.T) {
	t.Parallel()
	sh := shell{t: t}
	sh.run("").want(0, "Commands:", "")
	sh.run("", "snyc").want(exitUsage, "", `did you mean "sync"`)
	sh.run("", "ingest").want(exitUsage, "", "flaketrail ingest --help")
	sh.run("", "version").want(0, "classifier", "")
	sh.run("", "completion", "bash").want(0, "complete ", "")
}

func TestSyncAndIngestSayWhatHappened(t *testing.T) {
	t.Parallel()
	c := citest.New()
	tag := citest.Tag("4.22.0-0.nightly", time.Date(2026, 6, 1, 8, 0, 0, 0, time.UTC))
	c.AddPayload(citest.Payload{Tag: tag})
	at := c.AddRun(citest.Run{Payload: tag, Fault: citest.OperatorFault("dns", "NoPods", "no DNS pod is ready")})
	sh := newShell(t, c)

	sh.run("", "sync").want(0, "1 new run, 1 new or changed payload.", "")
	sh.run("", "ingest", "nowhere", "gs://"+at.Bucket+"/"+at.Path).want(exitFailed, "cause: dns", "nowhere: it is neither a folder nor the URL of a run")

	c.SetTrouble(citest.Trouble{Down: http.StatusForbidden})
	closed := sh.run("", "sync")
	closed.want(exitFailed, "", "no access")
	if closed.stdout != "" {
		t.Errorf("a closed bucket printed %q", closed.stdout)
	}
}

func TestLogTextCannotControlTheTerminal(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	say(&out, "%s", "a\x1b[2J\x1b]0;title\x07b")
	if strings.ContainsAny(out.String(), "\x1b\x07") {
		t.Errorf("printed %q", out.String())
	}
}
