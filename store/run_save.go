package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// RunRecord is everything that was read of one run.
type RunRecord struct {
	Run        ci.Run
	Job        ci.Job
	Report     ci.Report
	Sample     bool // a passing run whose logs are kept for contrast
	Classifier int  // the version that computed the signatures
}

// runRow is a RunRecord with the ids of the rows that it shares with other runs.
type runRow struct {
	RunRecord
	jobID        int32
	stream       string
	tests        compactTests
	failureTests []int32 // zero for a failure that came from no test
	failureTexts []int64
	logTexts     []int64
	digest       contentHash
}

// SaveRun stores a run in place of what was stored of it, and takes it off the
// backlog. It changes nothing if the record is the same as before, if a newer
// classifier has seen the run, or if it is a local folder's copy of a bucket's run.
func (s *Store) SaveRun(ctx context.Context, rec RunRecord) error {
	if err := s.saves.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.saves.Release(1)
	// Rows that runs share are stored first, outside the transaction, so that runs never wait for each other.
	row, err := s.internRun(ctx, rec)
	if err == nil {
		err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return s.writeRun(ctx, tx, row) })
	}
	if err == nil {
		err = s.followRules(ctx, row)
	}
	return wrap(err, "save run %s", rec.Run.RunKey)
}

func (s *Store) internRun(ctx context.Context, rec RunRecord) (row runRow, err error) {
	row.RunRecord = rec
	row.Job.Name = rec.Run.Job
	if tag, ok := ci.ParseTag(rec.Run.Payload); ok {
		row.stream = tag.Stream
	} else {
		row.Run.Payload = ""
	}
	if _, ok := ci.ParseTag(rec.Run.FromPayload); !ok {
		row.Run.FromPayload = ""
	}
	if row.jobID, err = s.internNames(ctx, row.RunRecord); err != nil {
		return row, err
	}
	if row.tests, err = s.compact(ctx, rec.Report.Tests); err != nil {
		return row, err
	}
	if row.failureTests, err = s.internFailureTests(ctx, rec.Report.Failures); err != nil {
		return row, err
	}

	var texts []string
	for _, f := range rec.Report.Failures {
		texts = append(texts, f.Excerpt)
	}
	for _, l := range rec.Report.Logs {
		texts = append(texts, l.Text)
	}
	ids, err := s.internExcerpts(ctx, texts)
	if err != nil {
		return row, err
	}
	row.failureTexts, row.logTexts = ids[:len(rec.Report.Failures)], ids[len(rec.Report.Failures):]

	rec.Report.Tests = nil // the compact form stands in for thousands of names
	content, err := json.Marshal(rec)
	row.digest = hashOf(appendWholeDigest(fmt.Append(content, row.tests), rec.Report.Whole))
	return row, err
}

// internNames stores the job, the payloads and the signatures that a run names, and returns the job's id.
func (s *Store) internNames(ctx context.Context, rec RunRecord) (jobID int32, err error) {
	if jobID, err = s.saveJob(ctx, rec.Job); err != nil {
		return 0, err
	}
	for _, tag := range []string{rec.Run.Payload, rec.Run.FromPayload} {
		if err := s.internPayload(ctx, tag); err != nil {
			return 0, err
		}
	}
	if len(rec.Report.Failures) == 0 {
		return jobID, nil
	}
	signatures := make([]ci.Signature, len(rec.Report.Failures))
	for i, f := range rec.Report.Failures {
		signatures[i] = f.Signature
	}
	ids, titles, components := signatureColumns(signatures)
	_, err = s.pool.Exec(ctx, `
		INSERT INTO signatures (id, title, component)
		SELECT * FROM unnest($1::text[], $2::text[], $3::text[]) AS n (id, title, component)
		WHERE NOT EXISTS (SELECT FROM signatures WHERE id = n.id)
		ORDER BY id ON CONFLICT DO NOTHING`, ids, titles, components)
	return jobID, wrap(err, "store its signatures")
}

func (s *Store) internFailureTests(ctx context.Context, failures []ci.Failure) ([]int32, error) {
	var keys []ci.TestKey
	var at []int
	for i, f := range failures {
		if f.Test != (ci.TestKey{}) {
			keys, at = append(keys, f.Test), append(at, i)
		}
	}
	found, err := s.internTests(ctx, keys)
	if err != nil {
		return nil, err
	}
	ids := make([]int32, len(failures))
	for k, i := range at {
		ids[i] = found[k]
	}
	return ids, nil
}

func (s *Store) writeRun(ctx context.Context, tx pgx.Tx, row runRow) error {
	run := row.Run
	var classifier int
	var bucket string
	var digest []byte
	first := &pgx.Batch{}
	first.Queue(lockRulesShared)
	// Two workers may read one run at once; the second must see what the first wrote.
	first.Queue(`SELECT pg_advisory_xact_lock($1, hashtext($2))`, row.jobID, run.BuildID)
	first.Queue(`DELETE FROM backlog WHERE job = $1 AND build_id = $2`, storable(run.Job), run.BuildID)
	first.Queue(`
		SELECT classifier, bucket, digest FROM runs JOIN run_details ON run_id = id WHERE job_id = $1 AND build_id = $2`,
		row.jobID, run.BuildID).QueryRow(func(r pgx.Row) error {
		if err := r.Scan(&classifier, &bucket, &digest); !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		return nil
	})
	if err := tx.SendBatch(ctx, first).Close(); err != nil {
		return err
	}
	if bytes.Equal(digest, row.digest[:]) || classifier > row.Classifier || bucket != "" && run.Bucket == "" {
		return nil
	}
	// The run is locked before its failures, as Reclassify and retention lock them, or they would deadlock.
	id, err := upsertRun(ctx, tx, row)
	if err == nil && digest != nil {
		err = clearRun(ctx, tx, id)
	}
	if err != nil {
		return err
	}
	if err := insertRunParts(ctx, tx, id, row); err != nil {
		return err
	}
	if err := indexRun(ctx, tx, id, run.StartedAt, row.Report); err != nil {
		return err
	}
	if err := s.applyRules(ctx, tx, []int64{id}); err != nil {
		return err
	}
	// A signature that has failures again needs no successor, and has its links again.
	revived, err := queryColumn[string](ctx, tx, `
		UPDATE signatures SET successor = NULL
		WHERE successor IS NOT NULL AND id IN (SELECT signature_id FROM failures WHERE run_id = $1) RETURNING id`, id)
	if err == nil {
		_, err = deriveLinks(ctx, tx, revived)
	}
	return err
}

// clearRun deletes a run's failures, logs, whole text and details, and queues their signatures for analysis.
func clearRun(ctx context.Context, tx pgx.Tx, id int64) error {
	_, err := tx.Exec(ctx, `
		WITH old AS (DELETE FROM failures WHERE run_id = $1 RETURNING signature_id, started_at),
			logs AS (DELETE FROM run_logs WHERE run_id = $1),
			whole AS (DELETE FROM whole_runs WHERE run_id = $1),
			details AS (DELETE FROM run_details WHERE run_id = $1)
		INSERT INTO analysis_backlog (period, signature_id)
		SELECT DISTINCT period, signature_id FROM old, `+windowsOf("started_at"), id)
	return err
}

func upsertRun(ctx context.Context, tx pgx.Tx, row runRow) (id int64, err error) {
	run := row.Run
	var cause string
	if failures := row.Report.Failures; len(failures) > 0 && failures[0].Role == ci.Cause {
		cause = failures[0].Signature.ID
	}
	err = tx.QueryRow(ctx, `
		INSERT INTO runs AS r (job_id, build_id, bucket, path, kind, outcome, aggregator, started_at, finished_at, stream, payload,
			from_payload, counts, phase, cause_id, test_set_id, tests_passed, failed_tests, flaked_tests, sample, settled, classifier, followed, redactor)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24)
		ON CONFLICT (job_id, build_id) DO UPDATE SET
			(bucket, path, kind, outcome, aggregator, started_at, finished_at, stream, payload, from_payload, counts, phase,
				cause_id, test_set_id, tests_passed, failed_tests, flaked_tests, sample, settled, classifier, followed, redactor, analysed)
			= ($3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, false)
		RETURNING id`,
		row.jobID, run.BuildID, run.Bucket, storable(run.Path), storable(string(run.Kind)), run.Outcome, run.Aggregator,
		run.StartedAt, orNull(run.FinishedAt.UTC()), orNull(row.stream), orNull(run.Payload), orNull(run.FromPayload),
		run.Counts(), orNull(row.Report.Phase), orNull(cause), orNull(row.tests.setID), row.tests.passed,
		row.tests.failed, row.tests.flaked, row.Sample, run.Settled, row.Classifier, !run.Unfollowed, redact.Version).Scan(&id)
	return id, err
}

func insertRunParts(ctx context.Context, tx pgx.Tx, id int64, row runRow) error {
	run, report := row.Run, row.Report
	var signatures, roles, phases, failureFiles, sources, kinds, logFiles []string
	for _, f := range report.Failures {
		signatures, roles = append(signatures, f.Signature.ID), append(roles, string(f.Role))
		phases, failureFiles = append(phases, string(f.Phase)), append(failureFiles, storable(f.Artifact))
		sources = append(sources, storable(f.Source))
	}
	for _, l := range report.Logs {
		kinds, logFiles = append(kinds, string(l.Kind)), append(logFiles, storable(l.Artifact))
	}
	batch := &pgx.Batch{}
	batch.Queue(`
		INSERT INTO run_details (run_id, digest, description, cluster, pulls, timeline, gaps, members) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		id, row.digest[:], storable(run.Description), storable(run.Cluster),
		jsonList(run.Pulls), jsonList(report.Timeline), jsonList(slices.Concat(run.Gaps, report.Gaps)), jsonList(report.Members))
	batch.Queue(`
		INSERT INTO failures (run_id, started_at, job_id, counts, stream, payload,
			position, excerpt_id, test_id, signature_id, computed_id, role, phase, artifact, test_source)
		SELECT r.id, r.started_at, r.job_id, r.counts, r.stream, r.payload,
			f.n - 1, f.excerpt, nullif(f.test, 0), f.signature, f.signature, f.role, f.phase, f.artifact, nullif(f.source, '')
		FROM runs r, unnest($2::bigint[], $3::int[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[])
			WITH ORDINALITY AS f (excerpt, test, signature, role, phase, artifact, source, n)
		WHERE r.id = $1`, id, row.failureTexts, row.failureTests, signatures, roles, phases, failureFiles, sources)
	batch.Queue(`
		INSERT INTO run_logs (run_id, position, kind, artifact, excerpt_id)
		SELECT $1, n - 1, kind, artifact, excerpt
		FROM unnest($2::text[], $3::text[], $4::bigint[]) WITH ORDINALITY AS l (kind, artifact, excerpt, n)`,
		id, kinds, logFiles, row.logTexts)
	queueWholeText(batch, id, run.StartedAt, report.Whole)
	return tx.SendBatch(ctx, batch).Close()
}
