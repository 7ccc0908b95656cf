package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Signature returns the signature that id leads to: itself, or the one that
// took over its failures through a rule or a newer classifier.
func (s *Store) Signature(ctx context.Context, id string) (ci.Signature, error) {
	var sig ci.Signature
	err := s.pool.QueryRow(ctx, `
		WITH RECURSIVE chain AS (
			SELECT id, title, component, successor, 0 AS depth FROM signatures WHERE id = $1
			UNION ALL
			SELECT s.id, s.title, s.component, s.successor, depth + 1
			FROM signatures s JOIN chain ON s.id = chain.successor WHERE depth < 100
		)
		SELECT id, title, component FROM chain ORDER BY depth DESC LIMIT 1`, storable(id)).Scan(&sig.ID, &sig.Title, &sig.Component)
	if errors.Is(err, pgx.ErrNoRows) {
		return sig, ci.Errorf(ci.ErrNotFound, "no signature has the id %q", id)
	}
	return sig, wrap(err, "read signature %q", id)
}

// signatureColumns returns the distinct signatures as arguments for unnest.
func signatureColumns(signatures []ci.Signature) (ids, titles, components []string) {
	seen := map[string]bool{}
	for _, sig := range signatures {
		if !seen[sig.ID] {
			seen[sig.ID] = true
			ids = append(ids, sig.ID)
			titles = append(titles, storable(sig.Title))
			components = append(components, storable(sig.Component))
		}
	}
	return ids, titles, components
}

// A move is a number of failures that went from one signature to another.
type move struct {
	From, To string
	Failures int
}

// recordMoves does what must follow when stored failures change their signature:
// old ids and bug links lead to where the failures went, and both ends are analysed again.
func recordMoves(ctx context.Context, tx pgx.Tx, moves []move) error {
	if len(moves) == 0 {
		return nil
	}
	var from, to []string
	var failures []int
	for _, m := range moves {
		from, to, failures = append(from, m.From), append(to, m.To), append(failures, m.Failures)
	}
	_, err := tx.Exec(ctx, `
		WITH moves AS (SELECT * FROM unnest($1::text[], $2::text[], $3::int[]) AS m (source, target, failures))
		UPDATE signatures s SET analysed = false, successor = (
			SELECT target FROM moves
			WHERE source = s.id AND NOT EXISTS (SELECT FROM failures WHERE signature_id = s.id)
			ORDER BY failures DESC, target LIMIT 1)
		WHERE id = ANY($1) OR id = ANY($2)`, from, to, failures)
	if err != nil {
		return fmt.Errorf("record the successors of signatures: %w", err)
	}
	return carryLinks(ctx, tx, moves)
}
