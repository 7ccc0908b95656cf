// Package verdict explains the rises of a signature's rate. The payload, the
// version upgraded from and the clock compete for each, and a standing flake has
// none. It is pure: runs in, rises out.
package verdict

import (
	"cmp"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/analysis/exposure"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Window holds the runs that are analysed together. Build it with NewWindow.
type Window struct {
	Jobs     []ci.Job
	Payloads []Payload // grouped by stream, oldest first in each
	Runs     []Run     // in order of their start
	// Tests has what each test did. Without it, no rise is found to be minor.
	Tests map[int32]TestResults

	families  []family
	familyOf  []int // by job
	stretches []stretch
	tick      time.Duration      // the length of a step of the clock
	steps     [][len(axes)]int32 // by run
	exposures []exposure.Run     // by run
}

// Payload is a payload that a window's runs name, or one that lies between such.
type Payload struct {
	Tag, Stream, Release string
	Pulls                int // negative when its changelog is unknown
	Known                bisect.Knowledge
}

// Run is a run that counts in its payload's rates.
type Run struct {
	ID        int64
	StartedAt time.Time
	Job       int // an index into Jobs
	Payload   int // an index into Payloads
	From      int // likewise, or bisect.None
	Failed    bool
	Phase     ci.Phase
	TestSet   int32  // zero without test results
	Cause     string // the leading signature
}

// A family is a job across its renames.
type family struct {
	name    string
	variant ci.Variant
	runs    []member
}

// A member is what the search needs of a run. It is small and lies beside the
// rest of its family, since thousands of signatures each pass over them.
type member struct {
	run      int32 // an index into Runs
	steps    [len(axes)]int32
	exposure exposure.Run
}

// An axis is an order of the runs along which a rate may change.
type axis int

const (
	byPayload axis = iota
	bySource
	byClock
)

var axes = [...]axis{byPayload, bySource, byClock}

// A stretch is the consecutive steps of an axis that are bisected together: the
// payloads of one release in one stream, or all the clock's ticks.
type stretch struct{ from, to int }

// maxTicks bounds the clock's history. Two months fit at an hour a step.
const maxTicks = 2000

// NewWindow indexes the runs.
func NewWindow(jobs []ci.Job, payloads []Payload, runs []Run) *Window {
	w := &Window{Jobs: jobs, Payloads: payloads, Runs: runs, steps: make([][len(axes)]int32, len(runs))}
	byName := map[string]int{}
	for _, job := range jobs {
		name := cmp.Or(job.Family, job.Name)
		if _, ok := byName[name]; !ok {
			byName[name] = len(w.families)
			w.families = append(w.families, family{name: name, variant: job.Variant})
		}
		w.familyOf = append(w.familyOf, byName[name])
	}
	for i, p := range payloads {
		if i == 0 || p.Stream != payloads[i-1].Stream || p.Release != payloads[i-1].Release {
			w.stretches = append(w.stretches, stretch{from: i})
		}
		w.stretches[len(w.stretches)-1].to = i + 1
	}
	var origin time.Time
	if len(runs) > 0 {
		origin = runs[0].StartedAt.Truncate(time.Hour)
		hours := int(runs[len(runs)-1].StartedAt.Sub(origin).Hours())
		w.tick = time.Duration(1+hours/maxTicks) * time.Hour
	}
	for i, run := range runs {
		f := &w.families[w.familyOf[run.Job]]
		tick := run.StartedAt.Sub(origin) / w.tick
		w.steps[i] = [...]int32{byPayload: int32(run.Payload), bySource: int32(run.From), byClock: int32(tick)}
		w.exposures = append(w.exposures, run.exposure(f.name))
		f.runs = append(f.runs, member{run: int32(i), steps: w.steps[i], exposure: w.exposures[i]})
	}
	return w
}

// step returns a run's place on an axis, or bisect.None.
func (w *Window) step(a axis, run int) int { return int(w.steps[run][a]) }

func (w *Window) stretchesOf(a axis) []stretch {
	if a == byClock {
		return []stretch{{0, w.step(byClock, len(w.Runs)-1) + 1}}
	}
	return w.stretches
}

// Touched returns the ids of the runs whose signatures may look different after
// a change in the given streams: those of every job that uses one of them.
func (w *Window) Touched(streams []string) []int64 {
	changed := func(payload int32) bool {
		return payload != bisect.None && slices.Contains(streams, w.Payloads[payload].Stream)
	}
	var ids []int64
	for _, f := range w.families {
		if slices.ContainsFunc(f.runs, func(m member) bool { return changed(m.steps[byPayload]) || changed(m.steps[bySource]) }) {
			for _, m := range f.runs {
				ids = append(ids, w.Runs[m.run].ID)
			}
		}
	}
	return ids
}
