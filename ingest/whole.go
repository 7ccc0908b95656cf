package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
)

const defaultWholeText = 14 * ci.Day

// errStoreAway tells the database's outage from upstream's, which counts against a run.
var errStoreAway = errors.New("the database is unavailable")

// wholeTextSince returns the start of the oldest run that is to have its whole text.
func (in *Ingester) wholeTextSince(ctx context.Context) (time.Time, error) {
	newest, err := in.store.NewestRun(ctx, store.Scope{})
	if err != nil || newest.IsZero() {
		return time.Time{}, err
	}
	since := newest.Add(-in.opts.WholeText)
	in.wholeSince.Store(&since)
	return since, nil
}

// keepsWholeText reports whether a run is new enough for its whole text to be kept.
// A backfill reads the newest runs first, so it seldom keeps text that its pass then drops.
func (in *Ingester) keepsWholeText(ctx context.Context, run ci.Run) (bool, error) {
	if time.Since(run.StartedAt) <= in.opts.WholeText {
		return true, nil
	}
	if known := in.wholeSince.Load(); known != nil && run.StartedAt.Before(*known) {
		return false, nil
	}
	since, err := in.wholeTextSince(ctx)
	if store.Unavailable(err) {
		return false, errors.Join(errStoreAway, err)
	}
	return !run.StartedAt.Before(since), err
}

func (in *Ingester) dropOldWholeText(ctx context.Context) error {
	since, err := in.wholeTextSince(ctx)
	if err != nil {
		return err
	}
	return in.store.DropWholeTextBefore(ctx, since)
}
