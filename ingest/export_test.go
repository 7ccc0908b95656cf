package ingest

import (
	"context"
	"time"
)

// NextWatch is when Run next looks at the payloads under test.
func NextWatch(now time.Time) time.Time { return watchSchedule.Next(now) }

// WatchAt looks at the payloads under test as Run would at a time.
func (in *Ingester) WatchAt(ctx context.Context, now time.Time) error {
	in.now = func() time.Time { return now }
	return in.watch(ctx)
}
