package store

import (
	"context"
	"time"
)

// Freshness says how current the stored runs are.
type Freshness struct {
	SyncedAt  *time.Time // when a bucket last answered
	NewestRun *time.Time
	Queued    int
	Failing   []string // buckets and release controllers whose last contact failed
}

// Freshness is cheap enough to ask for every page.
func (s *Store) Freshness(ctx context.Context) (Freshness, error) {
	var f Freshness
	err := s.pool.QueryRow(ctx, `SELECT
		(SELECT max(succeeded_at) FROM sources WHERE kind = $1),
		`+newestStart("true")+`,
		(SELECT count(*) FROM backlog WHERE state = 'queued'),
		ARRAY(SELECT name FROM sources WHERE error <> '' AND kind <> $2 ORDER BY kind, name)`,
		BucketSource, TrackerSource).Scan(&f.SyncedAt, &f.NewestRun, &f.Queued, &f.Failing)
	return f, wrap(err, "read the freshness of the data")
}
