package store

import (
	"context"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// ListedPayload is a payload that a release controller lists.
type ListedPayload struct {
	Tag, Stream          string
	Phase                ci.PayloadPhase
	PullSpec, Controller string
}

const listedPayloads = `SELECT tag, stream, phase, pull_spec, controller FROM payloads p WHERE controller <> '' AND NOT pruned AND `

// PayloadsToWatch returns the payloads built since a time that are under test, and the settled ones whose
// results are due to be read again. That is for a day after they last changed, at pauses that double from ten minutes.
func (s *Store) PayloadsToWatch(ctx context.Context, since, now time.Time) ([]ListedPayload, error) {
	found, err := queryStructs[ListedPayload](ctx, s.pool, listedPayloads+`built_at >= $1 AND (phase = $3
		OR built_at > $2::timestamptz - interval '2 days' AND results_changed_at > $2::timestamptz - interval '1 day'
			AND $2 - results_read_at >= greatest(results_read_at - results_changed_at, interval '10 minutes'))
		ORDER BY built_at DESC`, since, now, ci.Ready)
	return found, wrap(err, "list the payloads to watch")
}

// PayloadsRunAgain returns the payloads with a run that was stored after their results were
// read, and that is newer than every attempt which those results name for its job.
func (s *Store) PayloadsRunAgain(ctx context.Context, since time.Time) ([]ListedPayload, error) {
	found, err := queryStructs[ListedPayload](ctx, s.pool, listedPayloads+`built_at >= $1 AND EXISTS (
		SELECT FROM runs r JOIN jobs j ON j.id = r.job_id WHERE r.payload = p.tag AND r.id > p.results_read_after
			AND r.build_id > (SELECT max(a->>'build_id') FROM jsonb_path_query(p.results, '$[*].attempts[*]') a WHERE a->>'job' = j.name))`, since)
	return found, wrap(err, "list the payloads that were run again")
}

// RecordResultsRead notes that a payload's results were read, and whether they had changed.
func (s *Store) RecordResultsRead(ctx context.Context, tag string, changed bool, now time.Time) error {
	_, err := s.pool.Exec(ctx, `
		UPDATE payloads SET results_read_at = $3, results_changed_at = CASE WHEN $2 THEN $3 ELSE results_changed_at END,
			results_read_after = (SELECT coalesce(max(id), 0) FROM runs) WHERE tag = $1`, tag, changed, now)
	return wrap(err, "record that the results of %s were read", tag)
}

// RecordListing marks a stream's built payloads as pruned, except those that its release controller lists.
func (s *Store) RecordListing(ctx context.Context, stream string, tags []string) error {
	_, err := s.pool.Exec(ctx, `
		UPDATE payloads SET pruned = NOT pruned WHERE stream = $1 AND built_at IS NOT NULL AND pruned = (tag = ANY ($2))`,
		storable(stream), orEmpty(tags))
	return wrap(err, "record which payloads of %s are pruned", stream)
}

// RecordPruned notes that a payload's release controller no longer knows it.
func (s *Store) RecordPruned(ctx context.Context, tag string) error {
	_, err := s.pool.Exec(ctx, `UPDATE payloads SET pruned = true WHERE tag = $1`, tag)
	return wrap(err, "record that %s is pruned", tag)
}

// PullSpecs returns, by tag, where those of the payloads lie that a release controller has listed and not pruned.
// The value is empty for one that is known to be pruned.
func (s *Store) PullSpecs(ctx context.Context, tags []string) (map[string]string, error) {
	specs, err := queryMap[string, string](ctx, s.pool, `
		SELECT tag, CASE WHEN pruned THEN '' ELSE pull_spec END FROM payloads WHERE tag = ANY ($1) AND (pruned OR pull_spec <> '')`, tags)
	return specs, wrap(err, "look up pull specs")
}

// StreamsInUse returns those of the streams that a stored run upgraded to or from.
func (s *Store) StreamsInUse(ctx context.Context, streams []string) ([]string, error) {
	used, err := queryColumn[string](ctx, s.pool, `
		SELECT name FROM unnest($1::text[]) name
		WHERE (SELECT max(started_at) FROM runs WHERE stream = name) IS NOT NULL
			OR EXISTS (SELECT FROM payloads p WHERE stream = name AND EXISTS (SELECT FROM runs WHERE from_payload = p.tag OFFSET 0))`, storableAll(streams))
	return used, wrap(err, "look for the streams in use")
}

// RecordChangelogFailure notes why a payload's changelog is not stored. It is due again at once after
// the first failure, and then after pauses that double from ten minutes to most of a day.
func (s *Store) RecordChangelogFailure(ctx context.Context, tag string, failure error) error {
	_, err := s.pool.Exec(ctx, `
		UPDATE payloads SET changelog_error = $2, changelog_failures = changelog_failures + 1,
			changelog_retry_at = now() + interval '10 minutes' * ((1 << least(changelog_failures, 8)) / 2)
		WHERE tag = $1`, tag, storable(failure.Error()))
	return wrap(err, "record the failure of the changelog of %s", tag)
}

// TroubledChangelog is a changelog that could not be read or stored.
type TroubledChangelog struct {
	Payload string
	Error   string
	RetryAt time.Time // the first pass from then on asks again
}

// TroubledChangelogs returns the newest 200 that can still be asked for.
func (s *Store) TroubledChangelogs(ctx context.Context) ([]TroubledChangelog, error) {
	found, err := queryStructs[TroubledChangelog](ctx, s.pool, `
		SELECT tag, changelog_error, changelog_retry_at FROM payloads
		WHERE changelog = 'pending' AND changelog_failures > 0 AND NOT pruned ORDER BY built_at DESC NULLS LAST LIMIT 200`)
	return found, wrap(err, "list the changelogs that failed")
}
