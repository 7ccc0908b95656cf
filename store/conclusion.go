package store

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const conclusionTail = `whole, failed_at, suspect, note, actor, at`

func conclusionAudit(c ci.Conclusion, action ci.AuditAction, actor string) ci.AuditEntry {
	entry := ci.AuditEntry{Actor: actor, Action: action, Subject: c.Payload, Detail: strings.TrimSpace(c.Sentence() + " " + c.Note)}
	if len(c.Signatures) > 0 {
		entry.SignatureID = c.Signatures[0]
	}
	return entry
}

// Conclude records a conclusion, and returns it with its ID and time. One that repeats
// the payload's latest, as a form that is sent twice does, is not recorded again.
func (s *Store) Conclude(ctx context.Context, c ci.Conclusion) (stored ci.Conclusion, added bool, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT FROM payloads WHERE tag = $1 FOR NO KEY UPDATE`, c.Payload); err != nil {
			return err
		}
		values := []any{c.Payload, c.Kind, orEmpty(c.Signatures), c.Whole, c.Suspect, storable(c.Note), storable(c.Actor)}
		err := tx.QueryRow(ctx, `
			SELECT id, at FROM (SELECT * FROM conclusions WHERE payload = $1 ORDER BY id DESC LIMIT 1) latest
			WHERE (kind, signatures, whole, suspect, note, actor) IS NOT DISTINCT FROM ($2, $3::text[], $4, $5::jsonb, $6, $7)`, values...).Scan(&c.ID, &c.At)
		if added = errors.Is(err, pgx.ErrNoRows); !added {
			return err
		}
		err = tx.QueryRow(ctx, `
			INSERT INTO conclusions (payload, kind, signatures, whole, suspect, note, actor, failed_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
			RETURNING id, at`, append(values, c.FailedAt)...).Scan(&c.ID, &c.At)
		if err != nil {
			return err
		}
		return recordAudit(ctx, tx, conclusionAudit(c, ci.Concluded, c.Actor))
	})
	return c, added, wrap(err, "record a conclusion on %s", c.Payload)
}

// UndoConclusion removes a conclusion, and returns it. The audit trail keeps what it said.
func (s *Store) UndoConclusion(ctx context.Context, tag string, id int64, actor string) (c ci.Conclusion, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `DELETE FROM conclusions WHERE payload = $1 AND id = $2 RETURNING id, payload, kind, signatures, `+conclusionTail, storable(tag), id)
		if c, err = pgx.CollectOneRow(rows, pgx.RowToStructByPos[ci.Conclusion]); err != nil {
			return err
		}
		return recordAudit(ctx, tx, conclusionAudit(c, ci.ConclusionUndone, actor))
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return c, ci.Errorf(ci.ErrNotFound, "payload %.100s has no conclusion %d; it may have been undone already", tag, id)
	}
	return c, wrap(err, "undo conclusion %d", id)
}

func (r reads) Conclusions(ctx context.Context, tags, signatures []string) ([]ci.Conclusion, error) {
	found, err := queryStructs[ci.Conclusion](ctx, r.pool, `
		WITH asked AS (
			SELECT own.id, ARRAY (WITH RECURSIVE `+lineage("ARRAY[own.id]")+` SELECT id FROM lineage) AS ids
			FROM (SELECT DISTINCT unnest($2::text[])) own (id) WHERE EXISTS (SELECT FROM conclusions))
		SELECT id, payload, kind, signatures || ARRAY (SELECT id FROM asked WHERE ids && signatures AND id <> ALL (signatures)), `+conclusionTail+`
		FROM conclusions WHERE payload = ANY ($1) OR signatures && ARRAY (SELECT unnest(ids) FROM asked) ORDER BY id`, tags, signatures)
	return found, wrap(err, "read the conclusions")
}

func (r reads) HeldChange(ctx context.Context, tag, url string) (held *ci.Suspect, err error) {
	err = r.pool.QueryRow(ctx, `
		SELECT (SELECT to_jsonb(c) FROM payloads self JOIN payloads p ON p.stream = self.stream AND p.position <= self.position
		        JOIN changes c ON c.payload = p.tag WHERE self.tag = $1 AND lower(c.url) = lower($2) ORDER BY p.position LIMIT 1)`,
		tag, storable(url)).Scan(&held)
	return held, wrap(err, "look for a change in %s", tag)
}

func (r reads) DecidedPayloads(ctx context.Context) ([]string, error) {
	tags, err := queryColumn[string](ctx, r.pool, `SELECT DISTINCT payload FROM conclusions WHERE kind IN ($1, $2)`, ci.ConfirmSuspect, ci.DeclareOutage)
	return tags, wrap(err, "list the payloads with a conclusion")
}
