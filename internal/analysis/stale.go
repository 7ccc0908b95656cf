package analysis

import (
	"context"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
)

const (
	// A regression is no longer tested once no run could have shown it for untestedAfter,
	// and for untestedGaps times the mean time between its runs.
	untestedAfter = 7 * 24 * time.Hour
	untestedGaps  = 3
	// presentRuns is how many runs must have started since a time for it to be past. One wrong clock then closes nothing.
	presentRuns = 5
)

// closeStale ends an open rise that no window has seen lately, if CI has gone on, up to now,
// without a run that could have shown it, or with runs that show it as seldom as before.
func (a *Analyst) closeStale(ctx context.Context, signature string, rise *verdict.Rise, now time.Time) error {
	gap := rise.LastSeenAt.Sub(rise.BeganAt) / time.Duration(max(rise.During.Runs-1, 1))
	patience := max(untestedAfter, untestedGaps*gap)
	if rise.Ended || now.Sub(rise.LastSeenAt) <= patience {
		return nil
	}
	// The earlier runs tell the exposure rule which tests report the signature, and whether passing runs list them.
	scope := Scope{Families: rise.Families, Since: rise.LastSeenAt.Add(-2 * verdict.PeriodLength), Until: now.Add(time.Second)}
	t, err := a.readRuns(ctx, RateQuery{Scope: scope, By: ByJob})
	if err != nil {
		return err
	}
	subject, err := t.signature(ctx, signature)
	if err != nil {
		return err
	}
	for _, c := range subject.cells {
		if c.Runs > 0 && now.Sub(time.UnixMicro(c.lastRun)) <= patience {
			scope.Since = rise.LastSeenAt.Add(time.Second)
			since, err := a.Rate(ctx, RateQuery{Scope: scope, By: ByJob}, signature)
			rise.Subside(since.Total())
			return err
		}
	}
	rise.Ended, rise.Untested = true, true
	return nil
}
