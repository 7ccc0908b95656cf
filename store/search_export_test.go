package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// SealPending makes segments of the pending sketches, however few they are.
func (s *Store) SealPending(ctx context.Context) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		return errors.Join(sealSegment(ctx, tx, false), sealSegment(ctx, tx, true))
	})
}

// CopyFailedRuns stores and indexes reports as failed runs of job 1 with the signature "s",
// as SaveRun would but many times faster. Ids and build ids count up from first.
func (s *Store) CopyFailedRuns(ctx context.Context, first int64, reports []ci.Report) error {
	var runs, excerpts []int64
	var positions []int
	var kinds, tests, bodies []string
	for i, report := range reports {
		add := func(position int, kind ci.LogKind, test, body string) {
			runs, excerpts = append(runs, first+int64(i)), append(excerpts, first<<12+int64(len(excerpts)))
			positions, kinds = append(positions, position), append(kinds, string(kind))
			tests, bodies = append(tests, storable(test)), append(bodies, storable(body))
		}
		for position, f := range report.Failures {
			add(position, "", f.Test.Name, f.Excerpt)
		}
		for position, log := range report.Logs {
			add(position, log.Kind, "", log.Text)
		}
	}
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			WITH texts AS (
				SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::int[], $4::text[], $5::text[], $6::text[]) AS t (run, id, position, kind, test, body)
			), new_tests AS (
				INSERT INTO tests (hash, suite, name) SELECT DISTINCT ON (test) int8send(id), '', test FROM texts WHERE test <> '' RETURNING id, name
			), new_excerpts AS (
				INSERT INTO excerpts (id, hash, body) OVERRIDING SYSTEM VALUE SELECT id, int8send(id), body FROM texts
			), new_failures AS (
				INSERT INTO failures (run_id, excerpt_id, started_at, job_id, test_id, position, counts, signature_id, computed_id, role, phase, artifact)
				SELECT run, texts.id, to_timestamp(run * 300), 1, t.id, position, false, 's', 's', 'cause', 'test', 'junit.xml'
				FROM texts LEFT JOIN new_tests t ON t.name = test WHERE kind = ''
			), new_logs AS (
				INSERT INTO run_logs SELECT run, position, kind, 'build-log.txt', id FROM texts WHERE kind <> ''
			)
			INSERT INTO runs (id, job_id, build_id, bucket, path, kind, outcome, aggregator, started_at, counts,
				tests_passed, failed_tests, flaked_tests, sample, settled, classifier) OVERRIDING SYSTEM VALUE
			SELECT run, 1, run, '', '', 'periodic', 'failure', false, to_timestamp(run * 300), false, 0, '{}', '{}', false, true, 1
			FROM (SELECT DISTINCT run FROM texts) r RETURNING id, started_at`, runs, excerpts, positions, kinds, tests, bodies)
		stored, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
			ID        int64
			StartedAt time.Time
		}])
		for _, run := range stored {
			if err == nil {
				err = indexRun(ctx, tx, run.ID, run.StartedAt, reports[run.ID-first])
			}
		}
		return err
	})
}
