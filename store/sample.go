package store

import (
	"context"
	"math"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// MissingSamples returns the passing runs to read again with their logs, so
// that each job with new runs has a sample among its last twenty passing runs of
// at least the given size. The answer does not depend on the order in which runs arrived.
func (s *Store) MissingSamples(ctx context.Context, size int) ([]ci.Location, error) {
	return s.MissingSamplesAfter(ctx, math.MaxInt64, size)
}

// LastRunID returns the id of the run that was stored last, or zero if there is none.
func (s *Store) LastRunID(ctx context.Context) (id int64, err error) {
	err = s.pool.QueryRow(ctx, `SELECT coalesce(max(id), 0) FROM runs`).Scan(&id)
	return id, wrap(err, "find the last run")
}

// MissingSamplesAfter is like MissingSamples, but also counts the runs stored after lastRun as new, even if they have been analysed.
func (s *Store) MissingSamplesAfter(ctx context.Context, lastRun int64, size int) ([]ci.Location, error) {
	runs, err := queryStructs[ci.Location](ctx, s.pool, `
		SELECT j.name, r.build_id, r.bucket, r.path
		FROM jobs j, LATERAL (
			SELECT * FROM (
				SELECT build_id, bucket, path, sample, started_at FROM runs
				WHERE job_id = j.id AND outcome = 'success' AND NOT aggregator AND followed AND bucket <> ''
				ORDER BY started_at DESC, build_id DESC LIMIT 20
			) recent ORDER BY sample DESC, started_at DESC, build_id DESC LIMIT $1
		) r
		WHERE NOT r.sample AND j.id IN (SELECT job_id FROM runs WHERE NOT analysed UNION SELECT job_id FROM runs WHERE id > $2)`, size, lastRun)
	return runs, wrap(err, "choose sample runs")
}
