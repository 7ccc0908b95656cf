package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// JobCell counts the runs of one job on one payload that got equally far.
type JobCell struct {
	Payload     string
	Job         string // the newest name in its family
	Phase       ci.Phase
	Runs        int
	Failures    int
	Unexplained int // failures without a cause
}

// JobCells tallies the given payloads' runs by job.
func (s *Store) JobCells(ctx context.Context, q TallyQuery, payloads []string) ([]JobCell, error) {
	var p params
	query := `
		WITH cells AS (
			SELECT r.payload, j.family, j.name, coalesce(r.phase, '') AS phase, max(r.started_at) AS newest,
				count(*) AS runs, count(*) FILTER (WHERE r.outcome = 'failure') AS failures,
				count(*) FILTER (WHERE r.outcome = 'failure' AND r.cause_id IS NULL) AS unexplained
			FROM runs r JOIN jobs j ON j.id = r.job_id
			WHERE r.payload = ANY(` + p.add(payloads) + `) AND ` + q.counted(&p) + ` GROUP BY 1, 2, 3, 4)
		SELECT payload, first_value(name) OVER (PARTITION BY family ORDER BY newest DESC, name), phase, runs, failures, unexplained FROM cells`
	rows, _ := s.pool.Query(ctx, query, p...)
	cells, err := pgx.CollectRows(rows, pgx.RowToStructByPos[JobCell])
	if err != nil {
		return nil, fmt.Errorf("tally jobs by payload: %w", err)
	}
	return cells, nil
}

// CauseCell counts the runs of one payload in which a signature was a cause.
type CauseCell struct {
	Payload     string
	SignatureID string
	Title       string
	Phase       ci.Phase // the earliest in which it showed
	Runs        int
}

// CauseCells tallies the given payloads' runs by cause.
func (s *Store) CauseCells(ctx context.Context, q TallyQuery, payloads []string) ([]CauseCell, error) {
	var p params
	query := `
		SELECT c.payload, s.id, s.title, c.phase, c.runs FROM (
			SELECT r.payload, f.signature_id, ` + earliestPhase(&p) + ` AS phase, count(DISTINCT r.id) AS runs
			FROM runs r JOIN LATERAL (SELECT signature_id, phase FROM failures WHERE run_id = r.id AND role = 'cause' OFFSET 0) f ON true
			WHERE r.payload = ANY(` + p.add(payloads) + `) AND r.outcome = 'failure' AND ` + q.counted(&p) + ` GROUP BY 1, 2
		) c JOIN signatures s ON s.id = c.signature_id`
	rows, _ := s.pool.Query(ctx, query, p...)
	cells, err := pgx.CollectRows(rows, pgx.RowToStructByPos[CauseCell])
	if err != nil {
		return nil, fmt.Errorf("tally causes by payload: %w", err)
	}
	return cells, nil
}

// earliestPhase is an aggregate over failures f: the first of their phases in a run's order.
func earliestPhase(p *params) string {
	return fmt.Sprintf("(%[1]s::text[])[coalesce(min(array_position(%[1]s::text[], f.phase)), 1)]", p.add(ci.Phases))
}
