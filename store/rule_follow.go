package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// followRules lets the id and the links of a computed signature follow a stored
// run's failures, the first time that a rule takes one from it. That needs the
// rules lock exclusively, which the run's own transaction could not take without deadlock.
func (s *Store) followRules(ctx context.Context, row runRow) error {
	if current := s.rules.Load(); len(row.Report.Failures) == 0 || current != nil && current.version.count == 0 {
		return nil
	}
	const firstMoves = `
		SELECT computed_id, signature_id, 1 FROM runs r JOIN failures ON run_id = r.id
		WHERE r.job_id = $1 AND build_id = $2 AND computed_id <> signature_id
			AND NOT EXISTS (SELECT FROM signature_moves WHERE from_id = computed_id AND to_id = signature_id AND NOT undone)`
	var needed bool
	if err := s.pool.QueryRow(ctx, `SELECT EXISTS (`+firstMoves+`)`, row.jobID, row.Run.BuildID).Scan(&needed); err != nil || !needed {
		return err
	}
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockRulesExclusive); err != nil {
			return err
		}
		moved, err := queryMoves(ctx, tx, firstMoves, row.jobID, row.Run.BuildID)
		if err != nil {
			return err
		}
		if err := recordSuccessors(ctx, tx, moved); err != nil {
			return err
		}
		if _, err := recordMoves(ctx, tx, moved, 0); err != nil {
			return err
		}
		_, err = deriveLinks(ctx, tx, moved.ends())
		return err
	})
}

func queryMoves(ctx context.Context, tx pgx.Tx, sql string, args ...any) (moveCounts, error) {
	moved := moveCounts{}
	var ends [2]string
	var failures int
	rows, _ := tx.Query(ctx, sql, args...)
	err := eachRow(rows, []any{&ends[0], &ends[1], &failures}, func() { moved[ends] += failures })
	return moved, err
}

// followReclassified lets ids and links follow a batch of failures to their new computed signatures.
// Where a rule holds a failure, the old id's successor is the new id, and that one's is the rule's,
// so that deleting the rule leaves ids and links where they would have been without it.
func followReclassified(ctx context.Context, tx pgx.Tx, r reclassified, classifier int) error {
	renamed, held := moveCounts{}, moveCounts{}
	for i, computed := range r.computed {
		former, ruled := r.formerly[i], r.before[i]
		if former == computed.ID {
			continue
		}
		if renamed[[2]string{former, computed.ID}]++; former != ruled {
			held[[2]string{computed.ID, ruled}]++
		}
	}
	for _, moves := range []moveCounts{renamed, held} {
		if err := recordSuccessors(ctx, tx, moves); err != nil {
			return err
		}
	}
	if _, err := tx.Exec(ctx, lockLinks); err != nil {
		return err
	}
	if _, err := recordMoves(ctx, tx, held, 0); err != nil {
		return err
	}
	news, err := recordMoves(ctx, tx, renamed, classifier)
	if err != nil {
		return err
	}
	// Links follow the first failures of each move, and are all derived again after the last batch.
	all, err := queryColumn[string](ctx, tx, `
		SELECT DISTINCT signature_id FROM link_statements WHERE NOT EXISTS (SELECT FROM runs WHERE classifier < $1)`, classifier)
	if err == nil {
		_, err = deriveLinks(ctx, tx, append(news, all...))
	}
	return err
}

// followRuleEdit lets ids and links follow the failures that a change of the rules moved, from or
// to the touched signatures. It returns the bugs and fixes that no longer apply to any signature.
func followRuleEdit(ctx context.Context, tx pgx.Tx, moved moveCounts, touched []string) ([]string, error) {
	touched = slices.Concat(touched, moved.ends())
	if err := recordSuccessors(ctx, tx, moved); err != nil {
		return nil, err
	}
	held, err := queryMoves(ctx, tx, `
		SELECT computed_id, signature_id, count(*) FROM failures WHERE signature_id = ANY($1) AND computed_id <> signature_id GROUP BY 1, 2`, touched)
	if err != nil {
		return nil, err
	}
	for _, moves := range []moveCounts{moved, held} {
		if _, err := recordMoves(ctx, tx, moves, 0); err != nil {
			return nil, err
		}
	}
	if err := undoEmptyMoves(ctx, tx, touched); err != nil {
		return nil, err
	}
	// When one rule takes a computed signature's failures from another, its id goes with them.
	origins, _, _ := held.columns()
	_, err = tx.Exec(ctx, `
		UPDATE signatures s SET successor = (SELECT min(to_id) FROM signature_moves WHERE from_id = s.id AND NOT undone AND classifier IS NULL)
		WHERE id = ANY($1) AND NOT EXISTS (SELECT FROM failures WHERE signature_id = s.id)
			AND NOT EXISTS (SELECT FROM signature_moves WHERE from_id = s.id AND to_id = s.successor AND NOT undone)`, origins)
	if err != nil {
		return nil, err
	}
	return deriveLinks(ctx, tx, touched)
}
