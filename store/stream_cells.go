package store

import (
	"context"
	"fmt"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// JobCell counts the runs of one job on one payload that got equally far.
type JobCell = analysis.JobCell

// JobCells tallies the given payloads' runs by job.
//
// Deprecated: Use the Breakdown method of [Store.Analyst].
func (s *Store) JobCells(ctx context.Context, q TallyQuery, payloads []string) ([]JobCell, error) {
	b, err := s.Analyst().Breakdown(ctx, analysis.RateQuery{
		Scope: analysis.Scope(q.jobsOnly()), Payloads: payloads, OnlyPayloads: true, WithoutInfrastructure: q.WithoutInfrastructure,
	}, 0)
	return b.Jobs, err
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
	cells, err := queryStructs[CauseCell](ctx, s.pool, query, p...)
	return cells, wrap(err, "tally causes by payload")
}

// earliestPhase is an aggregate over failures f: the first of their phases in a run's order.
func earliestPhase(p *params) string {
	return fmt.Sprintf("(%[1]s::text[])[coalesce(min(array_position(%[1]s::text[], f.phase)), 1)]", p.add(ci.Phases))
}
