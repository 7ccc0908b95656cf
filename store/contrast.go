package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis/contrast"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// contrastRuns bounds each side of a contrast, and with it the text that a page reads.
const contrastRuns = 10

// ContrastRuns returns the logs of the newest runs in a scope that a signature
// failed, and of the sampled passing runs of the same jobs that are nearest in time.
func (s *Store) ContrastRuns(ctx context.Context, signatureID string, scope Scope) (failed, passing []contrast.Run, err error) {
	var p params
	// Among its newest failures, runs in which it was a cause come before those in which it was an effect.
	failedIDs, err := queryColumn[int64](ctx, s.pool, `
		SELECT r.id FROM (
			SELECT run_id, role FROM failures f
			WHERE signature_id = `+p.add(signatureID)+` AND role IN ('cause', 'effect') AND `+scope.where("f", &p)+`
			ORDER BY started_at DESC LIMIT 200
		) f JOIN runs r ON r.id = f.run_id
		WHERE r.outcome = 'failure' AND NOT r.aggregator
		GROUP BY r.id ORDER BY bool_or(f.role = 'cause') DESC, r.started_at DESC, r.id LIMIT `+p.add(contrastRuns), p...)
	if err != nil {
		return nil, nil, fmt.Errorf("find the runs of signature %s: %w", signatureID, err)
	}
	// Each job gives its nearest sample before any gives a second.
	passingIDs, err := queryColumn[int64](ctx, s.pool, `
		WITH failing AS (
			SELECT j.family, max(r.started_at) AS at FROM runs r JOIN jobs j ON j.id = r.job_id WHERE r.id = ANY($1) GROUP BY 1
		)
		SELECT near.id FROM failing JOIN jobs j USING (family), LATERAL (
			(SELECT id, started_at FROM runs WHERE job_id = j.id AND sample AND started_at <= failing.at ORDER BY started_at DESC LIMIT $2)
			UNION ALL
			(SELECT id, started_at FROM runs WHERE job_id = j.id AND sample AND started_at > failing.at ORDER BY started_at LIMIT $2)
		) near
		ORDER BY row_number() OVER (PARTITION BY family ORDER BY abs(extract(epoch FROM near.started_at - failing.at))), near.id
		LIMIT $2`, failedIDs, contrastRuns)
	if err != nil {
		return nil, nil, fmt.Errorf("find passing runs for signature %s: %w", signatureID, err)
	}
	if failed, err = s.runsWithLogs(ctx, failedIDs); err != nil {
		return nil, nil, err
	}
	passing, err = s.runsWithLogs(ctx, passingIDs)
	return failed, passing, err
}

func (s *Store) runsWithLogs(ctx context.Context, ids []int64) ([]contrast.Run, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT j.name, r.build_id, r.bucket, r.path, d.gaps, l.kinds, l.artifacts, l.bodies
		FROM unnest($1::bigint[]) WITH ORDINALITY AS wanted (id, n)
		JOIN runs r USING (id) JOIN jobs j ON j.id = r.job_id JOIN run_details d ON d.run_id = r.id, LATERAL (
			SELECT array_agg(kind ORDER BY position) AS kinds, array_agg(artifact ORDER BY position) AS artifacts,
				array_agg(body ORDER BY position) AS bodies
			FROM run_logs JOIN excerpts e ON e.id = excerpt_id WHERE run_id = r.id
		) l
		ORDER BY wanted.n`, ids)
	runs, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (run contrast.Run, err error) {
		var kinds, artifacts, bodies []string
		err = row.Scan(&run.Job, &run.BuildID, &run.Bucket, &run.Path, &run.Gaps, &kinds, &artifacts, &bodies)
		for i := range bodies {
			run.Logs = append(run.Logs, ci.Log{Kind: ci.LogKind(kinds[i]), Artifact: artifacts[i], Text: bodies[i]})
		}
		return run, err
	})
	return runs, wrap(err, "read the logs of runs")
}
