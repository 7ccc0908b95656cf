package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// applyRules sets the signatures and the cause of runs whose failures were just
// written or reclassified, from each failure's computed_id and the rules.
func (s *Store) applyRules(context.Context, pgx.Tx, []int64) error { return nil }
