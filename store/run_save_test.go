package store_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

const savedPayload = "4.22.0-0.nightly-2026-06-01-080000"

// failedRecord is a failed run with one cause for each text, whose signature's id is "v1-" and the text.
func failedRecord(build int, texts ...string) store.RunRecord {
	rec := store.RunRecord{Classifier: 1, Run: ci.Run{
		Location:  ci.Location{RunKey: ci.RunKey{Job: "upgrade", BuildID: fmt.Sprint(build)}, Bucket: "results", Path: fmt.Sprint("logs/upgrade/", build)},
		Kind:      ci.Periodic,
		Outcome:   ci.Failed,
		StartedAt: time.Date(2026, 6, 1, 9, build, 0, 0, time.UTC),
		Payload:   savedPayload,
		Settled:   true,
	}}
	rec.Report.Phase = ci.PhaseUpgrade
	for _, text := range texts {
		rec.Report.Failures = append(rec.Report.Failures, ci.Failure{
			Signature: ci.Signature{ID: "v1-" + text, Title: text}, Role: ci.Cause, Phase: ci.PhaseUpgrade, Excerpt: text,
		})
	}
	return rec
}

func mustSave(t *testing.T, s *store.Store, records ...store.RunRecord) {
	t.Helper()
	for _, rec := range records {
		if err := s.SaveRun(t.Context(), rec); err != nil {
			t.Fatal(err)
		}
	}
}

// wantColumn compares the one column of a query, as text, with what it should hold.
func wantColumn(t *testing.T, s *store.Store, query string, want ...string) {
	t.Helper()
	rows, _ := s.Pool().Query(t.Context(), `SELECT coalesce(v::text, 'null') FROM (`+query+`) AS q (v)`)
	got, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Join(want, "\n"), strings.Join(got, "\n")); diff != "" {
		t.Errorf("%s (-want +got):\n%s", query, diff)
	}
}

func TestSavingARunAgainChangesNothing(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	mustSave(t, s, failedRecord(1, "etcd is slow"))
	if _, err := s.Pool().Exec(t.Context(), `UPDATE runs SET analysed = true`); err != nil {
		t.Fatal(err)
	}
	mustSave(t, s, failedRecord(1, "etcd is slow"))
	wantColumn(t, s, `SELECT analysed FROM runs`, "true")
	wantColumn(t, s, `SELECT signature_id FROM failures`, "v1-etcd is slow")
}

func TestReplacingARunLocksItBeforeItsFailures(t *testing.T) {
	t.Parallel()
	s, ctx := storetest.New(t), t.Context()
	mustSave(t, s, failedRecord(1, "etcd is slow"))
	saved := make(chan error, 1)
	// This takes its locks as Reclassify does.
	err := pgx.BeginFunc(ctx, s.Pool(), func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `SELECT FROM runs FOR NO KEY UPDATE`)
		go func() { saved <- s.SaveRun(ctx, failedRecord(1, "dns is down")) }()
		for blocked := false; err == nil && !blocked; time.Sleep(10 * time.Millisecond) {
			err = tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid)))`).Scan(&blocked)
		}
		if err == nil {
			_, err = tx.Exec(ctx, `SELECT FROM failures FOR UPDATE NOWAIT`)
		}
		return err
	})
	if err := errors.Join(err, <-saved); err != nil {
		t.Fatal(err)
	}
	wantColumn(t, s, `SELECT signature_id FROM failures`, "v1-dns is down")
}

func TestAChangedRunReplacesTheStoredOne(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	mustSave(t, s, failedRecord(1, "a", "b"), failedRecord(1, "c"))
	wantColumn(t, s, `SELECT cause_id FROM runs`, "v1-c")
	wantColumn(t, s, `SELECT signature_id FROM failures`, "v1-c")
	wantColumn(t, s, `SELECT DISTINCT signature_id FROM analysis_backlog ORDER BY 1`, "v1-a", "v1-b")
}

func TestAnOlderClassifierNeverOverwritesANewerOne(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	newer := failedRecord(1, "new")
	newer.Classifier = 2
	mustSave(t, s, newer, failedRecord(1, "old"))
	wantColumn(t, s, `SELECT cause_id FROM runs`, "v1-new")
}

func TestRunsShareTheirTestSet(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	a, b, c := ci.TestKey{Suite: "s", Name: "a"}, ci.TestKey{Suite: "s", Name: "b"}, ci.TestKey{Suite: "other", Name: "a"}
	first, second := failedRecord(1), failedRecord(2)
	first.Report.Tests = &ci.TestResults{Passed: []ci.TestKey{a, b}, Failed: []ci.TestKey{c}}
	second.Report.Tests = &ci.TestResults{Passed: []ci.TestKey{c, a}, Flaked: []ci.TestKey{b}}
	mustSave(t, s, first, second, failedRecord(3))
	wantColumn(t, s, `SELECT length(test_ids) FROM test_sets`, "3")
	wantColumn(t, s, `SELECT suite || '/' || name FROM runs JOIN tests ON tests.id = ANY(failed_tests || flaked_tests) ORDER BY build_id`, "other/a", "s/b")
	wantColumn(t, s, `SELECT test_set_id FROM runs WHERE build_id = '3'`, "null")
}

func TestTextThatPostgresRefusesIsStored(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	const bad, stored = "a\x00b\xffc \\u0000", "a\uFFFDb\uFFFDc \\u0000"
	rec := failedRecord(1, "x")
	rec.Run.Description = bad
	rec.Report.Failures[0].Excerpt, rec.Report.Failures[0].Test.Name, rec.Report.Failures[0].Artifact = bad, bad, bad
	rec.Report.Gaps = []ci.Gap{{Detail: bad}}
	mustSave(t, s, rec)
	wantColumn(t, s, `SELECT body FROM excerpts UNION ALL SELECT name FROM tests UNION ALL SELECT gaps->0->>'detail' FROM run_details`, stored, stored, stored)
}

func TestConcurrentSavesNeitherDeadlockNorDouble(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	var savers sync.WaitGroup
	for i := range 24 {
		savers.Go(func() {
			// Each run is saved by two workers, and the runs name the same texts in different orders.
			build := i / 2
			rec := failedRecord(build, fmt.Sprint(build%3), fmt.Sprint((build+1)%3), fmt.Sprint((build+2)%3))
			rec.Report.Tests = &ci.TestResults{Passed: []ci.TestKey{{Name: fmt.Sprint(build % 2)}, {Name: fmt.Sprint(1 - build%2)}}}
			if err := s.SaveRun(t.Context(), rec); err != nil {
				t.Error(err)
			}
		})
	}
	savers.Wait()
	wantColumn(t, s, `SELECT count(*) FROM runs UNION ALL SELECT count(*) FROM failures UNION ALL SELECT count(*) FROM excerpts
		UNION ALL SELECT count(*) FROM test_sets`, "12", "36", "3", "1")
}

func TestTheFirstChangelogIsFinal(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	changes := []ci.Change{{Kind: ci.PullRequest, Subject: "first"}, {Kind: ci.OSImage, Subject: "os"}}
	err := errors.Join(
		s.SaveChangelog(t.Context(), savedPayload, ci.Changelog{From: "4.22.0-0.nightly-2026-06-01-000000", Changes: changes}),
		s.SaveChangelog(t.Context(), savedPayload, ci.Changelog{}), // as once its predecessor is pruned
	)
	if err != nil {
		t.Fatal(err)
	}
	wantColumn(t, s, `SELECT changelog || pull_count FROM payloads`, "stored1")
	wantColumn(t, s, `SELECT subject FROM changes ORDER BY position`, "first", "os")
}
