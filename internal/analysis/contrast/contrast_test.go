package contrast

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// runWith is run n, whose one log holds the lines, each with values of the run's own for {n}.
func runWith(n int, kind ci.LogKind, lines ...string) Run {
	var text strings.Builder
	for _, line := range lines {
		if kind == ci.Journal {
			fmt.Fprintf(&text, "May 14 11:0%d:00 host%c daemon[%d]: ", n, 'a'+n, 100+n)
		}
		text.WriteString(strings.ReplaceAll(line, "{n}", fmt.Sprint(n)) + "\n")
	}
	return Run{Location: ci.Location{RunKey: key(n)}, Logs: []ci.Log{{Kind: kind, Artifact: "file", Text: text.String()}}}
}

func key(n int) ci.RunKey { return ci.RunKey{Job: "job", BuildID: fmt.Sprint(n)} }

func summary(c Comparison) (lines []string) {
	for _, line := range c.Lines {
		lines = append(lines, fmt.Sprintf("%d/%d %d/%d run %s: %s", line.Failed, c.Failed, line.Passing, c.Passing, line.Run.BuildID, line.Text))
	}
	return lines
}

func TestOffersWhatMostFailedRunsHoldAndPassingRunsLack(t *testing.T) {
	t.Parallel()
	const usual, telling, often = "error: probe {n} was slow", "warning: port -{n} is not valid", "error: the route is gone"
	tooLarge := Run{Location: ci.Location{RunKey: key(5)}, Gaps: []ci.Gap{{Artifact: "nodes/a/journal", Kind: ci.OverLimit}}}
	journals := Compare([]Run{
		runWith(1, ci.Journal, usual, often, telling, telling, "error: only here", "a quiet line"),
		runWith(2, ci.Journal, usual, often, telling, "a quiet line"),
		runWith(3, ci.Journal, usual, telling, "a quiet line"),
		runWith(4, ci.BuildLog, telling),
		tooLarge,
	}, []Run{runWith(6, ci.Journal, usual), runWith(7, ci.Journal), runWith(8, ci.BuildLog, telling)})[0]

	want := []string{
		"3/3 0/2 run 1: May 14 11:01:00 hostb daemon[101]: warning: port -1 is not valid",
		"2/3 0/2 run 1: May 14 11:01:00 hostb daemon[101]: error: the route is gone",
	}
	if diff := cmp.Diff(want, summary(journals)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]Absence{{key(4), ci.NotGathered}, {key(5), ci.OverLimit}}, journals.Missing); diff != "" {
		t.Error(diff)
	}
}

func TestAStepsLogCountsAgainstTheBuildLog(t *testing.T) {
	t.Parallel()
	failed := runWith(1, ci.BuildLog, "INFO[2026-05-14T10:00:00Z] error: usual noise", "error: the route is gone",
		"INFO[2026-05-14T10:00:00Z] Step e2e failed after 3s.", "error: failed to execute wrapped command: exit status 1")
	logs := Compare([]Run{failed}, []Run{runWith(2, ci.StepLog, "error: usual noise")})[1]
	if diff := cmp.Diff([]string{"1/1 0/1 run 1: error: the route is gone"}, summary(logs)); diff != "" {
		t.Error(diff)
	}
}

func TestWithoutAPassingRunNothingIsOffered(t *testing.T) {
	t.Parallel()
	journals := Compare([]Run{runWith(1, ci.Journal, "error: anything")}, []Run{runWith(2, ci.BuildLog)})[0]
	if journals.Failed != 1 || journals.Passing != 0 || journals.Lines != nil {
		t.Errorf("got %+v", journals)
	}
}
