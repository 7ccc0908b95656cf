package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// jobFacts are the columns of a job that follow from its name.
const jobFacts = `family, release, platform, architecture, network, topology, upgrade, feature_set, from_release`

// saveJob stores a job or corrects the stored one, and returns its id. A correction has
// the job's streams analysed again, since verdicts depend on variants.
func (s *Store) saveJob(ctx context.Context, job ci.Job) (id int32, err error) {
	const values = `$2, $3, $4, $5, $6, $7, $8, $9, $10`
	name, v := storable(job.Name), job.Variant
	_, err = s.pool.Exec(ctx, `
		WITH corrected AS (
			UPDATE jobs SET (`+jobFacts+`) = (`+values+`) WHERE name = $1 AND (`+jobFacts+`) <> (`+values+`) RETURNING id),
		stale AS (
			INSERT INTO analysis_backlog (period, stream)
			SELECT DISTINCT period, stream FROM runs, `+windowsOf("started_at")+` WHERE job_id = (SELECT id FROM corrected))
		INSERT INTO jobs (name, `+jobFacts+`) SELECT $1, `+values+` WHERE NOT EXISTS (SELECT FROM jobs WHERE name = $1)
		ON CONFLICT DO NOTHING`,
		name, storable(job.Family), job.Release, v.Platform, v.Architecture, v.Network, v.Topology, v.Upgrade, v.FeatureSet, v.FromRelease)
	if err == nil {
		err = s.pool.QueryRow(ctx, `SELECT id FROM jobs WHERE name = $1`, name).Scan(&id)
	}
	return id, wrap(err, "store job %s", job.Name)
}

// ReparseJobs corrects each stored job whose name parse reads differently, so that a
// mended parser also reaches the jobs that no longer run.
func (s *Store) ReparseJobs(ctx context.Context, parse func(name string) ci.Job) error {
	rows, _ := s.pool.Query(ctx, `SELECT `+jobColumns+` FROM jobs j`)
	jobs, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (j ci.Job, err error) {
		err = row.Scan(jobFields(&j)...)
		return j, err
	})
	if err != nil {
		return fmt.Errorf("list the jobs: %w", err)
	}
	for _, stored := range jobs {
		if job := parse(stored.Name); job != stored {
			if _, err := s.saveJob(ctx, job); err != nil {
				return err
			}
			s.choices.Store(nil)
		}
	}
	return nil
}
