package verdict

import (
	"math"
	"slices"

	"github.com/flaketrail/flaketrail/internal/bisect"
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

// A mark is what a run says about a subject.
type mark uint8

const (
	silent mark = iota // it could not have shown it, or a rise already explains it
	clean
	shown
)

// A trial is the search for one subject's rises.
type trial struct {
	*Window
	subject Subject
	marks   []mark // by run
}

func newTrial(w *Window, s Subject) *trial {
	t := &trial{Window: w, subject: s, marks: make([]mark, len(w.Runs))}
	failing := true
	for _, sighting := range s.Sightings {
		t.marks[sighting.Run] = shown
		failing = failing && fails(sighting.Role)
	}
	// Some tests are reported only when they fail. Their absence is a pass.
	byTests := false
	for i := 0; i < len(w.Runs) && !byTests && s.Executed != nil; i++ {
		byTests = t.marks[i] != shown && !w.Runs[i].Failed && s.Executed[w.Runs[i].TestSet]
	}
	late := ci.Phases[max(slices.Index(ci.Phases, s.Phase), 0):]
	for i := range w.Runs {
		run := &w.Runs[i]
		could := s.Phase == "" || slices.Contains(late, run.Phase)
		if could && s.Executed != nil && run.TestSet == 0 {
			// Without results, only a pass tells something, and only of what fails a run.
			could = failing && !run.Failed
		} else if could && byTests {
			could = s.Executed[run.TestSet]
		}
		if could && t.marks[i] != shown {
			t.marks[i] = clean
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
	if m != silent {
		c.Runs++
	}
	if m == shown {
		c.Shown++
	}
}

// Plus returns the sum of two counts.
func (c Count) Plus(o Count) Count { return Count{c.Runs + o.Runs, c.Shown + o.Shown} }

func (c Count) minus(o Count) Count { return Count{c.Runs - o.Runs, c.Shown - o.Shown} }

// Rate returns the share of the runs that showed it, or zero without runs.
func (c Count) Rate() float64 { return float64(c.Shown) / float64(max(c.Runs, 1)) }

// Edge is an upgrade from one payload to another. From is bisect.None when unknown.
type Edge struct{ From, To int }

// Tally counts the runs that could have shown the subject, for each upgrade.
func (w *Window) Tally(s Subject) map[Edge]Count {
	counts := map[Edge]Count{}
	for i, m := range newTrial(w, s).marks {
		if m != silent {
			edge := Edge{w.Runs[i].From, w.Runs[i].Payload}
			c := counts[edge]
			c.add(m)
			counts[edge] = c
		}
	}
	return counts
}

// A scope tells, by family, whose runs are looked at.
type scope []bool

// scopes returns where to look for rises: in the jobs that ever showed the
// subject, and in those that show it far more than the rest. Elsewhere, a fault
// of a few jobs would drown in the runs of the others.
func (t *trial) scopes() []scope {
	const deviations = 3
	affected, hot := make(scope, len(t.families)), make(scope, len(t.families))
	for _, s := range t.subject.Sightings {
		if t.marks[s.Run] == shown {
			affected[t.familyOf[t.Runs[s.Run].Job]] = true
		}
	}
	counts := make([]Count, len(t.families))
	var all Count
	for f, family := range t.families {
		if affected[f] {
			for _, run := range family.runs {
				counts[f].add(t.marks[run])
			}
			all = all.Plus(counts[f])
		}
	}
	for f, c := range counts {
		expected := float64(c.Runs) * all.Rate()
		hot[f] = float64(c.Shown) > expected+deviations*math.Sqrt(expected*(1-all.Rate()))+0.5
	}
	if slices.Contains(hot, true) {
		return []scope{affected, hot}
	}
	return []scope{affected}
}

// A series is a subject's history in one lane, from its first run to its last.
type series struct {
	axis    axis
	lane    lane
	first   int // the step of history[0]
	history []bisect.Payload
}

// series returns the histories along an axis in which the subject was seen or is said to be.
func (t *trial) series(a axis, in scope) []series {
	lanes := t.lanesOf(a)
	counts := make([]Count, lanes[len(lanes)-1].to)
	for f, family := range t.families {
		if !in[f] {
			continue
		}
		for _, run := range family.runs {
			if step := t.step(a, run); step != bisect.None {
				counts[step].add(t.marks[run])
			}
		}
	}
	known := func(step int) bisect.Knowledge {
		if a == byPayload {
			return t.Payloads[step].Known
		}
		return bisect.Unknown
	}
	var all []series
	for _, l := range lanes {
		first, last, seen := l.to, l.from, false
		for step := l.from; step < l.to; step++ {
			if counts[step].Runs > 0 || known(step) != bisect.Unknown {
				first, last = min(first, step), step
				seen = seen || counts[step].Shown > 0 || known(step) == bisect.Bad
			}
		}
		if !seen {
			continue
		}
		s := series{axis: a, lane: l, first: first, history: make([]bisect.Payload, 0, last+1-first)}
		for step := first; step <= last; step++ {
			p := bisect.Payload{Runs: counts[step].Runs, Failures: counts[step].Shown, Changes: -1, Known: known(step)}
			if a != byClock {
				p.Changes = float64(t.Payloads[step].Pulls)
			}
			s.history = append(s.history, p)
		}
		all = append(all, s)
	}
	return all
}

func (s series) count(from, to int) Count {
	var c Count
	for _, p := range s.history[from:to] {
		c = c.Plus(Count{p.Runs, p.Failures})
	}
	return c
}

// A span is an episode in its series.
type span struct {
	series
	bisect.Episode
}

// covers reports whether a step is in the episode, taken at its likeliest.
func (s *span) covers(step int) bool {
	from, to := s.first+s.Likeliest, s.first+s.FixedIn
	if s.Likeliest == 0 {
		from = s.lane.from
	}
	if s.FixedIn == bisect.None {
		to = s.lane.to
	}
	return from <= step && step < to
}

// pinned reports whether a person has said that one of the span's payloads is bad.
func (s *span) pinned() bool {
	return slices.ContainsFunc(s.history[s.Likeliest:s.End()], func(p bisect.Payload) bool { return p.Known == bisect.Bad })
}

// sightings returns the runs in scope that showed the subject and that keep accepts, oldest first.
func (t *trial) sightings(in scope, keep func(run int) bool) []int {
	var runs []int
	for _, s := range t.subject.Sightings {
		if t.marks[s.Run] == shown && in[t.familyOf[t.Runs[s.Run].Job]] && keep(s.Run) {
			runs = append(runs, s.Run)
		}
	}
	slices.Sort(runs)
	return runs
}

func (t *trial) sightingsIn(s *span, in scope) []int {
	return t.sightings(in, func(run int) bool { return s.covers(t.step(s.axis, run)) })
}

// locate returns the episode of the series that best explains some of the runs.
func (t *trial) locate(s series, runs []int) (*span, bool) {
	var candidates []int
	for _, run := range runs {
		if i := t.step(s.axis, run) - s.first; 0 <= i && i < len(s.history) && s.history[i].Known != bisect.Good {
			candidates = append(candidates, i)
		}
	}
	if len(candidates) == 0 {
		return nil, false
	}
	return &span{s, bisect.Locate(s.history, candidates)}, true
}
