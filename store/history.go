package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"unique"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// HistoryQuery selects the runs to bisect. Only runs that count in a payload's rates are among them.
type HistoryQuery struct {
	Scope
	// KeepPayload and KeepJob, if set, narrow them further by those names.
	KeepPayload, KeepJob func(name string) bool
	// Known payloads are in the history even if they have no runs.
	Known map[string]bisect.Knowledge
	// MaxRuns, if set, is how many runs the scope may hold.
	MaxRuns int
}

// History is a window of runs, in which subjects can be looked up and bisected.
type History = analysis.History

// History reads a window of runs, in an order that does not depend on when they were stored.
func (s *Store) History(ctx context.Context, q HistoryQuery) (*History, error) {
	h := &History{Scope: analysis.Scope(q.Scope), Place: map[int64]int{}}
	var (
		p            params
		runs         []verdict.Run
		run          verdict.Run
		job, payload string
		from         *string
		jobIDs       = map[int]int{}
		tags         = map[string]int{} // each with a number that stands for it until the payloads are read
		phase, cause string
	)
	number := func(tag string) int {
		if _, ok := tags[tag]; !ok {
			tags[tag] = len(tags)
		}
		return tags[tag]
	}
	query := `
		SELECT r.id, r.started_at, r.job_id, j.name, r.payload, r.from_payload, r.outcome = 'failure',
		       coalesce(r.phase, ''), coalesce(r.test_set_id, 0), coalesce(r.cause_id, '')
		FROM runs r JOIN jobs j ON j.id = r.job_id
		WHERE r.counts AND ` + q.where("r", &p) + `
		ORDER BY r.started_at, r.build_id COLLATE "C", j.name COLLATE "C"`
	if q.MaxRuns > 0 {
		query += " LIMIT " + p.add(q.MaxRuns+1)
	}
	rows, _ := s.pool.Query(ctx, query, p...)
	into := []any{&run.ID, &run.StartedAt, &run.Job, &job, &payload, &from, &run.Failed, &phase, &run.TestSet, &cause}
	read, err := pgx.ForEachRow(rows, into, func() error {
		if q.KeepPayload != nil && !q.KeepPayload(payload) || q.KeepJob != nil && !q.KeepJob(job) {
			return nil
		}
		run.StartedAt, run.Payload, run.From = run.StartedAt.UTC(), number(payload), bisect.None
		if from != nil {
			run.From = number(*from)
		}
		run.Phase, run.Cause = ci.Phase(unique.Make(phase).Value()), unique.Make(cause).Value()
		h.Place[run.ID], jobIDs[run.Job] = len(runs), 0
		runs = append(runs, run)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the runs of a history: %w", err)
	}
	if q.MaxRuns > 0 && read.RowsAffected() > int64(q.MaxRuns) {
		return nil, ci.Errorf(ci.ErrInvalid, "this window holds more than %d runs; choose a shorter one, or a release or a stream", q.MaxRuns)
	}
	for tag := range q.Known {
		number(tag)
	}

	jobs, err := s.historyJobs(ctx, jobIDs)
	if err != nil {
		return nil, fmt.Errorf("read the jobs of a history: %w", err)
	}
	payloads, err := s.historyPayloads(ctx, h, slices.Collect(maps.Keys(tags)))
	if err != nil {
		return nil, fmt.Errorf("read the payloads of a history: %w", err)
	}
	places := make([]int, len(tags))
	for i, payload := range payloads {
		payloads[i].Known = q.Known[payload.Tag]
		if n, ok := tags[payload.Tag]; ok {
			places[n] = i
		}
	}
	for i := range runs {
		r := &runs[i]
		r.Job, r.Payload = jobIDs[r.Job], places[r.Payload]
		if r.From != bisect.None {
			r.From = places[r.From]
		}
	}
	h.Window = verdict.NewWindow(jobs, payloads, runs)
	return h, nil
}

func (r reads) ReadHistory(ctx context.Context, q analysis.HistoryQuery) (*History, error) {
	return r.History(ctx, HistoryQuery{Scope(q.Scope), q.KeepPayload, q.KeepJob, q.Known, q.MaxRuns})
}

// historyJobs reads the jobs with the given ids, and sets each id's place among them.
func (s *Store) historyJobs(ctx context.Context, places map[int]int) ([]ci.Job, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT `+jobColumns+`, id
		FROM jobs j WHERE id = ANY ($1) ORDER BY family COLLATE "C", name COLLATE "C"`, slices.Collect(maps.Keys(places)))
	var (
		jobs []ci.Job
		job  ci.Job
		id   int
	)
	err := eachRow(rows, jobFields(&job, &id), func() {
		places[id], jobs = len(jobs), append(jobs, job)
	})
	return jobs, err
}

// ownPulls is the number of pull requests of the payload p, among adjacent payloads. It is -1
// if that is unknown, as it is when p's changelog starts before the previous payload.
const ownPulls = `CASE WHEN ` + changelogStart + ` < lag(p.position) OVER (PARTITION BY p.stream COLLATE "C" ORDER BY p.position)
	THEN -1 ELSE coalesce(p.pull_count, -1) END`

// changelogStart is the position of the payload at which p's changelog starts. That
// payload need not be stored: the position of a tag with a time is its last 17 characters.
const changelogStart = `CASE WHEN p.built_at IS NOT NULL THEN right(p.changelog_from, 17) COLLATE "C"
	ELSE (SELECT position FROM payloads WHERE tag = p.changelog_from) END`

// historyPayloads reads the named payloads and those that were built between
// them: one without runs can still be the culprit.
func (s *Store) historyPayloads(ctx context.Context, h *History, tags []string) ([]verdict.Payload, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT p.tag, p.stream, p.release, `+ownPulls+`, p.phase, p.pull_spec, p.controller
		FROM (SELECT stream, release, min(position) AS first, max(position) AS last
		      FROM payloads WHERE tag = ANY ($1) GROUP BY stream, release) span,
		     LATERAL (SELECT * FROM payloads WHERE stream = span.stream AND position BETWEEN span.first AND span.last OFFSET 0) p
		WHERE p.release = span.release AND (p.phase <> $2 OR p.tag = ANY ($1))
		ORDER BY p.stream COLLATE "C", p.position`, tags, ci.NeverBuilt)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (p verdict.Payload, err error) {
		var d ci.Payload
		err = row.Scan(&p.Tag, &p.Stream, &p.Release, &p.Pulls, &d.Phase, &d.PullSpec, &d.Controller)
		d.Tag, d.Stream = p.Tag, p.Stream
		h.Details = append(h.Details, d)
		return p, err
	})
}

// Controllers returns, for each of the payloads that is stored, the release
// controller that listed it. That is empty if none did.
func (s *Store) Controllers(ctx context.Context, tags []string) (map[string]string, error) {
	controllers, err := queryMap[string, string](ctx, s.pool, `SELECT tag, controller FROM payloads WHERE tag = ANY ($1)`, storableAll(tags))
	return controllers, wrap(err, "read the release controllers of payloads")
}
