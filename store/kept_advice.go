package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// blockingRuns joins to the payload p when its last stored blocking run finished, and whether another waits to be read.
const blockingRuns = `LATERAL (
	SELECT max(r.finished_at) AS finished, count(b.job) > 0 AS queued
	FROM jsonb_path_query(p.results, '$[*] ? (@.blocking == true).attempts[*]') a
	LEFT JOIN jobs j ON j.name = a->>'job' LEFT JOIN runs r ON r.job_id = j.id AND r.build_id = a->>'build_id'
	LEFT JOIN backlog b ON b.job = a->>'job' AND b.build_id = a->>'build_id' AND b.state = 'queued') blocking`

func (r reads) EndedPayloads(ctx context.Context, builtSince time.Time) ([]analysis.EndedPayload, error) {
	found, err := queryStructs[analysis.EndedPayload](ctx, r.pool, `
		SELECT p.tag, greatest(p.built_at, blocking.finished), p.changelog = 'pending' OR blocking.queued
		FROM payloads p, `+blockingRuns+`
		WHERE p.built_at >= $1 AND p.phase IN ($2, $3) AND NOT EXISTS (SELECT FROM kept_advice WHERE payload = p.tag)
			AND (blocking.finished IS NOT NULL OR EXISTS (SELECT FROM runs WHERE payload = p.tag))
		ORDER BY p.built_at`, builtSince, ci.Accepted, ci.Rejected)
	return found, wrap(err, "list the payloads that have just had their verdict")
}

func (r reads) KeepAdvice(ctx context.Context, k advice.Kept) error {
	_, err := r.pool.Exec(ctx, `INSERT INTO kept_advice (payload, kept_at, advice) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, k.Payload, k.At, k)
	return wrap(err, "keep the advice on %s", k.Payload)
}

func (r reads) KeptAdvice(ctx context.Context, tag string, since, until time.Time) ([]advice.Kept, error) {
	kept, err := queryWith(ctx, r.pool, func(row pgx.CollectableRow) (k advice.Kept, err error) {
		var cures []advice.Cure
		err = row.Scan(&k, &cures)
		k.Cures = cures
		return k, err
	}, `SELECT advice, cures FROM kept_advice WHERE ($1 = '' OR payload = $1) AND kept_at >= $2 AND ($3::timestamptz IS NULL OR kept_at < $3)
		ORDER BY kept_at DESC, payload DESC`, tag, since, orNull(until))
	if err == nil {
		err = r.followSuccessors(ctx, kept)
	}
	return kept, wrap(err, "read the kept advice")
}

// followSuccessors replaces the signatures that a rule or a newer classifier has emptied since the advice was kept.
func (r reads) followSuccessors(ctx context.Context, kept []advice.Kept) error {
	named := map[string][]*string{}
	for i := range kept {
		for _, id := range kept[i].SignatureFields() {
			named[*id] = append(named[*id], id)
		}
	}
	emptied, err := queryColumn[string](ctx, r.pool,
		`SELECT id FROM signatures WHERE id = ANY ($1) AND successor IS NOT NULL`, slices.Collect(maps.Keys(named)))
	if err != nil {
		return err
	}
	for _, old := range emptied {
		successor, err := readSignature(ctx, r.pool, old)
		if err != nil {
			return err
		}
		for _, id := range named[old] {
			*id = successor.ID
		}
	}
	return nil
}

func (r reads) SaveCures(ctx context.Context, tag string, cures []advice.Cure) error {
	_, err := r.pool.Exec(ctx, `UPDATE kept_advice SET cures = $2 WHERE payload = $1`, tag, jsonList(cures))
	return wrap(err, "save what ended the failures of %s", tag)
}

func (r reads) RevertsAfter(ctx context.Context, tag, from string) ([]fix.Landed, error) {
	changes, err := queryColumn[fix.Landed](ctx, r.pool, `
		WITH since AS (
			SELECT c.*, p.position AS place, p.position > self.position AS later
			FROM payloads self JOIN payloads p ON p.stream = self.stream AND p.position >= least(self.position, $2)
			JOIN changes c ON c.payload = p.tag WHERE self.tag = $1 AND c.kind = $3 AND (p.position <= self.position OR c.subject ILIKE '%revert%'))
		SELECT to_jsonb(since) FROM since WHERE repo IN (SELECT repo FROM since WHERE later) ORDER BY place, position`,
		tag, ci.TagOrder(from), ci.PullRequest)
	return changes, wrap(err, "look for reverts after %s", tag)
}
