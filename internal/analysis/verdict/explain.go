package verdict

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
)

// The priors of the competition, as costs in nats.
const (
	// Most rises come with a payload, so it wins when the fits are equal.
	sourceCost = 2.5
	clockCost  = 1.0
	// An outage is short: each day costs one, up to this.
	longOutageCost = 6.0
	// The end of an episode may be any of some twenty steps.
	endCost = 3.0
	// One merge reaches a release's other streams within a few payloads.
	siblingCost = 1.5
	// openLeftCost stands for an onset before the window.
	openLeftCost = 2.0
	// closeCall is how near a loser must come to be named.
	closeCall = 3.0
	// sameFit is the difference below which two explanations split the runs equally well.
	sameFit = 1.0
)

const (
	// together is how far apart the first sightings of one fault may be in different streams.
	together = 4 * 24 * time.Hour
	// maxRounds bounds the rises of one subject in one window.
	maxRounds = 12
)

// Explain returns the subject's rises, oldest first. A standing flake has none.
func (w *Window) Explain(s Subject) []Rise {
	if len(s.Sightings) == 0 {
		return nil
	}
	t := newTrial(w, s, nil)
	var rises []Rise
	for range maxRounds {
		seed := t.strongest()
		if seed == nil {
			break
		}
		best, rival := t.compete(seed)
		if evidence := t.evidence(best, seed); evidence > 0 || seed.pinned() {
			t.refine(best, seed)
			t.compareArchitectures(best)
			rises = append(rises, t.rises(best, rival, evidence)...)
			t.setAside(best.spans, best.reach.scope)
		}
		t.setAside([]*span{seed.span}, seed.scope)
		t.unpin(seed.span)
	}
	return joinStreams(rises)
}

// A seed is an episode that the explanations compete for.
type seed struct {
	*span
	scope    scope
	searched int // how many histories it is the strongest of
}

// strongest returns the episode with the most evidence, or nil. One in a narrow scope must make up for the many that there are.
func (t *trial) strongest() *seed {
	broad, narrow := t.scopes()
	best, searched := t.strongestIn(broad, false, 0)
	other, _ := t.strongestIn(narrow, true, searched)
	if best == nil || other != nil && !best.pinned() && other.odds() > best.odds() {
		return other
	}
	return best
}

// strongestIn searches some scopes, and adds their histories to those that were searched before.
func (t *trial) strongestIn(scopes []scope, narrow bool, searched int) (*seed, int) {
	var best *seed
	for _, in := range scopes {
		for _, a := range searchedAxes(narrow) {
			for _, s := range t.series(a, in) {
				// Only the payloads of a broad scope are worth fitting for a weak rise; the clock's history is ten times as long.
				if searched++; (narrow || a == byClock) && !s.uneven() {
					continue
				}
				for _, e := range t.episodes(s.history) {
					if found := (&seed{span: &span{s, e}, scope: in}); best == nil || found.beats(best) {
						best = found
					}
				}
			}
		}
	}
	if best != nil {
		best.searched = searched
	}
	return best, searched
}

// odds is the seed's evidence, allowing for the histories that were searched.
func (s *seed) odds() float64 { return s.Evidence - math.Log(float64(s.searched)) }

func (s *seed) beats(other *seed) bool {
	if s.pinned() != other.pinned() {
		return s.pinned()
	}
	// Evidence has a ceiling, and rounding must not decide between two that reach it.
	if math.Abs(s.Evidence-other.Evidence) > 1e-6 {
		return s.Evidence > other.Evidence
	}
	return s.count(s.Likeliest, s.End()).Shown > other.count(other.Likeliest, other.End()).Shown
}

// setAside takes the runs that the spans cover out of the search.
func (t *trial) setAside(spans []*span, in scope) {
	t.eachCovered(spans, func(f, run int) {
		if in[f] {
			t.marks[run] = silent
		}
	})
}

// unpin forgets that a person called the span's payloads bad, once that has been answered.
func (t *trial) unpin(s *span) {
	if !s.pinned() {
		return
	}
	w := *t.Window
	w.Payloads = slices.Clone(w.Payloads)
	for step := s.first + s.Likeliest; step < s.first+s.End(); step++ {
		w.Payloads[step].Known = bisect.Unknown
	}
	t.Window = &w
}

// eachCovered calls visit for each run that one of the spans covers. They share an axis.
func (t *trial) eachCovered(spans []*span, visit func(family, run int)) {
	for f, family := range t.families {
		for _, m := range family.runs {
			step := int(m.steps[spans[0].axis])
			if t.marks[m.run] != silent && slices.ContainsFunc(spans, func(s *span) bool { return s.covers(step) }) {
				visit(f, int(m.run))
			}
		}
	}
}

// An explanation is one axis's account of a seed.
type explanation struct {
	axis  axis
	spans []*span // the best supported first
	reach reach
	// gain is the log of how much likelier it makes the runs than standing flakes do.
	gain float64
	// cost is the log of the odds against its onsets and ends, beforehand.
	cost float64
	// support is the evidence of the spans beyond the first.
	support float64
}

func (e *explanation) score() float64 {
	return e.gain - e.cost - [...]float64{byPayload: 0, bySource: sourceCost, byClock: clockCost}[e.axis]
}

// evidence is the log of the odds against chance, allowing for the histories that
// were searched. A rise with an onset must also beat a standing flake, whether
// that has one rate or one for each job.
func (t *trial) evidence(e *explanation, s *seed) float64 {
	evidence := s.odds() + e.support
	if s.Likeliest == 0 && s.FixedIn == bisect.None {
		return evidence
	}
	evidence = min(evidence, min(e.gain, t.split(e.spans).pooledGain(e.reach.scope))-e.cost)
	if s.scope.size() == 1 && s.axis == e.axis {
		// No change in the mix of jobs can make a rise within one job, but it could have been any job.
		return max(evidence, s.Evidence-math.Log(float64(s.searched+len(t.families))))
	}
	return evidence
}

// compete returns the explanation that fits best, and the next if it is nearly as good.
func (t *trial) compete(s *seed) (best, rival *explanation) {
	if s.pinned() {
		return t.explain(byPayload, s), nil
	}
	var all []*explanation
	endless := s.axis == byPayload && s.Likeliest == 0 && s.FixedIn == bisect.None
	for _, a := range axes {
		if a == byClock && endless {
			continue // without a beginning or an end it is no outage
		}
		if e := t.explain(a, s); e != nil {
			all = append(all, e)
		}
	}
	payload := all[0]
	slices.SortStableFunc(all, func(a, b *explanation) int { return cmp.Compare(b.score(), a.score()) })
	best = all[0]
	if payload.axis == byPayload && best != payload {
		// When both split the runs the same way, small differences in their priors must not decide.
		sameSplit := best.gain < payload.gain+sameFit && t.releases(payload) == 1
		if sameSplit || !t.borneOut(best) {
			return payload, best
		}
	}
	for _, e := range all[1:] {
		if best.score()-e.score() < closeCall || e.axis == bySource && best.axis == byPayload && e.gain > best.gain-sameFit {
			return best, e
		}
	}
	return best, nil
}

// borneOut reports whether the runs hold what it takes to blame the source or the clock in place of the payload.
func (t *trial) borneOut(e *explanation) bool {
	if e.axis == bySource {
		return t.sourceFailsSeveralPayloads(e)
	}
	return t.ignoresPayloads(e)
}

// sourceFailsSeveralPayloads reports whether one of the explanation's sources showed the
// subject in upgrades to two payloads. Until then, the runs cannot tell a source from its target.
func (t *trial) sourceFailsSeveralPayloads(e *explanation) bool {
	targets := map[int]int{} // by source
	for _, s := range e.spans {
		for _, i := range t.sightingsIn(s, e.reach.scope) {
			run := t.Runs[i]
			if target, seen := targets[run.From]; seen && target != run.Payload {
				return true
			}
			targets[run.From] = run.Payload
		}
	}
	return false
}

func (t *trial) release(s *span) string {
	if s.axis == byClock {
		return ""
	}
	return t.Payloads[s.first].Release
}

func (t *trial) releases(e *explanation) int {
	seen := map[string]bool{}
	for _, s := range e.spans {
		seen[t.release(s)] = true
	}
	return len(seen)
}

// explain finds, in each stream along an axis, the episode that goes with the seed.
// It returns nil if there is none, which never happens on the seed's own axis.
func (t *trial) explain(a axis, seed *seed) *explanation {
	var spans, distant []*span
	if a == seed.axis {
		spans = append(spans, seed.span)
	}
	if own := t.sightingsIn(seed.span, seed.scope); len(own) > 0 {
		began, ended := t.Runs[own[0]].StartedAt, t.Runs[own[len(own)-1]].StartedAt
		near := t.sightings(seed.scope, func(run int) bool {
			at := t.Runs[run].StartedAt
			return began.Sub(at) <= together/4 && at.Sub(ended) <= together/4
		})
		for _, s := range t.series(a, seed.scope) {
			if a == seed.axis && s.stretch == seed.stretch {
				continue
			}
			found, ok := t.locate(s, near)
			if !ok {
				continue
			}
			if a != seed.axis && seed.FixedIn != bisect.None {
				found = t.endWith(seed, own, found)
			}
			switch runs := t.sightingsIn(found, seed.scope); {
			case len(runs) == 0:
			case t.Runs[runs[0]].StartedAt.Sub(began).Abs() <= together,
				// A stream whose runs start later shows a fault that is already there from its first run.
				found.Likeliest == 0 && t.Runs[runs[0]].StartedAt.After(began) && t.Runs[runs[0]].StartedAt.Before(ended):
				spans = append(spans, found)
			case a == byPayload && seed.axis == byClock:
				distant = append(distant, found)
			}
		}
	}
	if len(spans) == 0 {
		spans = distant // the clock must not win for want of a rival
	}

	slices.SortStableFunc(spans, func(x, y *span) int { return cmp.Compare(seed.likeness(y), seed.likeness(x)) })
	e := &explanation{axis: a}
	for _, s := range spans {
		sibling := slices.ContainsFunc(e.spans, func(o *span) bool { return t.release(o) == t.release(s) })
		cost := t.cost(s, sibling)
		net := seed.likeness(s) - cost
		if len(e.spans) > 0 && s != seed.span && net <= 0 {
			continue
		}
		if len(e.spans) > 0 {
			e.support += max(net, 0)
		}
		e.spans, e.cost = append(e.spans, s), e.cost+cost
	}
	if len(e.spans) == 0 {
		return nil
	}
	e.reach, e.gain = t.confine(e, seed.scope)
	return e
}

// endWith returns the span cut off after the seed's last sighting, if it fits better so.
// The chain needs several clean steps to report a fix, which would handicap an axis with few steps.
func (t *trial) endWith(seed *seed, sightings []int, s *span) *span {
	last := bisect.None
	for _, run := range sightings {
		if step := t.step(s.axis, run); s.covers(step) {
			last = max(last, step-s.first)
		}
	}
	if last == bisect.None || last >= s.End() {
		return s
	}
	next := slices.IndexFunc(s.history[last+1:s.End()], func(p bisect.Payload) bool { return p.Runs > 0 })
	if next < 0 || s.history[last+1+next].Failures > 0 {
		return s
	}
	history := slices.Clone(s.history)
	history[last+1+next].Known = bisect.Good
	if cut := (&span{s.series, bisect.Locate(history, []int{last})}); seed.likeness(cut) > seed.likeness(s) {
		return cut
	}
	return s
}

// likeness is the log of how much likelier the span's runs are at the seed's rate than at its background.
func (s *seed) likeness(other *span) float64 {
	before, during := max(s.RateBefore, 0.005), min(s.RateDuring, 0.95)
	c := other.count(other.Likeliest, other.End())
	return float64(c.Shown)*math.Log(during/before) + float64(c.Runs-c.Shown)*math.Log((1-during)/(1-before))
}

// cost is what an explanation pays for choosing where a span begins and ends.
func (t *trial) cost(s *span, sibling bool) float64 {
	// Chib's identity: the prior of the likeliest onset, over its posterior.
	onset, end := max(math.Log(float64(len(s.history))*s.Onset[s.Likeliest]), 0), endCost
	if s.Likeliest == 0 {
		onset = openLeftCost
	}
	if sibling {
		onset, end = min(onset, siblingCost), siblingCost
	}
	if s.FixedIn == bisect.None {
		end = 0
	}
	if s.axis == byClock {
		end += min(float64(s.End()-s.Likeliest)*t.tick.Hours()/24, longOutageCost)
	}
	return onset + end
}

// refine bisects the winner's streams again with the runs of all the jobs that it
// reaches. Those that happened to show the subject would overstate its rate.
func (t *trial) refine(e *explanation, seed *seed) {
	if slices.Equal(e.reach.scope, seed.scope) {
		return
	}
	all := t.series(e.axis, e.reach.scope)
	var spans []*span
	for _, old := range e.spans {
		at := slices.IndexFunc(all, func(s series) bool { return s.stretch == old.stretch })
		if at < 0 {
			continue
		}
		if old.pinned() {
			bad := slices.IndexFunc(all[at].history, func(p bisect.Payload) bool { return p.Known == bisect.Bad })
			spans = append(spans, &span{all[at], bisect.Locate(all[at].history, []int{bad})})
		} else if s, ok := t.locate(all[at], t.sightingsIn(old, e.reach.scope)); ok {
			spans = append(spans, s)
		}
	}
	if len(spans) > 0 {
		e.spans = spans
	}
}
