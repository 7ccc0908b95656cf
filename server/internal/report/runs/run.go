package runs

import (
	"context"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Run returns all that was read of one run.
func (r Views) Run(ctx context.Context, q view.RunQuery) (view.RunPage, error) {
	run, err := r.Store.RunDetail(ctx, ci.RunKey(q))
	if err != nil {
		return view.RunPage{}, err
	}
	bugs, err := r.BugsIn(ctx, view.Map(run.Failures, func(f store.StoredFailure) string { return f.ID }), run.Payload, run.FromPayload)
	if err != nil {
		return view.RunPage{}, err
	}
	quote := func(artifact, text string) view.Evidence {
		return base.Evidence(store.Quotation{Location: run.Location, Artifact: artifact, Excerpt: text})
	}
	page := view.RunPage{
		RunSummary: base.RunSummary(run.RunSummary), Variant: run.Variant,
		Description: view.OrNil(run.Description), Cluster: view.OrNil(run.Cluster),
		Pulls: view.All(run.Pulls), Timeline: view.All(run.Timeline), Gaps: view.All(run.Gaps),
		Logs: view.Map(run.Logs, func(l ci.Log) view.Evidence { return quote(l.Artifact, l.Text) }),
		Failures: view.Map(run.Failures, func(f store.StoredFailure) view.Failure {
			return view.Failure{
				SignatureID: f.ID, Title: f.Title, Role: f.Role, Phase: f.Phase, Test: view.OrNil(f.Test),
				Evidence: quote(f.Artifact, f.Excerpt), FirstSeen: f.FirstSeen, Bugs: bugs[f.ID],
			}
		}),
	}
	page.ResultsMissing = !run.Aggregator && (slices.ContainsFunc(run.Gaps, ci.Gap.OfResults) || countsTooFew(page))
	if url := prow.RunURL(run.Location); url != "" {
		page.Links = view.RunLinks{
			Prow: &url, Artifacts: new(prow.ArtifactURL(run.Location, "")),
			JobHistory: new(prow.JobHistoryURL(run.Location)), Sippy: new(prow.SippyRunURL(run.RunKey)),
		}
	}
	page.Members, err = r.members(ctx, run)
	return page, err
}

// countsTooFew reports whether a test failed a run whose results hold no failure. An
// older version stored such a run without a gap.
func countsTooFew(page view.RunPage) bool {
	return page.Tests != nil && page.Tests.Failed == 0 &&
		slices.ContainsFunc(page.Failures, func(f view.Failure) bool { return f.Role == ci.Cause && f.Test != nil })
}
