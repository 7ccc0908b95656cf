package store

import (
	"context"
	"fmt"

	"github.com/flaketrail/flaketrail/internal/analysis"
)

// Results counts the runs that could have shown a test, a signature or a job.
type Results = analysis.Results

// Trend is results in equal steps of a scope's time, oldest first.
type Trend = analysis.Trend

// FlakeTally is a test or a signature over the runs that count in a scope.
type FlakeTally = analysis.FlakeTally

// trendStep is the index in a Trend of the run r. Where the scope is open, the trend spans its stream's runs.
func (sc Scope) trendStep(p *params) string {
	inStream := Scope{Stream: sc.Stream}.where("r", p)
	since := `date_part('epoch', coalesce(` + p.add(orNull(sc.Since)) + `, (SELECT min(started_at) FROM runs r WHERE ` + inStream + `)))`
	until := `date_part('epoch', coalesce(` + p.add(orNull(sc.Until)) + `, ` + newestStart(inStream) + `))`
	return fmt.Sprintf(`(least(width_bucket(date_part('epoch', r.started_at), %[1]s, greatest(%[1]s, %[2]s) + 1, %[3]d), %[3]d) - 1)`, since, until, TrendSteps)
}

// TestFlakes tallies each test that flaked or failed in a scope, over the runs that executed it.
//
// Deprecated: Use the method of [Store.Analyst].
func (s *Store) TestFlakes(ctx context.Context, scope Scope) ([]FlakeTally, error) {
	return s.Analyst().TestFlakes(ctx, analysis.Scope(scope))
}

// SignatureFlakes tallies each signature that flaked or lost a run in a scope.
//
// Deprecated: Use the method of [Store.Analyst].
func (s *Store) SignatureFlakes(ctx context.Context, scope Scope) ([]FlakeTally, error) {
	return s.Analyst().SignatureFlakes(ctx, analysis.Scope(scope))
}

func (s reads) EachTestRun(ctx context.Context, scope analysis.Scope, visit func(*analysis.TestRun)) error {
	var p params
	query := `
		SELECT r.test_set_id, ` + Scope(scope).trendStep(&p) + `, r.failed_tests, r.flaked_tests, ARRAY(
			SELECT test_id FROM failures WHERE ` + lostRun + ` AND run_id = r.id AND signature_id = r.cause_id AND test_id = ANY(r.failed_tests))
		FROM runs r WHERE r.counts AND r.test_set_id IS NOT NULL AND ` + Scope(scope).where("r", &p)
	var run analysis.TestRun
	rows, _ := s.pool.Query(ctx, query, p...)
	err := eachRow(rows, []any{&run.TestSet, &run.Step, &run.Failed, &run.Flaked, &run.Lost}, func() {
		visit(&run)
	})
	return wrap(err, "read the test results of runs")
}

func (s reads) TroubledTests(ctx context.Context, scope analysis.Scope) (names []string, tests [][]int32, err error) {
	var p params
	query := `
		SELECT name, ARRAY(SELECT id FROM tests WHERE name = troubled.name) FROM (
			SELECT DISTINCT name FROM tests WHERE id = ANY(ARRAY(
				SELECT DISTINCT unnest(r.failed_tests || r.flaked_tests) FROM runs r WHERE r.counts AND ` + Scope(scope).where("r", &p) + `))) troubled`
	var name string
	var ids []int32
	rows, _ := s.pool.Query(ctx, query, p...)
	err = eachRow(rows, []any{&name, &ids}, func() {
		names, tests = append(names, name), append(tests, ids)
	})
	return names, tests, wrap(err, "list the tests that flaked or failed")
}

func (s reads) SignatureTitles(ctx context.Context, ids []string) (titles []string, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT ARRAY(SELECT coalesce((SELECT title FROM signatures WHERE id = wanted.id), '')
			FROM unnest($1::text[]) WITH ORDINALITY wanted (id, n) ORDER BY n)`, ids).Scan(&titles)
	return titles, wrap(err, "read the titles of signatures")
}
