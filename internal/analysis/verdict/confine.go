package verdict

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	// dimensionCost is what naming one more dimension costs, in nats: there are some twenty values to choose from.
	dimensionCost = 3.0
	// leastConfinement is how much better a confined fault must fit, beyond its cost.
	leastConfinement = 1.0
	// leak is the share of the rise that may show outside the variant it is confined to.
	leak = 0.15
)

// A reach is the jobs that a fault strikes.
type reach struct {
	scope   scope
	variant ci.VariantFilter // empty when the runs show no confinement
}

// split is a subject's runs by family, inside an explanation's spans and in all.
type split struct{ covered, all []Count }

func (t *trial) split(spans []*span) split {
	s := split{make([]Count, len(t.families)), make([]Count, len(t.families))}
	t.eachCovered(spans, func(f, run int) { t.marks[run].addTo(&s.covered[f]) })
	for f, family := range t.families {
		s.all[f] = t.count(family)
	}
	return s
}

// confine returns the reach that fits an explanation best, and the explanation's gain with it.
func (t *trial) confine(e *explanation, affected scope) (reach, float64) {
	s := t.split(e.spans)
	best := reach{t.matching(nil), ci.VariantFilter{}}
	gain, spent := s.gain(best.scope), 0.0
	for {
		next, nextGain := t.narrow(best, s, e.axis)
		if nextGain-dimensionCost < gain+leastConfinement {
			break
		}
		best, gain, spent = next, nextGain, spent+dimensionCost
	}

	// A fault may also keep to jobs that no variant describes, at the cost of naming each.
	only, chosen, among := slices.Clone(best.scope), 0.0, 0.0
	for f := range only {
		if only[f] && s.covered[f].Runs > 0 {
			among++
			if affected[f] {
				chosen++
			}
		}
		only[f] = only[f] && affected[f]
	}
	if g := s.gain(only) + bisect.LogBeta(1+chosen, 1+among-chosen) - leastConfinement; g > gain {
		best.scope, gain = only, g
	}
	return best, gain - spent
}

// compareArchitectures confines a regression to an architecture if the release's
// other streams stayed clean while it lasted. Each architecture has streams of
// its own, so the runs of the spans alone could never show that.
func (t *trial) compareArchitectures(e *explanation) {
	// lag is how long a change may take to reach another stream.
	const lag = 24 * time.Hour
	seen := t.sightingsIn(e.spans[0], e.reach.scope)
	if e.axis != byPayload || len(seen) == 0 {
		return
	}
	since, until := t.Runs[seen[0]].StartedAt.Add(lag), t.Runs[seen[len(seen)-1]].StartedAt
	s := t.split(e.spans)
	for f, family := range t.families {
		if s.covered[f].Runs > 0 {
			continue
		}
		for _, m := range family.runs {
			run := &t.Runs[m.run]
			if t.Payloads[run.Payload].Release == t.release(e.spans[0]) && run.StartedAt.After(since) && !run.StartedAt.After(until) {
				t.marks[m.run].addTo(&s.covered[f])
			}
		}
	}
	wide := reach{t.matching(e.reach.variant), e.reach.variant}
	if next, gain := t.narrow(wide, s, e.axis); next.variant[ci.Architecture] != "" && gain-dimensionCost >= s.gain(wide.scope)+leastConfinement {
		e.reach.variant = next.variant
	}
}

// narrow returns the reach with one more dimension that fits best.
func (t *trial) narrow(from reach, s split, a axis) (reach, float64) {
	best, bestGain := from, math.Inf(-1)
	for _, d := range ci.Dimensions {
		if from.variant[d] != "" || d == ci.FromRelease && a != byPayload {
			continue
		}
		values := map[string]bool{}
		for f, family := range t.families {
			if value := family.variant.Get(d); from.scope[f] && s.covered[f].Shown > 0 && value != "" {
				values[value] = true
			}
		}
		for _, value := range slices.Sorted(maps.Keys(values)) {
			variant := maps.Clone(from.variant)
			variant[d] = value
			in := t.matching(variant)
			switch gain := s.gain(in); {
			case !s.quietOutside(in):
			case gain > bestGain+1e-9:
				best, bestGain = reach{in, variant}, gain
			case s.sameRuns(in, best.scope):
				// The runs cannot tell the two dimensions apart, so both are named.
				best.variant[d] = value
				best.scope = t.matching(best.variant)
			}
		}
	}
	return best, bestGain
}

func (t *trial) matching(variant ci.VariantFilter) scope {
	in := make(scope, len(t.families))
	for f, family := range t.families {
		in[f] = variant.Matches(family.variant)
	}
	return in
}

// gain is the log of how much likelier the runs are if those covered and in scope
// share one rate, than if each job has one standing rate throughout. A change in
// the mix of jobs therefore gains nothing.
func (s split) gain(in scope) float64 {
	var struck Count
	gain := 0.0
	for f, covered := range s.covered {
		if in[f] && covered.Runs > 0 {
			struck = struck.Plus(covered)
			gain += standingFit(s.all[f].Minus(covered)) - standingFit(s.all[f])
		}
	}
	return gain + risenFit(struck)
}

// pooledGain is like gain, against one standing rate for all the jobs that are struck.
func (s split) pooledGain(in scope) float64 {
	var struck, all Count
	for f, covered := range s.covered {
		if in[f] && covered.Runs > 0 {
			struck, all = struck.Plus(covered), all.Plus(s.all[f])
		}
	}
	return risenFit(struck) + standingFit(all.Minus(struck)) - standingFit(all)
}

// risenFit's prior leans towards faults that fail most runs.
func risenFit(c Count) float64 { return fit(c, 1, 0.7) }

// standingFit's prior says that most jobs rarely show a given signature, though some always do.
func standingFit(c Count) float64 { return fit(c, 0.1, 0.8) }

// fit is the log likelihood of runs that share a rate with a beta prior.
func fit(c Count, a, b float64) float64 {
	return bisect.LogBeta(a+float64(c.Shown), b+float64(c.Runs-c.Shown)) - bisect.LogBeta(a, b)
}

// quietOutside reports whether the covered runs outside a scope show little more than their background.
func (s split) quietOutside(in scope) bool {
	var inside, outside, background Count
	for f, covered := range s.covered {
		if in[f] {
			inside = inside.Plus(covered)
		} else if covered.Runs > 0 {
			outside, background = outside.Plus(covered), background.Plus(s.all[f].Minus(covered))
		}
	}
	expected := background.Rate() * float64(outside.Runs)
	excess := float64(outside.Shown) - expected - 2*math.Sqrt(expected)
	return outside.Runs > 0 && excess <= leak*(inside.Rate()-background.Rate())*float64(outside.Runs) &&
		excess <= leak*float64(inside.Shown)
}

func (s split) sameRuns(a, b scope) bool {
	for f, covered := range s.covered {
		if covered.Runs > 0 && a[f] != b[f] {
			return false
		}
	}
	return true
}
