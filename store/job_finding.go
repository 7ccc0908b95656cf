package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
)

func (r reads) SaveJobFindings(ctx context.Context, period int, rises map[string][]verdict.Rise) error {
	if rises == nil {
		rises = map[string][]verdict.Rise{}
	}
	batch := &pgx.Batch{}
	batch.Queue(`DELETE FROM job_findings WHERE period = $1 AND NOT $2::jsonb ? family`, period, rises)
	batch.Queue(`
		INSERT INTO job_findings (period, family, rises)
		SELECT $1, * FROM (SELECT * FROM jsonb_each($2) EXCEPT SELECT family, rises FROM job_findings WHERE period = $1) changed
		ON CONFLICT (period, family) DO UPDATE SET rises = excluded.rises`, period, rises)
	return wrap(r.pool.SendBatch(ctx, batch).Close(), "save the rises of jobs in window %d", period)
}

func (r reads) JobFindings(ctx context.Context, scope analysis.Scope, from int) ([]analysis.JobRises, map[int]bool, error) {
	p := params{from}
	query := `
		SELECT present.name, f.rises
		FROM (SELECT family, jsonb_object_agg(period, rises) AS rises FROM job_findings WHERE period >= $1 GROUP BY family) f,
			LATERAL (SELECT j.name FROM jobs j, LATERAL (SELECT job_id, started_at FROM runs WHERE job_id = j.id ORDER BY started_at DESC LIMIT 1) r
				WHERE j.family = f.family AND ` + Scope(scope).jobsOnly().where("r", &p) + ` ORDER BY r.started_at DESC LIMIT 1) present
		ORDER BY present.name`
	jobs, err := queryStructs[analysis.JobRises](ctx, r.pool, query, p...)
	if err != nil {
		return nil, nil, wrap(err, "read the rises of jobs")
	}
	exist, err := r.analysedWindows(ctx)
	return jobs, exist, err
}
