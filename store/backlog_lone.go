package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// MaxLoneReadings is how many processes may die while they read one run and no other.
// No pass queues the run after that; only QueueAgain does.
const MaxLoneReadings = 2

// BeginLoneReading counts a reading of a run with no other beside it, and reports whether it
// is allowed. It is counted beforehand, since a process that dies records nothing.
// A run that is not on the backlog is ci.ErrNotFound.
func (s *Store) BeginLoneReading(ctx context.Context, run ci.RunKey) (allowed bool, err error) {
	err = s.pool.QueryRow(ctx, `
		UPDATE backlog SET lone_readings = lone_readings + 1 WHERE job = $1 AND build_id = $2 RETURNING lone_readings <= $3`,
		storable(run.Job), run.BuildID, MaxLoneReadings).Scan(&allowed)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, ci.Errorf(ci.ErrNotFound, "run %s is not on the backlog", run)
	}
	return allowed, wrap(err, "count a reading of run %s", run)
}

// EndLoneReading records that a process outlived its reading of a run.
func (s *Store) EndLoneReading(ctx context.Context, run ci.RunKey) error {
	_, err := s.pool.Exec(ctx, `UPDATE backlog SET lone_readings = 0 WHERE job = $1 AND build_id = $2`, storable(run.Job), run.BuildID)
	return wrap(err, "record the end of a reading of run %s", run)
}
