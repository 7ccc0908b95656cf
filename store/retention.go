package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

const dropBatch = 500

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
	if _, err := tx.Exec(ctx, holdRulesStill); err != nil {
		return 0, err
	}
	var runs, excerpts []int64
	var sets []int32
	err := tx.QueryRow(ctx, `
		WITH old AS (SELECT id, test_set_id FROM runs WHERE started_at < $1 ORDER BY started_at LIMIT $2)
		SELECT ARRAY(SELECT id FROM old), ARRAY(SELECT DISTINCT test_set_id FROM old WHERE test_set_id IS NOT NULL),
			ARRAY(SELECT excerpt_id FROM failures JOIN old ON id = run_id UNION SELECT excerpt_id FROM run_logs JOIN old ON id = run_id)`,
		before, dropBatch).Scan(&runs, &sets, &excerpts)
	if err != nil || len(runs) == 0 {
		return 0, err
	}
	// A run that is being saved and loses a shared row to this fails on its key, and is read again.
	batch := &pgx.Batch{}
	batch.Queue(`DELETE FROM runs WHERE id = ANY($1)`, runs)
	batch.Queue(`DELETE FROM test_sets s WHERE id = ANY($1) AND NOT EXISTS (SELECT FROM runs WHERE test_set_id = s.id)`, sets)
	batch.Queue(`
		DELETE FROM excerpts e WHERE id = ANY($1)
			AND NOT EXISTS (SELECT FROM failures WHERE excerpt_id = e.id) AND NOT EXISTS (SELECT FROM run_logs WHERE excerpt_id = e.id)`, excerpts)
	return len(runs), tx.SendBatch(ctx, batch).Close()
}
