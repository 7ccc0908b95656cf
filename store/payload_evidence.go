package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// How far the evidence on a payload reaches, so that its cost does not follow the history.
const (
	payloadsBefore   = 30
	payloadsAfter    = 6
	changelogsBefore = 10
	maxPayloadRuns   = 2000
	// sightedFaults is how many of the weightiest faults are looked for in presubmits.
	sightedFaults = 5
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
}

// PayloadDetail returns one payload. The error is ci.ErrNotFound if it is not stored.
func (s *Store) PayloadDetail(ctx context.Context, tag string) (*PayloadDetail, error) {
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
	if err == nil {
		faults := advice.Weigh(d.Payload, d.Runs).Faults
		if err = s.neighbours(ctx, d, faults); err == nil {
			err = s.faultRecords(ctx, d, faults)
		}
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
		SELECT `+runSummaryColumns+`, j.family, j.platform, j.architecture, j.network, j.topology, j.upgrade, j.feature_set, j.from_release
		FROM runs r`+runSummaryJoins+`
		WHERE r.id = ANY (ARRAY (
			SELECT id FROM runs WHERE payload = $1
			UNION SELECT runs.id FROM unnest($2::text[], $3::text[]) named (name, build_id)
			JOIN jobs USING (name) JOIN runs ON runs.job_id = jobs.id AND runs.build_id = named.build_id))
		ORDER BY r.outcome = 'success', j.name COLLATE "C", r.started_at DESC, r.build_id LIMIT $4`, d.Payload.Tag, jobs, builds, maxPayloadRuns)
	type row struct {
		RunSummary
		Family string
		ci.Variant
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
			RunKey: r.RunKey, Family: r.Family, Variant: r.Variant, Outcome: r.Outcome, Aggregator: r.Aggregator,
			Phase: r.Phase, StartedAt: r.StartedAt.UTC(), FromPayload: r.FromPayload, Cause: r.CauseID,
		})
		if r.CauseID != "" {
			failed, place[r.ID] = append(failed, r.ID), i
		}
	}

	rows, _ = s.pool.Query(ctx, `
		SELECT f.run_id, s.id, s.title, s.component, f.role, f.phase, coalesce(t.name, '')
		FROM failures f JOIN signatures s ON s.id = f.signature_id LEFT JOIN tests t ON t.id = f.test_id
		WHERE f.run_id = ANY ($1) AND f.role IN ('cause', 'effect') ORDER BY f.run_id, f.position`, failed)
	var (
		id int64
		f  advice.Failure
	)
	_, err = pgx.ForEachRow(rows, []any{&id, &f.Signature.ID, &f.Signature.Title, &f.Signature.Component, &f.Role, &f.Phase, &f.Test}, func() error {
		d.Runs[place[id]].Failures = append(d.Runs[place[id]].Failures, f)
		return nil
	})
	if err != nil {
		return err
	}

	rows, _ = s.pool.Query(ctx, `
		SELECT job, build_id, error FROM backlog JOIN unnest($1::text[], $2::text[]) named (job, build_id) USING (job, build_id)
		WHERE state = 'set-aside'`, jobs, builds)
	var (
		key    ci.RunKey
		reason string
	)
	d.SetAside = map[ci.RunKey]string{}
	_, err = pgx.ForEachRow(rows, []any{&key.Job, &key.BuildID, &reason}, func() error {
		d.SetAside[key] = reason
		return nil
	})
	return err
}

// neighbours reads the payloads around one, with the runs of the jobs that failed on it.
func (s *Store) neighbours(ctx context.Context, d *PayloadDetail, faults []advice.Fault) error {
	rows, _ := s.pool.Query(ctx, `
		SELECT p.tag, jsonb_path_query_array(p.results, '$[*] ? (@.blocking == true)'), coalesce(p.pull_count, -1), near AND p.changelog = 'stored',
		       (SELECT jsonb_agg(to_jsonb(c) ORDER BY c.position) FROM changes c WHERE near AND c.payload = p.tag)
		FROM payloads self, LATERAL (
			(SELECT *, row_number() OVER (ORDER BY position DESC) <= $4 AS near FROM payloads
			 WHERE stream = self.stream AND position <= self.position ORDER BY position DESC LIMIT $2 + 1)
			UNION ALL
			(SELECT *, true FROM payloads WHERE stream = self.stream AND position > self.position ORDER BY position LIMIT $3)) p
		WHERE self.tag = $1 AND (p.phase <> 'Failed' OR p.tag = $1)
		ORDER BY p.position`, d.Payload.Tag, payloadsBefore, payloadsAfter, changelogsBefore)
	var err error
	d.Stream, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (n advice.Neighbour, err error) {
		err = row.Scan(&n.Tag, &n.Results, &n.Pulls, &n.Known, &n.Changes)
		return n, err
	})
	if err != nil || len(faults) == 0 {
		return err
	}

	var tags, families, signatures []string
	for _, n := range d.Stream {
		tags = append(tags, n.Tag)
	}
	for _, f := range faults {
		signatures = append(signatures, f.Signature.ID)
		for _, run := range f.Runs {
			families = append(families, run.Family)
		}
	}
	slices.Sort(families)
	rows, _ = s.pool.Query(ctx, `
		SELECT r.payload, j.family, r.outcome, coalesce(r.phase, ''), coalesce(r.cause_id, ''),
		       ARRAY (SELECT DISTINCT signature_id FROM failures f WHERE r.cause_id IS NOT NULL AND f.run_id = r.id
		              AND f.role IN ('cause', 'effect') AND f.signature_id || '' = ANY ($3))
		FROM runs r JOIN jobs j ON j.id = r.job_id
		WHERE r.payload = ANY ($1) AND j.family || '' = ANY ($2)`, // the concatenations keep it off the indexes that span all history
		tags, slices.Compact(families), signatures)
	var (
		tag   string
		run   advice.Run
		shown []string
	)
	_, err = pgx.ForEachRow(rows, []any{&tag, &run.Family, &run.Outcome, &run.Phase, &run.Cause, &shown}, func() error {
		run.Failures = nil
		for _, id := range shown {
			run.Failures = append(run.Failures, advice.Failure{Signature: ci.Signature{ID: id}})
		}
		n := &d.Stream[slices.Index(tags, tag)]
		n.Runs = append(n.Runs, run)
		return nil
	})
	return err
}

// faultRecords reads each fault's evidence, its past and its regressions.
func (s *Store) faultRecords(ctx context.Context, d *PayloadDetail, faults []advice.Fault) error {
	d.Records, d.Quotes = map[string]advice.Record{}, map[string]Quotation{}
	if len(faults) == 0 {
		return nil
	}
	var (
		ids    []string
		runIDs []int64
		quoted = map[string]ci.Location{}
	)
	for _, f := range faults {
		run := d.Summaries[slices.IndexFunc(d.Summaries, func(r RunSummary) bool { return r.RunKey == f.Runs[0].RunKey })]
		ids, runIDs, quoted[f.Signature.ID] = append(ids, f.Signature.ID), append(runIDs, run.ID), run.Location
	}
	byStart := func(a, b advice.Run) int { return a.StartedAt.Compare(b.StartedAt) }
	began, ended := slices.MinFunc(d.Runs, byStart).StartedAt, slices.MaxFunc(d.Runs, byStart).StartedAt

	rows, _ := s.pool.Query(ctx, `
		SELECT wanted.id, quote.artifact, quote.body, past.payloads, past.first
		FROM unnest($1::text[], $2::bigint[]) wanted (id, run_id),
		     LATERAL (SELECT artifact, body FROM failures f JOIN excerpts x ON x.id = f.excerpt_id
		              WHERE f.run_id = wanted.run_id AND f.signature_id || '' = wanted.id ORDER BY position LIMIT 1) quote,
		     LATERAL (SELECT count(DISTINCT payload) AS payloads, min(started_at) AS first FROM failures
		              WHERE signature_id = wanted.id AND started_at >= $3 AND started_at < $4
		                AND role IN ('cause', 'effect') AND payload <> $5) past`,
		ids, runIDs, began.Add(-sightingReach), began, d.Payload.Tag)
	var (
		id, artifact string
		record       advice.Record
		first        *time.Time
	)
	_, err := pgx.ForEachRow(rows, []any{&id, &artifact, &record.Excerpt, &record.Payloads, &first}, func() error {
		if record.FirstSeen = (time.Time{}); first != nil {
			record.FirstSeen = first.UTC()
		}
		d.Records[id], d.Quotes[id] = record, Quotation{Location: quoted[id], Artifact: artifact, Excerpt: record.Excerpt}
		return nil
	})
	if err != nil {
		return err
	}
	for _, id := range ids[:min(len(ids), sightedFaults)] {
		record := d.Records[id]
		if record.Sightings, err = s.SightingsBefore(ctx, []string{id}, began, 50); err != nil {
			return err
		}
		d.Records[id] = record
	}
	// A range can begin before its first failure, and end after its last.
	d.Regressions, err = s.Regressions(ctx, RegressionFilter{
		Signatures: ids, WithEffects: true, Since: began.Add(-sightingReach), Until: ended.Add(sightingReach),
	})
	return err
}
