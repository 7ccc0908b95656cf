package payloads

import (
	"cmp"
	"context"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/server/internal/report/streams"
	"github.com/flaketrail/flaketrail/web/view"
)

const comparedCauses = 100

// Comparison sets two payloads side by side, over the jobs that both ran and whatever the window.
func (r Views) Comparison(ctx context.Context, q view.ComparisonQuery) (view.Comparison, error) {
	if err := r.ExpandTags(ctx, q.Stream, &q.Good, &q.Bad); err != nil {
		return view.Comparison{}, err
	}
	c := view.Comparison{Good: view.ComparedPayload{Tag: q.Good}, Bad: view.ComparedPayload{Tag: q.Bad}}
	tags := []string{q.Good, q.Bad}
	if q.Good == q.Bad {
		return c, ci.Errorf(ci.ErrInvalid, "choose two different payloads to compare")
	}
	stored, err := r.Store.Controllers(ctx, tags)
	if err != nil {
		return c, err
	}
	for _, tag := range tags {
		if _, ok := stored[tag]; !ok {
			return c, ci.Errorf(ci.ErrNotFound, "payload %q is not stored", tag)
		}
	}
	scope, err := r.Store.Analyst().SharedJobs(ctx, analysis.Scope(base.ScopeOf(q.Filter, view.Window{})), analysis.Marks{Good: q.Good, Bad: q.Bad})
	if err != nil {
		return c, err
	}
	scope.Stream = "" // the tags name their streams
	pair := analysis.RateQuery{Scope: scope, Payloads: tags, OnlyPayloads: true, WithoutInfrastructure: q.Infrastructure == "out"}
	b, err := r.Store.Analyst().Breakdown(ctx, pair, comparedCauses)
	if err != nil {
		return c, err
	}
	c.Causes, c.MoreCauses, c.Jobs = compared(streams.CauseRows(tags, b.Causes)), b.MoreCauses, compared(streams.JobRows(tags, b.Jobs))
	for _, job := range c.Jobs {
		c.Good.Rate = view.NewRate(c.Good.Failures+job.Good.Failures, c.Good.Runs+job.Good.Runs)
		c.Bad.Rate = view.NewRate(c.Bad.Failures+job.Bad.Failures, c.Bad.Runs+job.Bad.Runs)
	}
	return c, nil
}

func compared(rows []view.HeatRow) []view.ComparedRow {
	out := view.Map(rows, func(row view.HeatRow) view.ComparedRow {
		good, bad := row.Cells[0], row.Cells[1]
		return view.ComparedRow{ID: row.ID, Title: row.Title, Good: view.NewRate(good.Failures, good.Runs), Bad: view.NewRate(bad.Failures, bad.Runs)}
	})
	slices.SortStableFunc(out, func(a, b view.ComparedRow) int { return cmp.Compare(b.Rise(), a.Rise()) })
	return out
}
