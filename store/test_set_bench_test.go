package store_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/diagnose"
	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// BenchmarkRatioTestBytes compares what runs' test results take on disk, indexes included,
// with a narrow row per test. Both sides refer to one table of names, which neither pays for.
func BenchmarkRatioTestBytes(b *testing.B) {
	for _, sharing := range []int{50, 1} {
		b.Run(fmt.Sprintf("generated-%d-runs-a-set", sharing), func(b *testing.B) {
			random := rand.New(rand.NewPCG(3, 1))
			var runs []*ci.TestResults
			for run := range 200 {
				results := &ci.TestResults{}
				for n := range 3001 {
					test := ci.TestKey{Suite: "openshift-tests", Name: benchtest.TestName(n)}
					switch roll := random.IntN(300); {
					case n == run/sharing: // skipped, which makes the set another
					case roll == 0:
						results.Failed = append(results.Failed, test)
					case roll == 1:
						results.Flaked = append(results.Flaked, test)
					default:
						results.Passed = append(results.Passed, test)
					}
				}
				runs = append(runs, results)
			}
			compareWithRows(b, runs)
		})
	}
	if folders := benchtest.RealRuns(b); folders != nil {
		b.Run("real", func(b *testing.B) {
			var runs []*ci.TestResults
			for _, report := range realReports(b, folders) {
				if report.Tests != nil {
					runs = append(runs, report.Tests)
				}
			}
			compareWithRows(b, runs)
		})
	}
}

func compareWithRows(b *testing.B, runs []*ci.TestResults) {
	if len(runs) == 0 {
		b.Fatal("none of the runs has test results")
	}
	s, ctx := storetest.New(b), b.Context()
	check := func(_ any, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	check(s.Pool().Exec(ctx, `
		CREATE TABLE listed (build_id text, suite text, name text, status smallint);
		CREATE TABLE results (run_id bigint, test_id integer, status smallint, PRIMARY KEY (run_id, test_id));
		CREATE INDEX ON results (test_id);
		CREATE TABLE unpacked_sets (id integer, test_ids integer[])`))
	for n, results := range runs {
		run := ci.Run{Location: ci.Location{RunKey: ci.RunKey{Job: "job", BuildID: fmt.Sprint(n)}}, Outcome: ci.Success, StartedAt: time.Unix(int64(n), 0)}
		check(nil, s.SaveRun(ctx, store.RunRecord{Run: run, Report: ci.Report{Tests: results}}))
		var rows [][]any
		for status, tests := range [][]ci.TestKey{results.Passed, results.Failed, results.Flaked} {
			for _, test := range tests {
				rows = append(rows, []any{run.BuildID, test.Suite, test.Name, status})
			}
		}
		check(s.Pool().CopyFrom(ctx, pgx.Identifier{"listed"}, []string{"build_id", "suite", "name", "status"}, pgx.CopyFromRows(rows)))
	}
	check(s.Pool().Exec(ctx, `
		ANALYZE;
		INSERT INTO results SELECT runs.id, tests.id, status FROM listed JOIN runs USING (build_id) JOIN tests USING (suite, name) ORDER BY 1, 2`))

	rows, _ := s.Pool().Query(ctx, `SELECT id, test_ids FROM test_sets`)
	sets, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) {
		var id int32
		var packed []byte
		err := row.Scan(&id, &packed)
		return []any{id, store.UnpackTestIDs(packed)}, err
	})
	check(nil, err)
	check(s.Pool().CopyFrom(ctx, pgx.Identifier{"unpacked_sets"}, []string{"id", "test_ids"}, pgx.CopyFromRows(sets)))

	var listed, agreed, compact, baseline float64
	check(nil, s.Pool().QueryRow(ctx, `
		SELECT (SELECT count(*) FROM listed), (SELECT count(*) FROM results JOIN (
				SELECT r.id AS run_id, test_id, CASE WHEN test_id = ANY (failed_tests) THEN 1 WHEN test_id = ANY (flaked_tests) THEN 2 ELSE 0 END AS status
				FROM runs r JOIN unpacked_sets s ON s.id = test_set_id, unnest(test_ids) test_id) unpacked USING (run_id, test_id, status)),
			pg_total_relation_size('test_sets') + pg_relation_size('runs_test_set')
				+ (SELECT sum(pg_column_size(test_set_id) + pg_column_size(tests_passed) + pg_column_size(failed_tests) + pg_column_size(flaked_tests)) FROM runs),
			pg_total_relation_size('results')`).Scan(&listed, &agreed, &compact, &baseline))
	if agreed != listed {
		b.Fatalf("the two forms agree on %.0f of %.0f results", agreed, listed)
	}
	count := float64(len(runs))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(baseline/compact, "ratio")
	b.ReportMetric(compact/count, "bytes/run")
	b.ReportMetric(baseline/count, "row-bytes/run")
	b.ReportMetric(listed/count, "tests/run")
	b.ReportMetric(count, "runs")
}

// realReports diagnoses the run in each folder.
func realReports(b *testing.B, folders []string) (reports []realReport) {
	for _, folder := range folders {
		run, artifacts, err := prow.OpenFolder(b.Context(), folder, time.Now())
		if err != nil {
			b.Fatal(err)
		}
		report, err := diagnose.Run(b.Context(), run, artifacts, diagnose.Options{Whole: true})
		if err != nil {
			b.Fatal(err)
		}
		reports = append(reports, realReport{report, run.Outcome})
	}
	return reports
}

type realReport struct {
	ci.Report
	outcome ci.Outcome
}
