package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
)

// asProgram makes the test binary flaketrail itself, so that tests have real processes to kill.
const asProgram = "RUN_AS_FLAKETRAIL"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	os.Exit(m.Run())
}

// regressedCI has twelve payloads with five runs each. The seventh brings a fault.
func regressedCI() *citest.CI {
	c := citest.New()
	for n := range 12 {
		tag := citest.Tag("4.22.0-0.nightly", time.Date(2026, 6, 1, 8*n, 0, 0, 0, time.UTC))
		c.AddPayload(citest.Payload{Tag: tag, Changes: []ci.Change{citest.PullRequest("cluster-dns-operator", 100+n, "Change a probe")}})
		for i := range 5 {
			run := citest.Run{Payload: tag}
			if n >= 6 && i > 0 {
				run.Fault = citest.OperatorFault("dns", "NoPods", "no DNS pod is ready on {node}")
			}
			c.AddRun(run)
		}
	}
	return c
}

// site starts processes that share a database and an upstream on loopback.
type site struct {
	t     testing.TB
	flags []string
}

func newSite(t testing.TB, upstream string, database ...string) site {
	flags := []string{"--jobs=.*", "--since=2019-01-01"}
	for _, name := range []string{"gcs-endpoint", "release-controller", "jira-url", "bugzilla-url", "github-url"} {
		flags = append(flags, "--"+name+"="+upstream)
	}
	return site{t: t, flags: append(flags, database...)}
}

type process struct {
	t      testing.TB
	cmd    *exec.Cmd
	output string // a file, so that waiting for the process does not wait for its children
	ended  chan struct{}
}

func (s site) start(args ...string) *process {
	s.t.Helper()
	p := &process{t: s.t, output: filepath.Join(s.t.TempDir(), "output"), ended: make(chan struct{})}
	output, err := os.Create(p.output)
	if err != nil {
		s.t.Fatal(err)
	}
	defer output.Close()
	p.cmd = exec.Command(os.Args[0], slices.Concat(args, s.flags)...)
	p.cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FLAKETRAIL_") }), asProgram+"=1")
	p.cmd.Stdout, p.cmd.Stderr = output, output
	if err := p.cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	go func() { _ = p.cmd.Wait(); close(p.ended) }()
	s.t.Cleanup(func() { p.signal(syscall.SIGTERM) })
	return p
}

// signal sends a signal and waits for the end.
func (p *process) signal(sig syscall.Signal) {
	_ = p.cmd.Process.Signal(sig) // it may have ended
	<-p.ended
}

func (p *process) said() string {
	text, _ := os.ReadFile(p.output)
	return string(text)
}

// want waits for the end, and checks the exit code and that the output holds a text.
func (p *process) want(code int, text string) {
	p.t.Helper()
	<-p.ended
	if got := p.cmd.ProcessState.ExitCode(); got != code || !strings.Contains(p.said(), text) {
		p.t.Fatalf("%s ended with %d, want %d and %q:\n%s", p.cmd.Args[1], got, code, text, p.said())
	}
}

// await waits, while the process lives, until done reports true.
func (p *process) await(done func() bool) {
	p.t.Helper()
	for !done() {
		select {
		case <-p.ended:
			p.t.Fatalf("%s ended early:\n%s", p.cmd.Args[1], p.said())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

var servingLine = regexp.MustCompile(`msg=serving url=(\S+)`)

// serve starts the service and returns its URL.
func (s site) serve(args ...string) (*process, string) {
	s.t.Helper()
	p := s.start(append([]string{"serve", "--listen=127.0.0.1:0"}, args...)...)
	p.await(func() bool { return servingLine.MatchString(p.said()) })
	return p, servingLine.FindStringSubmatch(p.said())[1]
}

// stored serves the site for a moment and returns its answers. The service must end cleanly on SIGTERM.
func (s site) stored() []string {
	s.t.Helper()
	p, url := s.serve("--no-sync")
	lines := answers(s.t, url)
	p.signal(syscall.SIGTERM)
	p.want(0, "stopped")
	return lines
}
