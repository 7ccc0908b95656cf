package verdict

import (
	"github.com/flaketrail/flaketrail/internal/analysis/exposure"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Subject is what is bisected: a signature, a test, a job or a search.
type Subject struct {
	// Signature is the id of a signature, and empty for any other subject.
	Signature string
	Sightings []Sighting
	// Phase is what a run must reach to show it. Empty counts every run.
	Phase ci.Phase
	// LastPhase is the latest in which it showed. If it is empty, no other fault hides it.
	LastPhase ci.Phase
	// Tests are those whose failures showed it. It is empty if anything else did too.
	Tests []int32
	// Executed tells the test sets that hold one of Tests. Nil counts runs whatever they executed.
	Executed map[int32]bool
}

// Sighting is a run of the window that showed a subject.
type Sighting struct {
	Run  int // an index into Window.Runs
	Role ci.Role
}

// A mark is what a run says about a subject. The low bit adds to Count.Runs, and the high bit to Count.Shown.
type mark uint8

const (
	silent mark = 0b00 // it could not have shown it, or a rise already explains it
	clean  mark = 0b01
	shown  mark = 0b11
)

// A trial is the search for one subject's rises.
type trial struct {
	*Window
	subject Subject
	marks   []mark // by run
	hidden  []int  // the runs that are silent because another fault hid the subject
	fitted  []fitted
}

// newTrial marks the runs of the families in scope, or of all if that is nil. Only then does it learn
// which faults hide the subject: that takes every run, and a rise must show without it too.
func newTrial(w *Window, s Subject, in scope) *trial {
	t := &trial{Window: w, subject: s, marks: make([]mark, len(w.Runs))}
	sighted := exposure.Subject{Phase: s.Phase, LastPhase: s.LastPhase}
	for _, sighting := range s.Sightings {
		t.marks[sighting.Run] = shown
		sighted.Harmless, sighted.Fails = sighted.Harmless || !sighting.Role.Fails(), sighted.Fails || sighting.Role.Fails()
	}
	var executed func(int32) bool
	if s.Executed != nil {
		executed = func(set int32) bool { return s.Executed[set] }
	}
	rule := sighted.Rule(executed, func(yield func(exposure.Run) bool) {
		for i, run := range w.exposures {
			if t.marks[i] != shown && !yield(run) {
				return
			}
		}
	})
	unlearned := rule
	if in == nil {
		rule = rule.Learn(func(yield func(exposure.Run, Count) bool) {
			for i, run := range w.exposures {
				if !yield(run, Count{Runs: 1, Shown: int(t.marks[i] >> 1)}) {
					return
				}
			}
		})
	}
	for f, family := range w.families {
		if in != nil && !in[f] {
			continue
		}
		for _, m := range family.runs {
			switch {
			case t.marks[m.run] == shown:
			case rule.Clean(m.exposure):
				t.marks[m.run] = clean
			case in == nil && unlearned.Clean(m.exposure):
				t.hidden = append(t.hidden, int(m.run))
			}
		}
	}
	return t
}

func (r *Run) exposure(family string) exposure.Run {
	return exposure.Run{Phase: r.Phase, TestSet: r.TestSet, Failed: r.Failed, Cause: exposure.NameOf(r.Cause), Family: exposure.NameOf(family)}
}

// Count is how many runs could have shown a subject, and how many did.
type Count = ci.Count

func (m mark) addTo(c *Count) {
	c.Runs += int(m & clean)
	c.Shown += int(m >> 1)
}

func (t *trial) count(f family) (c Count) {
	for _, m := range f.runs {
		t.marks[m.run].addTo(&c)
	}
	return c
}

// Edge is an upgrade from one payload to another. From is bisect.None when unknown.
type Edge struct{ From, To int }

// Tally counts the runs that could have shown the subject, for each upgrade.
func (w *Window) Tally(s Subject) map[Edge]Count {
	counts := map[Edge]Count{}
	for i, m := range newTrial(w, s, nil).marks {
		if m != silent {
			edge := Edge{w.Runs[i].From, w.Runs[i].Payload}
			c := counts[edge]
			m.addTo(&c)
			counts[edge] = c
		}
	}
	return counts
}
