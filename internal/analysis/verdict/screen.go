package verdict

import (
	"math"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
)

// Flat reports whether the subject has no episode worth explaining, along any
// axis. It is cheap, and it looks only at the jobs that showed the subject.
func (w *Window) Flat(s Subject) bool {
	if len(s.Sightings) == 0 {
		return true
	}
	affected := make(scope, len(w.families))
	for _, sighting := range s.Sightings {
		affected[w.familyOf[w.Runs[sighting.Run].Job]] = true
	}
	t := newTrial(w, s, affected)
	broad, narrow := t.scopes()
	for i, in := range slices.Concat(broad, narrow) {
		for _, a := range searchedAxes(i >= len(broad)) {
			for _, series := range t.series(a, in) {
				if series.uneven() && len(bisect.Find(series.history)) > 0 {
					return false
				}
			}
		}
	}
	return true
}

// searchedAxes returns the axes along which a scope is searched. There are many narrow scopes, so
// they take only the payloads. The other axes still compete for whatever is found there.
func searchedAxes(narrow bool) []axis {
	if narrow {
		return axes[:1]
	}
	return axes[:]
}

// uneven reports whether some stretch of the series stands out enough for the
// model to be worth fitting. An episode's prior costs more than the bar set here.
func (s series) uneven() bool {
	all := s.count(0, len(s.history))
	mean := all.Rate()
	if all.Shown < 2 || mean > 0.8 {
		return mean > 0.8
	}
	bar := math.Log(float64(len(s.history))) + 1 + all.LogLikelihood()
	for threshold := mean; threshold < 1; threshold *= 3 {
		if in := s.densest(threshold); in.LogLikelihood()+all.Minus(in).LogLikelihood() > bar {
			return true
		}
	}
	return false
}

// densest returns the stretch whose failures most exceed a rate, by Kadane's algorithm.
func (s series) densest(rate float64) Count {
	var (
		best, current Count
		most, excess  float64
	)
	for _, p := range s.history {
		current, excess = current.Plus(Count{Runs: p.Runs, Shown: p.Failures}), excess+float64(p.Failures)-rate*float64(p.Runs)
		if excess > most {
			best, most = current, excess
		} else if excess < 0 {
			current, excess = Count{}, 0
		}
	}
	return best
}
