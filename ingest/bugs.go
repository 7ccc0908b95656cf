package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
)

// refreshBudget is the most that trackers can add to a pass. Bugs that it leaves out go first in the next.
const refreshBudget = 30 * time.Second

// refreshBugs reads every linked bug again. A tracker's errors go to p.warn.
func (p *pass) refreshBugs(ctx context.Context) error {
	trackers := p.opts.Trackers
	if trackers == nil {
		return nil
	}
	stored, err := p.store.BugsToRefresh(ctx)
	if err != nil {
		return err
	}
	refs := make([]ci.BugRef, len(stored))
	for i, bug := range stored {
		refs[i] = bug.BugRef
		trackers.Hold(bug.Tracker, bug.RetryAt)
	}
	bounded, cancel := context.WithTimeout(ctx, refreshBudget)
	defer cancel()
	bugs := trackers.Lookup(bounded, refs)
	if err := p.store.SaveBugs(ctx, bugs); err != nil {
		return err
	}
	if err := p.store.ForgetUnlinkedBugs(ctx); err != nil {
		return err
	}
	return p.recordTrackers(ctx, bugs)
}

// recordTrackers notes how each tracker answered, on the status page and in the summary.
func (p *pass) recordTrackers(ctx context.Context, bugs []ci.Bug) error {
	unread := map[string][]ci.Bug{}
	for _, bug := range bugs {
		name := bug.Tracker.Name()
		failed := unread[name]
		if !bug.Lookup.Answered() && bug.Lookup != ci.LookupPending {
			failed = append(failed, bug)
		}
		unread[name] = failed
	}
	names := slices.Sorted(maps.Keys(unread))
	for _, name := range names {
		var failure error
		if failed := unread[name]; len(failed) > 0 {
			failure = errors.New(failed[0].Problem)
			p.warn(fmt.Errorf("%s: %d of its bugs could not be refreshed: %w", name, len(failed), failure))
		}
		if err := p.store.RecordSource(ctx, store.TrackerSource, name, failure); err != nil {
			return err
		}
	}
	return p.store.KeepSources(ctx, store.TrackerSource, names)
}
