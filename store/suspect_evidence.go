package store

import (
	"context"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Suspects ranks the changes in a regression's ranges. An outage has none.
//
// Deprecated: use the Suspects of Analyst.
func (s *Store) Suspects(ctx context.Context, r ci.Regression) ([]ci.Suspect, error) {
	return s.Analyst().Suspects(ctx, r)
}

func (r reads) FirstFailures(ctx context.Context, g ci.Regression) (e suspect.Evidence, err error) {
	// A tentative regression may rest on aggregators, which count in no rate.
	err = r.pool.QueryRow(ctx, `
		WITH first AS (
			SELECT f.run_id, f.test_source, f.excerpt_id, f.test_id, f.job_id, f.started_at FROM failures f
			WHERE f.signature_id = $1 AND f.started_at >= $2 AND (f.counts OR $3 AND f.payload IS NOT NULL) ORDER BY f.started_at LIMIT 50)
		SELECT coalesce((SELECT x.body FROM first JOIN excerpts x ON x.id = excerpt_id ORDER BY started_at, x.hash LIMIT 1), ''),
		       ARRAY (SELECT DISTINCT t.name FROM first JOIN tests t ON t.id = test_id ORDER BY 1),
		       ARRAY (SELECT DISTINCT j.name FROM first JOIN jobs j ON j.id = job_id ORDER BY 1),
		       coalesce((SELECT mode() WITHIN GROUP (ORDER BY test_source) FROM first), ''),
		       coalesce((SELECT run_id FROM first JOIN excerpts x ON x.id = excerpt_id ORDER BY started_at, x.hash LIMIT 1), 0)`,
		g.Signature.ID, g.BeganAt, g.Tentative()).Scan(&e.Excerpt, &e.Tests, &e.Jobs, &e.Source, &e.RunID)
	return e, wrap(err, "read the failures of %s", g.Signature.ID)
}

func (r reads) Printed(ctx context.Context, run int64, signature string) (logs, effects []string, err error) {
	err = r.pool.QueryRow(ctx, `
		SELECT ARRAY (SELECT body FROM run_logs JOIN excerpts x ON x.id = excerpt_id JOIN runs r ON r.id = run_id
		              WHERE run_id = $1 AND NOT r.aggregator ORDER BY position),
		       ARRAY (SELECT body FROM failures JOIN excerpts x ON x.id = excerpt_id JOIN runs r ON r.id = run_id
		              WHERE run_id = $1 AND r.cause_id = $2 AND role = $3 ORDER BY position LIMIT 5)`,
		run, signature, ci.Effect).Scan(&logs, &effects)
	return logs, effects, wrap(err, "read what run %d printed", run)
}

func (r reads) UnexplainedRun(ctx context.Context, jobs []string, tag string) (id int64, err error) {
	err = r.pool.QueryRow(ctx, `
		SELECT coalesce((SELECT r.id FROM runs r JOIN jobs j ON j.id = job_id
		                 WHERE payload = $2 AND j.name = ANY ($1) AND outcome = $3 AND cause_id IS NULL ORDER BY started_at LIMIT 1), 0)`,
		jobs, tag, ci.Failed).Scan(&id)
	return id, wrap(err, "look for an unexplained run of %s", tag)
}

func (r reads) Changelogs(ctx context.Context, tags []string) ([]analysis.Changelog, error) {
	// A payload that was pruned after its changelog was stored keeps its own pull requests.
	logs, err := queryStructs[analysis.Changelog](ctx, r.pool, `
		SELECT p.changelog_from, spanned.pruned || p.tag,
		       (SELECT json_agg(c ORDER BY c.position) FROM changes c WHERE c.payload = p.tag AND c.url NOT IN (
		            SELECT url FROM changes WHERE payload = ANY (spanned.kept) AND kind = 'pull-request'))
		FROM payloads p, LATERAL (
			SELECT array_agg(b.tag ORDER BY b.position) FILTER (WHERE b.changelog <> 'stored') AS pruned,
			       array_agg(b.tag) FILTER (WHERE b.changelog = 'stored') AS kept
			FROM payloads b WHERE b.stream = p.stream AND b.position > `+changelogStart+` AND b.position < p.position AND b.phase <> $2) spanned
		WHERE p.tag = ANY (ARRAY (
			SELECT (SELECT tag FROM payloads WHERE stream = w.stream AND position >= w.position AND changelog = 'stored' ORDER BY position LIMIT 1)
			FROM payloads w WHERE w.tag = ANY ($1)))
		ORDER BY p.position DESC`, tags, ci.NeverBuilt)
	return logs, wrap(err, "read the changelogs of a range")
}

func (r reads) ChangesAround(ctx context.Context, tag string) (changes []ci.Change, err error) {
	err = r.pool.QueryRow(ctx, `
		SELECT json_agg(c ORDER BY near.position, c.position)
		FROM payloads p, LATERAL (
			(SELECT tag, position FROM payloads WHERE stream = p.stream AND position <= p.position ORDER BY position DESC LIMIT 2)
			UNION ALL
			(SELECT tag, position FROM payloads WHERE stream = p.stream AND position > p.position ORDER BY position LIMIT 1)) near
		JOIN changes c ON c.payload = near.tag
		WHERE p.tag = $1`, tag).Scan(&changes)
	return changes, wrap(err, "read the changes around %s", tag)
}
