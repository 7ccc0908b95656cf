package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// SightingsBefore returns the runs that showed one of the signatures in the two
// weeks before a time: the latest of those that held unmerged pull requests and
// the latest of the others, at most limit of each, newest first.
func (s *Store) SightingsBefore(ctx context.Context, signatures []string, before time.Time, limit int) ([]ci.Sighting, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT job, build_id, bucket, path, kind, started_at, payload, pulls
		FROM (SELECT j.name AS job, r.build_id, r.bucket, r.path, r.kind, r.started_at,
		             coalesce(r.payload, '') AS payload, d.pulls,
		             row_number() OVER (PARTITION BY r.kind IN ('periodic', 'postsubmit')
		                                ORDER BY r.started_at DESC, j.name, r.build_id) AS place
		      FROM runs r JOIN jobs j ON j.id = r.job_id JOIN run_details d ON d.run_id = r.id
		      WHERE NOT r.aggregator AND r.id = ANY (ARRAY (
		          SELECT run_id FROM failures WHERE signature_id = ANY ($1) AND started_at >= $2 AND started_at < $3))) seen
		WHERE place <= $4
		ORDER BY started_at DESC, job, build_id`,
		signatures, before.Add(-advice.Reach), before, limit)
	seen, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (v ci.Sighting, err error) {
		err = row.Scan(&v.Job, &v.BuildID, &v.Bucket, &v.Path, &v.Kind, &v.StartedAt, &v.Payload, &v.Pulls)
		v.StartedAt = v.StartedAt.UTC()
		return v, err
	})
	return seen, wrap(err, "list earlier sightings")
}
