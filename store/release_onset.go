package store

import (
	"context"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
)

func (r reads) ReleaseOnsets(ctx context.Context, release string, signatures []string, at time.Time) (map[string][]advice.ReleaseOnset, error) {
	// A run that upgrades from the given release can fail through it, so it says nothing of its own release.
	rows, _ := r.pool.Query(ctx, `
		WITH onset AS (
			SELECT f.signature_id, p.release, min(f.started_at) AS at, count(DISTINCT f.run_id) AS runs,
			       (array_agg(p.tag ORDER BY f.started_at))[1] AS payload
			FROM failures f JOIN payloads p ON p.tag = f.payload JOIN runs r ON r.id = f.run_id
			WHERE f.signature_id = ANY ($2) AND f.started_at BETWEEN $3 AND $4 AND f.role IN ('cause', 'effect')
			  AND (p.release = $1 OR NOT starts_with(coalesce(r.from_payload, ''), $1 || '.'))
			GROUP BY 1, 2)
		SELECT o.signature_id, o.release, o.at, o.runs, p.changelog = 'stored'
		       AND EXISTS (SELECT FROM runs WHERE stream = p.stream AND outcome = 'success' AND started_at BETWEEN $3 AND o.at)
		       AND NOT EXISTS (
		           SELECT FROM payloads near JOIN changes theirs ON theirs.payload = near.tag AND theirs.kind = 'pull-request'
		           JOIN changes ours USING (url) JOIN payloads own ON own.tag = ours.payload AND own.release = $1
		           WHERE near.stream = p.stream AND near.built_at BETWEEN $3 AND $4)
		FROM onset o JOIN payloads p ON p.tag = o.payload ORDER BY o.release`,
		release, signatures, at.Add(-advice.Reach), at.Add(advice.Reach))
	var (
		onsets = map[string][]advice.ReleaseOnset{}
		id     string
		o      advice.ReleaseOnset
	)
	err := eachRow(rows, []any{&id, &o.Release, &o.At, &o.Runs, &o.Independent}, func() { onsets[id] = append(onsets[id], o) })
	return onsets, wrap(err, "read when the failures of %s began in each release", release)
}
