package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// BlockedPayload is a payload in which a blocking job failed at least once.
type BlockedPayload struct {
	Stream string
	// Results are those of the blocking jobs that failed or were tried again.
	Results []ci.JobResult
}

// BlockedPayloads returns those built since a time, newest first. With onlyPressing
// it returns only those under test, and each stream's newest rejected one.
func (s *Store) BlockedPayloads(ctx context.Context, since time.Time, onlyPressing bool) ([]BlockedPayload, error) {
	found, err := queryStructs[BlockedPayload](ctx, s.pool, `
		SELECT stream, failed FROM (
			SELECT stream, built_at, results,
				phase = $2 AND NOT pruned OR phase = $3 AND position = max(position) OVER (PARTITION BY stream, phase) AS pressing
			FROM payloads WHERE built_at >= $1) p,
			jsonb_path_query_array(results, '$[*] ? (@.blocking == true && (@.state == "Failed" || @.attempts.size() > 1))') failed
		WHERE (pressing OR NOT $4) AND failed <> '[]' ORDER BY built_at DESC`, since, ci.Ready, ci.Rejected, onlyPressing)
	return found, wrap(err, "list the payloads in which a blocking job failed")
}

// storedListed joins the rows of listedRuns to the stored runs r.
const storedListed = ` JOIN jobs j ON j.name = n.job JOIN runs r ON r.job_id = j.id AND r.build_id = n.build_id `

// MembersOf returns the members of those of the runs that are stored aggregators.
func (s *Store) MembersOf(ctx context.Context, runs []ci.Location) ([]ci.RunKey, error) {
	jobs, builds, buckets, paths := locationColumns(runs)
	members, err := queryStructs[ci.RunKey](ctx, s.pool, `
		SELECT DISTINCT m->>'job', m->>'build_id' FROM `+listedRuns+storedListed+`
		JOIN run_details d ON d.run_id = r.id, jsonb_array_elements(d.members) m WHERE r.aggregator`, jobs, builds, buckets, paths)
	return members, wrap(err, "list the members of aggregators")
}

// StoredMembers returns those of an aggregator's members that are stored.
func (s *Store) StoredMembers(ctx context.Context, aggregator int64) ([]RunSummary, error) {
	members, err := queryStructs[RunSummary](ctx, s.pool, `
		SELECT `+runSummaryColumns+` FROM run_details d, jsonb_to_recordset(d.members) m (job text, build_id text), runs r`+runSummaryJoins+`
		WHERE d.run_id = $1 AND r.build_id = m.build_id AND j.name = m.job`, aggregator)
	return members, wrap(err, "read the members of an aggregator")
}

// QueueNamed queues runs that a payload's results or an aggregator name as ended, and returns their number.
// It leaves out those on the backlog, and those stored unless they may yet tell why they failed.
func (s *Store) QueueNamed(ctx context.Context, runs []ci.Location, follows func(job string) bool, enqueue Enqueue) (int, error) {
	jobs, builds, buckets, paths := locationColumns(runs)
	followed := make([]bool, len(jobs))
	for i, job := range jobs {
		followed[i] = follows(job)
	}
	return s.queue(ctx, enqueue, `
		INSERT INTO backlog (job, build_id, bucket, path, followed)
		SELECT n.job, n.build_id, n.bucket, n.path, ($5::boolean[])[n.position] OR coalesce(r.followed, false) FROM `+listedRuns+`
		LEFT JOIN runs r ON r.job_id = (SELECT id FROM jobs WHERE name = n.job) AND r.build_id = n.build_id AND r.bucket <> ''
		WHERE r.id IS NULL OR NOT r.settled AND r.cause_id IS NULL AND r.outcome <> 'success'
		ORDER BY n.job, n.build_id ON CONFLICT DO NOTHING`, jobs, builds, buckets, paths, followed)
}

// StillQueued returns those of the runs that wait to be read.
func (s *Store) StillQueued(ctx context.Context, runs []ci.Location) ([]ci.Location, error) {
	jobs, builds, buckets, paths := locationColumns(runs)
	queued, err := queryStructs[ci.Location](ctx, s.pool, `
		SELECT b.job, b.build_id, b.bucket, b.path FROM `+listedRuns+` JOIN backlog b USING (job, build_id)
		WHERE state = 'queued' ORDER BY position`, jobs, builds, buckets, paths)
	return queued, wrap(err, "look for queued runs")
}

// Wanted reports whether a run waits to be read, and if so whether its job is followed.
func (s *Store) Wanted(ctx context.Context, run ci.RunKey) (queued, followed bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT state = 'queued', followed FROM backlog WHERE job = $1 AND build_id = $2`,
		storable(run.Job), run.BuildID).Scan(&queued, &followed)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, false, nil
	}
	return queued, followed, wrap(err, "look for run %s on the backlog", run)
}
