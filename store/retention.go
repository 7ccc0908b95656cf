package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	dropBatch = 500
	// onsetBaseline is how long before a regression the runs that tell its onset may have started.
	onsetBaseline = 14 * 24 * time.Hour
)

// DropRunsBefore deletes the runs that started before a time, with the text and
// the test sets that only they used, and returns their number. Payloads, changelogs,
// signatures, regressions, rules and bug links stay.
func (s *Store) DropRunsBefore(ctx context.Context, before time.Time) (int, error) {
	total := 0
	for n := dropBatch; n == dropBatch; total += n {
		err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
			n, err = dropOldestRuns(ctx, tx, before)
			return err
		})
		if err != nil {
			return total, fmt.Errorf("drop old runs: %w", err)
		}
	}
	return total, nil
}

func dropOldestRuns(ctx context.Context, tx pgx.Tx, before time.Time) (int, error) {
	if _, err := tx.Exec(ctx, lockRulesShared); err != nil {
		return 0, err
	}
	var runs, excerpts []int64
	var sets []int32
	var first, last *time.Time
	err := tx.QueryRow(ctx, `
		WITH old AS (SELECT id, test_set_id, started_at FROM runs WHERE started_at < $1 ORDER BY started_at LIMIT $2)
		SELECT ARRAY(SELECT id FROM old), ARRAY(SELECT DISTINCT test_set_id FROM old WHERE test_set_id IS NOT NULL),
			ARRAY(SELECT excerpt_id FROM failures JOIN old ON id = run_id UNION SELECT excerpt_id FROM run_logs JOIN old ON id = run_id),
			min(started_at), max(started_at) FROM old`,
		before, dropBatch).Scan(&runs, &sets, &excerpts, &first, &last)
	if err != nil || len(runs) == 0 {
		return 0, err
	}
	// If a run is being saved that needs an excerpt or a test set deleted here, its foreign key fails and it is read again.
	batch := &pgx.Batch{}
	batch.Queue(`DELETE FROM runs WHERE id = ANY($1)`, runs)
	batch.Queue(`DELETE FROM test_sets s WHERE id = ANY($1) AND NOT EXISTS (SELECT FROM runs WHERE test_set_id = s.id)`, sets)
	batch.Queue(`DELETE FROM excerpts e WHERE id = ANY($1) AND `+excerptUnused, excerpts)
	// The cursors no longer cover the dropped runs, so a pass that looks that far back lists them again.
	batch.Queue(`UPDATE job_cursors SET listed_from = $1 WHERE listed_from < $1`, before)
	// The baseline is at most half of what is retained, so that a short retention leaves new regressions free to narrow.
	batch.Queue(`UPDATE regressions SET dropped_from = $1 WHERE dropped_from IS NULL AND began_at <= $2`,
		first, last.Add(min(onsetBaseline, max(0, time.Since(before)/2))))
	// The analysis cannot end a regression whose failures are all gone. It ends here, if its streams have run since.
	batch.Queue(`
		UPDATE regressions r SET ended_at = $1 FROM signatures s
		WHERE s.id = r.signature_id AND r.ended_at IS NULL AND r.began_at <= $1
			AND NOT EXISTS (SELECT FROM failures WHERE signature_id IN (s.id, s.successor))
			AND EXISTS (SELECT FROM runs WHERE counts AND stream = ANY (r.streams) AND started_at >= $2)`, last, before)
	return len(runs), tx.SendBatch(ctx, batch).Close()
}

// withRetained adds to the fresh regressions those of the old ones whose runs retention has dropped.
func (s *Store) withRetained(ctx context.Context, old, fresh []ci.Regression) ([]ci.Regression, error) {
	successors, err := queryMap[int64, string](ctx, s.pool, `
		SELECT r.id, coalesce(s.successor, '') FROM regressions r JOIN signatures s ON s.id = r.signature_id
		WHERE dropped_from IS NOT NULL AND NOT EXISTS (SELECT FROM runs WHERE started_at = dropped_from)`)
	if err != nil {
		return nil, fmt.Errorf("look for regressions whose runs were dropped: %w", err)
	}
	return analysis.WithRetained(old, fresh, successors), nil
}
