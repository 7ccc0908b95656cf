package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
)

// searchesWithoutToken bounds the searches of one pass, so that they leave most of 60 requests an hour to diffs.
const searchesWithoutToken = 3

// searchSteps asks GitHub which pull requests changed the steps that failed, and reports whether it found any.
func (p *pass) searchSteps(ctx context.Context, github tracker.Pulls, searches []ci.StepSearch) (found bool, err error) {
	if !github.HasToken() {
		searches = searches[:min(len(searches), searchesWithoutToken)]
	}
	bounded, cancel := context.WithTimeout(ctx, refreshBudget)
	defer cancel()
	for _, search := range searches {
		if now := time.Now(); search.Until.After(now) {
			search.Until = now
		}
		changes, err := github.StepChanges(bounded, search)
		// A GitHub without that repository has no change to list.
		if err != nil && !errors.Is(err, ci.ErrNotFound) {
			p.warn(fmt.Errorf("the changes to step %s are unread: %w", search.Step, err))
			break
		}
		if err := p.store.SaveStepChanges(ctx, search, changes); err != nil {
			return found, err
		}
		found = found || len(changes) > 0
	}
	return found, nil
}
