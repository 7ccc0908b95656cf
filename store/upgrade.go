package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis/matrix"
)

// UpgradeRuns returns a scope's runs that count, on the newest payloads of each
// stream, and for each stream how many older payloads it left out.
func (s *Store) UpgradeRuns(ctx context.Context, scope Scope, payloads int) (runs []matrix.Run, older map[string]int, err error) {
	var p params
	counted := "r.counts AND " + scope.where("r", &p)
	query := `
		WITH ranked AS (
			SELECT tag, row_number() OVER (PARTITION BY stream ORDER BY position DESC) AS place, count(*) OVER (PARTITION BY stream) AS payloads
			FROM payloads WHERE tag = ANY(ARRAY(SELECT DISTINCT payload FROM runs r WHERE ` + counted + `)))
		SELECT ` + jobColumns + `, r.stream, r.payload, coalesce(r.from_payload, ''), r.started_at, r.outcome = 'failure',
			coalesce(r.phase, ''), coalesce(c.id, ''), coalesce(c.title, ''), ranked.payloads
		FROM ranked JOIN runs r ON r.payload = ranked.tag` + runSummaryJoins + `
		WHERE place <= ` + p.add(payloads) + ` AND ` + counted + ` ORDER BY r.started_at, r.id`
	older = map[string]int{}
	rows, _ := s.pool.Query(ctx, query, p...)
	runs, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (r matrix.Run, err error) {
		var all int
		err = row.Scan(jobFields(&r.Job, &r.Stream, &r.To, &r.From, &r.StartedAt, &r.Failed, &r.Phase, &r.Cause.ID, &r.Cause.Title, &all)...)
		older[r.Stream] = max(0, all-payloads)
		return r, err
	})
	return runs, older, wrap(err, "list upgrades")
}
