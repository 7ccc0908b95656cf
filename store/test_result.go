package store

import (
	"context"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
)

func (r reads) TestResults(ctx context.Context, h *History) (map[int32]verdict.TestResults, error) {
	var p params
	rows, _ := r.pool.Query(ctx, `SELECT id, failed_tests, flaked_tests FROM runs r WHERE counts AND `+Scope(h.Scope).where("r", &p), p...)
	var (
		results        = map[int32]verdict.TestResults{}
		id             int64
		failed, flaked []int32
	)
	err := eachRow(rows, []any{&id, &failed, &flaked}, func() {
		place, ok := h.Place[id]
		if !ok {
			return // it was stored after the history was read
		}
		for i, test := range slices.Concat(failed, flaked) {
			own := results[test]
			if i < len(failed) {
				own.Failed = append(own.Failed, place)
			} else {
				own.Flaked = append(own.Flaked, place)
			}
			results[test] = own
		}
	})
	for _, own := range results {
		slices.Sort(own.Failed)
		slices.Sort(own.Flaked)
	}
	return results, wrap(err, "read the results of tests")
}

func (r reads) TestReports(ctx context.Context, h *History, runs []int, tests []int32) ([]verdict.Report, error) {
	ids := make([]int64, len(runs))
	for i, run := range runs {
		ids[i] = h.Runs[run].ID
	}
	reports, err := queryStructs[verdict.Report](ctx, r.pool, `
		SELECT r.place, f.* FROM unnest($1::bigint[], $2::int[]) r (id, place),
			LATERAL (SELECT signature_id, role FROM failures WHERE run_id = r.id AND test_id = ANY ($3) OFFSET 0) f`, ids, runs, tests)
	return reports, wrap(err, "read what tests reported")
}

func (r reads) TestName(ctx context.Context, id int32) (name string, err error) {
	err = r.pool.QueryRow(ctx, `SELECT name FROM tests WHERE id = $1`, id).Scan(&name)
	return name, wrap(err, "read the name of test %d", id)
}
