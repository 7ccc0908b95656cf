package trends

import (
	"context"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

func resultsView(r store.Results) view.Results { return view.NewResults(r.Runs, r.Flaked, r.Failed) }

func trendOf(steps *analysis.Trend, m analysis.Measure) view.Trend {
	earlier, later := steps.Halves(m)
	t := view.Trend{Earlier: view.NewRate(earlier.Shown, earlier.Runs), Later: view.NewRate(later.Shown, later.Runs)}
	t.Steps = view.Map(steps[:], func(step analysis.Results) view.HeatCell {
		return view.HeatCell{Runs: step.Runs, Failures: m.Of(step).Shown}
	})
	if sign, known := steps.Direction(m); known {
		t.Direction = new([...]view.Direction{view.Falling, view.Flat, view.Rising}[sign+1])
	}
	return t
}

// rankFlakes ranks those that flaked, or with view.ByRunsLost those that cost a run.
func rankFlakes(tallies []analysis.FlakeTally, by string) []view.Flake {
	measure := analysis.FlakedRuns
	if by == view.ByRunsLost {
		measure = analysis.LostRuns
	}
	return view.Map(analysis.RankFlakes(tallies, measure), func(f analysis.RankedFlake) view.Flake {
		total := f.Trend.Total()
		return view.Flake{
			Title: f.Title, SignatureID: view.OrNil(f.SignatureID), Results: resultsView(total), Lost: total.Lost,
			FewRuns: f.FewRuns, Trend: trendOf(&f.Trend, measure), Bugs: []view.Bug{},
		}
	})
}

// Flakes ranks tests or signatures by flake rate or by runs lost.
func (r Views) Flakes(ctx context.Context, q view.FlakesQuery) (view.FlakeList, error) {
	scope, window, err := r.Scope(ctx, q.Filter)
	if err != nil {
		return view.FlakeList{}, err
	}
	list, err := r.flakesIn(ctx, scope, q)
	return view.FlakeList{List: list, Window: window}, err
}

func (r Views) flakesIn(ctx context.Context, scope store.Scope, q view.FlakesQuery) (view.List[view.Flake], error) {
	tally := r.Store.Analyst().TestFlakes
	if q.Of == view.OfSignatures {
		tally = r.Store.Analyst().SignatureFlakes
	}
	tallies, err := tally(ctx, analysis.Scope(scope))
	if err != nil {
		return view.List[view.Flake]{}, err
	}
	if part := strings.ToLower(strings.TrimSpace(q.Title)); part != "" {
		tallies = slices.DeleteFunc(tallies, func(t store.FlakeTally) bool { return !strings.Contains(strings.ToLower(t.Title), part) })
	}
	if q.Show == view.Intermittent && q.By != view.ByRunsLost {
		tallies = slices.DeleteFunc(tallies, analysis.NearlyAlways)
	}
	list, err := view.Paginate(rankFlakes(tallies, q.By), q.Paging)
	if err != nil || q.Of != view.OfSignatures {
		return list, err
	}
	return list, r.addBugsAndVerdicts(ctx, scope, list.Items)
}

// addBugsAndVerdicts adds each signature's bugs and, if it is a regression and not a standing flake, its verdict.
func (r Views) addBugsAndVerdicts(ctx context.Context, scope store.Scope, flakes []view.Flake) error {
	ids := view.Map(flakes, func(f view.Flake) string { return *f.SignatureID })
	bugs, err := r.BugsOf(ctx, ids)
	if err != nil {
		return err
	}
	regressions, err := r.Store.Regressions(ctx, store.RegressionFilter{Signatures: ids, Stream: scope.Stream, Since: scope.Since, Until: scope.Until})
	for i, id := range ids {
		flakes[i].Bugs = bugs[id]
		for _, reg := range slices.Backward(regressions) {
			if reg.Signature.ID == id {
				flakes[i].Verdict = &reg.Verdict
			}
		}
	}
	return err
}
