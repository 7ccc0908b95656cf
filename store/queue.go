package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

// wakeBatch is the most jobs that River lists at once.
const wakeBatch = 10_000

// RescueJobs hands the running jobs of dead workers to the living, and returns
// their number. A worker holds the lock named by its River client id while it
// lives, so this takes seconds where River's own rescuer waits out the job's timeout.
// It writes River's table, because no call of River's API releases a running job.
func (s *Store) RescueJobs(ctx context.Context) (int, error) {
	rescued, err := s.pool.Exec(ctx, `
		WITH workers AS MATERIALIZED (
			SELECT DISTINCT attempted_by[cardinality(attempted_by)] AS id FROM river_job WHERE state = 'running'
		), dead AS MATERIALIZED (
			SELECT id FROM workers WHERE pg_try_advisory_xact_lock(hashtextextended(id, 0))
		)
		UPDATE river_job SET state = 'available'
		WHERE state = 'running' AND attempted_by[cardinality(attempted_by)] IN (SELECT id FROM dead)`)
	return int(rescued.RowsAffected()), wrap(err, "rescue jobs")
}

// OpenJobs returns the number of jobs in a queue that have not ended.
func (s *Store) OpenJobs(ctx context.Context, queue string) (n int, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT count(*) FROM river_job WHERE state IN ('available', 'pending', 'retryable', 'running', 'scheduled') AND queue = $1`,
		queue).Scan(&n)
	return n, wrap(err, "count the jobs of %s", queue)
}

// WakeJobs makes the retries of some queues available once they are due. River leaves
// that to its leader, and after a crash none is elected until the old one's term ends.
func (s *Store) WakeJobs(ctx context.Context, queues []string) error {
	due, err := s.jobQueue.JobList(ctx, river.NewJobListParams().Queues(queues...).
		States(rivertype.JobStateRetryable, rivertype.JobStateScheduled).Where("scheduled_at <= now()").First(wakeBatch))
	if err != nil {
		return fmt.Errorf("list the jobs that are due: %w", err)
	}
	// Two workers may wake one job, which does no harm: every job is safe to run twice.
	for _, job := range due.Jobs {
		if _, err := s.jobQueue.JobRetry(ctx, job.ID); err != nil && !errors.Is(err, river.ErrNotFound) {
			return fmt.Errorf("wake job %d: %w", job.ID, err)
		}
	}
	return nil
}
