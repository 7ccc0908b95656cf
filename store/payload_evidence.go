package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// How far the evidence on a payload reaches, so that its cost does not follow the history.
const (
	payloadsBefore = 30
	payloadsAfter  = 6
	maxPayloadRuns = 2000
	// rarePayloads is the most payloads that a signature may have failed for its jobs to be listed.
	rarePayloads = 20
)

// PayloadDetail is all that is stored of a payload, and what advice on it needs.
type PayloadDetail struct {
	advice.Evidence
	// ChangelogFrom is empty when its changes are unknown, and ChangelogPending says that they may yet come.
	ChangelogFrom    string
	ChangelogPending bool
	// Summaries are its runs, failed ones first.
	Summaries []RunSummary
	Quotes    map[string]Quotation // by signature
	// SetAside has, for each named run that could not be read, the reason.
	SetAside map[ci.RunKey]string
	// Queued has each named run that was sought and is not stored. It is true for those that wait to be read.
	Queued map[ci.RunKey]bool
}

// PayloadDetail returns one payload with all the evidence on it.
//
// Deprecated: use StoredPayload, and then the Gather of Analyst.
func (s *Store) PayloadDetail(ctx context.Context, tag string) (*PayloadDetail, error) {
	d, err := s.StoredPayload(ctx, tag)
	if err == nil {
		err = s.Analyst().Gather(ctx, &d.Evidence)
	}
	if err != nil {
		return nil, err
	}
	d.Quotes = map[string]Quotation{}
	for id, record := range d.Records {
		run := d.Summaries[slices.IndexFunc(d.Summaries, func(r RunSummary) bool { return r.RunKey == record.Run })]
		if record.Sightings, err = s.SightingsBefore(ctx, []string{id}, run.StartedAt, 50); err != nil {
			return nil, err
		}
		d.Records[id], d.Quotes[id] = record, Quotation{Location: run.Location, Artifact: record.Artifact, Excerpt: record.Excerpt}
	}
	return d, nil
}

func (r reads) PayloadRuns(ctx context.Context, tag string) (advice.Evidence, error) {
	d, err := r.StoredPayload(ctx, tag)
	if err != nil {
		return advice.Evidence{}, err
	}
	return d.Evidence, nil
}

// StoredPayload returns one payload and its runs, without Quotes and without the evidence
// from other payloads. The error is ci.ErrNotFound if it is not stored.
func (s *Store) StoredPayload(ctx context.Context, tag string) (*PayloadDetail, error) {
	d := &PayloadDetail{}
	p := &d.Payload
	err := s.pool.QueryRow(ctx, `
		SELECT tag, stream, phase, pull_spec, controller, results, coalesce(changelog_from, ''), changelog = 'pending'
		FROM payloads WHERE tag = $1`, storable(tag)).
		Scan(&p.Tag, &p.Stream, &p.Phase, &p.PullSpec, &p.Controller, &p.Results, &d.ChangelogFrom, &d.ChangelogPending)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ci.Errorf(ci.ErrNotFound, "payload %s is not stored: no stored run names it, and no release controller has listed it", tag)
	}
	if err == nil {
		err = s.payloadRuns(ctx, d)
	}
	if err != nil {
		return nil, fmt.Errorf("read payload %s: %w", tag, err)
	}
	return d, nil
}

// payloadRuns reads the payload's runs, and those that its results name though they count towards no payload.
func (s *Store) payloadRuns(ctx context.Context, d *PayloadDetail) error {
	var jobs, builds []string
	for _, result := range d.Payload.Results {
		for _, attempt := range result.Attempts {
			jobs, builds = append(jobs, attempt.Job), append(builds, attempt.BuildID)
		}
	}
	rows, _ := s.pool.Query(ctx, `
		SELECT `+runSummaryColumns+`, coalesce(r.test_set_id, 0), j.family, j.platform, j.architecture, j.network, j.topology, j.upgrade, j.feature_set, j.from_release,
			(SELECT members FROM run_details WHERE run_id = r.id AND r.aggregator)
		FROM runs r`+runSummaryJoins+`
		WHERE r.id = ANY (ARRAY (
			SELECT id FROM runs WHERE payload = $1
			UNION SELECT runs.id FROM unnest($2::text[], $3::text[]) named (name, build_id)
			JOIN jobs USING (name) JOIN runs ON runs.job_id = jobs.id AND runs.build_id = named.build_id))
		ORDER BY r.outcome = 'success', j.name COLLATE "C", r.started_at DESC, r.build_id LIMIT $4`, d.Payload.Tag, jobs, builds, maxPayloadRuns)
	type row struct {
		RunSummary
		TestSet int32
		Family  string
		ci.Variant
		Members []ci.Member
	}
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[row])
	if err != nil {
		return err
	}
	var failed []int64
	place := map[int64]int{}
	for i, r := range found {
		d.Summaries = append(d.Summaries, r.RunSummary)
		d.Runs = append(d.Runs, advice.Run{
			RunKey: r.RunKey, ID: r.ID, TestSet: r.TestSet, Family: r.Family, Variant: r.Variant, Outcome: r.Outcome, Aggregator: r.Aggregator,
			Phase: r.Phase, StartedAt: r.StartedAt.UTC(), FromPayload: r.FromPayload, Cause: r.CauseID, Members: r.Members,
		})
		if r.CauseID != "" {
			failed, place[r.ID] = append(failed, r.ID), i
		}
	}

	rows, _ = s.pool.Query(ctx, `
		SELECT f.run_id, s.id, s.title, s.component, f.role, f.phase, coalesce(t.name, ''), coalesce(t.id, 0)
		FROM failures f JOIN signatures s ON s.id = f.signature_id LEFT JOIN tests t ON t.id = f.test_id
		WHERE f.run_id = ANY ($1) AND f.role IN ('cause', 'effect') ORDER BY f.run_id, f.position`, failed)
	var (
		id int64
		f  advice.Failure
	)
	err = eachRow(rows, []any{&id, &f.Signature.ID, &f.Signature.Title, &f.Signature.Component, &f.Role, &f.Phase, &f.Test, &f.TestID}, func() {
		d.Runs[place[id]].Failures = append(d.Runs[place[id]].Failures, f)
	})
	if err != nil {
		return err
	}

	rows, _ = s.pool.Query(ctx, `
		SELECT job, build_id, state, error FROM backlog JOIN unnest($1::text[], $2::text[]) named (job, build_id) USING (job, build_id)`, jobs, builds)
	var (
		key           ci.RunKey
		state, reason string
	)
	d.SetAside, d.Queued = map[ci.RunKey]string{}, map[ci.RunKey]bool{}
	return eachRow(rows, []any{&key.Job, &key.BuildID, &state, &reason}, func() {
		if d.Queued[key] = state == "queued"; state == "set-aside" {
			d.SetAside[key] = reason
		}
	})
}

func (r reads) Neighbours(ctx context.Context, tag string) ([]advice.Neighbour, error) {
	rows, _ := r.pool.Query(ctx, `
		SELECT p.tag, p.phase, jsonb_path_query_array(p.results, '$[*] ? (@.blocking == true)'), `+ownPulls+`, near AND p.changelog = 'stored',
		       coalesce(p.changelog_from, ''), (SELECT json_agg(c ORDER BY c.position) FROM changes c
		                                        WHERE c.payload = p.tag AND (near OR c.repo = $4 OR c.kind = $5))
		FROM payloads self, LATERAL (
			(SELECT *, tag = $1 AS near FROM payloads WHERE stream = self.stream AND position <= self.position ORDER BY position DESC LIMIT $2 + 1)
			UNION ALL
			(SELECT *, true FROM payloads WHERE stream = self.stream AND position > self.position ORDER BY position LIMIT $3)) p
		WHERE self.tag = $1 AND (p.phase <> 'Failed' OR p.tag = $1)
		ORDER BY p.position`, tag, payloadsBefore, payloadsAfter, advice.KubernetesRepo, ci.OSImage)
	found, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (n advice.Neighbour, err error) {
		err = row.Scan(&n.Tag, &n.Phase, &n.Results, &n.Pulls, &n.Known, &n.From, &n.Changes)
		return n, err
	})
	return found, wrap(err, "read the payloads around %s", tag)
}

func (r reads) RunsOn(ctx context.Context, tags, families, signatures []string) (map[string][]advice.Run, error) {
	// The concatenations keep the planner off the indexes that span all history.
	rows, _ := r.pool.Query(ctx, `
		SELECT r.payload, j.name, r.build_id, j.family, r.outcome, r.aggregator, r.started_at, coalesce(r.from_payload, ''),
		       coalesce(r.phase, ''), coalesce(r.test_set_id, 0), coalesce(r.cause_id, ''),
		       ARRAY (SELECT DISTINCT signature_id FROM failures f WHERE r.cause_id IS NOT NULL AND f.run_id = r.id
		              AND f.role IN ('cause', 'effect') AND f.signature_id || '' = ANY ($3))
		FROM runs r JOIN jobs j ON j.id = r.job_id
		WHERE r.payload = ANY ($1) AND j.family || '' = ANY ($2)`, tags, families, signatures)
	var (
		runs  = map[string][]advice.Run{}
		tag   string
		run   advice.Run
		shown []string
	)
	into := []any{&tag, &run.Job, &run.BuildID, &run.Family, &run.Outcome, &run.Aggregator, &run.StartedAt, &run.FromPayload, &run.Phase, &run.TestSet, &run.Cause, &shown}
	err := eachRow(rows, into, func() {
		run.StartedAt, run.Failures = run.StartedAt.UTC(), nil
		for _, id := range shown {
			run.Failures = append(run.Failures, advice.Failure{Signature: ci.Signature{ID: id}})
		}
		runs[tag] = append(runs[tag], run)
	})
	return runs, wrap(err, "read the runs of nearby payloads")
}

func (r reads) Records(ctx context.Context, p ci.Payload, faults []advice.Fault, at time.Time) (map[string]advice.Record, error) {
	ids, runIDs := make([]string, len(faults)), make([]int64, len(faults))
	for i, f := range faults {
		ids[i], runIDs[i] = f.Signature.ID, f.Runs[0].ID
	}
	period := verdict.PeriodOf(at)
	const elsewhere = `signature_id = wanted.id AND started_at >= $3 AND started_at < $5 AND role IN ('cause', 'effect') AND payload <> $6`
	rows, _ := r.pool.Query(ctx, `
		SELECT wanted.id, quote.artifact, quote.body, seen.before, seen.payloads - seen.before, seen.first, seen.last, harmless.*,
		       (SELECT min(started_at) FROM failures
		        WHERE signature_id = wanted.id AND started_at >= $10 AND counts AND stream = $7 AND role IN ('cause', 'effect')
		          AND EXISTS (SELECT FROM findings WHERE signature_id = wanted.id AND period = $9)),
		       ARRAY (SELECT DISTINCT family FROM failures JOIN jobs ON jobs.id = job_id
		              WHERE seen.payloads BETWEEN 1 AND $8 AND stream = $7 AND `+elsewhere+`)
		FROM unnest($1::text[], $2::bigint[]) wanted (id, run_id),
		     LATERAL (SELECT artifact, body FROM failures f JOIN excerpts x ON x.id = f.excerpt_id
		              WHERE f.run_id = wanted.run_id AND f.signature_id || '' = wanted.id ORDER BY position LIMIT 1) quote,
		     LATERAL (SELECT count(*) AS payloads, count(*) FILTER (WHERE first < $4) AS before,
		                     coalesce(min(first), $4) AS first, coalesce(max(first), $4) AS last
		              FROM (SELECT min(started_at) AS first FROM failures WHERE `+elsewhere+` GROUP BY payload) each) seen,
		     LATERAL (SELECT count(DISTINCT payload) FILTER (WHERE role = 'flake'), coalesce(min(started_at) FILTER (WHERE role = 'flake'), $4), count(DISTINCT run_id)
		              FROM failures WHERE signature_id = wanted.id AND started_at >= $3 AND started_at < $4 AND payload IS DISTINCT FROM $6
		                AND (role NOT IN ('cause', 'effect') OR payload IS NULL)) harmless`,
		ids, runIDs, at.Add(-advice.Reach), at, at.Add(advice.Reach), p.Tag, p.Stream, rarePayloads, period, verdict.PeriodStart(period-1))
	var (
		records = map[string]advice.Record{}
		id      string
		v       advice.Record
	)
	into := []any{
		&id, &v.Artifact, &v.Excerpt, &v.Payloads, &v.Later, &v.FirstSeen, &v.LastSeen,
		&v.Flaked, &v.FirstFlaked, &v.OtherRuns, (*zeronull.Timestamptz)(&v.JudgedSince), &v.Families,
	}
	err := eachRow(rows, into, func() {
		v.Run = faults[slices.Index(ids, id)].Runs[0].RunKey
		records[id], v = v, advice.Record{}
	})
	return records, wrap(err, "read the past of the failures of %s", p.Tag)
}

func (r reads) StoredSince(ctx context.Context) (at time.Time, err error) {
	err = r.pool.QueryRow(ctx, `SELECT coalesce(min(started_at), now()) FROM runs`).Scan(&at)
	return at, wrap(err, "find the oldest run")
}

func (r reads) FailedPayloads(ctx context.Context, signature string, scope analysis.Scope) ([]analysis.FailedPayload, error) {
	p := params{signature}
	query := `
		SELECT payload, min(started_at) FROM (
			SELECT payload, run_id, started_at FROM failures f
			WHERE signature_id = $1 AND role IN ('cause', 'effect') AND payload IS NOT NULL AND ` + Scope(scope).where("f", &p) + `
			ORDER BY started_at DESC LIMIT 500) latest
		GROUP BY payload ORDER BY count(DISTINCT run_id) DESC, max(started_at) DESC, payload`
	found, err := queryStructs[analysis.FailedPayload](ctx, r.pool, query, p...)
	return found, wrap(err, "list the payloads that %s failed", signature)
}

func (r reads) SharedFamilies(ctx context.Context, a, b string) ([]string, error) {
	const familiesOn = `SELECT family FROM runs JOIN jobs ON jobs.id = job_id WHERE counts AND payload = `
	families, err := queryColumn[string](ctx, r.pool, familiesOn+`$1 INTERSECT `+familiesOn+`$2`, a, b)
	return families, wrap(err, "list the jobs that two payloads share")
}
