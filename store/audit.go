package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// recordAudit notes a change in the transaction that makes it. The entry's ID and At are set here.
func recordAudit(ctx context.Context, tx pgx.Tx, e ci.AuditEntry) error {
	_, err := tx.Exec(ctx, `INSERT INTO audit (actor, action, signature_id, subject, detail) VALUES ($1, $2, $3, $4, $5)`,
		storable(e.Actor), e.Action, e.SignatureID, storable(e.Subject), storable(e.Detail))
	return wrap(err, "record who made the change")
}

// AuditFilter narrows the audit trail. Its zero fields narrow nothing.
type AuditFilter struct {
	SignatureID string // includes the signatures that gave it failures
	Subject     string
	Before      int64 // the ID of the last entry of the previous page
	Limit       int
}

// Audit returns recorded changes, newest first.
func (s *Store) Audit(ctx context.Context, f AuditFilter) ([]ci.AuditEntry, error) {
	entries, err := queryStructs[ci.AuditEntry](ctx, s.pool, `WITH RECURSIVE `+lineage("ARRAY[$1::text]")+`
		SELECT id, at, actor, action, signature_id, subject, detail FROM audit
		WHERE ($1 = '' OR signature_id = ANY(ARRAY(SELECT id FROM lineage))) AND ($2 = '' OR subject = $2) AND ($3::bigint = 0 OR id < $3)
		ORDER BY id DESC LIMIT $4`, storable(f.SignatureID), storable(f.Subject), f.Before, orNull(f.Limit))
	return entries, wrap(err, "read the audit trail")
}
