package signatures

import (
	"context"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Jumps returns the rises in the failure rates of a scope's jobs, the latest to begin first.
func (r Views) Jumps(ctx context.Context, scope store.Scope) ([]view.Jump, error) {
	jumps, err := r.Store.Analyst().Jumps(ctx, analysis.Scope(scope))
	if err != nil {
		return nil, err
	}
	var tags []string
	for _, jump := range jumps {
		for _, rng := range jump.Ranges {
			tags = append(tags, rng.FirstBad)
		}
	}
	controllers, err := r.Store.Controllers(ctx, tags)
	return view.Map(jumps, func(j analysis.Jump) view.Jump {
		return view.Jump{
			Job: j.Job, BeganAt: j.BeganAt, EndedAt: view.OrNil(j.EndedAt), Mixed: j.Mixed,
			Before: view.NewRate(j.Before.Shown, j.Before.Runs), During: view.NewRate(j.During.Shown, j.During.Runs),
			Ranges: view.Map(j.Ranges, func(rng ci.Range) view.Range { return RangeView(rng, controllers[rng.FirstBad]) }),
			Causes: view.Map(j.Causes, func(c analysis.JumpCause) view.JumpCause {
				return view.JumpCause{RelatedSignature: RelatedSignature(c.Signature), Runs: c.Runs}
			}),
		}
	}), err
}
