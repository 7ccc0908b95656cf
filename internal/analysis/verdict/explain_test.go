package verdict_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// gist spells the rises' verdicts, streams, variants and states.
func gist(rises []verdict.Rise) string {
	var all []string
	for _, r := range rises {
		words := []string{string(r.Verdict)}
		for _, rng := range r.Ranges {
			words = append(words, rng.Stream)
		}
		for _, d := range ci.Dimensions {
			if r.ConfinedTo[d] != "" {
				words = append(words, "only "+r.ConfinedTo[d])
			}
		}
		if r.OpenLeft {
			words = append(words, "open-left")
		}
		if r.Ended {
			words = append(words, "ended")
		}
		all = append(all, strings.Join(words, " "))
	}
	return strings.Join(all, "; ")
}

func TestVerdicts(t *testing.T) {
	t.Parallel()
	const (
		seeds = 20
		all   = ciBuild + " " + nightly + " " + arm
	)
	regressed := func(f facts) bool { return f.stream != old && f.built > 10 }
	down := func(f facts) bool { return f.started > 14 && f.started < 14.7 }
	for _, c := range []struct {
		name string
		rate func(facts) float64
		want string
	}{
		{"a standing flake", func(facts) float64 { return 0.08 }, ""},
		{"a flake of one job", func(f facts) float64 { return 0.01 + when(f.variant.Platform == "azure", 0.5) }, ""},
		{"a regression", func(f facts) float64 { return when(regressed(f), 0.6) }, "regression " + all},
		{"a regression over a flake", func(f facts) float64 { return 0.05 + when(regressed(f), 0.5) }, "regression " + all},
		{"a fixed regression", func(f facts) float64 { return when(regressed(f) && f.built < 13, 0.7) }, "regression " + all + " ended"},
		{
			"a stream that lacks the change", func(f facts) float64 { return when(f.stream == ciBuild && f.built > 19, 0.9) },
			"regression " + ciBuild,
		},
		{
			"one topology", func(f facts) float64 { return 0.02 + when(regressed(f) && f.variant.Topology == "single", 0.8) },
			"regression " + nightly + " only single",
		},
		{"one architecture", func(f facts) float64 { return when(regressed(f) && f.stream == arm, 0.8) }, "regression " + arm + " only arm64"},
		{
			"one topology from the start", func(f facts) float64 { return when(f.variant.Topology == "single", 1) },
			"regression " + nightly + " only single open-left",
		},
		{"the source", func(f facts) float64 { return when(f.from == old && f.sourceBuilt > 10, 0.8) }, "source-version " + old},
		{"an outage", func(f facts) float64 { return when(down(f), 0.9) }, "outage ended"},
		{"an outage of one cloud", func(f facts) float64 {
			return when(down(f) && f.variant.Topology == "ha" && f.variant.Platform == "aws", 1)
		}, "outage"},
		{
			"a regression and then an outage", func(f facts) float64 { return when(f.stream != old && f.built > 4 && f.built < 7 || down(f), 0.9) },
			"regression " + all + " ended; outage ended",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			got := map[string]int{}
			for seed := range uint64(seeds) {
				w := newWorld(seed, 3, usualJobs)
				found := gist(w.Explain(w.subject(c.rate)))
				if c.want == "outage" && !strings.Contains(found, ";") {
					found, _, _ = strings.Cut(found, " ") // it is too short to show its variant each time
				}
				got[found]++
			}
			if got[c.want] < 0.9*seeds {
				t.Errorf("want %q in nine of ten worlds, got %v", c.want, got)
			}
		})
	}
}

func TestRangesHoldTheCulprit(t *testing.T) {
	t.Parallel()
	held, ranges := 0, 0
	for seed := range uint64(30) {
		w := newWorld(seed, 3, usualJobs)
		for _, rise := range w.Explain(w.subject(func(f facts) float64 { return 0.02 + when(f.stream != old && f.built > 10, 0.5) })) {
			for _, r := range rise.Ranges {
				ranges++
				if slices.ContainsFunc(r.Candidates(), func(o ci.Onset) bool { return o.Payload == w.firstAfter(r.Stream, 10) }) {
					held++
				}
			}
		}
	}
	if ranges < 85 || held < ranges*9/10 {
		t.Errorf("%d of %d ranges hold the culprit", held, ranges)
	}
}

// In a micro upgrade from the previous payload, the source and the target move together.
func TestATieFavoursThePayloadAndNamesTheRerun(t *testing.T) {
	t.Parallel()
	w := newWorld(1, 1, []testJob{{nightly, nightly, 4, variant("aws", "amd64", "ha", "micro")}})
	rises := w.Explain(w.subject(func(f facts) float64 { return when(f.built > 10, 1) }))
	if len(rises) != 1 || rises[0].Verdict != ci.VerdictRegression || rises[0].Rival != ci.VerdictSourceVersion {
		t.Fatalf("got %+v, want a regression with the source as its rival", rises)
	}
	if summary := rises[0].Regression(ci.Signature{}).Summary; !strings.Contains(summary, "upgraded from fits about as well") {
		t.Errorf("%q does not admit the tie", summary)
	}
	r, rerun := rises[0].Ranges[0], rises[0].Reruns[0]
	if rerun.Payload < r.FirstBad || rerun.FromPayload >= r.LastGood {
		t.Errorf("rerun %+v does not take a good source to a bad payload of %+v", rerun, r)
	}
}

func TestASourceTriedWithOnePayloadIsNotBlamed(t *testing.T) {
	t.Parallel()
	payloads := []verdict.Payload{{Tag: nightly + "-2026-03-02-120000", Stream: nightly, Release: "4.22", Pulls: -1}}
	for day := range 3 {
		payloads = append(payloads, verdict.Payload{Tag: old + at(float64(day-3)).Format("-2006-01-02-150405"), Stream: old, Release: "4.21", Pulls: -1})
	}
	var (
		runs    []verdict.Run
		subject verdict.Subject
	)
	for i := range 36 {
		source := 1 + i%3
		runs = append(runs, verdict.Run{ID: int64(i), StartedAt: at(0.6), From: source, Failed: source == 3, Phase: ci.PhaseTest})
		if source == 3 {
			subject.Sightings = append(subject.Sightings, verdict.Sighting{Run: i, Role: ci.Cause})
		}
	}
	if got := gist(verdict.NewWindow([]ci.Job{{Name: "job"}}, payloads, runs).Explain(subject)); strings.Contains(got, "source-version") {
		t.Errorf("with one payload, the rises are %q", got)
	}
}

func TestStrayFailuresAfterAFixMakeNoOutage(t *testing.T) {
	t.Parallel()
	var (
		payloads []verdict.Payload
		runs     []verdict.Run
		subject  verdict.Subject
	)
	for n, results := range strings.Fields(".... .... .... .... .... .... xxxx xxxx xxxx .... ....x x") {
		built := at(float64(n) / 3)
		payloads = append(payloads, verdict.Payload{Tag: nightly + built.Format("-2006-01-02-150405"), Stream: nightly, Pulls: -1})
		for i, result := range results {
			if result == 'x' {
				subject.Sightings = append(subject.Sightings, verdict.Sighting{Run: len(runs), Role: ci.Cause})
			}
			// A fifth run is a retry, seven hours later.
			runs = append(runs, verdict.Run{StartedAt: built.Add(time.Duration(i/4) * 7 * time.Hour), Payload: n, From: bisect.None})
		}
	}
	if got := gist(verdict.NewWindow([]ci.Job{{}}, payloads, runs).Explain(subject)); !strings.HasPrefix(got, "regression "+nightly+" ended") {
		t.Errorf("got %q, want the fixed regression", got)
	}
}

func TestAChangeInTheMixOfJobsIsNoRise(t *testing.T) {
	t.Parallel()
	w := newWorld(1, 3, []testJob{{nightly, nightly, 5, variant("aws", "amd64", "ha", "micro")}, {nightly, nightly, 5, variant("metal", "amd64", "ha", "micro")}})
	// The flaky job runs only in the second half.
	runs := slices.DeleteFunc(w.Runs, func(r verdict.Run) bool { return r.Job == 1 && r.StartedAt.Before(at(10)) })
	w.Window = verdict.NewWindow(w.Jobs, w.Payloads, runs)
	if got := gist(w.Explain(w.subject(func(f facts) float64 { return 0.03 + when(f.variant.Platform == "metal", 0.55) }))); got != "" {
		t.Errorf("got %q, want no rise", got)
	}
}

func TestOnlyRunsThatCouldHaveShownItCount(t *testing.T) {
	t.Parallel()
	const withTest, withoutTest = 1, 2
	runs := []verdict.Run{
		{Phase: ci.PhaseUpgrade, TestSet: withTest, Failed: true}, // the sighting
		{Phase: ci.PhaseTest, TestSet: withTest},
		{Phase: ci.PhaseTest, TestSet: withoutTest},
		{Phase: ci.PhaseTest},
		{Phase: ci.PhaseUpgrade, Failed: true},
		{Phase: ci.PhaseInstall, TestSet: withTest, Failed: true},
		{Failed: true},
	}
	payloads := make([]verdict.Payload, len(runs))
	for i := range runs {
		runs[i].Payload, runs[i].From, runs[i].StartedAt = i, bisect.None, dayZero
	}
	for _, c := range []struct {
		name     string
		phase    ci.Phase
		role     ci.Role
		executed map[int32]bool
		want     []int
	}{
		{"any failure", "", ci.Cause, nil, []int{0, 1, 2, 3, 4, 5, 6}},
		{"a fault of the upgrade", ci.PhaseUpgrade, ci.Cause, nil, []int{0, 1, 2, 3, 4}},
		{"a test's failure", ci.PhaseUpgrade, ci.Cause, map[int32]bool{withTest: true}, []int{0, 1, 3}},
		{"a test's flake", ci.PhaseUpgrade, ci.Flake, map[int32]bool{withTest: true}, []int{0, 1}},
		{"a test that no passing run reports", ci.PhaseUpgrade, ci.Cause, map[int32]bool{}, []int{0, 1, 2, 3}},
	} {
		subject := verdict.Subject{Sightings: []verdict.Sighting{{Role: c.role}}, Phase: c.phase, Executed: c.executed}
		var got []int
		for edge := range verdict.NewWindow([]ci.Job{{}}, payloads, runs).Tally(subject) {
			got = append(got, edge.To)
		}
		if diff := cmp.Diff(c.want, got, cmpopts.SortSlices(func(a, b int) bool { return a < b })); diff != "" {
			t.Errorf("%s: counted runs (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestAGoodAndABadPayloadOverruleTheClock(t *testing.T) {
	t.Parallel()
	w := newWorld(1, 3, usualJobs)
	good, bad := w.firstAfter(nightly, 13), w.firstAfter(nightly, 14.1)
	for i, p := range w.Payloads {
		w.Payloads[i].Known = map[string]bisect.Knowledge{good: bisect.Good, bad: bisect.Bad}[p.Tag]
	}
	for _, rise := range w.Explain(w.subject(func(f facts) float64 { return when(f.started > 14 && f.started < 14.7, 0.9) })) {
		for _, r := range rise.Ranges {
			if r.Stream == nightly && rise.Verdict == ci.VerdictRegression && r.LastGood >= good && r.FirstBad <= bad {
				return
			}
		}
	}
	t.Errorf("no range lies between %s and %s", good, bad)
}

func TestThousandsOfFlakesDoNotBuryARegression(t *testing.T) {
	t.Parallel()
	w := newWorld(1, 3, usualJobs)
	rises := map[string][]verdict.Rise{}
	alone := 0
	for i := range 2000 {
		rate := []float64{0.004, 0.01, 0.03, 0.1, 0.4}[i%5]
		subject := w.subject(func(f facts) float64 { return rate + when(i == 0 && f.stream != old && f.built > 17, 0.4) })
		rises[fmt.Sprint(i)] = w.Explain(subject)
		alone += min(len(rises[fmt.Sprint(i)]), 1)
	}
	verdict.List(rises, len(rises))
	var listed []string
	for id, found := range rises {
		if slices.ContainsFunc(found, func(r verdict.Rise) bool { return r.Listed }) {
			listed = append(listed, id)
		}
	}
	t.Logf("%d of %d rise when each is bisected alone", alone, len(rises))
	if !slices.Equal(listed, []string{"0"}) || alone > len(rises)*3/100 {
		t.Errorf("listed %v, want only 0; %d rise when each is bisected alone", listed, alone)
	}
}

func TestFlatMissesNothingThatWouldBeListed(t *testing.T) {
	t.Parallel()
	w := newWorld(1, 3, usualJobs)
	strong := 0
	for range 300 {
		background, rise, since := 0.3*w.dice.Float64()*w.dice.Float64(), w.dice.Float64(), days*w.dice.Float64()
		until, job := since+4*w.dice.Float64(), usualJobs[w.dice.IntN(len(usualJobs))]
		subject := w.subject(func(f facts) float64 {
			return background + when(f.stream == job.stream && f.built > since && f.built < until, rise)
		})
		// Not even the only signature of a window is listed at lower odds.
		if slices.ContainsFunc(w.Explain(subject), func(r verdict.Rise) bool { return r.Evidence > math.Log(20) }) {
			if strong++; w.Flat(subject) {
				t.Errorf("a rise of %.2f over %.2f, from day %.1f to %.1f, looks flat", rise, background, since, until)
			}
		}
	}
	if strong < 50 {
		t.Errorf("only %d rises were strong enough to tell", strong)
	}
}

func BenchmarkFlat(b *testing.B) {
	w := newWorld(1, 3, usualJobs)
	subject := w.subject(func(facts) float64 { return 0.05 })
	for b.Loop() {
		w.Flat(subject)
	}
}
