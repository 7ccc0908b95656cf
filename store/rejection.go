package store

import (
	"context"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Rejection is a rejected payload, with what has been announced about it.
type Rejection struct {
	ListedPayload
	// EndedAt is when its last stored blocking run finished, if there is one. Unread says that another waits to be read.
	EndedAt *time.Time
	Unread  bool
	// Told counts the announcements, and LastAdvice is the Advice of the last one.
	Told       int
	LastAdvice string
}

// Rejections returns the rejected payloads built since a time, oldest first, without those that were recorded in silence.
// The newest run stands in for the time of a tag that holds none.
func (s *Store) Rejections(ctx context.Context, since time.Time) ([]Rejection, error) {
	found, err := queryStructs[Rejection](ctx, s.pool, `
		SELECT tag, stream, phase, pull_spec, controller, blocking.finished, blocking.queued, told.count, coalesce(told.advice, '')
		FROM payloads p, `+blockingRuns+`, LATERAL (
			SELECT count(*), bool_or(silent) AS silent, (array_agg(advice ORDER BY id DESC))[1] AS advice
			FROM events WHERE signature_id = '' AND kind IN ($3, $4) AND title = p.tag) told
		WHERE phase = $2 AND coalesce(built_at, (SELECT max(started_at) FROM runs WHERE payload = p.tag)) >= $1 AND told.silent IS NOT true
		ORDER BY built_at, tag`, since, ci.Rejected, ci.PayloadRejected, ci.AdviceChanged)
	return found, wrap(err, "list the rejected payloads")
}
