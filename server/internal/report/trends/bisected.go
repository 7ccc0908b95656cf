package trends

import (
	"context"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// maxBisectedRuns is far more than any payload has.
const maxBisectedRuns = 10_000

// BisectedRuns returns the runs that showed a bisection's subject on the payload that its query names, newest first.
// They come from the bisection's own history, since no filter of runs can spell its searches, marks and shared jobs.
func BisectedRuns(ctx context.Context, r *base.Sources, q view.BisectQuery, asked analysis.BisectQuery, h *analysis.History) ([]view.RunSummary, error) {
	if q.Payload == "" && q.FromPayload == "" {
		return nil, nil
	}
	if err := r.ExpandTags(ctx, q.Stream, &q.Payload, &q.FromPayload); err != nil {
		return nil, err
	}
	var subject verdict.Subject
	var err error
	switch {
	case asked.Signature.ID != "":
		err = r.Store.SignatureSubjects(ctx, h, []string{asked.Signature.ID}, func(_ string, s verdict.Subject) { subject = s })
	case asked.Test != "":
		subject, err = r.Store.TestSubject(ctx, h, asked.Test)
	case asked.Searched:
		subject = h.RunsSubject(asked.Found)
	default:
		subject = h.FailureSubject()
	}
	if err != nil {
		return nil, err
	}
	runs, err := r.Store.Runs(ctx, store.RunSelection{Payload: q.Payload, FromPayload: q.FromPayload}, store.RunPart{Limit: maxBisectedRuns})
	return view.Map(slices.DeleteFunc(runs, func(run store.RunSummary) bool {
		place, held := h.Place[run.ID]
		return !held || !slices.ContainsFunc(subject.Sightings, func(s verdict.Sighting) bool { return s.Run == place })
	}), base.RunSummary), err
}
