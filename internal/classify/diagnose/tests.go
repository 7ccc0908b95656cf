package diagnose

import (
	"cmp"
	"context"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/artifact/junit"
	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// maxRunText bounds the names and failure texts held over all of a run's JUnit files.
const maxRunText = 32 << 20

// junitFiles have "junit" anywhere in their path: monitor tests have it only in the name of their folder.
const junitFiles = "**/*junit*{,/**/*}.xml"

func (e *evidence) readJUnit(ctx context.Context, r *reader) {
	// An aggregator's JUnit file is tens of megabytes, and says no more than its log.
	if e.run.Aggregator && (e.run.Outcome == ci.Success || len(e.log.Tests) > 0) {
		e.addFiles(nil)
		return
	}
	dir, glob := "artifacts", junitFiles
	if e.run.Bucket == "" {
		dir, glob = "", "{*.xml,"+junitFiles+"}" // people save single files beside the log
	}
	listed := slices.DeleteFunc(r.list(ctx, dir, glob), func(a ci.Artifact) bool { return strings.Contains(a.Name, "/must-gather/") })
	var files []junit.File
	var held int
	for batch := range slices.Chunk(r.afford(listed), parallelReads) {
		for _, file := range readAll(ctx, r, batch, r.junit) {
			size := junit.Size(file.content...)
			if held+size > maxRunText {
				r.gap(file.name, ci.OverLimit, "the run's JUnit files hold too many test names and failures")
				continue
			}
			held += size
			files = append(files, junit.File{Name: file.name, Cases: file.content})
		}
	}
	e.addFiles(files)
	if len(listed) == 0 && e.failed() {
		r.gap("artifacts/**junit**.xml", ci.NotGathered, "the run uploaded no test results")
	}
}

func parseJUnit(r io.Reader, observer junit.Observer) ([]junit.Case, error) {
	cases, err := junit.Parse(r, observer)
	cases = slices.DeleteFunc(cases, func(c junit.Case) bool { return c.Status == junit.Skipped })
	for i := range cases {
		cases[i].Suite, cases[i].Name = buildlog.Safe(cases[i].Suite), buildlog.Safe(cases[i].Name)
	}
	return cases, err
}

// addFiles merges the files' cases, tells tests from ci-operator's steps, and works out which steps failed.
func (e *evidence) addFiles(files []junit.File) {
	e.results = slices.DeleteFunc(junit.Merge(files...), func(r junit.Result) bool {
		base := path.Base(r.File)
		isStep := base == "junit_operator.xml" || base == "junit_job.xml" || r.Suite == "step graph" || r.Suite == "operator" && r.File == ""
		if isStep {
			e.stepCases = append(e.stepCases, r)
		}
		return isStep
	})
	e.steps = e.failedSteps()
}

func tally(results []junit.Result) *ci.TestResults {
	if len(results) == 0 {
		return nil
	}
	tests := &ci.TestResults{Passed: make([]ci.TestKey, 0, len(results))}
	for _, r := range results {
		switch {
		case r.Flaked:
			tests.Flaked = append(tests.Flaked, r.TestKey)
		case r.Status == junit.Failed:
			tests.Failed = append(tests.Failed, r.TestKey)
		default:
			tests.Passed = append(tests.Passed, r.TestKey)
		}
	}
	return tests
}

func failedHard(r junit.Result) bool { return r.Status == junit.Failed && !r.Flaked }

// testKinds says which tests fail because something else did. The first row whose
// name is part of a test's name, and whose text is part of its failure, decides.
var testKinds = []struct {
	name, text string
	kind       kind
}{
	{"install should succeed: overall", "", summary},
	{"install should succeed: other", "", summary},
	{"install should succeed: ", "", stageVerdict},
	{"there should not be mass test failures", "", summary},
	{"Monitor cluster while tests execute", "", summary},
	{"should be upgradeable after finishing upgrade", "still being upgraded", summary},

	{"Cluster completes upgrade", "", umbrella},
	{"Machine config pools complete upgrade", "", umbrella},
	{"Cluster version operator acknowledges upgrade", "", umbrella},
	{"Cluster should remain functional during upgrade", "", umbrella},
	{"should maintain a functioning cluster", "", umbrella},
	{"verify the cluster readiness and stability", "", umbrella},

	{"detects unexpected not ready node", "", nodeEvent},
	{"detects unreachable state on node", "", nodeEvent},
	{"nodes should not go unready", "", nodeEvent},

	{"alert/", "", symptom},
	{"Alerts shouldn't report", "", symptom},
	{"pathological", "", symptom},
	{"disruption", "", symptom},
	{"monitor test ", "", symptom}, // a monitor's own setup, collection or cleanup
}

var (
	// A monitor watches an operator throughout the run.
	operatorWatched = regexp.MustCompile(`clusteroperator/(\S+) should not change condition/(?:Degraded|Available)`)
	// These look at an operator once, when the install or the upgrade is over.
	operatorChecked = regexp.MustCompile(`^(?:verify operator conditions|operator conditions|[Oo]perator (?:install|upgrade)) (\S+)$`)
	onlyProgressing = regexp.MustCompile(`^Operator (?:Progressing=True|progressing)`)
)

// checkedOperator returns the operator whose final state a test checks, if any.
func checkedOperator(test string) string {
	if len(test) < 100 && strings.Contains(test, "perator ") {
		if m := operatorChecked.FindStringSubmatch(test); m != nil {
			return m[1]
		}
	}
	return ""
}

func testFinding(test ci.TestKey, artifact, text string) finding {
	f := finding{
		Failure: ci.Failure{Test: test, Artifact: artifact, Excerpt: cmp.Or(text, test.Name)},
		stage:   testStage(test.Suite, artifact), kind: ownTest,
	}
	if m := operatorWatched.FindStringSubmatch(test.Name); m != nil {
		f.kind, f.operator = operatorTrouble, m[1]
		return f
	}
	if operator := checkedOperator(test.Name); operator != "" {
		f.kind, f.operator, f.final = operatorTrouble, operator, true
		if onlyProgressing.MatchString(text) {
			f.kind = summary
		}
		return f
	}
	for _, row := range testKinds {
		if strings.Contains(test.Name, row.name) && strings.Contains(text, row.text) {
			f.kind = row.kind
			break
		}
	}
	switch {
	case f.kind == umbrella && saysNothing(text):
		f.kind = summary
	case f.kind == ownTest && buildlog.Interrupted(text):
		f.kind = interrupted
	}
	return f
}

// saysNothing reports whether an umbrella test only tells that time ran out.
func saysNothing(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	return first == "" || strings.HasSuffix(strings.TrimRight(first, ": "), "upgrade: timed out waiting for the condition")
}

func testStage(suite, artifact string) stage {
	base := path.Base(artifact)
	switch {
	case suite == "cluster install":
		return installing
	case strings.HasPrefix(base, "junit_e2e_analysis"), base == "junit_symptoms.xml", strings.Contains(artifact, "/gather-"):
		return gathering
	case suite == "openshift-tests-upgrade", suite == "Cluster upgrade", suite == "BackendDisruption":
		return upgrading
	}
	return verifying
}

// testFindings returns the failed tests of the JUnit files, and those that only the log names.
func (e *evidence) testFindings() (found []finding) {
	failed, parents := map[string]bool{}, map[string]bool{}
	for _, r := range e.results {
		if r.Status != junit.Failed {
			continue
		}
		f := testFinding(r.TestKey, r.File, r.Text)
		f.Source = redact.Text(r.Source)
		if f.kind == interrupted {
			f = e.explainInterruption(f)
		}
		if f.stage == verifying && e.stoppedBeforeTests() {
			f = e.placeOutsideTests(f)
		}
		if strings.Contains(r.Name, "should remain functional during upgrade") || logline.Holds(r.Name, completionTests...) {
			f.stage = upgrading // whatever its suite was called
		}
		switch {
		case r.Flaked:
			f.Role = ci.Flake
		case r.Informing || strings.HasPrefix(r.Text, buildlog.NonBlocking):
			f.Role = ci.Informing
		case f.kind == operatorTrouble && !f.final:
			if seen := transitions(r.Text, e.run.StartedAt); len(seen) > 0 {
				f.since = slices.MinFunc(seen, func(a, b ci.Span) int { return a.Start.Compare(b.Start) }).Start
			}
		}
		if i := strings.LastIndexByte(r.Name, '/'); i > 0 && f.Role == "" {
			parents[r.Name[:i]] = true
		}
		failed[r.Name] = true
		found = append(found, f)
	}
	for i, f := range found {
		if parents[f.Test.Name] {
			found[i].kind = umbrella // a Go test fails with its subtests
		}
	}
	for _, t := range e.log.Tests {
		if !failed[t.Name] && e.failed() {
			t.Suite = "openshift-tests" // which only the missing JUnit file would name
			if strings.Contains(t.Name, "[Feature:ClusterUpgrade]") {
				t.Suite = "openshift-tests-upgrade"
			}
			found = append(found, testFinding(t.TestKey, cmp.Or(e.testsLoggedIn, buildLogName), t.Text))
		}
	}
	return found
}

// explainInterruption prefers the log's account of an interrupted test, which has the error that it hung on.
func (e *evidence) explainInterruption(f finding) finding {
	for _, t := range e.log.Tests {
		if t.Name == f.Test.Name && t.Text != "" && !buildlog.Interrupted(t.Text) {
			f.Artifact, f.Excerpt, f.kind = cmp.Or(e.testsLoggedIn, buildLogName), t.Text, ownTest
		}
	}
	return f
}

// stoppedBeforeTests reports whether the run failed in a step that ci-operator runs before any test step.
func (e *evidence) stoppedBeforeTests() bool {
	return len(e.steps) > 0 && !e.steps[0].bestEffort && e.steps[0].stage == installing
}

// placeOutsideTests handles a result of a run whose test steps never ran. Unless a gathering step
// wrote it, it is the failed step's own verdict on the install.
func (e *evidence) placeOutsideTests(f finding) finding {
	if strings.Count(f.Artifact, "/") > 2 {
		name := stepOfLog(f.Artifact)
		ranLater := func(s buildlog.Step) bool { return s.Name == name && stepStage(name, s.Stage) > installing }
		if tearsDown.MatchString(name) || slices.ContainsFunc(e.log.Steps, ranLater) {
			return f
		}
	}
	f.stage, f.kind = installing, max(f.kind, stageVerdict)
	return f
}

// noteMissingResults records a gap if the log shows that tests failed which no JUnit file holds.
func (e *evidence) noteMissingResults(r *reader) {
	failed := map[string]bool{}
	for _, result := range e.results {
		if failedHard(result) && testStage(result.Suite, result.File) != gathering {
			failed[result.Name] = true
		}
	}
	unlisted := slices.ContainsFunc(e.log.Tests, func(t buildlog.Test) bool { return !failed[t.Name] })
	suiteFailed := len(e.steps) > 0 && e.steps[0].stage == verifying && e.steps[0].exit.Weight == logline.Verdict
	noted := slices.ContainsFunc(r.gaps, ci.Gap.OfResults)
	if e.failed() && !e.run.Aggregator && !noted && (unlisted || suiteFailed && len(failed) == 0) {
		r.gap("artifacts/**junit**.xml", ci.NotGathered, "the log tells of failed tests that are in none of the uploaded results")
	}
}

// aggregatorFindings returns an aggregator's judgements and its failed steps. Once it has failed a
// test, its step's output is only that report, so even the vaguest of those tests goes first.
func (e *evidence) aggregatorFindings() []finding {
	judged, steps := e.judgements(), e.stepFindings()
	blocking := slices.IndexFunc(judged, func(f finding) bool { return f.Role == "" })
	if blocking < 0 {
		return append(judged, steps...)
	}
	if !slices.ContainsFunc(judged, func(f finding) bool { return f.Role == "" && f.kind != summary }) {
		judged[blocking].kind = stageVerdict
	}
	for i := range steps {
		steps[i].kind = summary
	}
	return append(judged, steps...)
}

// judgements returns the tests for which an aggregator failed the payload.
func (e *evidence) judgements() (found []finding) {
	for _, t := range e.log.Tests {
		found = append(found, testFinding(t.TestKey, buildLogName, t.Text))
	}
	for _, r := range e.results {
		if failedHard(r) {
			found = append(found, testFinding(r.TestKey, r.File, r.Text))
		}
	}
	var shortage []finding
	for i, f := range found {
		if strings.Contains(f.Excerpt, buildlog.NonBlocking) {
			found[i].Role = ci.Informing
			continue
		}
		// Too few runs fail hundreds of tests at once. That is one failure, which names no test.
		if text := buildlog.TooFewRuns.FindString(f.Excerpt); text != "" {
			found[i].kind = summary
			shortage = []finding{{Failure: ci.Failure{Artifact: f.Artifact, Excerpt: text}, stage: verifying, kind: stageVerdict}}
		}
	}
	for i, f := range found {
		cutShort := f.Artifact == buildLogName && !strings.Contains(f.Excerpt, "\nMessage:") // its verdict was most likely the same
		if shortage != nil && (cutShort || strings.Contains(f.Excerpt, "not enough data to aggregate")) {
			found[i].kind = summary
		}
	}
	return append(found, shortage...)
}
