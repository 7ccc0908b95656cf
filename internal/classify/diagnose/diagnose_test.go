package diagnose_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/diagnose"
)

func TestResultsMergeOverFiles(t *testing.T) {
	t.Parallel()
	report := mustRun(t, failedRun, files{
		junitDir + "a.xml":             suite("one", fail("retried", "x"), fail("twin", "x"), element("skipped", "<skipped/>")),
		junitDir + "b.xml":             suite("one", pass("retried")),
		junitDir + "c.xml":             suite("two", pass("twin")),
		junitDir + "cut.xml":           `<testsuite name="three">` + fail("lost", "x"),
		"artifacts/junit_operator.xml": suite("operator", pass("Build image x from the repository")),
	}, diagnose.Options{})
	want := &ci.TestResults{
		Passed: []ci.TestKey{{Suite: "two", Name: "twin"}},
		Failed: []ci.TestKey{{Suite: "one", Name: "twin"}},
		Flaked: []ci.TestKey{{Suite: "one", Name: "retried"}},
	}
	if diff := cmp.Diff(want, report.Tests); diff != "" {
		t.Error(diff)
	}
	wantGap(t, report, "cut.xml", ci.Unparsable)
	wantGap(t, report, "build-log.txt", ci.NotGathered)
	wantGap(t, report, "journal", ci.NotGathered)
}

func wantGap(t *testing.T, report ci.Report, artifact string, kind ci.GapKind) {
	t.Helper()
	if !slices.ContainsFunc(report.Gaps, func(g ci.Gap) bool { return strings.Contains(g.Artifact, artifact) && g.Kind == kind && g.Detail != "" }) {
		t.Errorf("no gap says that %s is %s: %v", artifact, kind, report.Gaps)
	}
}

// watched records what is asked of a run's files, and may fail to deliver one.
type watched struct {
	files
	broken   string
	mu       sync.Mutex
	requests []string
}

func (w *watched) List(ctx context.Context, dir, glob string) ([]ci.Artifact, error) {
	w.requests = append(w.requests, "list")
	return w.files.List(ctx, dir, glob)
}

func (w *watched) Read(ctx context.Context, name string, parse func(io.Reader) error) error {
	w.mu.Lock()
	w.requests = append(w.requests, name)
	w.mu.Unlock()
	if name == w.broken {
		return ci.ErrUnavailable
	}
	// As after a transfer that broke half way.
	_ = parse(strings.NewReader(w.files[name][:len(w.files[name])/2]))
	return w.files.Read(ctx, name, parse)
}

var complete = cascade.with(files{
	"artifacts/e2e-upgrade/openshift-e2e-test/build-log.txt":                       "warning: slow\n",
	"artifacts/e2e-upgrade/gather-extra/build-log.txt":                             "gathering\n",
	"artifacts/e2e-upgrade/gather-must-gather/artifacts/must-gather/junit/own.xml": suite("never", fail("read", "x")),
	gatherDir + "pods.json":              "{}",
	gatherDir + "nodes.json":             list(),
	gatherDir + "nodes/worker-0/journal": "May 14 11:01:00 worker-0 kubelet[9]: warning: disk is slow\n",
})

func TestReadsOnlyWhatItNeeds(t *testing.T) {
	t.Parallel()
	passed := failedRun
	passed.Outcome = ci.Success
	for _, c := range []struct {
		name     string
		run      ci.Run
		sample   bool
		requests int
		logs     []ci.LogKind
	}{
		{"passed", passed, false, 5, nil},
		{"sampled", passed, true, 9, []ci.LogKind{ci.BuildLog, ci.StepLog, ci.Journal}},
		{"failed", failedRun, false, 12, []ci.LogKind{ci.BuildLog, ci.StepLog, ci.Journal}},
	} {
		artifacts := &watched{files: complete}
		report := mustRun(t, c.run, artifacts, diagnose.Options{Sample: c.sample})
		var kinds []ci.LogKind
		for _, log := range report.Logs {
			kinds = append(kinds, log.Kind)
		}
		if len(artifacts.requests) != c.requests || !slices.Equal(kinds, c.logs) {
			t.Errorf("%s: kept %v after %q; want %v after %d requests", c.name, kinds, artifacts.requests, c.logs, c.requests)
		}
		if diff := cmp.Diff(mustRun(t, c.run, complete, diagnose.Options{Sample: c.sample}), report); diff != "" {
			t.Errorf("%s: a repeated transfer changed the report:\n%s", c.name, diff)
		}
	}
}

func TestAnUnreachableFileIsAnErrorAndNoGap(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"build-log.txt", junitDir + "junit_e2e__1.xml", gatherDir + "nodes/worker-0/journal"} {
		if _, err := diagnose.Run(t.Context(), failedRun, &watched{files: complete, broken: name}, diagnose.Options{}); !errors.Is(err, ci.ErrUnavailable) {
			t.Errorf("without %s: got %v", name, err)
		}
	}
}

// explosive stands for a file that makes its parser panic.
type explosive struct{ files }

func (explosive) Read(context.Context, string, func(io.Reader) error) error { panic("out of range") }

func TestAPanicInAParserIsAnError(t *testing.T) {
	t.Parallel()
	_, err := diagnose.Run(t.Context(), failedRun, explosive{complete}, diagnose.Options{})
	if err == nil || !strings.Contains(err.Error(), "build-log.txt: out of range") {
		t.Errorf("got %v, want an error that names the file", err)
	}
}

// overlong delivers the build log as a bucket does one that is past its limit.
type overlong struct{ files }

func (o overlong) Read(_ context.Context, name string, parse func(io.Reader) error) error {
	_ = parse(io.MultiReader(strings.NewReader(o.files[name]), iotest.ErrReader(ci.ErrTooLarge)))
	return &ci.FileError{Gap: ci.Gap{Artifact: name, Kind: ci.OverLimit, Detail: "too large"}}
}

func TestTheBeginningOfAnOverlongLogIsKept(t *testing.T) {
	t.Parallel()
	report := mustRun(t, failedRun, overlong{files{"build-log.txt": "the beginning\n"}}, diagnose.Options{})
	wantGap(t, report, "build-log.txt", ci.OverLimit)
	if len(report.Logs) != 1 || report.Logs[0].Text != "the beginning\n" {
		t.Errorf("kept %v", report.Logs)
	}
}

func TestBudgetDropsJournalsBeforeTests(t *testing.T) {
	t.Parallel()
	report := mustRun(t, failedRun, cascade.with(files{gatherDir + "nodes/a/journal": strings.Repeat("x\n", 5000)}), diagnose.Options{Budget: 8000})
	wantGap(t, report, "nodes/a/journal", ci.OverLimit)
	if report.Tests == nil || len(report.Tests.Failed) != 4 {
		t.Errorf("tests: %+v", report.Tests)
	}
}

func TestJournalsOfTroubledNodesComeFirst(t *testing.T) {
	t.Parallel()
	all := cascade.with(files{gatherDir + "nodes.json": list(object("node-9", "Ready=False", "11:00:00", "down"))})
	for i := range 10 {
		all[fmt.Sprintf("%snodes/node-%d/journal", gatherDir, i)] = "quiet\n"
	}
	report := mustRun(t, failedRun, all, diagnose.Options{})
	wantGap(t, report, "journal", ci.OverLimit)
	if len(report.Logs) != 7 || !strings.Contains(report.Logs[1].Artifact, "node-9") {
		t.Errorf("got %+v", report.Logs[1:])
	}
}

func TestMassFailureIsBoundedAndCounted(t *testing.T) {
	t.Parallel()
	cases := []string{fail("long", strings.Repeat("a line of output\n", 9000))}
	for i := range 1200 {
		cases = append(cases, fail(fmt.Sprint("test ", i), "error: refused"))
	}
	report := mustRun(t, failedRun, files{junitDir + "a.xml": suite("s", cases...)}, diagnose.Options{})
	wantGap(t, report, "artifacts", ci.OverLimit)
	tooLong := slices.ContainsFunc(report.Failures, func(f ci.Failure) bool { return len(f.Excerpt) > 9<<10 })
	if len(report.Failures) != 1000 || len(report.Tests.Failed) != 1201 || tooLong {
		t.Errorf("%d failures of %d failed tests; an excerpt is too long: %v", len(report.Failures), len(report.Tests.Failed), tooLong)
	}
}

func TestTimeline(t *testing.T) {
	t.Parallel()
	at := func(clock string) time.Time {
		parsed, err := time.Parse(time.DateTime, "2026-05-14 "+clock)
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	const detail = "condition/Degraded reason/Broken status/True "
	want := []ci.Span{
		{Kind: ci.StepSpan, Name: "openshift-e2e-test", Start: at("10:10:00"), End: at("11:10:00"), Failed: true, Detail: "error: 1 fail, 20 pass, 0 skip (2h)"},
		{Kind: ci.OperatorSpan, Name: "dns", Start: at("11:05:00.25"), End: at("11:06:30.25"), Failed: true, Detail: detail + "no resolver answers"},
		{Kind: ci.OperatorSpan, Name: "console", Start: at("11:40:00.25"), End: at("11:41:30.25"), Failed: true, Detail: detail + "route is gone"},
	}
	if diff := cmp.Diff(want, mustRun(t, failedRun, cascade, diagnose.Options{}).Timeline); diff != "" {
		t.Error(diff)
	}
}

func TestNoCredentialLeaves(t *testing.T) {
	t.Parallel()
	const leak = "error: login refused for pass\x1b[0mword=opensesame"
	inXML := strings.ReplaceAll(leak, "\x1b[0m", "")
	all := stalled("dns", degraded("dns", "11:05:00", inXML), pass(inXML), fail("a "+inXML, inXML)).with(files{
		"build-log.txt": leak + "\n" + stepOutput("openshift-e2e-test", "test", leak) + closing(leak, stepReason),
		"artifacts/e2e-upgrade/openshift-e2e-test/build-log.txt": leak,
		gatherDir + "clusteroperators.json":                      list(object("etcd", "Degraded=True", "11:00:00", inXML)),
		gatherDir + "nodes/a/journal":                            "May 14 11:01:00 a login[9]: " + leak,
	})
	for _, aggregator := range []bool{false, true} {
		run := failedRun
		run.Aggregator = aggregator
		report, err := json.Marshal(mustRun(t, run, all, diagnose.Options{}))
		if err != nil || strings.Contains(string(report), "opensesame") || !strings.Contains(string(report), "password=[REDACTED]") {
			t.Errorf("%v: %s", err, report)
		}
	}
}
