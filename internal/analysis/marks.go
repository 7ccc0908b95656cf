package analysis

import (
	"context"
	"fmt"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// Marks are two payloads of one stream that a person calls good and bad. Either may be empty.
type Marks struct{ Good, Bad string }

// leastCleanRuns is how many runs, all clean, contradict a bad mark on their own.
const leastCleanRuns = 3

func (m Marks) known() map[string]bisect.Knowledge {
	known := map[string]bisect.Knowledge{m.Good: bisect.Good, m.Bad: bisect.Bad}
	delete(known, "")
	return known
}

// enclose reports whether a regression may have begun between the marks. Without both, any may have.
func (m Marks) enclose(g ci.Regression) bool {
	if m.Good == "" || m.Bad == "" {
		return true
	}
	good, bad := ci.TagOf(m.Good), ci.TagOf(m.Bad)
	if g.Verdict != ci.VerdictRegression {
		// It follows no payload of the stream, so it goes by time.
		return slices.Contains(g.Streams, bad.Stream) && g.BeganAt.After(good.BuiltAt) && g.BeganAt.Before(bad.BuiltAt.Add(ci.RunsStartWithin))
	}
	return slices.ContainsFunc(g.Ranges, func(r ci.Range) bool {
		return r.Stream == bad.Stream && ci.TagOrder(r.LastGood) < bad.Order && good.Order < ci.TagOrder(r.FirstBad)
	})
}

// explainMarked returns the subject's rises under those of the marks that the runs do not contradict,
// and those marks. Under a contradicted mark no range of payloads fits, and a regression would read as an outage.
func (b *Bisection) explainMarked(subject verdict.Subject, marks Marks) ([]verdict.Rise, Marks) {
	explain := func(m Marks) []verdict.Rise {
		known := m.known()
		for i := range b.Payloads {
			b.Payloads[i].Known = known[b.Payloads[i].Tag]
		}
		return b.Explain(subject)
	}
	unmarked := explain(Marks{})
	good, bad, counts := ci.TagOf(marks.Good), ci.TagOf(marks.Bad), b.byPayload()
	var goodInRise, badBeforeRise, outage bool
	for _, rise := range unmarked {
		outage = outage || rise.Verdict == ci.VerdictOutage
		for _, r := range rise.Ranges {
			if rise.Verdict != ci.VerdictRegression {
				continue
			}
			lasts := r.FixedIn == "" || good.Order < ci.TagOrder(r.FixedIn)
			goodInRise = goodInRise || r.Stream == good.Stream && ci.TagOrder(r.FirstBad) <= good.Order && lasts
			badBeforeRise = badBeforeRise || r.Stream == bad.Stream && bad.Order <= ci.TagOrder(r.LastGood)
		}
	}
	conflict := func(role string, tag *string, where string) {
		c := counts[*tag]
		b.Conflicts = append(b.Conflicts, fmt.Sprintf("The runs conflict with the %s mark, so it is not applied: %d of %s of %s showed it%s.",
			role, c.Shown, phrase.Count(c.Runs, "run"), *tag, where))
		*tag = ""
	}
	switch c := counts[marks.Good]; {
	case c.Mostly():
		conflict("good", &marks.Good, "")
	case goodInRise:
		conflict("good", &marks.Good, ", and it lies inside a rise")
	}
	switch c := counts[marks.Bad]; {
	case c.Shown > 0:
	case c.Runs >= leastCleanRuns:
		conflict("bad", &marks.Bad, "")
	case badBeforeRise:
		conflict("bad", &marks.Bad, ", and the rise begins after it")
	}
	if marks == (Marks{}) {
		return unmarked, marks
	}
	return slices.DeleteFunc(explain(marks), func(r verdict.Rise) bool { return r.Verdict == ci.VerdictOutage && !outage }), marks
}

// SharedJobs narrows a scope to the jobs that ran on both marked payloads, so that a change of jobs does not pass for a change of rate.
func (a *Analyst) SharedJobs(ctx context.Context, scope Scope, marks Marks) (_ Scope, err error) {
	scope.Families, err = a.db.SharedFamilies(ctx, marks.Good, marks.Bad)
	return scope, err
}

// Between returns the failed runs of a history that reaches from one mark to the other, with the
// stored regressions that began between them. Failures of all causes together are not bisected:
// they rise and fall with every flake, and no change explains that.
func (a *Analyst) Between(ctx context.Context, q HistoryQuery, marks Marks) (b Bisection, err error) {
	q.Known = marks.known()
	if q.Scope, err = a.SharedJobs(ctx, q.Scope, marks); err != nil {
		return b, err
	}
	if b.History, err = a.db.ReadHistory(ctx, q); err != nil {
		return b, err
	}
	failures := b.FailureSubject()
	b.Counts, b.Shown = b.Tally(failures), failures.Sightings
	stored, err := a.db.Regressions(ctx, RegressionFilter{Stream: q.Stream, Since: q.Since, Until: q.Until})
	if err != nil {
		return b, err
	}
	for _, g := range stored {
		if marks.enclose(g) && !excludes(q.Variant, g.ConfinedTo) {
			b.Rises = append(b.Rises, Rise{Regression: g})
		}
	}
	b.Result, b.Answer = NotSeen, fmt.Sprintf("No listed regression began after %s and no later than %s.", marks.Good, marks.Bad)
	if err = a.completeRises(ctx, b.Rises); len(b.Rises) > 0 {
		b.Result, b.Answer = Rose, b.Rises[0].Summary
	}
	return b, err
}

// excludes reports whether no job matches both filters.
func excludes(a, b ci.VariantFilter) bool {
	return slices.ContainsFunc(ci.Dimensions, func(d ci.Dimension) bool { return a[d] != "" && b[d] != "" && a[d] != b[d] })
}
