package analysis

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// TrendSteps is the number of equal spans of time in a trend.
const TrendSteps = 14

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

// flakeReads supplies the rankings of flakes.
type flakeReads interface {
	// SightingsIn returns the failures of the runs with the given ids.
	SightingsIn(ctx context.Context, runs []int64) ([]SightingGroup, error)
	// SignatureTitles returns the titles of signatures, in the same order.
	SignatureTitles(ctx context.Context, ids []string) ([]string, error)
	// TroubledTests returns each name that flaked or failed in a scope, and the ids of its tests in every suite.
	TroubledTests(ctx context.Context, scope Scope) (names []string, ids [][]int32, err error)
	// EachTestRun visits a scope's runs that count and have test results.
	EachTestRun(ctx context.Context, scope Scope, visit func(*TestRun)) error
}

// TestRun is the tests of a run that did not simply pass.
type TestRun struct {
	TestSet        int32
	Step           int
	Failed, Flaked []int32
	Lost           []int32 // those of Failed that reported the signature that the run was lost to
}

// Trend is results in equal steps of a scope's time, oldest first.
type Trend [TrendSteps]Results

// Total sums the steps.
func (t *Trend) Total() Results { return sumResults(t[:]) }

func sumResults(steps []Results) (total Results) {
	for _, step := range steps {
		total = total.Plus(step)
	}
	return total
}

// Measure picks one figure out of results.
type Measure int

// The measures.
const (
	FlakedRuns Measure = iota
	FailedRuns
	LostRuns
)

// Of returns the figure, out of all the runs.
func (m Measure) Of(r Results) ci.Count {
	return ci.Count{Runs: r.Runs, Shown: [...]int{FlakedRuns: r.Flaked, FailedRuns: r.Failed, LostRuns: r.Lost}[m]}
}

// Halves returns a measure in the earlier and in the later half of the steps.
func (t *Trend) Halves(m Measure) (earlier, later ci.Count) {
	return m.Of(sumResults(t[:TrendSteps/2])), m.Of(sumResults(t[TrendSteps/2:]))
}

// Direction returns 1 if a measure rises, -1 if it falls and 0 if it stays within
// chance. It is not known if either half has too few runs.
func (t *Trend) Direction(m Measure) (sign int, known bool) {
	earlier, later := t.Halves(m)
	if min(earlier.Runs, later.Runs) < trendRuns {
		return 0, false
	}
	pooled := earlier.Plus(later).Rate()
	chance := trendDeviations * math.Sqrt(pooled*(1-pooled)*(1/float64(earlier.Runs)+1/float64(later.Runs)))
	// A spike that is over is not rising, and a fault that has just come back is not falling.
	var latest ci.Count
	for i := TrendSteps - 1; i >= TrendSteps-latestSteps || latest.Runs < trendRuns; i-- {
		latest = latest.Plus(m.Of(t[i]))
	}
	switch change := later.Rate() - earlier.Rate(); {
	case change > chance && latest.Rate() > pooled:
		return 1, true
	case change < -chance && latest.Rate() < pooled:
		return -1, true
	}
	return 0, true
}

// FlakeTally is a test or a signature over the runs that count in a scope.
type FlakeTally struct {
	SignatureID string // empty for a test
	Title       string
	Trend       Trend
}

// RankedFlake is a tally in a ranking.
type RankedFlake struct {
	*FlakeTally
	FewRuns bool // its rate rests on too few runs
	score   float64
}

// NearlyAlways reports whether a test or a signature flaked in four runs out of five or more, as many monitor tests do by design.
func NearlyAlways(t FlakeTally) bool {
	total := t.Trend.Total()
	return 5*total.Flaked >= 4*total.Runs
}

// RankFlakes orders the tallies that have any of a measure: by the number of runs
// lost, or else by the lower end of the rate's interval.
func RankFlakes(tallies []FlakeTally, by Measure) []RankedFlake {
	var ranked []RankedFlake
	for i := range tallies {
		count := by.Of(tallies[i].Trend.Total())
		if count.Shown == 0 {
			continue
		}
		f := RankedFlake{FlakeTally: &tallies[i], FewRuns: count.Runs < rankedRuns && count.Shown < rankedFlakes}
		f.score, _ = count.Interval()
		if by == LostRuns {
			f.score += float64(count.Shown) // the rate only breaks ties
		} else if f.FewRuns {
			f.score--
		}
		ranked = append(ranked, f)
	}
	slices.SortFunc(ranked, func(a, b RankedFlake) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.Title, b.Title), cmp.Compare(a.SignatureID, b.SignatureID))
	})
	return ranked
}

// SignatureFlakes tallies each signature that flaked or lost a run in a scope.
func (a *Analyst) SignatureFlakes(ctx context.Context, scope Scope) ([]FlakeTally, error) {
	t, err := a.readRuns(ctx, RateQuery{Scope: scope, By: ByStep})
	if err != nil {
		return nil, err
	}
	groups, err := a.db.SightingsIn(ctx, slices.Sorted(maps.Keys(t.groupOf)))
	if err != nil {
		return nil, err
	}
	var ids []string
	var subjects []*sightedSubject
	for id, subject := range t.bySignature(groups) {
		for _, seen := range subject.sightings {
			if seen.lost || !seen.beyondFlake {
				ids, subjects = append(ids, id), append(subjects, subject)
				break
			}
		}
	}
	titles, err := a.db.SignatureTitles(ctx, ids)
	if err != nil {
		return nil, err
	}
	tallies := make([]FlakeTally, len(ids))
	err = t.count(ctx, subjects...)
	for i, subject := range subjects {
		tallies[i].SignatureID, tallies[i].Title = ids[i], titles[i]
		for _, c := range subject.cells {
			step, _ := strconv.Atoi(c.key) // the keys of ByStep are numbers
			tallies[i].Trend[step] = c.Results
		}
	}
	return tallies, err
}

// TestFlakes tallies each test that flaked or failed in a scope, over the runs that
// executed it. Tests of one name are one test: its worst result in a run stands.
func (a *Analyst) TestFlakes(ctx context.Context, scope Scope) ([]FlakeTally, error) {
	names, tests, err := a.db.TroubledTests(ctx, scope)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	tallies, tallyOf := make([]FlakeTally, len(names)), map[int32]int{}
	for i, name := range names {
		tallies[i].Title = name
		for _, id := range tests[i] {
			tallyOf[id] = i
		}
	}
	type stepRuns struct{ step, runs int }
	var (
		runs             int
		bySet            = map[int32][]stepRuns{}
		judgedIn, lostIn = make([]int, len(names)), make([]int, len(names)) // the last run that each name was counted in
	)
	err = a.db.EachTestRun(ctx, scope, func(run *TestRun) {
		runs++
		if at := slices.IndexFunc(bySet[run.TestSet], func(s stepRuns) bool { return s.step == run.Step }); at >= 0 {
			bySet[run.TestSet][at].runs++
		} else {
			bySet[run.TestSet] = append(bySet[run.TestSet], stepRuns{run.Step, 1})
		}
		countOnce := func(ids []int32, countedIn []int, add Results) {
			for _, id := range ids {
				if i, ok := tallyOf[id]; ok && countedIn[i] != runs {
					countedIn[i], tallies[i].Trend[run.Step] = runs, tallies[i].Trend[run.Step].Plus(add)
				}
			}
		}
		countOnce(run.Failed, judgedIn, Results{Failed: 1})
		countOnce(run.Flaked, judgedIn, Results{Flaked: 1})
		countOnce(run.Lost, lostIn, Results{Lost: 1})
	})
	if err != nil {
		return nil, err
	}
	var current int32
	var steps []stepRuns
	return tallies, a.db.EachExecuted(ctx, slices.Collect(maps.Keys(bySet)), tests, func(set int32, i int) {
		if set != current {
			current, steps = set, bySet[set]
		}
		for _, in := range steps {
			tallies[i].Trend[in.step].Runs += in.runs
		}
	})
}
