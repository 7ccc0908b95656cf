package store

import (
	"context"
	"time"
)

// SourceKind says what kind of service a Source is.
type SourceKind string

// The kinds of source.
const (
	BucketSource     SourceKind = "bucket"
	ControllerSource SourceKind = "release-controller"
	TrackerSource    SourceKind = "tracker"
)

// Source is the last contact with a bucket, a release controller or a tracker.
type Source struct {
	Name        string
	Kind        SourceKind
	AttemptedAt time.Time
	SucceededAt *time.Time // nil if it has never answered
	Error       string     // of the last attempt; empty if that succeeded
}

// RecordSource notes an attempt to sync with a source, which succeeded if failure is nil.
func (s *Store) RecordSource(ctx context.Context, kind SourceKind, name string, failure error) error {
	var message string
	if failure != nil {
		message = storable(failure.Error())
	}
	_, err := s.pool.Exec(ctx, `
		INSERT INTO sources AS s (name, kind, attempted_at, succeeded_at, error)
		VALUES ($1, $2, now(), CASE WHEN $3 = '' THEN now() END, $3)
		ON CONFLICT (name) DO UPDATE SET kind = $2, attempted_at = now(), error = $3,
			succeeded_at = coalesce(excluded.succeeded_at, s.succeeded_at)`, name, kind, message)
	return wrap(err, "record the sync with %s", name)
}

// KeepSources forgets the sources of one kind that are not named, so that one
// that is no longer configured does not read as stale for ever.
func (s *Store) KeepSources(ctx context.Context, kind SourceKind, names []string) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM sources WHERE kind = $1 AND name <> ALL($2)`, kind, orEmpty(names))
	return wrap(err, "forget old sources")
}

// Sources returns every source, by kind and name.
func (s *Store) Sources(ctx context.Context) ([]Source, error) {
	sources, err := queryStructs[Source](ctx, s.pool, `SELECT name, kind, attempted_at, succeeded_at, error FROM sources ORDER BY kind, name`)
	return sources, wrap(err, "list the sources")
}
