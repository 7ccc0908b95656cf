package advice

import (
	"maps"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/exposure"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// A trend is how a fault's jobs did on each payload of the stream.
type trend struct {
	verdict.Results
	self int // the place of the payload that is advised on
}

func (e Evidence) trend(f Fault) trend {
	families, names := e.jobsShowing(f)
	rule := e.exposureRule(f, families)
	var t trend
	for i, n := range e.Stream {
		r := verdict.Result{Payload: verdict.Payload{Tag: n.Tag, Stream: e.Payload.Stream, Pulls: n.Pulls}}
		runs := slices.DeleteFunc(slices.Clone(n.Runs), func(run Run) bool { return !slices.Contains(families, run.Family) })
		if n.Tag == e.Payload.Tag {
			// The payload's results may name runs that count towards no payload.
			t.self, runs = i, append(slices.DeleteFunc(runs, f.inRuns), f.Runs...)
		}
		for _, run := range runs {
			addRun(&r, run, f, rule)
		}
		if !slices.ContainsFunc(runs, Run.finished) {
			addResults(&r, n.Results, names)
		}
		t.Results = append(t.Results, r)
	}
	return t
}

func (f Fault) inRuns(run Run) bool {
	return slices.ContainsFunc(f.Runs, func(own Run) bool { return own.RunKey == run.RunKey })
}

func (r Run) finished() bool { return r.Outcome == ci.Success || r.Outcome == ci.Failed }

func (r Run) shows(f Fault) bool {
	return slices.ContainsFunc(r.Failures, func(x Failure) bool { return x.Signature.ID == f.Signature.ID })
}

func (r Run) exposure() exposure.Run {
	return exposure.Run{Phase: r.Phase, TestSet: r.TestSet, Failed: r.Outcome == ci.Failed, Cause: exposure.NameOf(r.Cause), Family: exposure.NameOf(r.Family)}
}

// jobsShowing returns the jobs that showed a fault on any nearby payload, by family and as job
// results name them. Each payload that the fault failed is then judged on the same history.
func (e Evidence) jobsShowing(f Fault) (families, names []string) {
	families, names = slices.Clone(e.Records[f.Signature.ID].Families), slices.Clone(f.Blocked)
	for _, run := range f.Runs {
		families = with(families, run.Family)
	}
	for _, n := range e.Stream {
		for _, run := range n.Runs {
			if !run.shows(f) || !slices.Contains(families, run.Family) {
				continue
			}
			for _, result := range n.Results {
				if isOf(result, run) {
					names = with(names, result.Name)
				}
			}
		}
	}
	return families, names
}

func (e Evidence) exposureRule(f Fault, families []string) exposure.Rule {
	var executed func(int32) bool
	if sets := e.Records[f.Signature.ID].Executed; sets != nil {
		executed = func(set int32) bool { return sets[set] }
	}
	var others []exposure.Run
	counts := map[exposure.Run]ci.Count{}
	for _, n := range e.Stream {
		for _, run := range n.Runs {
			if !run.finished() || !slices.Contains(families, run.Family) {
				continue
			}
			count := ci.Count{Runs: 1, Shown: 1}
			if !run.shows(f) {
				others, count.Shown = append(others, run.exposure()), 0
			}
			counts[run.exposure()] = counts[run.exposure()].Plus(count)
		}
	}
	return f.Sighted.Rule(executed, slices.Values(others)).Learn(maps.All(counts))
}

func addRun(r *verdict.Result, run Run, f Fault, rule exposure.Rule) {
	switch {
	case run.shows(f):
		r.Runs, r.Shown = r.Runs+1, r.Shown+1
		if run.Aggregator {
			r.Aggregators++
		}
		if loss := exposure.Lost(); run.Outcome == loss.Outcome && run.Aggregator == loss.Aggregator && run.Cause == f.Signature.ID {
			r.Lost++
		}
		if r.FirstSeen.IsZero() || run.StartedAt.Before(r.FirstSeen) {
			r.FirstSeen = run.StartedAt
		}
	case run.Outcome == ci.Failed && run.Cause == "":
		r.Unread++
	case run.Aggregator && run.Outcome == ci.Success, run.finished() && rule.Clean(run.exposure()):
		r.Runs++
	}
}

// addResults lets the release controller's results stand in for runs that are not stored.
func addResults(r *verdict.Result, results []ci.JobResult, names []string) {
	for _, result := range results {
		switch {
		case !slices.Contains(names, result.Name):
		case result.State == ci.ResultSucceeded:
			r.Runs++
		case result.State == ci.ResultFailed:
			r.Unread++
		}
	}
}

func (t trend) payloadsShown() (n int) {
	for _, r := range t.Results {
		n += min(r.Shown, 1)
	}
	return n
}

// cleanBy reports whether a payload, or one before it, has a result that could have shown the fault and did not.
func (t trend) cleanBy(tag string) bool {
	at := slices.IndexFunc(t.Results, func(r verdict.Result) bool { return r.Tag == tag })
	return slices.ContainsFunc(t.Results[:at+1], func(r verdict.Result) bool { return r.Runs > r.Shown })
}

// lasting reports whether both of the payloads before this one showed the fault.
func (t trend) lasting() bool {
	return t.self >= 2 && t.Results[t.self-1].Shown > 0 && t.Results[t.self-2].Shown > 0
}

// shownSince reports whether a payload after the given one, and before this one, showed the fault.
func (t trend) shownSince(tag string) bool {
	return slices.ContainsFunc(t.Results[:t.self], func(r verdict.Result) bool { return r.Shown > 0 && ci.TagOrder(r.Tag) > ci.TagOrder(tag) })
}

// previous returns the last earlier payload that could have shown the fault, and whether its jobs mostly failed unread.
func (t trend) previous() (tag string, failedUnread bool) {
	for _, r := range slices.Backward(t.Results[:t.self]) {
		if r.Runs+r.Unread > 0 {
			return r.Tag, r.Unread > r.Runs-r.Shown
		}
	}
	return "", false
}

// unreadSince returns the first payload of a range on which the fault's jobs failed unread, if the
// range ends before this payload. Such a range rests on those failures, so the fault cannot be called new.
func (t trend) unreadSince(rng ci.Range) string {
	if rng.FirstBad == t.Results[t.self].Tag {
		return ""
	}
	for _, r := range t.Results[:t.self] {
		if r.Unread > 0 && ci.TagOrder(r.Tag) > ci.TagOrder(rng.LastGood) {
			return r.Tag
		}
	}
	return ""
}
