package trends

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	// A rate ranks once it rests on rankedRuns, or on rankedFlakes in fewer. Even the
	// lower end of the interval of 1 in 1 is 27%, which would beat most real flakes.
	rankedRuns   = 10
	rankedFlakes = 5
	// A trend needs trendRuns in each half, which must differ by trendDeviations: a
	// list has hundreds of rows, and a looser bar would flag dozens by chance.
	trendRuns       = 5
	trendDeviations = 3
	latestSteps     = 2
)

func resultsView(r store.Results) view.Results { return view.NewResults(r.Runs, r.Flaked, r.Failed) }

func flakedRuns(r store.Results) int { return r.Flaked }
func failedRuns(r store.Results) int { return r.Failed }
func lostRuns(r store.Results) int   { return r.Lost }

// trendOf follows one of the counts through the steps.
func trendOf(steps *store.Trend, count func(store.Results) int) view.Trend {
	var halves [2]store.Results
	t := view.Trend{Steps: make([]view.HeatCell, len(steps))}
	for i, step := range steps {
		t.Steps[i] = view.HeatCell{Runs: step.Runs, Failures: count(step)}
		halves[2*i/len(steps)] = halves[2*i/len(steps)].Plus(step)
	}
	t.Earlier, t.Later = view.NewRate(count(halves[0]), halves[0].Runs), view.NewRate(count(halves[1]), halves[1].Runs)
	if min(t.Earlier.Runs, t.Later.Runs) < trendRuns {
		return t
	}
	before, after := float64(t.Earlier.Runs), float64(t.Later.Runs)
	pooled := float64(t.Earlier.Failures+t.Later.Failures) / (before + after)
	chance := trendDeviations * math.Sqrt(pooled*(1-pooled)*(1/before+1/after))
	// A spike that is over is not rising, and a fault that has just come back is not falling.
	var latest store.Results
	for i := len(steps) - 1; i >= len(steps)-latestSteps || latest.Runs < trendRuns; i-- {
		latest = latest.Plus(steps[i])
	}
	now := float64(count(latest)) / float64(latest.Runs)
	switch change := *t.Later.Rate - *t.Earlier.Rate; {
	case change > chance && now > pooled:
		t.Direction = new(view.Rising)
	case change < -chance && now < pooled:
		t.Direction = new(view.Falling)
	default:
		t.Direction = new(view.Flat)
	}
	return t
}

// rankFlakes ranks those that flaked, or with view.ByRunsLost those that cost a run.
func rankFlakes(tallies []store.FlakeTally, by string) []view.Flake {
	count := flakedRuns
	if by == view.ByRunsLost {
		count = lostRuns
	}
	type ranked struct {
		*view.Flake
		score float64
	}
	var all []ranked
	for i := range tallies {
		t := &tallies[i]
		total := t.Trend.Total()
		if count(total) == 0 {
			continue
		}
		f := ranked{&view.Flake{
			Title: t.Title, SignatureID: view.OrNil(t.SignatureID), Results: resultsView(total), Lost: total.Lost,
			FewRuns: total.Runs < rankedRuns && count(total) < rankedFlakes, Trend: trendOf(&t.Trend, count), Bugs: []view.Bug{},
		}, view.Value(view.NewRate(count(total), total.Runs).Low)}
		if by == view.ByRunsLost {
			f.score += float64(total.Lost) // the rate only breaks ties
		} else if f.FewRuns {
			f.score--
		}
		all = append(all, f)
	}
	slices.SortFunc(all, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.Title, b.Title), cmp.Compare(view.Value(a.SignatureID), view.Value(b.SignatureID)))
	})
	return view.Map(all, func(r ranked) view.Flake { return *r.Flake })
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
	tally := r.Store.TestFlakes
	if q.Of == view.OfSignatures {
		tally = r.Store.SignatureFlakes
	}
	tallies, err := tally(ctx, scope)
	if err != nil {
		return view.List[view.Flake]{}, err
	}
	if part := strings.ToLower(strings.TrimSpace(q.Title)); part != "" {
		tallies = slices.DeleteFunc(tallies, func(t store.FlakeTally) bool { return !strings.Contains(strings.ToLower(t.Title), part) })
	}
	ranked := rankFlakes(tallies, q.By)
	if q.Show == view.Intermittent {
		ranked = slices.DeleteFunc(ranked, func(f view.Flake) bool { return 5*f.Flaked >= 4*f.Runs })
	}
	list, err := view.Paginate(ranked, q.Paging)
	if err != nil || q.Of != view.OfSignatures {
		return list, err
	}
	return list, r.addBugsAndVerdicts(ctx, scope, list.Items)
}

// addBugsAndVerdicts tells the signatures that rose from the standing flakes.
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
