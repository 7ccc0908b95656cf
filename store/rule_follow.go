package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// moveCounts are failures by the signature that they left and the one that they joined.
type moveCounts map[[2]string]int

func (c moveCounts) list() []move {
	var moves []move
	for ends, failures := range c {
		moves = append(moves, move{From: ends[0], To: ends[1], Failures: failures})
	}
	slices.SortFunc(moves, func(a, b move) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return moves
}

// followRules lets the id and the links of a computed signature follow a stored
// run's failures, the first time that a rule takes one from it. That needs the
// rules lock exclusively, which the run's own transaction could not take without deadlock.
func (s *Store) followRules(ctx context.Context, row runRow) error {
	if current := s.rules.Load(); len(row.Report.Failures) == 0 || current != nil && current.version.count == 0 {
		return nil
	}
	const firstMoves = `
		SELECT computed_id, signature_id FROM runs r JOIN failures ON run_id = r.id
		WHERE r.job_id = $1 AND build_id = $2 AND computed_id <> signature_id
			AND NOT EXISTS (SELECT FROM signature_moves WHERE from_id = computed_id AND to_id = signature_id)`
	var needed bool
	if err := s.pool.QueryRow(ctx, `SELECT EXISTS (`+firstMoves+`)`, row.jobID, row.Run.BuildID).Scan(&needed); err != nil || !needed {
		return err
	}
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockRulesExclusive); err != nil {
			return err
		}
		moved := moveCounts{}
		var ends [2]string
		rows, _ := tx.Query(ctx, firstMoves, row.jobID, row.Run.BuildID)
		if err := eachRow(rows, []any{&ends[0], &ends[1]}, func() { moved[ends]++ }); err != nil {
			return err
		}
		return recordMoves(ctx, tx, moved.list())
	})
}

// followReclassified handles the failures that a rule holds, which seem not to move
// when their computed signature does. The old id's successor is the new id, and that one's
// is the rule's, so that deleting the rule leaves ids and links where they would have been without it.
func followReclassified(ctx context.Context, tx pgx.Tx, r reclassified) error {
	renamed, held := moveCounts{}, moveCounts{}
	relabel := &pgx.Batch{}
	for i, computed := range r.computed {
		if former, ruled := r.formerly[i], r.before[i]; former != computed.ID && former != ruled {
			held[[2]string{computed.ID, ruled}]++
			renamed[[2]string{former, computed.ID}]++
			relabel.Queue(`
				UPDATE links SET carried_from = array_replace(carried_from, $2, $3)
				WHERE signature_id = $1 AND $2 = ANY(carried_from)`, ruled, former, computed.ID)
		}
	}
	if err := recordMoves(ctx, tx, renamed.list()); err != nil {
		return err
	}
	if err := tx.SendBatch(ctx, relabel).Close(); err != nil {
		return fmt.Errorf("note where links came from: %w", err)
	}
	return recordMoves(ctx, tx, held.list())
}

// recordRuleMoves is recordMoves for a change of the rules. When one rule has taken a
// part of another's failures, each link must stay with the failures that brought
// it, so that deleting the rules in any order hands it back to its origin alone.
func recordRuleMoves(ctx context.Context, tx pgx.Tx, moves []move, withdrawn []string) error {
	if err := dropStrayLinks(ctx, tx, withdrawn); err != nil {
		return err
	}
	if err := recordMoves(ctx, tx, moves); err != nil {
		return err
	}
	var targets []string
	for _, m := range moves {
		targets = append(targets, m.To)
	}
	return dropStrayLinks(ctx, tx, targets)
}

// dropStrayLinks removes from signatures the carried links whose failures, with a copy of the link, are under another rule.
func dropStrayLinks(ctx context.Context, tx pgx.Tx, signatures []string) error {
	_, err := tx.Exec(ctx, `
		DELETE FROM links stray USING links kept
		WHERE stray.signature_id = ANY($1) AND (kept.kind, kept.target) = (stray.kind, stray.target) AND kept.carried_from && stray.carried_from
			AND NOT EXISTS (SELECT FROM failures WHERE signature_id = stray.signature_id AND computed_id = ANY(stray.carried_from))
			AND EXISTS (SELECT FROM failures WHERE signature_id = kept.signature_id AND computed_id = ANY(stray.carried_from))`, signatures)
	return err
}
