package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Signature returns the signature that id leads to: itself, or the one that
// took over its failures through a rule or a newer classifier.
func (s *Store) Signature(ctx context.Context, id string) (ci.Signature, error) {
	return readSignature(ctx, s.pool, id)
}

func readSignature(ctx context.Context, db querier, id string) (ci.Signature, error) {
	rows, _ := db.Query(ctx, `
		WITH RECURSIVE chain AS (
			SELECT id, title, component, successor, 0 AS depth FROM signatures WHERE id = $1
			UNION ALL
			SELECT s.id, s.title, s.component, s.successor, depth + 1
			FROM signatures s JOIN chain ON s.id = chain.successor WHERE depth < 100
		)
		SELECT id, title, component FROM chain ORDER BY depth DESC LIMIT 1`, storable(id))
	sig, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[ci.Signature])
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
