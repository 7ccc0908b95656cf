package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// The kinds of row in the links table.
const (
	bugLink = "bug"
	fixLink = "fix"
)

// BugLink is a person's change to the bugs of a signature.
type BugLink struct {
	SignatureID string
	Bug         ci.BugRef
	Actor       string
}

// LinkBug links a bug to a signature, and reports whether the link is new.
func (s *Store) LinkBug(ctx context.Context, l BugLink) (added bool, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockLinks); err != nil { // before the bug's row, as SaveBugs takes them
			return err
		}
		var key string
		err := tx.QueryRow(ctx, `
			INSERT INTO bugs (key, tracker) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET tracker = $2
			RETURNING coalesce(moved_to, key)`, l.Bug.Key, l.Bug.Tracker).Scan(&key)
		if err != nil {
			return fmt.Errorf("store bug %s: %w", l.Bug.Key, err)
		}
		added, err = addLink(ctx, tx, bugLink, ci.AuditEntry{Actor: l.Actor, Action: ci.BugLinked, SignatureID: l.SignatureID, Subject: key})
		return err
	})
	return added, err
}

// UnlinkBug removes a link. The error is ci.ErrNotFound if there is none.
func (s *Store) UnlinkBug(ctx context.Context, l BugLink) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		var key string
		if err := tx.QueryRow(ctx, `SELECT coalesce((SELECT moved_to FROM bugs WHERE key = $1), $1)`, l.Bug.Key).Scan(&key); err != nil {
			return fmt.Errorf("read bug %s: %w", l.Bug.Key, err)
		}
		return removeLink(ctx, tx, bugLink, ci.AuditEntry{Actor: l.Actor, Action: ci.BugUnlinked, SignatureID: l.SignatureID, Subject: key})
	})
}

// addLink ties the change's subject to its signature, and records the change if that is new.
func addLink(ctx context.Context, tx pgx.Tx, kind string, change ci.AuditEntry) (added bool, err error) {
	if change.SignatureID, err = holdSignature(ctx, tx, change.SignatureID); err != nil {
		return false, err
	}
	done, err := tx.Exec(ctx, `INSERT INTO links (signature_id, kind, target, actor) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		change.SignatureID, kind, change.Subject, storable(change.Actor))
	if err != nil {
		return false, fmt.Errorf("link %s to signature %s: %w", change.Subject, change.SignatureID, err)
	}
	if done.RowsAffected() == 0 {
		return false, nil
	}
	return true, recordStatement(ctx, tx, kind, change, true)
}

func removeLink(ctx context.Context, tx pgx.Tx, kind string, change ci.AuditEntry) (err error) {
	if change.SignatureID, err = holdSignature(ctx, tx, change.SignatureID); err != nil {
		return err
	}
	done, err := tx.Exec(ctx, `DELETE FROM links WHERE signature_id = $1 AND kind = $2 AND target = $3`, change.SignatureID, kind, storable(change.Subject))
	if err != nil {
		return fmt.Errorf("unlink %s from signature %s: %w", change.Subject, change.SignatureID, err)
	}
	if done.RowsAffected() == 0 {
		return ci.Errorf(ci.ErrNotFound, "%s is not linked to signature %s", change.Subject, change.SignatureID)
	}
	return recordStatement(ctx, tx, kind, change, false)
}

// recordStatement keeps what a person said, with what tells the failures that it is about. Those are
// all in its own signature as yet, so its caller changes that one row of links and derives nothing.
func recordStatement(ctx context.Context, tx pgx.Tx, kind string, change ci.AuditEntry, linked bool) error {
	_, err := tx.Exec(ctx, `
		INSERT INTO link_statements (signature_id, kind, target, linked, actor, origins, rules)
		VALUES ($1, $2, $3, $4, $5, origins_of($1), rules_around($1))`, change.SignatureID, kind, change.Subject, linked, storable(change.Actor))
	if err != nil {
		return fmt.Errorf("record the change of %s: %w", change.Subject, err)
	}
	return recordAudit(ctx, tx, change)
}

// holdSignature returns the signature that id leads to, and takes the links lock: a rule
// that moves its failures has either been saved, or derives its links after this transaction.
func holdSignature(ctx context.Context, tx pgx.Tx, id string) (string, error) {
	if _, err := tx.Exec(ctx, lockLinks); err != nil {
		return "", err
	}
	sig, err := readSignature(ctx, tx, id)
	return sig.ID, err
}

// BugsOf returns the bugs of each of the signatures that has any, oldest link
// first. An old id has the bugs of the signature that it leads to.
func (s *Store) BugsOf(ctx context.Context, signatureIDs []string) (map[string][]ci.LinkedBug, error) {
	if len(signatureIDs) == 0 {
		return map[string][]ci.LinkedBug{}, nil
	}
	type link struct {
		SignatureID, Key, Actor string
		At                      time.Time
	}
	links, err := queryStructs[link](ctx, s.pool, `
		WITH RECURSIVE chain AS (
			SELECT id AS asked, id, successor FROM signatures WHERE id = ANY($1)
			UNION
			SELECT asked, s.* FROM chain, LATERAL (SELECT id, successor FROM signatures WHERE id = chain.successor OFFSET 0) s
			WHERE chain.successor IS NOT NULL
		)
		SELECT asked, target, actor, linked_at FROM chain JOIN links ON signature_id = chain.id AND kind = 'bug'
		WHERE successor IS NULL ORDER BY linked_at, target`, storableAll(signatureIDs))
	if err != nil {
		return nil, fmt.Errorf("read the bugs of signatures: %w", err)
	}
	keys := make([]string, len(links))
	for i, l := range links {
		keys[i] = l.Key
	}
	known, err := s.bugsAndChains(ctx, keys)
	if err != nil {
		return nil, err
	}
	bugs := map[string][]ci.LinkedBug{}
	for _, l := range links {
		bug := ci.FollowDuplicates(known[l.Key], known)
		bug.LinkedBy, bug.LinkedAt = l.Actor, l.At
		bugs[l.SignatureID] = append(bugs[l.SignatureID], bug)
	}
	return bugs, nil
}
