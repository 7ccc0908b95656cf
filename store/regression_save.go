package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// SaveRegressions replaces the regressions of the given signatures. One that
// overlaps a stored one takes over its id, and only what changed is written.
func (s *Store) SaveRegressions(ctx context.Context, signatures []string, regressions []ci.Regression) error {
	old, err := s.storedRegressions(ctx, RegressionFilter{Signatures: orEmpty(signatures), Minor: true})
	if err != nil {
		return err
	}
	if regressions, err = s.withRetained(ctx, old, regressions); err != nil {
		return err
	}
	ids := analysis.InheritIDs(old, regressions)
	batch := &pgx.Batch{}
	batch.Queue(`DELETE FROM regressions WHERE signature_id = ANY ($1) AND id <> ALL ($2)`, signatures, ids)
	const (
		columns = `(signature_id, verdict, summary, began_at, ended_at, runs_lost, streams, ranges, confined_to, suspects, effects, minor, shift_from, untested)`
		values  = `($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)`
	)
	for i, r := range regressions {
		effects := make([]string, len(r.Effects))
		for i, effect := range r.Effects {
			effects[i] = effect.ID
		}
		if r.ConfinedTo == nil {
			r.ConfinedTo = ci.VariantFilter{}
		}
		args := []any{
			r.Signature.ID, r.Verdict, r.Summary, r.BeganAt, orNull(r.EndedAt.UTC()), r.RunsLost,
			orEmpty(r.Streams), jsonList(r.Ranges), r.ConfinedTo, jsonList(r.Suspects), effects,
			r.Minor, orNull(r.ShiftFrom.ID), r.Untested,
		}
		if ids[i] == 0 {
			batch.Queue(`INSERT INTO regressions `+columns+` VALUES `+values, args...)
		} else {
			batch.Queue(`UPDATE regressions SET `+columns+` = `+values+` WHERE id = $15 AND `+columns+` IS DISTINCT FROM `+values,
				append(args, ids[i])...)
		}
	}
	return wrap(s.pool.SendBatch(ctx, batch).Close(), "save regressions")
}
