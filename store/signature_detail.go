package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// sampledSightings bounds the newest sightings from which a signature's examples and companions are drawn.
const sampledSightings = 200

// SeenBetween returns the starts of the first and the last stored run that show a signature, or nil.
func (s *Store) SeenBetween(ctx context.Context, signatureID string) (first, last *time.Time, err error) {
	err = s.pool.QueryRow(ctx, `SELECT min(started_at), max(started_at) FROM failures WHERE signature_id = $1`, signatureID).Scan(&first, &last)
	return first, last, wrap(err, "find when signature %s was seen", signatureID)
}

// SignatureSpread is where a signature showed within a scope.
type SignatureSpread struct {
	Runs    int
	Led     int
	Roles   []ci.Role
	Phase   ci.Phase // that a run must reach to show it
	Streams []string // the one with most sightings first
	Tests   []string // a few, the commonest first
}

// SignatureSpread sums up a signature's sightings.
func (s *Store) SignatureSpread(ctx context.Context, signatureID string, scope Scope) (SignatureSpread, error) {
	var p params
	id := p.add(signatureID)
	query := `
		WITH f AS MATERIALIZED (SELECT run_id, role, phase, stream, counts, test_id FROM failures f WHERE signature_id = ` + id + ` AND ` + scope.where("f", &p) + `)
		SELECT count(DISTINCT run_id), (SELECT count(*) FROM runs r WHERE cause_id = ` + id + ` AND ` + scope.where("r", &p) + `),
			ARRAY(SELECT role FROM f GROUP BY role ORDER BY count(*) DESC, role), ` + earliestPhase(&p) + `,
			ARRAY(SELECT stream FROM f WHERE counts GROUP BY stream ORDER BY count(*) DESC, stream),
			ARRAY(SELECT t.name FROM f JOIN tests t ON t.id = f.test_id GROUP BY t.name ORDER BY count(*) DESC, t.name LIMIT 5)
		FROM f`
	rows, _ := s.pool.Query(ctx, query, p...)
	spread, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[SignatureSpread])
	return spread, wrap(err, "sum up signature %s", signatureID)
}

// Quotation is a failure's excerpt, with where it came from.
type Quotation struct {
	ci.Location
	Artifact string
	Excerpt  string
}

// newestSightings selects the newest failures of a signature in a scope.
func newestSightings(signatureID string, scope Scope, p *params) string {
	return `SELECT * FROM failures f WHERE signature_id = ` + p.add(signatureID) + ` AND ` + scope.where("f", p) +
		` ORDER BY started_at DESC LIMIT ` + p.add(sampledSightings)
}

// Quotations returns a few recent excerpts of a signature, each from another job, newest first.
func (s *Store) Quotations(ctx context.Context, signatureID string, scope Scope) ([]Quotation, error) {
	var p params
	query := `
		SELECT j.name, r.build_id, r.bucket, r.path, f.artifact, e.body
		FROM (SELECT DISTINCT ON (job_id) * FROM (` + newestSightings(signatureID, scope, &p) + `) newest ORDER BY job_id, started_at DESC, position) f
		JOIN runs r ON r.id = f.run_id JOIN jobs j ON j.id = r.job_id JOIN excerpts e ON e.id = f.excerpt_id
		ORDER BY r.aggregator, f.started_at DESC, r.id LIMIT 4`
	quotations, err := queryStructs[Quotation](ctx, s.pool, query, p...)
	return quotations, wrap(err, "quote signature %s", signatureID)
}

// Companion is another signature in the runs that show one.
type Companion struct {
	SignatureID string
	Title       string
	Role        ci.Role // its commonest in those runs
	Runs        int
	Of          int // the runs that were looked at
}

// Companions returns the causes and effects in at least a third of a signature's newest runs.
// One run of several is no pattern.
func (s *Store) Companions(ctx context.Context, signatureID string, scope Scope) ([]Companion, error) {
	var p params
	query := `
		WITH sample AS (SELECT DISTINCT run_id FROM (` + newestSightings(signatureID, scope, &p) + `) newest)
		SELECT s.id, s.title, mode() WITHIN GROUP (ORDER BY f.role), count(DISTINCT f.run_id) AS runs, (SELECT count(*) FROM sample)
		FROM sample JOIN failures f USING (run_id) JOIN signatures s ON s.id = f.signature_id
		WHERE s.id <> ` + p.add(signatureID) + ` AND f.role IN ('cause', 'effect')
		GROUP BY s.id HAVING count(DISTINCT f.run_id) >= (SELECT greatest(count(*) / 3.0, least(count(*), 2)) FROM sample)
		ORDER BY runs DESC, 3, s.id LIMIT 50`
	companions, err := queryStructs[Companion](ctx, s.pool, query, p...)
	return companions, wrap(err, "find what comes with signature %s", signatureID)
}
