package store

import (
	"context"
	"time"
)

// Health is what monitoring wants to know of the stored runs.
type Health struct {
	NewestRun       *time.Time // nil if there is none
	FailedRuns      int
	UnexplainedRuns int // failed runs without a cause
	OpenRegressions int
}

// Health counts the failed runs that started since a time.
func (s *Store) Health(ctx context.Context, since time.Time) (h Health, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT `+newestStart("true")+`, count(*), count(*) FILTER (WHERE cause_id IS NULL),
			(SELECT count(*) FROM regressions WHERE ended_at IS NULL AND minor = '')
		FROM runs WHERE started_at >= $1 AND outcome = 'failure' AND NOT aggregator`,
		since).Scan(&h.NewestRun, &h.FailedRuns, &h.UnexplainedRuns, &h.OpenRegressions)
	return h, wrap(err, "count recent runs")
}
