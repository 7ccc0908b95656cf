package runs

import (
	"context"
	"slices"

	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// members returns the runs that an aggregator judged, oldest first.
func (r Views) members(ctx context.Context, aggregator store.RunDetail) ([]view.Member, error) {
	if len(aggregator.Members) == 0 {
		return []view.Member{}, nil
	}
	stored, err := r.Store.StoredMembers(ctx, aggregator.ID)
	members := make([]view.Member, len(aggregator.Members))
	for i, m := range aggregator.Members {
		members[i] = view.Member{
			RunRef: view.RunRef(m.Key()), URL: view.OrNil(prow.RunURL(prow.PeriodicRun(aggregator.Bucket, m.Key()))),
			Failed: view.All(m.Failed), Passed: view.All(m.Passed),
		}
		if at := slices.IndexFunc(stored, func(run store.RunSummary) bool { return run.RunKey == m.Key() }); at >= 0 {
			members[i].Run = new(base.RunSummary(stored[at]))
		}
	}
	slices.SortFunc(members, func(a, b view.Member) int { return prow.CompareBuildIDs(a.BuildID, b.BuildID) })
	return members, err
}
