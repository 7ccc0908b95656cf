package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// jobsOnly returns the scope without its stream and its times.
func (sc Scope) jobsOnly() Scope {
	sc.Stream, sc.Since, sc.Until = "", time.Time{}, time.Time{}
	return sc
}

func (s reads) RunGroups(ctx context.Context, q analysis.RateQuery) ([]analysis.RunGroup, error) {
	var p params
	scope := Scope(q.Scope)
	from, where := "runs r", scope.jobsOnly().where("r", &p)
	inScope := Scope{Stream: scope.Stream, Since: scope.Since, Until: scope.Until}.where("r", &p)
	key, job, selected := "''::text", "CASE WHEN r.outcome = 'failure' THEN r.job_id END", inScope
	if q.WithJobs || q.By == analysis.ByJob {
		job = "r.job_id"
	}
	switch q.By {
	case analysis.ByJob: // the key is the job's name, which is joined after grouping
	case analysis.ByStep:
		key = scope.trendStep(&p) + "::text"
	case analysis.ByPayload, analysis.BySource:
		key = "r.payload"
		if q.By == analysis.BySource {
			key = "r.from_payload"
		}
		payloads := p.add(orEmpty(q.Payloads)) + "::text[]"
		if q.OnlyPayloads {
			// OFFSET 0 makes it a lookup by payload, where the planner might read every run in the scope's time.
			from = "unnest(" + payloads + ") wanted (tag), LATERAL (SELECT * FROM runs r WHERE " + key + " = wanted.tag OFFSET 0) r"
		} else {
			wanted := key + " = ANY(" + payloads + ")"
			key, selected = "CASE WHEN "+wanted+" THEN "+key+" ELSE '' END", "("+inScope+" OR "+wanted+")"
		}
	}
	rows, _ := s.pool.Query(ctx, `
		SELECT g.*, coalesce(j.name, ''), coalesce(j.family, '') FROM (
			SELECT `+job+` AS job_id, `+key+`, `+inScope+`, coalesce(r.phase, ''), coalesce(r.test_set_id, 0), r.outcome = 'failure',
				coalesce(CASE WHEN `+lostRun+` THEN r.cause_id END, ''), array_agg(r.id), min(r.started_at), max(r.started_at)
			FROM `+from+` WHERE r.counts AND `+where+` AND `+selected+` GROUP BY 1, 2, 3, 4, 5, 6, 7
		) g LEFT JOIN jobs j ON j.id = g.job_id`, p...)
	groups, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (g analysis.RunGroup, err error) {
		err = row.Scan(nil, &g.Key, &g.InScope, (*string)(&g.Phase), &g.TestSet, &g.Failed, &g.LostTo, &g.Runs, &g.First, &g.Last, &g.Job, &g.Family)
		if q.By == analysis.ByJob {
			g.Key = g.Job
		}
		return g, err
	})
	return groups, wrap(err, "read the runs of a rate")
}

func (s reads) SightingsBetween(ctx context.Context, signatures []string, first, last time.Time) ([]analysis.SightingGroup, error) {
	return s.sightingGroups(ctx, `failures f WHERE signature_id = ANY($1) AND counts AND started_at BETWEEN $2 AND $3`, signatures, first, last)
}

func (s reads) SightingsIn(ctx context.Context, runs []int64) ([]analysis.SightingGroup, error) {
	// Failures are reached through their runs, so that the cost follows the window.
	return s.sightingGroups(ctx, `unnest($1::bigint[]) r (id), LATERAL (SELECT * FROM failures WHERE run_id = r.id OFFSET 0) f`, runs)
}

func (s reads) CommonestCauses(ctx context.Context, runs []int64) ([]string, error) {
	ids, err := queryColumn[string](ctx, s.pool, `
		SELECT signature_id FROM (SELECT DISTINCT signature_id, run_id FROM failures WHERE run_id = ANY($1) AND role = 'cause') f
		GROUP BY 1 ORDER BY count(*) DESC, 1`, runs)
	return ids, wrap(err, "rank the causes of runs")
}

func (s reads) sightingGroups(ctx context.Context, from string, args ...any) ([]analysis.SightingGroup, error) {
	groups, err := queryStructs[analysis.SightingGroup](ctx, s.pool, `SELECT signature_id, role, phase, coalesce(test_id, 0), array_agg(run_id) FROM `+from+` GROUP BY 1, 2, 3, 4`, args...)
	return groups, wrap(err, "read the sightings of signatures")
}

// Exposure asks how often a signature showed in the runs that could have shown it.
type Exposure struct {
	Scope
	SignatureID string
	Others      []string // signatures that count as the same
	Phase       ci.Phase // not used: the signature's failures tell it
}

// Share is how many of a payload's or a job's runs showed a signature.
type Share struct {
	Name  string
	Runs  int // that could have shown it
	Shown int
}

// SharesByPayload counts all the runs of the given payloads, whenever they ran.
//
// Deprecated: Use the Rate method of [Store.Analyst].
func (s *Store) SharesByPayload(ctx context.Context, e Exposure, payloads []string) ([]Share, error) {
	return s.shares(ctx, e, analysis.ByPayload, payloads)
}

// SharesByJob counts the runs in the scope that count in a payload's rates.
//
// Deprecated: Use the Rate method of [Store.Analyst].
func (s *Store) SharesByJob(ctx context.Context, e Exposure) ([]Share, error) {
	return s.shares(ctx, e, analysis.ByJob, nil)
}

func (s *Store) shares(ctx context.Context, e Exposure, by analysis.Grouping, payloads []string) (shares []Share, err error) {
	rate, err := s.Analyst().Rate(ctx, analysis.RateQuery{Scope: analysis.Scope(e.Scope), By: by, Payloads: payloads}, append([]string{e.SignatureID}, e.Others...)...)
	for name, count := range rate.Parts {
		shares = append(shares, Share{name, count.Runs, count.Shown})
	}
	slices.SortFunc(shares, func(a, b Share) int { return cmp.Or(b.Shown-a.Shown, cmp.Compare(a.Name, b.Name)) })
	return shares, err
}
