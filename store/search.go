package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search"
)

// scanHistory waits for a turn and calls read on one snapshot of the database.
func (s *Store) scanHistory(ctx context.Context, read func(pgx.Tx) error) error {
	if err := s.searches.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.searches.Release(1)
	tx, err := s.pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly})
	if err != nil {
		return err
	}
	// Nothing is written, and a query that ran out of time leaves nothing to commit.
	defer tx.Rollback(ctx)
	return read(tx)
}

// withinTime calls work with a deadline, and reports whether that is what ended it.
func withinTime(ctx context.Context, limit time.Duration, work func(context.Context) error) (late bool, err error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err = work(limited); err != nil && limited.Err() != nil && ctx.Err() == nil {
		return true, nil
	}
	return false, err
}

var errSearchFull = errors.New("the search reached its size limit")

// Search finds the stored text that a query's patterns match. If it hits a
// limit, it returns the newest matches and says so.
func (s *Store) Search(ctx context.Context, runs Scope, q search.Query) (search.Result, error) {
	result := search.Result{From: cmp.Or(runs.Until, time.Now().UTC())}
	err := s.scanHistory(ctx, func(tx pgx.Tx) error {
		scope, err := scopeOfSearch(ctx, tx, runs, q)
		if err != nil {
			return err
		}
		late, err := withinTime(ctx, q.TimeLimit, func(ctx context.Context) (err error) {
			if result.Bugs, err = searchBugs(ctx, tx, q); err != nil || !scope.failures && !scope.logs {
				return err
			}
			return searchRuns(ctx, tx, q, scope, &result)
		})
		switch {
		case late:
			result.Partial = search.OutOfTime
		case errors.Is(err, errSearchFull):
			result.Partial, err = search.OutOfSize, nil
		default:
			result.From = runs.Since
		}
		return err
	})
	if err != nil {
		return search.Result{}, fmt.Errorf("search: %w", err)
	}
	return result, nil
}

func scopeOfSearch(ctx context.Context, tx pgx.Tx, runs Scope, q search.Query) (scope searchScope, err error) {
	scope = searchScope{Scope: runs, failures: q.Searches(search.JUnit), logs: q.Searches(search.BuildLog) || q.Searches(search.Journal)}
	scope.whole = scope.failures || q.Searches(search.BuildLog)
	if q.Name != nil || q.ExcludeName != nil {
		scope.jobs, err = jobsWhere(ctx, tx, q.Covers)
	}
	return scope, err
}

// searchRuns adds the matching runs to result, and moves its From back as it goes.
func searchRuns(ctx context.Context, tx pgx.Tx, q search.Query, scope searchScope, result *search.Result) error {
	size := 0
	return walkCandidates(ctx, tx, search.NewPlan(q.Patterns...), scope, func(batch []candidate) error {
		runs, err := confirm(ctx, tx, q, batch)
		if err != nil {
			return err
		}
		for _, c := range batch {
			if run := runs[c.run]; run != nil {
				if size += run.Size(); size > q.MaxBytes {
					return errSearchFull
				}
				result.Runs = append(result.Runs, *run)
			}
			result.From = c.startedAt.UTC()
		}
		return nil
	})
}

// confirm runs the patterns on the candidates' text, and returns the runs that do match.
func confirm(ctx context.Context, tx pgx.Tx, q search.Query, batch []candidate) (map[int64]*search.Run, error) {
	inWhole, err := findInWholeText(ctx, tx, q, batch)
	if err != nil {
		return nil, err
	}
	var withFailures, withLogs []int64
	var positions []int32
	runs := map[int64]*search.Run{}
	for _, c := range batch {
		if texts := inWhole[c.run]; texts != nil {
			runs[c.run] = &search.Run{ID: c.run, Texts: texts, OnlyInWhole: true}
		}
		// A failure that matched in its whole text gets its signature and role from its row.
		if slices.Contains(c.sources, failuresSource) || slices.ContainsFunc(inWhole[c.run], func(t search.Text) bool { return t.Kind == search.JUnit }) {
			withFailures = append(withFailures, c.run)
		}
		for _, source := range c.sources {
			if source >= 0 {
				withLogs, positions = append(withLogs, c.run), append(positions, source)
			}
		}
	}
	// What a rule found in a log is that log's text, and is not searched twice.
	rows, _ := tx.Query(ctx, `
		SELECT run_id, log_kind, artifact, test, signature_id, title, role, (SELECT body FROM excerpts WHERE id = excerpt_id)
		FROM (
			SELECT run_id, '' AS log_kind, position, artifact, coalesce((SELECT name FROM tests WHERE id = test_id), '') AS test,
				signature_id, (SELECT title FROM signatures WHERE id = signature_id), role, excerpt_id
			FROM failures WHERE run_id = ANY($1) AND computed_id IS NOT NULL
			UNION ALL
			SELECT run_id, kind, position, artifact, '', '', '', '', excerpt_id
			FROM run_logs WHERE run_id = ANY($2) AND (run_id, position) IN (SELECT * FROM unnest($2::bigint[], $3::int[]))
		) texts ORDER BY log_kind <> '', position`, withFailures, withLogs, positions)
	ranked := map[int64][]search.Text{} // in the order of the run's failures and logs
	var id int64
	var logKind ci.LogKind
	var text search.Text
	var body string
	_, err = pgx.ForEachRow(rows, []any{&id, &logKind, &text.Artifact, &text.Test, &text.Signature.ID, &text.Signature.Title, &text.Role, &body}, func() error {
		if text.Kind = search.JUnit; logKind != "" {
			text.Kind = search.KindOfLog(logKind)
		}
		if !q.Searches(text.Kind) {
			return nil
		}
		matches := q.Find(ctx, search.FailureText(text.Test, body))
		if len(matches) > 0 {
			runs[id] = cmp.Or(runs[id], &search.Run{ID: id})
			runs[id].OnlyInWhole = false
		}
		if run := runs[id]; run != nil {
			for _, text.Match = range run.TakeWhole(text, matches) {
				ranked[id] = append(ranked[id], text)
			}
		}
		return ctx.Err()
	})
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	for id, run := range runs {
		run.Texts = append(ranked[id], run.Texts...)
	}
	return runs, describeMatches(ctx, tx, slices.Collect(maps.Keys(runs)), runs)
}

func describeMatches(ctx context.Context, tx pgx.Tx, ids []int64, runs map[int64]*search.Run) error {
	var r search.Run
	rows, _ := tx.Query(ctx, `
		SELECT r.id, j.name, r.build_id, r.bucket, r.path, r.outcome, r.started_at, coalesce(r.finished_at, r.started_at),
			coalesce(r.stream, ''), coalesce(r.payload, ''), r.counts,
			coalesce(r.cause_id, ''), coalesce((SELECT title FROM signatures WHERE id = r.cause_id), '')
		FROM runs r JOIN jobs j ON j.id = r.job_id WHERE r.id = ANY($1)`, ids)
	return eachRow(rows, []any{&r.ID, &r.Job, &r.BuildID, &r.Bucket, &r.Path, &r.Outcome, &r.StartedAt, &r.LastActive,
		&r.Stream, &r.Payload, &r.Counts, &r.Cause.ID, &r.Cause.Title}, func() {
		r.StartedAt, r.LastActive, r.Texts = r.StartedAt.UTC(), r.LastActive.UTC(), runs[r.ID].Texts
		r.OnlyInWhole = runs[r.ID].OnlyInWhole
		*runs[r.ID] = r
	})
}

// searchBugs scans every bug: only those that people linked are stored.
func searchBugs(ctx context.Context, tx pgx.Tx, q search.Query) ([]search.BugMatch, error) {
	if !q.Searches(search.Bug) && !q.Searches(search.Issue) {
		return nil, nil
	}
	var found []search.BugMatch
	var b ci.Bug
	rows, _ := tx.Query(ctx, `
		SELECT key, tracker, url, title, status, component, closed, coalesce(read_at, now()) FROM bugs WHERE moved_to IS NULL ORDER BY key`)
	_, err := pgx.ForEachRow(rows, []any{&b.Key, &b.Tracker, &b.URL, &b.Title, &b.Status, &b.Component, &b.Closed, &b.ReadAt}, func() error {
		kind := search.Issue
		if b.Tracker == ci.Bugzilla {
			kind = search.Bug
		}
		if q.Searches(kind) {
			for _, match := range q.Find(ctx, b.Key+"\n"+b.Title+"\n"+b.Component) {
				found = append(found, search.BugMatch{Kind: kind, Bug: b, Match: match})
			}
		}
		return ctx.Err()
	})
	return found, err
}

// RunTally is the number of runs of one job or payload, and of those that failed.
type RunTally struct {
	Name         string
	Runs, Failed int
	Whole        int // those whose whole text is kept
}

// SearchTotals counts the runs that a search covers, matching or not: all of them
// by job, and those that count by payload, oldest first in each stream.
func (s *Store) SearchTotals(ctx context.Context, runs Scope, q search.Query) (jobs, payloads []RunTally, err error) {
	err = s.scanHistory(ctx, func(tx pgx.Tx) error {
		scope, err := scopeOfSearch(ctx, tx, runs, q)
		if err != nil {
			return err
		}
		var p params
		covered := scope.where(&p)
		jobs, err = queryStructs[RunTally](ctx, tx, `
			SELECT name, runs, failed, whole FROM jobs JOIN (
				SELECT job_id, count(*) AS runs, count(*) FILTER (WHERE outcome IN ('failure', 'error')) AS failed, `+countWhole+`
				FROM runs r WHERE `+covered+` GROUP BY 1
			) tally ON job_id = id ORDER BY name`, p...)
		if err != nil {
			return err
		}
		payloads, err = queryStructs[RunTally](ctx, tx, `
			SELECT tag, runs, failed, whole FROM (
				SELECT payload, count(*) AS runs, count(*) FILTER (WHERE outcome = 'failure') AS failed, `+countWhole+`
				FROM runs r WHERE counts AND `+covered+` GROUP BY 1
			) tally CROSS JOIN `+payloadRow("tally.payload")+` ORDER BY stream, position`, p...)
		return err
	})
	return jobs, payloads, wrap(err, "count the runs that a search covers")
}
