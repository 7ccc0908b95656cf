package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// evidenceSightings bounds the earlier runs that are weighed for one regression.
const evidenceSightings = 50

// Suspects ranks the changes in a regression's ranges. An outage has none.
func (s *Store) Suspects(ctx context.Context, r ci.Regression) ([]ci.Suspect, error) {
	if len(r.Ranges) == 0 {
		return nil, nil
	}
	evidence, err := s.suspectEvidence(ctx, r)
	if err != nil {
		return nil, err
	}
	return suspect.Rank(evidence), nil
}

// suspectEvidence gathers what suspect.Rank weighs. The regression need not be
// stored, and its signature has no ID when a test, a job or a search was bisected.
func (s *Store) suspectEvidence(ctx context.Context, r ci.Regression) (suspect.Evidence, error) {
	e := suspect.Evidence{Signature: r.Signature}
	err := s.pool.QueryRow(ctx, `
		WITH first AS (
			SELECT f.excerpt_id, f.test_id, f.job_id, f.started_at FROM failures f
			WHERE f.signature_id = $1 AND f.started_at >= $2 AND f.counts ORDER BY f.started_at LIMIT 50)
		SELECT coalesce((SELECT x.body FROM first JOIN excerpts x ON x.id = excerpt_id ORDER BY started_at, x.hash LIMIT 1), ''),
		       ARRAY (SELECT DISTINCT t.name FROM first JOIN tests t ON t.id = test_id ORDER BY 1),
		       ARRAY (SELECT DISTINCT j.name FROM first JOIN jobs j ON j.id = job_id ORDER BY 1)`,
		r.Signature.ID, r.BeganAt).Scan(&e.Excerpt, &e.Tests, &e.Jobs)
	if err != nil {
		return e, fmt.Errorf("read the failures of %s: %w", r.Signature.ID, err)
	}
	for _, rng := range r.Ranges {
		stream, err := s.streamEvidence(ctx, rng)
		if err != nil {
			return e, fmt.Errorf("read the changes in %s: %w", rng.Stream, err)
		}
		e.Streams = append(e.Streams, stream)
	}
	e.Sightings, err = s.SightingsBefore(ctx, []string{r.Signature.ID}, r.BeganAt, evidenceSightings)
	return e, err
}

func (s *Store) streamEvidence(ctx context.Context, r ci.Range) (suspect.Stream, error) {
	stream := suspect.Stream{Name: r.Stream}
	tags, probabilities := make([]string, len(r.Onset)), make([]float64, len(r.Onset))
	for i, onset := range r.Onset {
		tags[i], probabilities[i] = onset.Payload, onset.Probability
	}
	rows, _ := s.pool.Query(ctx, `
		SELECT p.tag, o.probability, p.changelog = 'stored',
		       (SELECT jsonb_agg(to_jsonb(c) ORDER BY c.position) FROM changes c WHERE c.payload = p.tag)
		FROM unnest($1::text[], $2::float8[]) o (tag, probability) JOIN payloads p USING (tag)
		ORDER BY p.position`, tags, probabilities)
	var err error
	stream.Payloads, err = pgx.CollectRows(rows, pgx.RowToStructByPos[suspect.Payload])
	if r.LastGood == "" && len(stream.Payloads) > 0 {
		stream.Payloads[0].Known = false // it stands for every payload before it too
	}
	if err != nil || r.FixedIn == "" {
		return stream, err
	}
	err = s.pool.QueryRow(ctx, `
		SELECT jsonb_agg(to_jsonb(c) ORDER BY near.position, c.position)
		FROM payloads fix, LATERAL (
			(SELECT tag, position FROM payloads WHERE stream = fix.stream AND position <= fix.position ORDER BY position DESC LIMIT 2)
			UNION ALL
			(SELECT tag, position FROM payloads WHERE stream = fix.stream AND position > fix.position ORDER BY position LIMIT 1)) near
		JOIN changes c ON c.payload = near.tag
		WHERE fix.tag = $1`, r.FixedIn).Scan(&stream.Fix)
	return stream, err
}
