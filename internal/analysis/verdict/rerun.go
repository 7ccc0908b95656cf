package verdict

import (
	"fmt"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// Rerun is a run that would teach something about a rise.
type Rerun struct {
	Job         string
	Payload     string
	FromPayload string // empty when any source will do
	Why         string
}

// Upgrades reports whether the run would test an upgrade. One from a payload to itself passes
// whatever the payload holds, and one from a later payload of its stream is a downgrade.
func (r Rerun) Upgrades() bool {
	to := ci.TagOf(r.Payload)
	from := ci.TagOf(r.FromPayload)
	return from.Stream != to.Stream || from.Order < to.Order
}

// WithSource gives a rerun the source that its payload's own runs of the job used. If own is empty it keeps
// its source, unless that is no upgrade; then it takes previous, the payload before, if there is one.
func (r Rerun) WithSource(own, previous string) Rerun {
	if own != "" {
		r.FromPayload = own
	} else if !r.Upgrades() && previous != "" {
		r.FromPayload = previous
	}
	return r
}

// reruns returns the run that tells the explanation from its rival, and the one that narrows its range most.
func (t *trial) reruns(spans []*span, e, rival *explanation) []Rerun {
	var reruns []Rerun
	if rival != nil && (e.axis == byPayload || rival.axis == byPayload) {
		payload, other := spans[0], rival.axis
		if rival.axis == byPayload {
			payload, other = rival.spans[0], e.axis
		}
		if r, ok := t.tieBreaker(payload, other, e.reach.scope); ok && r.Upgrades() {
			reruns = append(reruns, r)
		}
	}
	var (
		best bisect.Rerun
		in   *span
	)
	for _, s := range spans {
		if next, ok := bisect.NextRun(s.history, s.Episode); ok && s.axis != byClock && next.Bits > best.Bits {
			best, in = next, s
		}
	}
	if in == nil {
		return reruns
	}
	failed, source, ok := t.model(in, e.reach.scope)
	if !ok {
		return reruns
	}
	earlier := 0.0
	for _, p := range in.Onset[:best.Payload+1] {
		earlier += p
	}
	r := Rerun{
		Job: t.Jobs[failed.Job].Name, Payload: t.tag(in.first + best.Payload), FromPayload: t.tag(source),
		Why: fmt.Sprintf("It narrows the range most: the fault is already in %s with probability %s.",
			t.tag(in.first+best.Payload), phrase.Probability(earlier)),
	}
	if in.axis == bySource {
		r.Payload, r.FromPayload = t.tag(failed.Payload), r.Payload
	} else {
		r = t.withSource(r, failed.Job, in.first+best.Payload)
	}
	if !r.Upgrades() {
		return reruns
	}
	return append(reruns, r)
}

// withSource is Rerun.WithSource with the window's runs of a job on a payload.
func (t *trial) withSource(r Rerun, job, payload int) Rerun {
	own, previous := bisect.None, bisect.None
	for _, m := range t.families[t.familyOf[job]].runs {
		if run := t.Runs[m.run]; run.Payload == payload && run.From != bisect.None {
			own = run.From
		}
	}
	if payload > 0 && t.Payloads[payload-1].Stream == t.Payloads[payload].Stream {
		previous = payload - 1
	}
	return r.WithSource(t.tag(own), t.tag(previous))
}

// tieBreaker returns the run on which a span of payloads and another axis disagree.
func (t *trial) tieBreaker(s *span, other axis, in scope) (Rerun, bool) {
	failed, source, ok := t.model(s, in)
	if !ok || s.LastGood == bisect.None {
		return Rerun{}, false
	}
	r := Rerun{Job: t.Jobs[failed.Job].Name, Payload: t.tag(failed.Payload), FromPayload: t.tag(source)}
	switch {
	case other == bySource:
		r.Why = "It upgrades to a bad payload from a source that has passed. A failure blames the payload, and a pass the source."
		return r, source != bisect.None
	case s.FixedIn == bisect.None:
		r.Payload = t.tag(s.first + s.LastGood)
		r = t.withSource(r, failed.Job, s.first+s.LastGood)
		r.Why = "It runs the last good payload again now. A failure points to an outage, and a pass to the payloads."
	default:
		r = t.withSource(r, failed.Job, failed.Payload)
		r.Why = "It runs a bad payload again now that the failures have stopped. A failure blames the payload, and a pass an outage."
	}
	return r, true
}

// model returns the run to imitate, which is the latest sighting of the job that
// showed the span most, and the source from which that job last passed before the range.
func (t *trial) model(s *span, in scope) (failed Run, source int, ok bool) {
	counts := make([]int, len(t.families))
	for _, i := range t.sightingsIn(s, in) {
		f := t.familyOf[t.Runs[i].Job]
		if counts[f]++; counts[f] == slices.Max(counts) {
			failed, ok = t.Runs[i], true
		}
	}
	if ok {
		for _, m := range slices.Backward(t.families[t.familyOf[failed.Job]].runs) {
			step, from := int(m.steps[s.axis]), int(m.steps[bySource])
			if t.marks[m.run] == clean && s.stretch.from <= step && step <= s.first+s.LastGood && from != bisect.None {
				return failed, from, true
			}
		}
	}
	return failed, bisect.None, ok
}

func (t *trial) tag(payload int) string {
	if payload == bisect.None {
		return ""
	}
	return t.Payloads[payload].Tag
}
