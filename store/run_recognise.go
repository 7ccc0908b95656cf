package store

import (
	"context"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// RunLog is what is stored of a run's build log.
type RunLog struct {
	ci.RunKey
	Text string
}

// BuildLogsHolding returns the build logs that hold a text, of up to 20 runs that began in the day before a time.
func (s *Store) BuildLogsHolding(ctx context.Context, text string, before time.Time) ([]RunLog, error) {
	logs, err := queryStructs[RunLog](ctx, s.pool, `
		SELECT j.name, r.build_id, e.body
		FROM runs r JOIN jobs j ON j.id = r.job_id JOIN run_logs l ON l.run_id = r.id JOIN excerpts e ON e.id = l.excerpt_id
		WHERE r.started_at BETWEEN $2::timestamptz - interval '1 day' AND $2 AND l.kind = $3 AND strpos(e.body, $1) > 0
		ORDER BY r.started_at DESC, r.id LIMIT 20`, storable(text), before, ci.BuildLog)
	return logs, wrap(err, "find the build logs that hold %q", text)
}
