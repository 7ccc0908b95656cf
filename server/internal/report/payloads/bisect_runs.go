package payloads

import (
	"context"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// maxListedRuns is far more than any payload has.
const maxListedRuns = 10_000

// bisectedRuns returns the runs that showed a bisection's subject on the payload that its query names, newest first.
// They come from the bisection's own history, since no filter of runs can spell its searches, marks and shared jobs.
func (r Views) bisectedRuns(ctx context.Context, q view.BisectQuery, b analysis.Bisection) ([]view.RunSummary, error) {
	if q.Payload == "" && q.FromPayload == "" {
		return nil, nil
	}
	runs, err := r.Store.Runs(ctx, store.RunSelection{Payload: q.Payload, FromPayload: q.FromPayload}, store.RunPart{Limit: maxListedRuns})
	return view.Map(slices.DeleteFunc(runs, func(run store.RunSummary) bool {
		place, held := b.Place[run.ID]
		return !held || !slices.ContainsFunc(b.Shown, func(s verdict.Sighting) bool { return s.Run == place })
	}), base.RunSummary), err
}
