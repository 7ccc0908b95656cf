package base

import (
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// RunSummary is a run as a list shows it.
func RunSummary(r store.RunSummary) view.RunSummary {
	run := view.RunSummary{
		Job: r.Job, BuildID: r.BuildID, Kind: r.Kind, Outcome: r.Outcome, Aggregator: r.Aggregator, Counts: r.Counts,
		Stream: view.OrNil(r.Stream), Payload: view.OrNil(r.Payload), FromPayload: view.OrNil(r.FromPayload),
		StartedAt: r.StartedAt, FinishedAt: r.FinishedAt, Phase: view.OrNil(r.Phase),
		Cause: view.OrNil(r.CauseID), CauseTitle: view.OrNil(r.CauseTitle),
	}
	if r.HasTests {
		run.Tests = &view.TestCounts{Passed: r.Passed, Failed: r.Failed, Flaked: r.Flaked}
	}
	return run
}

// Evidence is a quotation with a link to its file.
func Evidence(q store.Quotation) view.Evidence {
	return view.Evidence{
		Job: q.Job, BuildID: q.BuildID, Artifact: q.Artifact, Excerpt: q.Excerpt,
		URL: view.OrNil(prow.ArtifactURL(q.Location, q.Artifact)),
	}
}
