package advice

import (
	"slices"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestARangeThatRestsOnUnreadFailuresIsNotCalledNew(t *testing.T) {
	t.Parallel()
	e := rejected(failedRun("a", cause(quorum)))
	for day := 5; day < 9; day++ {
		e.Stream[day].Results = e.Payload.Results
	}
	c := give(e).Causes[0]
	if c.Ranges[0].FirstBad == tag(10) {
		t.Fatalf("the range is %+v; want one that ends before the payload", c.Ranges[0])
	}
	if c.Standing != Unclear || !strings.Contains(c.Why, "they failed on "+tag(5)) {
		t.Errorf("it is %s: %s", c.Standing, c.Why)
	}
	if !strings.Contains(c.Tentative.Summary, "takes 4 earlier unexplained failures") {
		t.Errorf("the bisection says: %s", c.Tentative.Summary)
	}
}

func TestARangeThatHoldsAPassSaysWhy(t *testing.T) {
	t.Parallel()
	busy := rejected(failedRun("a", cause(quorum)))
	busy.Stream[9].Pulls = 100
	for want, e := range map[bool]Evidence{true: busy, false: threeJobs()} {
		if !want {
			e.Stream[10].Pulls = 100
		}
		c := give(e).Causes[0]
		if c.Standing != New || (c.Ranges[0].LastGood != tag(9)) != want || strings.Contains(c.Why, "the range includes that payload") != want {
			t.Errorf("it is %s after %s: %s", c.Standing, c.Ranges[0].LastGood, c.Why)
		}
	}
}

func TestAnOpenCauseLeadsAmongEquals(t *testing.T) {
	t.Parallel()
	lease := Failure{Signature: ci.Signature{ID: "lease", Title: "no lease"}, Role: ci.Cause, Phase: ci.PhaseInfrastructure}
	a := give(rejected(failedRun("a", lease), failedRun("b", cause(quorum))))
	if a.Causes[0].Signature != quorum || a.Rerun.Job != "b" {
		t.Errorf("%s leads, and %s is to be run again", a.Causes[0].Name(), a.Rerun.Job)
	}
}

func TestAnotherCausesSuspectIsNotTakenForTheFirsts(t *testing.T) {
	t.Parallel()
	jam := cause(ci.Signature{ID: "jam", Title: "paper jammed"})
	a := give(rejected(failedRun("a", jam), failedRun("b", jam), failedRun("c", cause(quorum))))
	if want := "No change stands out for it. Start with " + culprit.Name(); !strings.Contains(a.Summary, want) {
		t.Errorf("%q is missing from: %s", want, a.Summary)
	}
}

func TestAJobThatIsShownWithACauseIsNotCalledUnexplained(t *testing.T) {
	t.Parallel()
	aggregator := failedRun("judge", cause(ci.Signature{ID: "few", Title: "too few runs"}))
	aggregator.Aggregator = true
	a := give(rejected(aggregator, failedRun("silent")))
	if want := "Nothing stored says why silent failed. The failed runs that judge judged are not stored."; !strings.Contains(a.Summary, want) {
		t.Errorf("%q is missing from: %s", want, a.Summary)
	}
}

func TestAFailedJobHasItsOwnPhase(t *testing.T) {
	t.Parallel()
	e := rejected(failedRun("upgrade", cause(quorum)), failedRun("serial", Failure{Signature: quorum, Role: ci.Cause, Phase: ci.PhaseTest}))
	var got []ci.Phase
	for _, job := range e.FailedJobs(give(e)) {
		got = append(got, job.Phase)
	}
	if !slices.Equal(got, []ci.Phase{ci.PhaseUpgrade, ci.PhaseTest}) {
		t.Errorf("the phases are %v", got)
	}
}

func TestAWeakSuspectOfAMinorCauseIsNoPlaceToStart(t *testing.T) {
	t.Parallel()
	runs := []Run{failedRun("minor", cause(quorum))}
	for _, job := range strings.Split("abcdef", "") {
		runs = append(runs, failedRun(job, cause(ci.Signature{ID: "jam", Title: "paper jammed"})))
	}
	a := give(rejected(runs...))
	if _, _, blamed := a.Blamed(); blamed || a.Causes[1].namedSuspect() != culprit.URL || !strings.HasSuffix(a.Summary, "No change stands out for it. One other cause is open.") {
		t.Errorf("the minor cause has the suspects %+v, and the advice is: %s", a.Causes[1].Suspects, a.Summary)
	}
}

func TestTheAdviceAccountsForJobsWithAnExcuse(t *testing.T) {
	t.Parallel()
	lease := Failure{Signature: ci.Signature{ID: "lease", Title: "no lease"}, Role: ci.Cause, Phase: ci.PhaseInfrastructure}
	a := give(rejected(failedRun("a", lease), failedRun("b", cause(quorum))))
	if want := "In 1 other job the cause is a failure of the CI system."; !strings.HasSuffix(a.Summary, want) {
		t.Errorf("%q is missing from: %s", want, a.Summary)
	}
}
