package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/classify/link"
)

// lockLinks is taken to record a statement and to derive links, so that no derivation misses a statement.
const lockLinks = `SELECT pg_advisory_xact_lock(hashtextextended('links', 0))`

// A linkTarget is a bug or a fix.
type linkTarget struct{ Kind, Target string }

// deriveLinks writes the table links afresh for the bugs and fixes that may concern the signatures,
// after failures have moved from or to them. It returns those that applied somewhere and now do not.
func deriveLinks(ctx context.Context, tx pgx.Tx, signatures []string) (lost []string, err error) {
	if len(signatures) == 0 {
		return nil, nil
	}
	if _, err := tx.Exec(ctx, lockLinks); err != nil {
		return nil, err
	}
	targets, err := queryStructs[linkTarget](ctx, tx, `WITH RECURSIVE `+lineage("$1::text[]")+`
		SELECT DISTINCT kind, target FROM link_statements
		WHERE signature_id IN (SELECT id FROM lineage) OR origins && $1 OR target IN (SELECT target FROM links WHERE signature_id = ANY($1))
		ORDER BY 1, 2`, signatures)
	if err != nil {
		return nil, fmt.Errorf("look for the links of moved failures: %w", err)
	}
	for _, t := range targets {
		links, err := t.derive(ctx, tx)
		if err != nil {
			return nil, fmt.Errorf("derive the links of %s: %w", t.Target, err)
		}
		batch := &pgx.Batch{}
		batch.Queue(`WITH old AS (DELETE FROM links WHERE kind = $1 AND target = $2 RETURNING 1) SELECT count(*) FROM old`, t.Kind, t.Target).
			QueryRow(func(row pgx.Row) error {
				var before int
				err := row.Scan(&before)
				if before > 0 && len(links) == 0 {
					lost = append(lost, t.Target)
				}
				return err
			})
		for signature, s := range links {
			batch.Queue(`INSERT INTO links (signature_id, kind, target, actor, linked_at) VALUES ($1, $2, $3, $4, $5)`, signature, t.Kind, t.Target, s.Actor, s.At)
		}
		if err := tx.SendBatch(ctx, batch).Close(); err != nil {
			return nil, fmt.Errorf("write the links of %s: %w", t.Target, err)
		}
	}
	return lost, nil
}

func (t linkTarget) derive(ctx context.Context, tx pgx.Tx) (map[string]link.Statement, error) {
	statements, err := queryStructs[link.Statement](ctx, tx, `
		SELECT signature_id, linked, actor, said_at, origins, rules, ARRAY(
			SELECT DISTINCT r.signature_id FROM jsonb_to_recordset(st.rules) AS past (id bigint, signature text) JOIN rules r USING (id)
			WHERE past.signature = st.signature_id)
		FROM link_statements st WHERE kind = $1 AND target = $2 ORDER BY id`, t.Kind, t.Target)
	if err != nil {
		return nil, err
	}
	var named, homes []string
	for _, s := range statements {
		named, homes = append(named, s.Signature), append(homes, s.Homes()...)
	}
	reach, err := reachOf(ctx, tx, append(named, homes...))
	if err != nil {
		return nil, err
	}
	withText := false
	for i, s := range statements {
		// A rule that never held one of these failures decides nothing about them.
		statements[i].Rules = slices.DeleteFunc(s.Rules, func(r link.PastRule) bool { return !slices.Contains(reach.holders, r.Signature) })
		withText = withText || len(statements[i].Rules) > 0
	}
	d, err := link.New(statements, reach.renames)
	if err != nil {
		return nil, err
	}
	var f link.Failure
	rows, _ := tx.Query(ctx, `
		SELECT signature_id, coalesce(computed_id, ''), coalesce((SELECT name FROM jobs WHERE id = job), ''),
			coalesce((SELECT name FROM tests WHERE id = test), ''), coalesce((SELECT body FROM excerpts WHERE id = excerpt), '')
		FROM (SELECT DISTINCT signature_id, computed_id,
				CASE WHEN $3 THEN job_id END AS job, CASE WHEN $3 THEN test_id END AS test, CASE WHEN $3 THEN excerpt_id END AS excerpt
			FROM failures WHERE signature_id = ANY($1) AND (computed_id = ANY($2) OR computed_id IS NULL)) f`, reach.holders, reach.origins, withText)
	if err := eachRow(rows, []any{&f.Signature, &f.Computed, &f.Job, &f.Test, &f.Excerpt}, func() { d.Add(f) }); err != nil {
		return nil, err
	}
	// A holder whose failures retention has dropped loses the link here. Its next failure must count as a first move.
	if err := undoEmptyMoves(ctx, tx, reach.holders); err != nil {
		return nil, err
	}
	successors, err := queryMap[string, string](ctx, tx, `
		WITH RECURSIVE chain AS (
			SELECT id, successor FROM signatures WHERE id = ANY($1)
			UNION SELECT s.id, s.successor FROM signatures s JOIN chain ON s.id = chain.successor)
		SELECT id, successor FROM chain WHERE successor IS NOT NULL`, homes)
	return d.Links(successors), err
}

// A reach is where the failures that some signatures ever held can be now.
type reach struct {
	origins []string // their computed signatures, past and present
	holders []string // the signatures that they have had, or have
	renames []link.Rename
}

func reachOf(ctx context.Context, tx pgx.Tx, signatures []string) (r reach, err error) {
	err = tx.QueryRow(ctx, `
		WITH RECURSIVE origins (id) AS (
			(SELECT unnest($1::text[]) UNION SELECT from_id FROM signature_moves WHERE to_id = ANY($1) AND classifier IS NULL)
			UNION SELECT to_id FROM signature_moves JOIN origins ON from_id = id WHERE classifier IS NOT NULL)
		SELECT ARRAY(SELECT id FROM origins), ARRAY(SELECT id FROM origins UNION SELECT to_id FROM signature_moves JOIN origins ON from_id = id)`,
		signatures).Scan(&r.origins, &r.holders)
	if err != nil {
		return r, err
	}
	r.renames, err = queryStructs[link.Rename](ctx, tx, `
		SELECT from_id, to_id, classifier, moved_at FROM signature_moves WHERE from_id = ANY($1) AND classifier IS NOT NULL`, r.origins)
	return r, err
}
