package verdict

import (
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
)

// A series is a subject's history in one stretch, from its first run to its last.
type series struct {
	axis    axis
	stretch stretch
	first   int // the step of history[0]
	history []bisect.Payload
}

// series returns the histories along an axis in which the subject was seen or is said to be.
func (t *trial) series(a axis, in scope) []series {
	stretches := t.stretchesOf(a)
	counts := make([]Count, stretches[len(stretches)-1].to)
	for f, family := range t.families {
		if !in[f] {
			continue
		}
		for _, m := range family.runs {
			if step := m.steps[a]; step != bisect.None {
				t.marks[m.run].addTo(&counts[step])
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
	for _, l := range stretches {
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
		s := series{axis: a, stretch: l, first: first, history: make([]bisect.Payload, 0, last+1-first)}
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

// A fitted history is one whose episodes have been found.
type fitted struct {
	history  []bisect.Payload
	episodes []bisect.Episode
}

// episodes finds those of each history once. Most histories are the same in every round of a trial, and in several scopes.
func (t *trial) episodes(history []bisect.Payload) []bisect.Episode {
	at := slices.IndexFunc(t.fitted, func(f fitted) bool { return slices.Equal(f.history, history) })
	if at < 0 {
		at, t.fitted = len(t.fitted), append(t.fitted, fitted{history, bisect.Find(history)})
	}
	return t.fitted[at].episodes
}

func (s series) count(from, to int) Count {
	var c Count
	for _, p := range s.history[from:to] {
		c = c.Plus(Count{Runs: p.Runs, Shown: p.Failures})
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
		from = s.stretch.from
	}
	if s.FixedIn == bisect.None {
		to = s.stretch.to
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
