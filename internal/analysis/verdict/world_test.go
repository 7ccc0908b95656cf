package verdict_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
)

var dayZero = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

const (
	old     = "4.21.0-0.ci"
	ciBuild = "4.22.0-0.ci"
	nightly = "4.22.0-0.nightly"
	arm     = "4.22.0-0.nightly-arm64"

	days           = 20
	payloadsPerDay = 3
)

// A testJob runs on each payload of a stream, and upgrades from a recent one of another.
type testJob struct {
	stream, from string
	runs         int
	variant      ci.Variant
}

func variant(platform, architecture, topology, upgrade string) ci.Variant {
	return ci.Variant{Platform: platform, Architecture: architecture, Topology: topology, Upgrade: upgrade, Network: "ovn"}
}

var usualJobs = []testJob{
	{old, old, 2, variant("aws", "amd64", "ha", "micro")},
	{ciBuild, ciBuild, 2, variant("aws", "amd64", "ha", "micro")},
	{ciBuild, old, 2, variant("aws", "amd64", "ha", "minor")},
	{nightly, old, 2, variant("aws", "amd64", "ha", "minor")},
	{nightly, nightly, 2, variant("azure", "amd64", "ha", "micro")},
	{nightly, nightly, 2, variant("aws", "amd64", "single", "micro")},
	{arm, arm, 2, variant("aws", "arm64", "ha", "micro")},
}

// world is a simulated window. Times are in days from dayZero.
type world struct {
	*verdict.Window
	dice  *rand.Rand
	built []float64 // by payload
	jobs  []testJob
}

// newWorld draws the runs of the jobs. A run's source is one of the given number of latest payloads.
func newWorld(seed uint64, sources int, jobs []testJob) *world {
	w := &world{dice: rand.New(rand.NewPCG(seed, 7)), jobs: jobs}
	var payloads []verdict.Payload
	first := map[string]int{}
	for n, stream := range []string{old, ciBuild, nightly, arm} {
		first[stream] = len(payloads)
		for i := range days * payloadsPerDay {
			day := (float64(i) + 0.1 + 0.2*float64(n)) / payloadsPerDay
			payloads = append(payloads, verdict.Payload{
				Tag: stream + at(day).Format("-2006-01-02-150405"), Stream: stream, Release: stream[:4], Pulls: -1,
			})
			w.built = append(w.built, day)
		}
	}
	var (
		named []ci.Job
		runs  []verdict.Run
	)
	for j, job := range jobs {
		named = append(named, ci.Job{Name: fmt.Sprint("job-", j), Variant: job.variant})
		for i := sources; i < days*payloadsPerDay; i++ {
			for range job.runs {
				payload, wait := first[job.stream]+i, 0.02*w.dice.Float64()
				if w.dice.IntN(4) == 0 {
					wait = 0.8 * w.dice.Float64() // a retry
				}
				runs = append(runs, verdict.Run{
					ID: int64(len(runs)), StartedAt: at(w.built[payload] + wait), Job: j, Phase: ci.PhaseTest,
					Payload: payload, From: first[job.from] + i - 1 - w.dice.IntN(sources),
				})
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b verdict.Run) int { return a.StartedAt.Compare(b.StartedAt) })
	w.Window = verdict.NewWindow(named, payloads, runs)
	return w
}

func at(day float64) time.Time { return dayZero.Add(time.Duration(day * float64(24*time.Hour))) }

// facts are what a fault can depend on.
type facts struct {
	testJob
	built, sourceBuilt, started float64
}

// subject draws the sightings of a fault that strikes each run at the given rate.
func (w *world) subject(rate func(facts) float64) verdict.Subject {
	s := verdict.Subject{Phase: ci.PhaseUpgrade}
	for i, run := range w.Runs {
		if w.dice.Float64() < rate(facts{w.jobs[run.Job], w.built[run.Payload], w.built[run.From], run.StartedAt.Sub(dayZero).Hours() / 24}) {
			s.Sightings = append(s.Sightings, verdict.Sighting{Run: i, Role: ci.Cause})
		}
	}
	return s
}

// firstAfter returns the first payload of a stream that was built after a day.
func (w *world) firstAfter(stream string, day float64) string {
	for i, p := range w.Payloads {
		if p.Stream == stream && w.built[i] > day {
			return p.Tag
		}
	}
	return ""
}

func when(condition bool, rate float64) float64 {
	if condition {
		return rate
	}
	return 0
}
