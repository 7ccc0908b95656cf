package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/internal/search/whole"
)

// countWhole is the column that counts the runs r whose whole text is kept.
const countWhole = `count(*) FILTER (WHERE r.id IN (SELECT run_id FROM whole_runs WHERE complete)) AS whole`

// appendWholeDigest adds to a run's content what tells one whole text from another.
func appendWholeDigest(content []byte, text *ci.WholeText) []byte {
	if text == nil {
		return content
	}
	content = fmt.Append(content, text.Complete)
	for _, block := range text.Blocks {
		content = fmt.Append(content, hashOf(block.Packed))
	}
	return content
}

// queueWholeText stores a run's whole text, if it has any. indexRun stores the sketches.
func queueWholeText(batch *pgx.Batch, run int64, startedAt time.Time, text *ci.WholeText) {
	if text == nil {
		return
	}
	batch.Queue(`INSERT INTO whole_runs (run_id, started_at, complete) VALUES ($1, $2, $3)`, run, startedAt, text.Complete)
	for position, block := range text.Blocks {
		batch.Queue(`INSERT INTO whole_blocks (run_id, position, logs, packed) VALUES ($1, $2, $3, $4)`, run, position, block.Logs, block.Packed)
	}
}

// findInWholeText returns, by run, the matches in the candidates' blocks. It unpacks one block at a time.
func findInWholeText(ctx context.Context, tx pgx.Tx, q search.Query, batch []candidate) (map[int64][]search.Text, error) {
	var runs []int64
	var positions []int32
	for _, c := range batch {
		for _, source := range c.sources {
			if source <= firstBlockSource {
				runs, positions = append(runs, c.run), append(positions, firstBlockSource-source)
			}
		}
	}
	if len(runs) == 0 {
		return nil, nil
	}
	rows, _ := tx.Query(ctx, `
		SELECT b.* FROM (SELECT * FROM unnest($1::bigint[], $2::int[]) AS w (run, block) ORDER BY run DESC, block) w, LATERAL (
			SELECT run_id, logs, packed FROM whole_blocks
			WHERE run_id = w.run AND position = w.block AND CASE WHEN logs THEN $3::boolean ELSE $4::boolean END OFFSET 0
		) b`, runs, positions, q.Searches(search.BuildLog), q.Searches(search.JUnit))
	found := map[int64]*search.Findings{}
	var run int64
	var logs bool
	var packed []byte
	_, err := pgx.ForEachRow(rows, []any{&run, &logs, &packed}, func() error {
		texts, err := whole.Unpack(packed)
		if err != nil {
			return fmt.Errorf("run %d: %w", run, err)
		}
		if found[run] == nil {
			found[run] = &search.Findings{}
		}
		for _, t := range texts {
			where := search.Text{Kind: search.JUnit, Artifact: t.Artifact, Test: t.Test}
			if logs {
				where.Kind = search.BuildLog
			}
			found[run].Search(ctx, q, where, search.FailureText(t.Test, t.Body))
		}
		return ctx.Err()
	})
	texts := map[int64][]search.Text{}
	for run, f := range found {
		texts[run] = f.Texts
	}
	return texts, err
}

// WholeTextSince returns the start of the oldest run whose whole text is kept, or the zero time.
func (s *Store) WholeTextSince(ctx context.Context) (time.Time, error) {
	var oldest zeronull.Timestamptz
	err := s.pool.QueryRow(ctx, `SELECT min(started_at) FROM whole_runs`).Scan(&oldest)
	return time.Time(oldest).UTC(), wrap(err, "find the oldest whole text")
}

// DropWholeTextBefore deletes the whole text of the runs that started before a time, and its index. Their excerpts stay.
func (s *Store) DropWholeTextBefore(ctx context.Context, before time.Time) error {
	for _, statement := range []string{
		`DELETE FROM whole_runs WHERE started_at < $1`,
		// Sketches that are being sealed are left alone, since waiting for them could deadlock.
		fmt.Sprintf(`DELETE FROM search_pending WHERE id IN (
			SELECT id FROM search_pending WHERE source <= %d AND started_at < $1 FOR UPDATE SKIP LOCKED)`, firstBlockSource),
		dropSegments("whole AND newest < $1"),
	} {
		if _, err := s.pool.Exec(ctx, statement, before); err != nil {
			return fmt.Errorf("drop old whole text: %w", err)
		}
	}
	return nil
}
