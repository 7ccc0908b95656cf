package analysis

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Reruns returns what to run next for a payload: the bisection's choice for its
// weightiest open regression, and the advice's for any other cause.
func (a *Analyst) Reruns(ctx context.Context, tag string, answer advice.Answer) (reruns []verdict.Rerun, err error) {
	at := slices.IndexFunc(answer.Causes, func(c advice.Cause) bool { return c.Weight > 0 && c.Open() && c.Regression != nil })
	if at >= 0 && answer.Advice != ci.Revert {
		if reruns, err = a.bisectionReruns(ctx, ci.TagOf(tag).Release, answer.Causes[at]); err != nil {
			return nil, err
		}
	}
	if answer.Rerun != nil {
		reruns = append(reruns, *answer.Rerun)
	}
	return reruns, nil
}

func (a *Analyst) bisectionReruns(ctx context.Context, release string, c advice.Cause) ([]verdict.Rerun, error) {
	scope := Scope{Release: release}
	scope.Since, scope.Until = ci.HistoryAround(c.Runs[0].StartedAt, c.Runs[0].StartedAt, time.Time{})
	var b Bisection
	_, err := a.explain(ctx, BisectQuery{HistoryQuery: HistoryQuery{Scope: scope, MaxRuns: MaxBisectedRuns}, Signature: c.Signature}, &b)
	if errors.Is(err, ci.ErrInvalid) { // too many runs to bisect at once
		return nil, nil
	}
	if err != nil || len(b.Rises) == 0 {
		return nil, err
	}
	return slices.MinFunc(b.Rises, func(a, b Rise) int { return byUrgency(a.Regression, b.Regression) }).Reruns, nil
}
