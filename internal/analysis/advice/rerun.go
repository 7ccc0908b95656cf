package advice

import (
	"cmp"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
)

// rerun chooses a run for the weightiest cause that the analysis has not explained.
func (e Evidence) rerun(a Answer) *verdict.Rerun {
	at := slices.IndexFunc(a.Causes, func(c Cause) bool {
		return c.Weight > 0 && (c.Open() && !c.established || c.Standing == Outside || c.Standing == Infrastructure)
	})
	if at < 0 {
		return nil
	}
	c := a.Causes[at]
	runs := slices.DeleteFunc(slices.Clone(c.Runs), func(r Run) bool { return r.Aggregator })
	if len(runs) == 0 {
		return nil // an aggregator starts no runs, and none of its members is stored
	}
	r := verdict.Rerun{Job: runs[0].Job, Payload: e.Payload.Tag, FromPayload: runs[0].FromPayload}
	switch {
	case !c.Open():
		r.Why = "The fault lay outside the payload. A pass confirms that it is over."
	case len(runs) == 1:
		r.Why = "It repeats the failed run. A pass points to a flake, and the same failure to a lasting fault."
	case len(c.Ranges) == 0 || c.Ranges[0].LastGood == "":
		return nil // it has failed twice, so a third run would rule out nothing
	default:
		r.Payload = c.Ranges[0].LastGood
		r = e.withSource(r, runs[0].Family)
		r.Why = "It runs the last good payload again now. A failure points to an outage, and a pass to the changes."
	}
	if !r.Upgrades() {
		return nil
	}
	return &r
}

// withSource is Rerun.WithSource with the runs of a job on one of the stream's payloads.
func (e Evidence) withSource(r verdict.Rerun, family string) verdict.Rerun {
	var own, previous string
	at := slices.IndexFunc(e.Stream, func(n Neighbour) bool { return n.Tag == r.Payload })
	if at < 0 {
		return r
	}
	if at > 0 {
		previous = e.Stream[at-1].Tag
	}
	for _, run := range e.Stream[at].Runs {
		if run.Family == family {
			own = cmp.Or(own, run.FromPayload)
		}
	}
	return r.WithSource(own, previous)
}
