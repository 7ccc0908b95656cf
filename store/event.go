package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Notice is an event with what tells it from other events.
type Notice struct {
	ci.Event
	// Signatures are those that it is about, its own first. What was noticed of
	// any of them, or of one that was merged into them, is not noticed again.
	Signatures []string
	Key        string
	// From and Until, if set, make it the same as any event whose span overlaps.
	From, Until time.Time
	// Silent records history, which is never announced.
	Silent bool
	// Advice is what an event about a payload advises.
	Advice string
}

const sameEvent = `signature_id IN (SELECT id FROM lineage) AND kind = $2 AND (key = $3 OR span && $4::text::tstzrange)`

func (n Notice) identity() []any {
	span := "empty"
	if !n.From.IsZero() {
		span = fmt.Sprintf("[%s,%s]", n.From.Format(time.RFC3339), n.From.Add(max(0, n.Until.Sub(n.From))).Format(time.RFC3339))
	}
	signatures := n.Signatures
	if len(signatures) == 0 {
		signatures = []string{""}
	}
	return []any{signatures, n.Kind, storable(n.Key), span}
}

// RecordEvent stores an event unless the same one was noticed before.
func (s *Store) RecordEvent(ctx context.Context, n Notice) error {
	_, err := s.pool.Exec(ctx, `WITH RECURSIVE `+lineage("$1::text[]")+`
		INSERT INTO events (signature_id, kind, key, span, title, body, path, silent, advice)
		SELECT ($1::text[])[1], $2, $3, $4::text::tstzrange, $5, $6, $7, $8, $9 WHERE NOT EXISTS (SELECT FROM events WHERE `+sameEvent+`)
		ON CONFLICT DO NOTHING`, append(n.identity(), storable(n.Title), storable(n.Body), n.Path, n.Silent, storable(n.Advice))...)
	return wrap(err, "record the event %s %s", n.Kind, n.Key)
}

// Noticed reports whether the same event was recorded before.
func (s *Store) Noticed(ctx context.Context, n Notice) (noticed bool, err error) {
	err = s.pool.QueryRow(ctx, `WITH RECURSIVE `+lineage("$1::text[]")+` SELECT EXISTS (SELECT FROM events WHERE `+sameEvent+`)`,
		n.identity()...).Scan(&noticed)
	return noticed, wrap(err, "look for the event %s %s", n.Kind, n.Key)
}

const eventColumns = `uid::text, at, kind, title, body, path`

// Events returns a page of the announced events, newest first.
func (s *Store) Events(ctx context.Context, offset, limit int) ([]ci.Event, error) {
	events, err := queryStructs[ci.Event](ctx, s.pool, `SELECT `+eventColumns+` FROM events WHERE NOT silent ORDER BY id DESC OFFSET $1 LIMIT $2`, offset, limit)
	return events, wrap(err, "list events")
}

// PostNextEvent hands the oldest event that is not posted and not older than
// maxAge to post, and marks it if post reports true. Meanwhile no other process
// gets that event. It returns whether an event was marked.
func (s *Store) PostNextEvent(ctx context.Context, maxAge time.Duration, post func(ci.Event) bool) (marked bool, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			UPDATE events SET posted_at = now() WHERE id = (
				SELECT id FROM events WHERE NOT silent AND posted_at IS NULL AND at > now() - $1::interval
				ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
			RETURNING `+eventColumns, maxAge)
		event, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[ci.Event])
		if err == nil && !post(event) {
			return pgx.ErrNoRows // undoes the mark
		}
		return err
	})
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return false, fmt.Errorf("post an event: %w", err)
	}
	return err == nil, nil
}

// Announcer is what tells news from history. It is zero until the first backfill has ended.
type Announcer struct {
	BackfilledTo time.Time // the start of the newest run that the first backfill stored
	NewestRun    time.Time
	ArrivedAt    time.Time // when NewestRun was stored, by the clock
}

// Announcer returns the state of announcements, brought up to the newest run.
func (s *Store) Announcer(ctx context.Context) (a Announcer, err error) {
	err = s.pool.QueryRow(ctx, `
		UPDATE announcer SET newest_run = greatest(newest_run, newest),
			arrived_at = CASE WHEN newest > newest_run THEN now() ELSE arrived_at END
		FROM (SELECT `+newestStart("true")+` AS newest) r
		RETURNING backfilled_to, newest_run, arrived_at`).Scan(&a.BackfilledTo, &a.NewestRun, &a.ArrivedAt)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return a, fmt.Errorf("read the state of announcements: %w", err)
	}
	return a, nil
}

// EndBackfill starts announcements, provided that a bucket was listed in full and no run waits to be read.
func (s *Store) EndBackfill(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `
		INSERT INTO announcer (backfilled_to, newest_run)
		SELECT newest, newest FROM (SELECT `+newestStart("true")+` AS newest) r
		WHERE newest IS NOT NULL AND EXISTS (SELECT FROM sources WHERE kind = $1 AND succeeded_at IS NOT NULL)
			AND NOT EXISTS (SELECT FROM backlog WHERE state = 'queued')
		ON CONFLICT DO NOTHING`, BucketSource)
	return wrap(err, "end the first backfill")
}

// FailedAfter reports whether a run that started after t shows the signature.
func (s *Store) FailedAfter(ctx context.Context, signatureID string, t time.Time) (failed bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM failures WHERE signature_id = $1 AND started_at > $2)`, signatureID, t).Scan(&failed)
	return failed, wrap(err, "look for failures of signature %s", signatureID)
}

// VerifiedFix is a payload in which a signature was found fixed.
type VerifiedFix struct{ Payload, SignatureID, Title string }

// VerifiedFixes returns the fixes that passes have verified in any of the payloads, announced or not.
func (s *Store) VerifiedFixes(ctx context.Context, tags []string) ([]VerifiedFix, error) {
	fixes, err := queryStructs[VerifiedFix](ctx, s.pool, `
		SELECT key, s.id, s.title FROM events JOIN signatures s ON s.id = signature_id WHERE kind = $1 AND key = ANY($2) ORDER BY events.id`,
		ci.VerifiedFix, tags)
	return fixes, wrap(err, "list the verified fixes")
}
