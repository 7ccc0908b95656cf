package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// carryLinks lets links follow failures that moved between signatures. The
// signature that they left keeps its own, in case the move is undone.
func carryLinks(ctx context.Context, tx pgx.Tx, moves []move) error {
	var onward []move
	var sources []string
	// Returns go first, so that a link on its way home is not passed on to a third signature.
	for _, m := range moves {
		sources = append(sources, m.From)
		returned, err := returnLinks(ctx, tx, m)
		if err != nil {
			return fmt.Errorf("return links from %s to %s: %w", m.From, m.To, err)
		}
		if !returned && m.From != m.To {
			onward = append(onward, m)
		}
	}
	for _, m := range onward {
		if err := copyLinks(ctx, tx, m); err != nil {
			return fmt.Errorf("carry links from %s to %s: %w", m.From, m.To, err)
		}
	}
	// Whatever the history, no link is left behind on a signature that can no longer be seen.
	_, err := tx.Exec(ctx, `
		INSERT INTO links (signature_id, kind, target, actor, linked_at, carried_from)
		SELECT s.successor, kind, target, actor, linked_at, ARRAY[s.id]
		FROM signatures s JOIN links ON signature_id = s.id WHERE s.id = ANY($1) AND s.successor IS NOT NULL
		ON CONFLICT DO NOTHING`, sources)
	return wrap(err, "carry links to successors")
}

// copyLinks acts only on the first failures of a move, or later ones would bring back what a person removed.
func copyLinks(ctx context.Context, tx pgx.Tx, m move) error {
	first, err := tx.Exec(ctx, `INSERT INTO signature_moves (from_id, to_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, m.From, m.To)
	if err != nil || first.RowsAffected() == 0 {
		return err
	}
	// When a rule is renamed, the failures only pass through its old signature, so their links keep their origins.
	relayed, err := tx.Exec(ctx, `
		INSERT INTO signature_moves (from_id, to_id, moved_at)
		SELECT from_id, $2, moved_at FROM signature_moves
		WHERE to_id = $1 AND from_id IN (SELECT computed_id FROM failures WHERE signature_id = $2) AND from_id <> $2
			AND NOT EXISTS (SELECT FROM failures WHERE signature_id = $2 AND computed_id = $1)
		ON CONFLICT DO NOTHING`, m.From, m.To)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO links AS l (signature_id, kind, target, actor, linked_at, carried_from)
		SELECT $2, kind, target, actor, linked_at, CASE WHEN $3 THEN carried_from ELSE ARRAY[$1] END FROM links WHERE signature_id = $1
		ON CONFLICT (signature_id, kind, target) DO UPDATE SET carried_from = l.carried_from || excluded.carried_from
		WHERE l.carried_from <> '{}'`, m.From, m.To, relayed.RowsAffected() > 0)
	return err
}

// returnLinks handles a move that reverses an earlier one, and reports whether m
// is such a move. The failures take back only the links that people made while
// they were away, and once the last has left, the links that they brought go too.
func returnLinks(ctx context.Context, tx pgx.Tx, m move) (bool, error) {
	var since time.Time
	err := tx.QueryRow(ctx, `SELECT moved_at FROM signature_moves WHERE from_id = $2 AND to_id = $1`, m.From, m.To).Scan(&since)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO links (signature_id, kind, target, actor, linked_at)
		SELECT $2, kind, target, actor, linked_at FROM links WHERE signature_id = $1 AND carried_from = '{}' AND linked_at > $3
		ON CONFLICT DO NOTHING`, m.From, m.To, since)
	if err != nil {
		return true, err
	}
	_, err = tx.Exec(ctx, `
		WITH undone AS (
			DELETE FROM signature_moves WHERE from_id = $2 AND to_id = $1
				AND NOT EXISTS (SELECT FROM failures WHERE signature_id = $1 AND computed_id = $2)
			RETURNING 1
		), dropped AS (
			DELETE FROM links USING undone WHERE signature_id = $1 AND carried_from <> '{}' AND carried_from <@ ARRAY[$2::text]
		)
		UPDATE links SET carried_from = array_remove(carried_from, $2) FROM undone
		WHERE signature_id = $1 AND $2 = ANY(carried_from) AND NOT carried_from <@ ARRAY[$2::text]`, m.From, m.To)
	return true, err
}

// lineage is a recursive table of the signatures in an array, and of all that gave them failures.
func lineage(array string) string {
	return `lineage (id) AS (
		SELECT unnest(` + array + `)
		UNION
		SELECT earlier.id FROM lineage, LATERAL (
			SELECT from_id AS id FROM signature_moves WHERE to_id = lineage.id
			UNION SELECT id FROM signatures WHERE successor = lineage.id) earlier
	)`
}
