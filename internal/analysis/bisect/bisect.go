// Package bisect finds the payloads that introduced and fixed a rise in a
// failure rate. It is pure: a history in, episodes out.
//
// The model is a hidden Markov chain. A history has one background rate. At any
// payload an episode may begin, which has a higher rate of its own until it is
// fixed. All rates, starts and ends are summed over, exactly, on a grid of rates.
package bisect

import (
	"cmp"
	"math"
	"slices"
)

// None stands for a payload that a history does not have.
const None = -1

// Knowledge is what a person has said about a payload, whatever its runs show.
type Knowledge int8

// What can be known about a payload.
const (
	Unknown Knowledge = iota
	Good
	Bad
)

// Payload is one step of a history.
type Payload struct {
	Runs     int // that could have shown the failure
	Failures int
	// Changes is how much the payload brought, in any unit. It is negative when unknown.
	Changes float64
	Known   Knowledge
}

// Episode is one rise. Its integers are positions in the history.
type Episode struct {
	// The culprit came after LastGood and no later than FirstBad, with probability
	// Confidence. LastGood is None when the range is open on the left.
	LastGood, FirstBad int
	Confidence         float64
	Likeliest          int
	// Onset is, for each payload of the history, the probability that it
	// introduced the rise. The first also stands for all payloads before it.
	Onset []float64
	// FixedIn is the payload likeliest to have ended the rise, or None while it may be open.
	FixedIn                int
	RateBefore, RateDuring float64
	// Evidence is the log of the odds that there is a rise here at all.
	Evidence float64

	// The expected rates before and after the onset, given each onset.
	before, during []float64
}

// End returns the position after the episode's last payload.
func (e Episode) End() int {
	if e.FixedIn == None {
		return len(e.Onset)
	}
	return e.FixedIn
}

// Find returns the episodes of a history, whose payloads come oldest first, in
// the order of their onsets. A history with a steady rate has none.
func Find(history []Payload) []Episode {
	if !slices.ContainsFunc(history, func(p Payload) bool { return p.Failures > 0 || p.Known == Bad }) {
		return nil
	}
	m := fit(history)
	defer m.release()
	if m.steady() < 1/(1+reportOdds) {
		m.smooth()
	}
	var episodes []Episode
	for _, c := range m.cores() {
		if evidence := m.evidence(c); evidence >= math.Log(reportOdds) {
			episodes = follow(history, episodes, m.episode(c, evidence))
		}
	}
	var inner []Episode
	for i, outer := range episodes {
		if i == len(episodes)-1 || outer.End() <= episodes[i+1].Likeliest {
			inner = append(inner, findWithin(history, outer)...)
		}
	}
	episodes = append(episodes, inner...)
	if len(episodes) == 0 {
		if e, ok := alwaysFails(history); ok {
			return []Episode{e}
		}
	}
	slices.SortStableFunc(episodes, func(a, b Episode) int { return cmp.Compare(a.Likeliest, b.Likeliest) })
	return episodes
}

// Locate returns the episode that fits best, given that other evidence has shown
// one to cover one of the candidate payloads. There must be a candidate.
func Locate(history []Payload, candidates []int) Episode {
	m := fit(history)
	defer m.release()
	m.smooth()
	if e, ok := alwaysFails(history); ok && m.steady() >= 1/(1+reportOdds) {
		return e
	}
	best := slices.MaxFunc(candidates, func(a, b int) int { return cmp.Compare(m.bad[a], m.bad[b]) })
	c := core{best, best}
	for _, around := range m.cores() {
		if around.first <= best && best <= around.last {
			c = around
		}
	}
	return m.episode(c, m.evidence(c))
}

// follow adds the next episode. The chain can go from one raised rate to another
// only through a fix, so it may invent one. Unless the runs between two episodes
// bear the fix out, a higher rate is a further rise and a lower one is the same episode.
func follow(history []Payload, episodes []Episode, next Episode) []Episode {
	if len(episodes) == 0 {
		return []Episode{next}
	}
	last := &episodes[len(episodes)-1]
	raised, odds := min(last.RateDuring, next.RateDuring), 0.0
	for _, p := range history[min(last.End(), next.Likeliest):next.Likeliest] {
		odds += float64(p.Failures)*math.Log(last.RateBefore/raised) +
			float64(p.Runs-p.Failures)*math.Log((1-last.RateBefore)/(1-raised))
		if p.Known == Good {
			odds = math.Inf(1)
		}
	}
	if odds >= math.Log(gapOdds) {
		return append(episodes, next)
	}
	last.FixedIn = next.FixedIn
	if next.RateDuring <= last.RateDuring {
		return episodes
	}
	return append(episodes, next)
}

// findWithin returns the further rises of an episode whose rate is their background.
func findWithin(history []Payload, outer Episode) []Episode {
	from, to := outer.FirstBad, outer.End()
	if to-from < 2 || to-from == len(history) || outer.RateDuring > alwaysRate {
		return nil
	}
	part := slices.Clone(history[from:to])
	for i := range part {
		part[i].Known = Unknown
	}
	var inner []Episode
	for _, e := range Find(part) {
		if e.LastGood == None || e.Evidence < math.Log(withinOdds) {
			continue
		}
		e.LastGood, e.FirstBad, e.Likeliest = e.LastGood+from, e.FirstBad+from, e.Likeliest+from
		if e.FixedIn == None {
			e.FixedIn = outer.FixedIn
		} else {
			e.FixedIn += from
		}
		for _, values := range []*[]float64{&e.Onset, &e.before, &e.during} {
			whole := make([]float64, len(history))
			copy(whole[from:], *values)
			*values = whole
		}
		inner = append(inner, e)
	}
	return inner
}

// alwaysFails returns an episode that is open on the left for a history in which
// nearly every run failed. The chain cannot tell that from a high background,
// but nobody would call it a flake.
func alwaysFails(history []Payload) (Episode, bool) {
	runs, failures, tested := 0, 0, 0
	for _, p := range history {
		if p.Known == Good {
			return Episode{}, false
		}
		runs, failures, tested = runs+p.Runs, failures+p.Failures, tested+min(p.Runs, 1)
	}
	rate := float64(failures) / float64(runs)
	// The odds against a flake that fails every other run.
	evidence := float64(failures)*math.Log(2*alwaysRate) + float64(runs-failures)*math.Log(2*(1-alwaysRate))
	if tested < 2 || rate < alwaysRate || evidence < math.Log(alwaysOdds) {
		return Episode{}, false
	}
	e := Episode{
		LastGood: None, FixedIn: None, Confidence: 1, RateDuring: rate, Evidence: evidence,
		FirstBad: slices.IndexFunc(history, func(p Payload) bool { return p.Failures > 0 }),
		Onset:    make([]float64, len(history)),
	}
	e.Onset[0] = 1
	return e, true
}
