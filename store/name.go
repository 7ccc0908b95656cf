package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Named is what a text is the name of. A field is empty if nothing of its kind has that name.
type Named struct {
	Payload   string // by its tag, a short tag that no other shares, or the URL of a pull request that it brought
	Stream    string
	Signature string
	Job       string // by its name, or its name without a prefix
	Test      string
	RunJob    string // the job of the run with this build id
}

// Named looks a text up among all kinds of name.
func (s *Store) Named(ctx context.Context, text string) (Named, error) {
	rows, _ := s.pool.Query(ctx, `SELECT
		coalesce((SELECT tag FROM payloads WHERE tag = $1),
			(SELECT tag FROM changes JOIN payloads ON tag = payload WHERE lower(url) = lower($1) AND url <> '' ORDER BY built_at, tag LIMIT 1), ''),
		coalesce((SELECT stream FROM payloads WHERE stream = $1 LIMIT 1), ''),
		coalesce((SELECT id FROM signatures WHERE id = $1), ''),
		coalesce((SELECT name FROM jobs WHERE name = $1 OR $1 ~ '[0-9]\.[0-9].*-' AND right(name, length($1) + 1) = '-' || $1 ORDER BY length(name), id DESC LIMIT 1), ''),
		coalesce((SELECT name FROM tests WHERE name = $1 LIMIT 1), ''),
		coalesce((SELECT min(name) FROM runs JOIN jobs ON jobs.id = job_id WHERE $1 ~ '^[0-9]{8,}$' AND build_id = $1), '')`,
		storable(text))
	named, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[Named])
	short, isShort := ci.ParseShortTag(text)
	if err != nil || !isShort {
		return named, wrap(err, "look up a name")
	}
	tags, err := s.PayloadsEndingIn(ctx, short)
	if len(tags) == 1 {
		named.Payload = tags[0]
	}
	return named, err
}

// PayloadsEndingIn returns the stored tags for which a short one may stand.
func (s *Store) PayloadsEndingIn(ctx context.Context, short ci.ShortTag) ([]string, error) {
	tags, err := queryColumn[string](ctx, s.pool, `SELECT tag FROM payloads WHERE tag LIKE '%-' || $1 AND $2 IN ('', stream) ORDER BY tag`, short.End, short.Stream)
	return tags, wrap(err, "look up the payloads that end in %s", short.End)
}

// TestsBehindSuite returns the names of the tests that a text spells behind a suite, as "suite.name" or "suite: name".
func (s *Store) TestsBehindSuite(ctx context.Context, text string) ([]string, error) {
	names, err := queryColumn[string](ctx, s.pool, `SELECT DISTINCT name FROM tests WHERE name IN (
		SELECT ltrim(substr($1, length(suite) + 1), ' .:') FROM (SELECT DISTINCT suite FROM tests) suites WHERE starts_with($1, suite)) ORDER BY name`, storable(text))
	return names, wrap(err, "look up a test behind its suite")
}

// TestsNamedLike returns a few names of tests that hold a text.
func (s *Store) TestsNamedLike(ctx context.Context, text string) ([]string, error) {
	names, err := queryColumn[string](ctx, s.pool, `SELECT DISTINCT name FROM tests WHERE strpos(name, $1) > 0 ORDER BY name LIMIT 5`, storable(text))
	return names, wrap(err, "look up tests by name")
}

// PayloadsAround returns the stored payloads just before and after a tag, which need not be stored.
func (s *Store) PayloadsAround(ctx context.Context, tag ci.Tag) ([]string, error) {
	tags, err := queryColumn[string](ctx, s.pool, `
		(SELECT tag FROM payloads WHERE stream = $1 AND position < $2 ORDER BY position DESC LIMIT 1)
		UNION ALL
		(SELECT tag FROM payloads WHERE stream = $1 AND position > $2 ORDER BY position LIMIT 1)`, tag.Stream, tag.Order)
	return tags, wrap(err, "find the payloads around %s", tag.Name)
}
