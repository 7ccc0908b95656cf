package advice

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestScatteredUnexplainedFailuresDoNotMoveARange(t *testing.T) {
	t.Parallel()
	e := rejected(failedRun("a", cause(quorum)))
	for _, day := range []int{1, 4, 7} {
		e.Stream[day].Results = e.Payload.Results
	}
	c := give(e).Causes[0]
	if c.Standing != New || c.Ranges[0].FirstBad != tag(10) || strings.Contains(c.Tentative.Summary, "unexplained") {
		t.Errorf("got %s: %s; want it new, with a range that ends at its only sighting", c.Standing, c.Tentative.Summary)
	}
}

func TestACauseThatShowedHarmlesslyIsNotCalledUnseen(t *testing.T) {
	t.Parallel()
	e := threeJobs()
	e.Records["quorum"] = Record{OtherRuns: 2}
	if why := give(e).Causes[0].Why; !strings.Contains(why, "2 runs showed it") || strings.Contains(why, "no stored run") {
		t.Errorf("got %q, want it to tell of the two earlier runs", why)
	}
}

func TestAPayloadThatNoControllerListed(t *testing.T) {
	t.Parallel()
	e := rejected(failedRun("a", cause(quorum)))
	passed := failedRun("a")
	passed.Outcome = ci.Success
	e.Payload.Phase, e.Payload.Results = ci.UnknownPhase, nil
	for i := range e.Stream {
		e.Stream[i].Phase, e.Stream[i].Results = ci.UnknownPhase, nil
	}
	e.Stream[6].Runs, e.Stream[8].Runs = []Run{passed}, e.Runs
	if d := e.Drought(); d != (Drought{}) {
		t.Errorf("it has the drought %+v, though it may have been accepted", d)
	}
	want := []PastResult{{tag(10), true}, {tag(8), true}, {tag(6), false}}
	if diff := cmp.Diff(want, e.FailedJobs(give(e))[0].History); diff != "" {
		t.Errorf("its job's history, from the stored runs (-want +got):\n%s", diff)
	}
}

func TestAggregatorsAreNotCountedAsRuns(t *testing.T) {
	t.Parallel()
	for aggregators, want := range []string{"3 runs", "2 runs and 1 aggregated job", "1 run and 2 aggregated jobs", "3 aggregated jobs"} {
		e := threeJobs()
		for i := range aggregators {
			e.Runs[i].Aggregator, e.Runs[i].Variant.Platform = true, "gcp" // so that the other runs are not its members
		}
		if g := give(e).Causes[0].Tentative; !strings.Contains(g.Summary, ": "+want+" showed it") || g.RunsLost != 3-aggregators {
			t.Errorf("want %s and %d lost, got %d lost: %s", want, 3-aggregators, g.RunsLost, g.Summary)
		}
	}
}

func TestATentativeRegressionLosesOnlyTheRunsThatItLed(t *testing.T) {
	t.Parallel()
	jam := cause(ci.Signature{ID: "jam", Title: "paper jammed"})
	c := give(rejected(failedRun("a", cause(quorum)), failedRun("b", cause(quorum)), failedRun("c", jam, cause(quorum)))).Causes[0]
	if g := c.Tentative; c.Signature != quorum || g.RunsLost != 2 || !strings.Contains(g.Summary, "3 runs showed it") {
		t.Errorf("%s lost %d runs, want 2 of the 3 that showed it: %s", c.Name(), g.RunsLost, g.Summary)
	}
}

func TestARangeSaysThatItsGoodPayloadHasNoResult(t *testing.T) {
	t.Parallel()
	const note = "which has no result of its own"
	e := rejected(failedRun("a", cause(quorum)))
	e.Stream[9].Pulls = 100 // so its one pass may be luck
	if g := give(e).Causes[0].Tentative; g.Ranges[0].LastGood != tag(8) || strings.Contains(g.Summary, note) {
		t.Errorf("after %s, which passed: %s", g.Ranges[0].LastGood, g.Summary)
	}
	e.Stream[8].Results = nil
	if g := give(e).Causes[0].Tentative; !strings.Contains(g.Summary, tag(8)+", "+note) {
		t.Errorf("after %s: %s", g.Ranges[0].LastGood, g.Summary)
	}
}
