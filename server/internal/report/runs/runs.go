package runs

import (
	"context"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/server/internal/report/bugs"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// maxExportedRuns bounds the memory of one CSV download.
const maxExportedRuns = 50_000

// selectRuns also returns the parts of a table that follow from the query alone.
func (r Views) selectRuns(ctx context.Context, q view.RunsQuery) (s store.RunSelection, table view.RunTable, err error) {
	if (q.FirstPayload == "") != (q.LastPayload == "") {
		return s, table, ci.Errorf(ci.ErrInvalid, "give both first_payload and last_payload, or neither")
	}
	if err = r.ExpandTags(ctx, q.Stream, &q.Payload, &q.FirstPayload, &q.LastPayload); err == nil {
		err = r.ExpandTags(ctx, "", &q.FromPayload) // it may be of any stream
	}
	if err != nil {
		return s, table, err
	}
	s = store.RunSelection{
		Payload: q.Payload, FirstPayload: q.FirstPayload, LastPayload: q.LastPayload, FromPayload: q.FromPayload,
		Role: q.Role, Test: q.Test, Outcome: q.Outcome, Phase: q.Phase, Reached: q.Reached,
		Counted: q.Counted, Unexplained: q.Unexplained, WithoutInfrastructure: q.Infrastructure == "out",
	}
	if s.Scope, table.Window, err = r.Scope(ctx, q.Filter); err != nil {
		return s, table, err
	}
	if q.Signature != "" {
		sig, err := r.Store.Signature(ctx, q.Signature)
		if err != nil {
			return s, table, err
		}
		s.Signature, table.Signature = sig.ID, sig.Title
	}
	if s.LostTo, err = bugs.Views(r).SignaturesOf(ctx, q.Bug); err == nil {
		s.Showing, err = bugs.Views(r).SignaturesOf(ctx, q.ShowsBug)
	}
	return s, table, err
}

// Runs lists runs, newest first.
func (r Views) Runs(ctx context.Context, q view.RunsQuery) (view.List[view.RunSummary], error) {
	var list view.List[view.RunSummary]
	selection, _, err := r.selectRuns(ctx, q)
	if err != nil {
		return list, err
	}
	part := store.RunPart{Limit: q.Limit + 1}
	if part.AfterStart, part.AfterID, err = base.ParseTimeCursor(q.Cursor); err != nil {
		return list, err
	}
	runs, err := r.Store.Runs(ctx, selection, part)
	if len(runs) > q.Limit {
		runs = runs[:q.Limit]
		last := runs[len(runs)-1]
		list.NextCursor = base.TimeCursor(last.StartedAt, last.ID)
	}
	list.Items = view.Map(runs, base.RunSummary)
	return list, err
}

// RunTable returns one page of a table of runs, or all of them if part has no limit.
func (r Views) RunTable(ctx context.Context, q view.RunsQuery, part store.RunPart) (view.RunTable, error) {
	selection, table, err := r.selectRuns(ctx, q)
	if err != nil {
		return table, err
	}
	if table.Total, err = r.Store.CountRuns(ctx, selection); err != nil {
		return table, err
	}
	if part.Limit == 0 {
		if table.Total > maxExportedRuns {
			return table, ci.Errorf(ci.ErrTooLarge, "%d runs match, and a download holds at most %d; narrow the filters, or page through /api/v1/runs", table.Total, maxExportedRuns)
		}
		part.Limit = maxExportedRuns
	}
	runs, err := r.Store.Runs(ctx, selection, part)
	table.Runs = view.Map(runs, base.RunSummary)
	return table, err
}
