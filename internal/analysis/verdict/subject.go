package verdict

import (
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Subject is what is bisected: a signature, a test, a job or a search.
type Subject struct {
	Sightings []Sighting
	// Phase is what a run must reach to show it. Empty counts every run.
	Phase ci.Phase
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

// A mark is what a run says about a subject. Its two bits are counted without a branch.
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
}

// newTrial marks the runs of the families in scope, or of all if that is nil.
func newTrial(w *Window, s Subject, in scope) *trial {
	t := &trial{Window: w, subject: s, marks: make([]mark, len(w.Runs))}
	failing := true
	for _, sighting := range s.Sightings {
		t.marks[sighting.Run] = shown
		failing = failing && fails(sighting.Role)
	}
	// Some tests are reported only when they fail. Their absence is a pass.
	byTests := false
	for i := 0; s.Executed != nil && i < len(w.Runs) && !byTests; i++ {
		byTests = t.marks[i] != shown && !w.Runs[i].Failed && s.Executed[w.Runs[i].TestSet]
	}
	executed := func(run *Run) bool {
		if run.TestSet == 0 {
			// Without results, only a pass tells something, and only of what fails a run.
			return failing && !run.Failed
		}
		return !byTests || s.Executed[run.TestSet]
	}
	phase := int8(slices.Index(ci.Phases, s.Phase))
	for f, family := range w.families {
		if in != nil && !in[f] {
			continue
		}
		for _, m := range family.runs {
			if m.phase >= phase && t.marks[m.run] != shown && (s.Executed == nil || executed(&w.Runs[m.run])) {
				t.marks[m.run] = clean
			}
		}
	}
	return t
}

func fails(role ci.Role) bool { return role == ci.Cause || role == ci.Effect }

// Count is how many runs could have shown a subject, and how many did.
type Count struct {
	Runs  int `json:"runs"`
	Shown int `json:"shown"`
}

func (c *Count) add(m mark) {
	c.Runs += int(m & clean)
	c.Shown += int(m >> 1)
}

// Plus returns the sum of two counts.
func (c Count) Plus(o Count) Count { return Count{c.Runs + o.Runs, c.Shown + o.Shown} }

func (c Count) minus(o Count) Count { return Count{c.Runs - o.Runs, c.Shown - o.Shown} }

// Rate returns the share of the runs that showed it, or zero without runs.
func (c Count) Rate() float64 { return float64(c.Shown) / float64(max(c.Runs, 1)) }

func (t *trial) count(f family) (c Count) {
	for _, m := range f.runs {
		c.add(t.marks[m.run])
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
			c.add(m)
			counts[edge] = c
		}
	}
	return counts
}
