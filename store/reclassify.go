package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const reclassifyBatch = 100

// Classifier computes signatures from stored text.
type Classifier struct {
	Version int
	Of      func(test, excerpt string) ci.Signature
}

// Reclassify redoes the signatures of a batch of runs that an older classifier or
// redactor saw, after redacting their text again, and returns their number: zero once
// none is left. Old ids, rules and bug links follow the failures.
// Callers must not run it concurrently.
func (s *Store) Reclassify(ctx context.Context, c Classifier) (int, error) {
	var runs []int64
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
		if _, err := tx.Exec(ctx, lockRulesShared); err != nil {
			return err
		}
		runs, err = queryColumn[int64](ctx, tx, `
			UPDATE runs SET classifier = $1, analysed = false
			WHERE id IN (SELECT id FROM runs WHERE classifier < $1 OR classifier = $1 AND redactor < $3 LIMIT $2 FOR NO KEY UPDATE)
			RETURNING id`, c.Version, reclassifyBatch, redact.Version)
		if err != nil {
			return err
		}
		if len(runs) == 0 {
			return redactShared(ctx, tx)
		}
		redacted, err := redactRuns(ctx, tx, runs)
		if err != nil {
			return err
		}
		failures, err := classifyStored(ctx, tx, runs, c)
		if err != nil {
			return err
		}
		if err := failures.write(ctx, tx, runs); err != nil {
			return err
		}
		if err := s.applyRules(ctx, tx, runs); err != nil {
			return err
		}
		if err := followReclassified(ctx, tx, failures, c.Version); err != nil {
			return err
		}
		return retitleEmptied(ctx, tx, failures, redacted)
	})
	if err != nil {
		return 0, fmt.Errorf("reclassify: %w", err)
	}
	return len(runs), nil
}

// reclassified holds stored failures by column, with the signature that each had and the one computed now.
type reclassified struct {
	runs      []int64
	positions []int32
	before    []string
	formerly  []string // computed, before rules
	computed  []ci.Signature
}

func classifyStored(ctx context.Context, tx pgx.Tx, runs []int64, c Classifier) (reclassified, error) {
	var r reclassified
	var run int64
	var position int32
	var before, formerly, test, text string
	rows, _ := tx.Query(ctx, `
		SELECT f.run_id, f.position, f.signature_id, f.computed_id, coalesce(t.name, ''), e.body
		FROM failures f JOIN excerpts e ON e.id = f.excerpt_id LEFT JOIN tests t ON t.id = f.test_id
		WHERE f.run_id = ANY($1) AND f.computed_id IS NOT NULL`, runs)
	err := eachRow(rows, []any{&run, &position, &before, &formerly, &test, &text}, func() {
		r.runs, r.positions = append(r.runs, run), append(r.positions, position)
		r.before, r.formerly = append(r.before, before), append(r.formerly, formerly)
		r.computed = append(r.computed, c.Of(redact.Text(test), text)) // the names of tests are redacted last
	})
	return r, err
}

func (r reclassified) write(ctx context.Context, tx pgx.Tx, runs []int64) error {
	ids, titles, components := signatureColumns(r.computed)
	computed := make([]string, len(r.computed))
	for i, sig := range r.computed {
		computed[i] = sig.ID
	}
	batch := &pgx.Batch{}
	batch.Queue(`
		INSERT INTO signatures AS s (id, title, component) SELECT * FROM unnest($1::text[], $2::text[], $3::text[]) ORDER BY 1
		ON CONFLICT (id) DO UPDATE SET title = excluded.title, component = excluded.component
		WHERE (s.title, s.component) <> (excluded.title, excluded.component)`, ids, titles, components)
	batch.Queue(`
		UPDATE failures f SET computed_id = n.id, signature_id = n.id
		FROM unnest($1::bigint[], $2::int[], $3::text[]) AS n (run_id, position, id)
		WHERE (f.run_id, f.position) = (n.run_id, n.position) AND f.computed_id <> n.id`, r.runs, r.positions, computed)
	batch.Queue(`
		UPDATE runs r SET cause_id = (SELECT signature_id FROM failures WHERE run_id = r.id AND role = 'cause' ORDER BY position LIMIT 1)
		WHERE id = ANY($1) AND cause_id IS NOT NULL`, runs)
	return tx.SendBatch(ctx, batch).Close()
}
