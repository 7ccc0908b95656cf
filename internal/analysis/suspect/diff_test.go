package suspect

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/ci"
)

var (
	writer   = pull("widget", 7, "Polish it")
	ordinary = digest("pkg/chair.go", "+move(chair, table)")
)

func digest(path string, lines ...string) ci.Diff {
	return ci.Diff{Files: []ci.DiffFile{{Path: path, Lines: lines}}}
}

// rankDiff ranks writer, with a diff, beside a bystander.
func rankDiff(e Evidence, around string, d ci.Diff) []ci.Suspect {
	e.Streams = only(bystander, writer)
	e.Overlaps = NewDiffs([]ci.Change{bystander, writer}, map[string]ci.Diff{writer.URL: d, bystander.URL: ordinary}).Match(e.Text(), around)
	return Rank(e)
}

func TestDiffClues(t *testing.T) {
	t.Parallel()
	const jam = "the flywheel gasket has melted shut"
	jammed := Evidence{Excerpt: "error: " + jam + " on node 3"}
	for name, tc := range map[string]struct {
		e               Evidence
		around          string
		diff            ci.Diff
		named, convicts bool
	}{
		"wrote the text":   {e: jammed, diff: digest("a.go", `+return errors.New("`+jam+`")`), named: true, convicts: true},
		"wrote the test":   {e: Evidence{Tests: []string{"[sig-x] " + jam}}, diff: digest("test/a.go", `+g.It("`+jam+`")`), named: true, convicts: true},
		"removed the text": {e: jammed, diff: digest("a.go", `-return errors.New("`+jam+`")`), named: true},
		"a name":           {e: Evidence{Excerpt: "alert FlywheelGasketMelted fired"}, diff: digest("a.go", "-flywheel_gasket_melted"), named: true},
		"a stack's file":   {e: Evidence{Excerpt: "\t/src/pkg/flywheel/gasket/melt.go:12"}, diff: digest("pkg/flywheel/gasket/melt.go", "+x := nil"), named: true},
		"the harness":      {e: Evidence{Excerpt: "error while listing tests: EOF"}, diff: digest("tests-extension/main.go", "+print()")},
		"the test's image": {e: Evidence{Tests: []string{"it spins"}, Source: "widget/gear-tests-ext"}, diff: ordinary, named: true},
		"the log around":   {e: Evidence{Excerpt: "it stopped"}, around: jam + " beside sprocket cog", diff: digest("a.go", `+log("`+jam+` beside sprocket cog")`)},
	} {
		got := rankDiff(tc.e, tc.around, tc.diff)
		if s := got[0]; s.URL != writer.URL || s.Probability <= chance(got, bystander) || s.StandsOut() != tc.named || Convicts(s, false) != tc.convicts {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestDiffsThatSayNothing(t *testing.T) {
	t.Parallel()
	huge := digest("a.go")
	for n := range 5000 {
		huge.Files[0].Lines = append(huge.Files[0].Lines, fmt.Sprintf("+flywheel%[1]d gasket thing%[1]d melted other%[1]d shut", n))
	}
	const listed = "[sig-x] the flywheel gasket has melted shut [Suite:all]"
	for name, tc := range map[string]struct {
		text string
		diff ci.Diff
	}{
		"a huge diff":    {"the flywheel gasket has melted shut", huge},
		"Go's own error": {"timed out waiting for the condition", digest("a.go", `+"timed out waiting for the condition"`)},
		"an import":      {"fail [github.com/acme/sprocket-kit/x.go:1]", digest("a.go", `+"github.com/acme/sprocket-kit"`)},
	} {
		if got := rankDiff(Evidence{Excerpt: tc.text}, "", tc.diff); got[0].StandsOut() {
			t.Errorf("%s: got %+v", name, got[0])
		}
	}
	if got := rankDiff(Evidence{Tests: []string{listed}}, "", digest("suite.yaml", "+- "+listed)); got[0].Wrote {
		t.Errorf("a list of tests wrote one: %+v", got[0])
	}
}

func TestOtherDiffsAreNoEvidenceAgainstAnUnreadOne(t *testing.T) {
	t.Parallel()
	changes, diffs := []ci.Change{writer}, map[string]ci.Diff{}
	for n := range 9 {
		other := pull("bystander", n+1, "Rearrange the furniture")
		changes, diffs[other.URL] = append(changes, other), ordinary
	}
	e := Evidence{Signature: ci.Signature{Component: "widget"}, Excerpt: "the gasket melted", Streams: only(changes...)}
	noneRead := chance(Rank(e), writer)
	e.Overlaps = NewDiffs(changes, diffs).Match(e.Text(), "")
	if got := chance(Rank(e), writer); got < noneRead {
		t.Errorf("it is %v likely with no diff read, and %v once the others are", noneRead, got)
	}
	diffs[writer.URL] = ordinary
	e.Overlaps = NewDiffs(changes, diffs).Match(e.Text(), "")
	if got := chance(Rank(e), writer); got >= noneRead {
		t.Errorf("it is %v likely with no diff read, and still %v once its own matches nothing", noneRead, got)
	}
}

func TestWeakCluesNameNoOne(t *testing.T) {
	t.Parallel()
	got := Rank(Evidence{Jobs: []string{"e2e-metal"}, Streams: only(pull("ironic", 7, "Polish it"))})
	if got[0].StandsOut() || got[0].Probability >= untiedProbability {
		t.Errorf("got %+v", got)
	}
}

func TestFitLearnsFromAFileOfCases(t *testing.T) {
	t.Parallel()
	const text = "the flywheel gasket has melted shut"
	line, err := json.Marshal(CaseLine{Culprit: writer.URL, Text: text, Changes: []CaseChange{
		{Change: bystander, Digest: &ordinary},
		{Change: writer, Diff: "diff --git a/a.go b/a.go\n@@ -0,0 +1 @@\n+" + text + "\n"},
	}})
	if err != nil {
		t.Fatal(err)
	}
	cases, err := ReadCases(strings.NewReader("\uFEFF" + strings.Repeat(string(line)+"\r\n\n", 4)))
	if err != nil {
		t.Fatal(err)
	}
	f := Fit(cases)
	if cv := f.CrossValidated; cv.First != 1 || cv.Reverts != 1 || cv.WrongReverts != 0 || cv.Loss < f.Fit.Loss {
		t.Errorf("got %+v", f)
	}
	for file, want := range map[string]string{
		"":                              "no cases",
		string(line) + "\n{":            "line 2",
		`{"text":"x","culprit":"gone"}`: "not among the changes",
	} {
		if _, err := ReadCases(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", file, err, want)
		}
	}
}

func TestLastWords(t *testing.T) {
	t.Parallel()
	logs := []string{"INFO[2026-06-01T08:00:00Z] Logs for container test in pod spin:\nwarming up\nunable to oil the gear\nerror: stopped\nerror: " + stepEnd}
	for excerpt, want := range map[string]string{
		"error: stopped": "error: stopped\nunable to oil the gear",
		"":               "warming up\nunable to oil the gear\nerror: stopped",
		"not in the log": "not in the log",
	} {
		if got := WithLastWords(excerpt, logs); got != want {
			t.Errorf("%q became %q, want %q", excerpt, got, want)
		}
	}
}
