package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// A move is a number of failures that went from one signature to another.
type move struct {
	From, To string
	Failures int
}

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

// columns returns the moves as arguments for unnest.
func (c moveCounts) columns() (from, to []string, failures []int) {
	for _, m := range c.list() {
		from, to, failures = append(from, m.From), append(to, m.To), append(failures, m.Failures)
	}
	return from, to, failures
}

// ends returns the signatures that gave or took failures.
func (c moveCounts) ends() []string {
	from, to, _ := c.columns()
	return append(from, to...)
}

// recordSuccessors lets the id of a signature that the moves emptied lead to where most
// of its failures went, and has both ends of every move analysed again.
func recordSuccessors(ctx context.Context, tx pgx.Tx, moves moveCounts) error {
	from, to, failures := moves.columns()
	_, err := tx.Exec(ctx, `
		WITH moves AS (SELECT * FROM unnest($1::text[], $2::text[], $3::int[]) AS m (source, target, failures))
		UPDATE signatures s SET analysed = false, successor = (
			SELECT target FROM moves
			WHERE source = s.id AND NOT EXISTS (SELECT FROM failures WHERE signature_id = s.id)
			ORDER BY failures DESC, target LIMIT 1)
		WHERE id = ANY($1) OR id = ANY($2)`, from, to, failures)
	return wrap(err, "record the successors of signatures")
}

// recordMoves notes which signatures gave failures to which, and returns the ends of the moves that
// are news. With a classifier's version they are that classifier's moves; with zero, those of rules.
func recordMoves(ctx context.Context, tx pgx.Tx, moves moveCounts, classifier int) ([]string, error) {
	from, to, _ := moves.columns()
	news, err := queryColumn[string](ctx, tx, `
		WITH moves AS (
			SELECT * FROM unnest($1::text[], $2::text[]) AS m (from_id, to_id)
			WHERE $3::int IS NOT NULL OR to_id IN (SELECT signature_id FROM rules)
		), saved AS (
			INSERT INTO signature_moves (from_id, to_id, classifier) SELECT from_id, to_id, $3 FROM moves
			ON CONFLICT (from_id, to_id) DO UPDATE SET (undone, classifier, moved_at) = (false, $3, clock_timestamp())
		)
		SELECT unnest(ARRAY[from_id, to_id]) FROM moves WHERE NOT EXISTS (
			SELECT FROM signature_moves WHERE (from_id, to_id) = (moves.from_id, moves.to_id) AND NOT undone AND classifier IS NOT DISTINCT FROM $3)`,
		from, to, orNull(classifier))
	return news, wrap(err, "record where failures went")
}

// undoEmptyMoves marks the moves to rules' signatures of which these hold no failure any more.
// One rule's move to another stands for as long as the giver has a rule.
func undoEmptyMoves(ctx context.Context, tx pgx.Tx, signatures []string) error {
	_, err := tx.Exec(ctx, `
		UPDATE signature_moves SET undone = true
		WHERE to_id = ANY($1) AND classifier IS NULL AND NOT undone AND from_id NOT IN (SELECT signature_id FROM rules)
			AND (from_id, to_id) NOT IN (SELECT DISTINCT computed_id, signature_id FROM failures WHERE signature_id = ANY($1) AND computed_id <> signature_id)`,
		signatures)
	return wrap(err, "record which moves were undone")
}

// madeByRule is a condition on signatures s: a rule gave it its title, whether or not that rule remains.
const madeByRule = `EXISTS (SELECT FROM audit WHERE audit.signature_id = s.id AND action LIKE 'rule-%')`

// lineage is a recursive table of the signatures in an array, and of all that gave them failures.
func lineage(array string) string {
	return `lineage (id) AS (
		SELECT unnest(` + array + `)
		UNION
		SELECT earlier.id FROM lineage, LATERAL (
			SELECT from_id AS id FROM signature_moves WHERE to_id = lineage.id AND NOT undone
			UNION SELECT id FROM signatures WHERE successor = lineage.id) earlier
	)`
}
