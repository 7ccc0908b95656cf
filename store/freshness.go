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
	Found     int      // by the pass that is under way, stored or not
	Failing   []string // buckets and release controllers whose last contact failed
}

// Freshness is cheap enough to ask for every page.
func (s *Store) Freshness(ctx context.Context) (Freshness, error) {
	var f Freshness
	err := s.pool.QueryRow(ctx, `SELECT
		(SELECT max(succeeded_at) FROM sources WHERE kind = $1),
		`+newestStart("true")+`,
		(SELECT count(*) FROM backlog WHERE state = 'queued'),
		(SELECT found FROM pass_progress),
		ARRAY(SELECT name FROM sources WHERE error <> '' AND kind <> $2 ORDER BY kind, name)`,
		BucketSource, TrackerSource).Scan(&f.SyncedAt, &f.NewestRun, &f.Queued, &f.Found, &f.Failing)
	f.Found = max(f.Found, f.Queued)
	return f, wrap(err, "read the freshness of the data")
}

// RecordRunsFound notes how many runs the pass that is under way has found to read.
func (s *Store) RecordRunsFound(ctx context.Context, n int) error {
	_, err := s.pool.Exec(ctx, `UPDATE pass_progress SET found = $1 WHERE found <> $1`, n)
	return wrap(err, "record the progress of the pass")
}
