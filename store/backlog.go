package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Backlog is the runs that were discovered and are not stored.
type Backlog struct {
	Queued   int
	SetAside int
	Gone     int // sought, and not in the bucket
	// Troubled are the newest 200 runs whose last reading failed.
	Troubled []TroubledRun
}

// TroubledRun is a run that could not be read.
type TroubledRun struct {
	ci.Location
	SetAside bool // otherwise it is about to be tried again
	Error    string
	At       time.Time
}

// Backlog returns the state of the backlog.
func (s *Store) Backlog(ctx context.Context) (Backlog, error) {
	var b Backlog
	err := s.pool.QueryRow(ctx, `
		SELECT count(*) FILTER (WHERE state = 'queued'), count(*) FILTER (WHERE state = 'set-aside'), count(*) FILTER (WHERE state = 'gone')
		FROM backlog`).Scan(&b.Queued, &b.SetAside, &b.Gone)
	if err != nil {
		return b, fmt.Errorf("count the backlog: %w", err)
	}
	b.Troubled, err = queryStructs[TroubledRun](ctx, s.pool, `
		SELECT job, build_id, bucket, path, state = 'set-aside', error, updated_at FROM backlog
		WHERE error <> '' ORDER BY updated_at DESC LIMIT 200`)
	return b, wrap(err, "list the backlog")
}

// Enqueue adds jobs for runs, in the transaction that puts them on the backlog.
type Enqueue func(context.Context, pgx.Tx, []ci.Location) error

// queue runs a statement that returns runs to read, and enqueues them newest first in its transaction.
func (s *Store) queue(ctx context.Context, enqueue Enqueue, statement string, args ...any) (int, error) {
	var runs []ci.Location
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
		runs, err = queryStructs[ci.Location](ctx, tx, `WITH queued AS (`+statement+` RETURNING job, build_id, bucket, path)
			SELECT * FROM queued ORDER BY length(build_id) DESC, build_id DESC`, args...)
		if err != nil || len(runs) == 0 {
			return err
		}
		return enqueue(ctx, tx, runs)
	})
	if err != nil {
		return 0, fmt.Errorf("queue runs: %w", err)
	}
	return len(runs), nil
}

// listedRuns is the FROM item for the four arguments that locationColumns returns.
const listedRuns = `unnest($1::text[], $2::text[], $3::text[], $4::text[]) WITH ORDINALITY AS n (job, build_id, bucket, path, position)`

func locationColumns(runs []ci.Location) (jobs, builds, buckets, paths []string) {
	for _, r := range runs {
		jobs, builds = append(jobs, storable(r.Job)), append(builds, r.BuildID)
		buckets, paths = append(buckets, r.Bucket), append(paths, storable(r.Path))
	}
	return jobs, builds, buckets, paths
}

// UnseenRuns returns, in their order, those of the runs that are not stored from a
// bucket, not on the backlog, and not known to have started before since. A run that was
// read only because its blocking job failed is unseen, so that it counts once its job is followed.
func (s *Store) UnseenRuns(ctx context.Context, runs []ci.Location, since time.Time) ([]ci.Location, error) {
	jobs, builds, buckets, paths := locationColumns(runs)
	unseen, err := queryStructs[ci.Location](ctx, s.pool, `
		SELECT job, build_id, bucket, path FROM `+listedRuns+`
		WHERE NOT EXISTS (SELECT FROM runs WHERE job_id = (SELECT id FROM jobs WHERE name = n.job) AND build_id = n.build_id AND bucket <> '' AND followed)
			AND NOT EXISTS (SELECT FROM backlog WHERE (job, build_id) = (n.job, n.build_id) AND followed AND state <> 'gone'
				AND (state <> 'too-old' OR older_than <= $5))
		ORDER BY position`, jobs, builds, buckets, paths, since)
	return unseen, wrap(err, "look for unseen runs")
}

// QueueNew queues runs that UnseenRuns returned, and returns their number.
func (s *Store) QueueNew(ctx context.Context, runs []ci.Location, enqueue Enqueue) (int, error) {
	jobs, builds, buckets, paths := locationColumns(runs)
	return s.queue(ctx, enqueue, `
		INSERT INTO backlog (job, build_id, bucket, path) SELECT DISTINCT ON (job, build_id) job, build_id, bucket, path FROM `+listedRuns+`
		ON CONFLICT (job, build_id) DO UPDATE SET state = 'queued', older_than = NULL, followed = true`, jobs, builds, buckets, paths)
}

// RecordTooOld remembers that runs started before a time, so that they are not asked about again.
func (s *Store) RecordTooOld(ctx context.Context, runs []ci.Location, before time.Time) error {
	jobs, builds, buckets, paths := locationColumns(runs)
	_, err := s.pool.Exec(ctx, `
		INSERT INTO backlog (job, build_id, bucket, path, state, older_than)
		SELECT DISTINCT ON (job, build_id) job, build_id, bucket, path, 'too-old', $5::timestamptz FROM `+listedRuns+`
		ON CONFLICT (job, build_id) DO UPDATE SET older_than = $5`, jobs, builds, buckets, paths, before)
	return wrap(err, "record runs that are too old")
}

// QueueUnsettled queues the stored runs of a bucket whose files may have changed.
func (s *Store) QueueUnsettled(ctx context.Context, enqueue Enqueue) (int, error) {
	return s.queue(ctx, enqueue, `
		INSERT INTO backlog (job, build_id, bucket, path, followed)
		SELECT j.name, r.build_id, r.bucket, r.path, r.followed FROM runs r JOIN jobs j ON j.id = r.job_id
		WHERE NOT r.settled AND r.bucket <> '' ON CONFLICT DO NOTHING`)
}

// Leftovers selects the runs on the backlog that deserve another try, besides those still queued.
type Leftovers struct {
	SetAsideFor time.Duration // runs that were set aside at least this long ago
	// FirstBuildID is the lowest id that the pass looks at. An older run that was
	// set aside is given up, until a pass looks that far back again.
	FirstBuildID string
}

// QueueLeftovers queues runs that an earlier pass left on the backlog.
func (s *Store) QueueLeftovers(ctx context.Context, l Leftovers, enqueue Enqueue) (int, error) {
	_, err := s.pool.Exec(ctx, `
		UPDATE backlog SET state = 'too-old', error = ''
		WHERE state = 'set-aside' AND length(build_id) = length($1) AND build_id < $1`, l.FirstBuildID)
	if err != nil {
		return 0, fmt.Errorf("give up old runs: %w", err)
	}
	return s.queue(ctx, enqueue, `
		UPDATE backlog SET state = 'queued'
		WHERE state = 'queued' OR state = 'set-aside' AND updated_at <= now() - $1::interval AND lone_readings <= $3
			OR state = 'too-old' AND older_than IS NULL AND build_id >= $2`, l.SetAsideFor, l.FirstBuildID, MaxLoneReadings)
}

// QueueAgain queues one run of the backlog, such as one that was set aside.
func (s *Store) QueueAgain(ctx context.Context, key ci.RunKey, enqueue Enqueue) error {
	n, err := s.queue(ctx, enqueue, `
		UPDATE backlog SET state = 'queued', error = '', lone_readings = 0, updated_at = now() WHERE job = $1 AND build_id = $2`,
		storable(key.Job), storable(key.BuildID))
	if err == nil && n == 0 {
		return ci.Errorf(ci.ErrNotFound, "run %s is not on the backlog", key)
	}
	return err
}

// Setback is a failed attempt to read a run.
type Setback struct {
	Run      ci.RunKey
	Err      error
	SetAside bool // it will not be tried again in this pass
}

// RecordSetback notes on the backlog why a run is not stored yet.
func (s *Store) RecordSetback(ctx context.Context, b Setback) error {
	_, err := s.pool.Exec(ctx, `
		UPDATE backlog SET state = CASE WHEN $4 THEN 'set-aside' ELSE 'queued' END, error = $3, updated_at = now()
		WHERE job = $1 AND build_id = $2`, b.Run.Job, b.Run.BuildID, storable(b.Err.Error()), b.SetAside)
	return wrap(err, "record the setback of run %s", b.Run)
}

// RecordGone notes on the backlog that upstream does not hold a run. What is
// stored of it is kept and final, and if it had not ended it is lost.
func (s *Store) RecordGone(ctx context.Context, key ci.RunKey) error {
	_, err := s.pool.Exec(ctx, `
		WITH gone AS (UPDATE backlog SET state = 'gone', error = '', updated_at = now() WHERE job = $1 AND build_id = $2)
		UPDATE runs SET settled = true, outcome = CASE outcome WHEN 'running' THEN 'lost' ELSE outcome END
		WHERE job_id = (SELECT id FROM jobs WHERE name = $1) AND build_id = $2 AND NOT settled`, key.Job, key.BuildID)
	return wrap(err, "record that run %s is gone", key)
}
