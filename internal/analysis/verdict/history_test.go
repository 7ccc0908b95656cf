package verdict_test

import (
	"math"
	"slices"
	"testing"

	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestCountsThatShowNoRiseAreNotListed(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]verdict.Count{
		{{Runs: 121, Shown: 117}, {Runs: 86, Shown: 86}},
		{{}, {Runs: 31, Shown: 15}},
	} {
		rises := map[string][]verdict.Rise{"a": {{Before: c[0], During: c[1], Evidence: 30, LedBy: map[string]int{"a": c[1].Shown}}}}
		if verdict.List(rises, 1); rises["a"][0].Listed {
			t.Errorf("%v against %v is listed", c[1], c[0])
		}
	}
}

// The flake strikes first, so the runs of the break are silent on it and it seems to fail all that are left.
func TestAFlakeDoesNotRiseBecauseABreakTakesTheOtherRuns(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		w := newWorld(seed, 3, usualJobs)
		flake := w.subject(func(facts) float64 { return 0.08 })
		flake.LastPhase = ci.PhaseUpgrade
		for i, run := range w.Runs {
			if w.built[run.Payload] > 12 {
				w.Runs[i].Failed, w.Runs[i].Phase, w.Runs[i].Cause = true, ci.PhaseUpgrade, "break"
			}
		}
		for _, s := range flake.Sightings {
			w.Runs[s.Run].Failed, w.Runs[s.Run].Phase, w.Runs[s.Run].Cause = true, ci.PhaseUpgrade, "flake"
		}
		rises := map[string][]verdict.Rise{"flake": verdict.NewWindow(w.Jobs, w.Payloads, w.Runs).Explain(flake)}
		if verdict.List(rises, 100); slices.ContainsFunc(rises["flake"], func(r verdict.Rise) bool { return r.Listed }) {
			t.Errorf("seed %d: listed %+v", seed, rises)
		}
	}
}

func TestAnOutageNeedsPayloadsThatRanOutsideIt(t *testing.T) {
	t.Parallel()
	w := newWorld(1, 3, []testJob{{nightly, nightly, 12, variant("aws", "amd64", "ha", "micro")}})
	if got := gist(w.Explain(w.subject(func(f facts) float64 { return when(f.started > 14 && f.started < 15, 1) }))); got != "outage ended" {
		t.Errorf("with retries across its ends, got %q", got)
	}
	w = newWorld(1, 3, usualJobs)
	if got := gist(w.Explain(w.subject(func(facts) float64 { return 1 }))); slices.Contains([]string{"outage", "outage open-left"}, got) {
		t.Errorf("a fault of every run is %q", got)
	}
}

func TestARewordedRegressionStaysOpen(t *testing.T) {
	t.Parallel()
	counts := verdict.Count{Runs: 30, Shown: 30}
	rises := map[string][]verdict.Rise{
		"former": {{
			Streams: []string{nightly}, BeganAt: at(0), LastSeenAt: at(9), OpenLeft: true, Ended: true,
			During: counts, Evidence: 20, LedBy: map[string]int{"former": 30},
		}},
		"present": {{
			Streams: []string{nightly}, BeganAt: at(9.3), LastSeenAt: at(20), Minor: ci.MinorShift, ShiftFrom: "former",
			Before: verdict.Count{Runs: 30}, During: counts, Evidence: 20, LedBy: map[string]int{"present": 30},
		}},
	}
	verdict.List(rises, 2)
	if r := rises["former"][0]; !r.Listed || r.Ended || !slices.Equal(r.Effects, []string{"present"}) || rises["present"][0].Listed {
		t.Errorf("got %+v, want the former wording open, with the present one beneath it", rises)
	}
}

func TestARiseAboveAFlakeEndsWhenItsRateFallsBack(t *testing.T) {
	t.Parallel()
	for since, ended := range map[verdict.Count]bool{
		{Runs: 200, Shown: 50}: true, {Runs: 200, Shown: 100}: false, {Runs: 12, Shown: 3}: false, {Runs: 200}: false,
	} {
		r := verdict.Rise{Before: verdict.Count{Runs: 40, Shown: 10}, During: verdict.Count{Runs: 120, Shown: 72}}
		if r.Subside(since); r.Ended != ended {
			t.Errorf("after %v, ended is %t", since, r.Ended)
		}
	}
}

func TestAStandingFlakeOfOneJobReopensNoRegression(t *testing.T) {
	t.Parallel()
	period := verdict.PeriodOf(at(0))
	joined := verdict.Join(map[int][]verdict.Rise{
		period:     {{Streams: []string{nightly}, Families: []string{"a", "b", "c"}, BeganAt: at(0), LastSeenAt: at(9), Ended: true, Listed: true}},
		period + 1: {{Streams: []string{nightly}, Families: []string{"a"}, BeganAt: at(5), LastSeenAt: at(40), OpenLeft: true}},
	}, nil)
	if len(joined) != 1 || !joined[0].Ended || !joined[0].LastSeenAt.Equal(at(9)) {
		t.Errorf("got %+v, want it ended as it was", joined)
	}
}

// List counts on this: at most 1 / (5 * odds) of standing flakes reach given odds.
func TestOddsAreRareByChance(t *testing.T) {
	t.Parallel()
	const flakes, odds = 1500, 20
	w, reached := newWorld(2, 3, usualJobs), 0
	for i := range flakes {
		rate := []float64{0.01, 0.03, 0.1, 0.4}[i%4]
		subject := w.subject(func(facts) float64 { return rate })
		if !w.Flat(subject) && slices.ContainsFunc(w.Explain(subject), func(r verdict.Rise) bool { return r.Evidence >= math.Log(odds) }) {
			reached++
		}
	}
	if t.Logf("%d of %d flakes reach odds of %d", reached, flakes, odds); reached > flakes/(5*odds) {
		t.Error("that is too many")
	}
}
