package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

func (r reads) FailedStep(ctx context.Context, signature string, onset, earliest time.Time) (step suspect.Step, err error) {
	// Of a run's failed steps, the failure's own is the one that its artifact or its text points at, or else the first.
	err = r.pool.QueryRow(ctx, `
		WITH first AS (
			SELECT run_id, job_id, started_at, artifact, excerpt_id, test_id FROM failures
			WHERE signature_id = $1 AND started_at >= $2 AND counts AND role IN ('cause', 'effect') ORDER BY started_at LIMIT 20)
		SELECT span->>'name', f.test_id IS NULL AND f.artifact ~ '(build-log.txt|junit_operator.xml)$', (
			SELECT max(passed) FROM (SELECT DISTINCT job_id FROM first) jobs, LATERAL (
				SELECT max(started_at) AS passed FROM runs
				WHERE job_id = jobs.job_id AND started_at >= $3 AND started_at < $2 AND counts AND outcome = 'success') last)
		FROM first f JOIN run_details d USING (run_id) JOIN excerpts x ON x.id = f.excerpt_id,
		     jsonb_array_elements(d.timeline) WITH ORDINALITY spans (span, n),
		     LATERAL (SELECT span->>'detail' <> '' AND strpos(x.body, span->>'detail') > 0 AS ends) exit
		WHERE span @> '{"kind": "step", "failed": true}' AND span->>'name' ~ '^[a-z0-9-]{1,200}$'
		ORDER BY f.started_at, ends OR strpos(f.artifact, '/' || (span->>'name') || '/') > 0 DESC, n LIMIT 1`,
		signature, onset, earliest).Scan(&step.Name, &step.OwnError, (*zeronull.Timestamptz)(&step.LastPassed))
	if errors.Is(err, pgx.ErrNoRows) {
		return step, nil
	}
	return step, wrap(err, "find the step in which %s failed", signature)
}

func (r reads) StepChanges(ctx context.Context, search ci.StepSearch, onset time.Time) (changes []ci.StepChange, searched bool, err error) {
	err = r.pool.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM step_searches WHERE step = $1 AND since <= $2 AND until >= $4),
		       (SELECT jsonb_agg(change || jsonb_build_object('MergedAt', merged_at) ORDER BY merged_at DESC, url)
		        FROM step_changes WHERE step = $1 AND merged_at BETWEEN $2 AND $3)`,
		search.Step, search.Since, search.Until, onset).Scan(&searched, &changes)
	return changes, searched, wrap(err, "read the changes to step %s", search.Step)
}

// SaveStepChanges stores what a search found, and has the regressions near those changes ranked again.
func (s *Store) SaveStepChanges(ctx context.Context, search ci.StepSearch, changes []ci.StepChange) error {
	batch := &pgx.Batch{}
	batch.Queue(`INSERT INTO step_searches VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, search.Step, search.Since, search.Until)
	for _, c := range changes {
		c.Subject = storable(c.Subject)
		batch.Queue(`
			WITH saved AS (INSERT INTO step_changes VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING merged_at)
			INSERT INTO analysis_backlog (period) SELECT period FROM saved, `+windowsOf("merged_at"), search.Step, c.URL, c.MergedAt, c.Change)
	}
	return wrap(s.pool.SendBatch(ctx, batch).Close(), "save the changes to step %s", search.Step)
}
