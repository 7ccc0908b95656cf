package store

import (
	"context"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// rankAgain ends a statement whose "changed" has the URLs of pull requests. It has the
// next analysis redo the regressions near their payloads, since those store their suspects.
var rankAgain = `
	INSERT INTO analysis_backlog (period)
	SELECT DISTINCT period FROM (
		SELECT built_at AS at FROM changed JOIN changes USING (url) JOIN payloads p ON p.tag = payload
		UNION SELECT merged_at FROM changed JOIN step_changes USING (url)) near, ` + windowsOf("at") + `
	WHERE at IS NOT NULL`

// SaveDiff stores the digest of a pull request's diff, and its author if that is known.
func (s *Store) SaveDiff(ctx context.Context, url, author string, d ci.Diff) error {
	_, err := s.pool.Exec(ctx, `
		WITH changed AS (
			INSERT INTO pulls AS p (url, author, diff) VALUES ($1, $2, $3)
			ON CONFLICT (url) DO UPDATE SET author = coalesce(nullif($2, ''), p.author), diff = $3, problem = '', retry_at = NULL
			RETURNING url)`+rankAgain, url, storable(author), d)
	return wrap(err, "save the diff of %s", url)
}

// SavePullFacts stores what is known of a pull request besides its diff, and keeps what the facts leave unknown.
func (s *Store) SavePullFacts(ctx context.Context, url string, facts ci.PullFacts) error {
	var revert *string
	if facts.RevertSought {
		revert = &facts.OpenRevert
	}
	_, err := s.pool.Exec(ctx, `
		WITH changed AS (
			INSERT INTO pulls AS p (url, author, open_revert) VALUES ($1, $2, $3)
			ON CONFLICT (url) DO UPDATE SET author = coalesce(nullif($2, ''), p.author), open_revert = coalesce($3, p.open_revert)
			WHERE $2 NOT IN ('', p.author) OR coalesce($3, p.open_revert) IS DISTINCT FROM p.open_revert
			RETURNING url)`+rankAgain, url, storable(facts.Author), revert)
	return wrap(err, "save the facts of %s", url)
}

// NoteUnreadDiffs records why some diffs could not be read, and for how long to leave them alone.
func (s *Store) NoteUnreadDiffs(ctx context.Context, urls []string, problem error, pause time.Duration) error {
	_, err := s.pool.Exec(ctx, `
		INSERT INTO pulls AS p (url, problem, retry_at) SELECT DISTINCT unnest($1::text[]), $2, now() + $3::interval
		ON CONFLICT (url) DO UPDATE SET problem = $2, retry_at = excluded.retry_at WHERE p.diff IS NULL`,
		urls, storable(problem.Error()), pause)
	return wrap(err, "note the unread diffs")
}

func (r reads) Pulls(ctx context.Context, urls []string) ([]analysis.StoredPull, error) {
	pulls, err := queryStructs[analysis.StoredPull](ctx, r.pool, `
		SELECT url, author, open_revert IS NOT NULL, coalesce(open_revert, ''),
		       coalesce(pg_column_size(diff), 0), problem, coalesce(retry_at > now(), false)
		FROM pulls WHERE url = ANY ($1)`, urls)
	return pulls, wrap(err, "read what is known of pull requests")
}

func (r reads) Diffs(ctx context.Context, urls []string) (map[string]ci.Diff, error) {
	type row struct {
		URL  string
		Diff ci.Diff
	}
	rows, err := queryStructs[row](ctx, r.pool, `SELECT url, diff FROM pulls WHERE url = ANY ($1) AND diff IS NOT NULL`, urls)
	diffs := make(map[string]ci.Diff, len(rows))
	for _, row := range rows {
		diffs[row.URL] = row.Diff
	}
	return diffs, wrap(err, "read diffs")
}

func (r reads) TroubledPayloads(ctx context.Context, perStream int, since time.Time) ([]string, error) {
	tags, err := queryColumn[string](ctx, r.pool, `
		SELECT tag FROM (SELECT DISTINCT stream FROM payloads WHERE pull_count > 0 AND coalesce(built_at >= $4, true)) s, LATERAL (
			SELECT tag, built_at FROM payloads p
			WHERE p.stream = s.stream AND phase <> $2 AND coalesce(built_at >= $4, true)
				AND EXISTS (SELECT FROM runs WHERE payload = p.tag AND outcome = $3)
			ORDER BY position DESC LIMIT $1) newest
		ORDER BY built_at DESC NULLS LAST, tag`, perStream, ci.Accepted, ci.Failed, since)
	return tags, wrap(err, "list the payloads that failed lately")
}
