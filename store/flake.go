package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Results counts the runs that could have shown a test, a signature or a job. A run
// is in at most one of Flaked and Failed, and otherwise passed.
type Results struct {
	Runs   int
	Flaked int
	Failed int
	Lost   int // failed runs whose leading cause it is, or reported
}

// Plus returns the sum of two counts.
func (r Results) Plus(o Results) Results {
	return Results{r.Runs + o.Runs, r.Flaked + o.Flaked, r.Failed + o.Failed, r.Lost + o.Lost}
}

// Trend is results in equal steps of a scope's time, oldest first.
type Trend [TrendSteps]Results

// Total sums the steps.
func (t *Trend) Total() (total Results) {
	for _, step := range t {
		total = total.Plus(step)
	}
	return total
}

// trendStep is the index in a Trend of the run r.
func (sc Scope) trendStep(p *params) string {
	end := func(given any, aggregate string) string {
		return `date_part('epoch', coalesce(` + p.add(given) + `, (SELECT ` + aggregate + `(started_at) FROM runs e WHERE ` + Scope{Stream: sc.Stream}.where("e", p) + `)))`
	}
	since, until := end(orNull(sc.Since), "min"), end(orNull(sc.Until), "max")
	return fmt.Sprintf(`(least(width_bucket(date_part('epoch', r.started_at), %[1]s, greatest(%[1]s, %[2]s) + 1, %[3]d), %[3]d) - 1)`, since, until, TrendSteps)
}

// FlakeTally is a test or a signature over the runs that count in a scope.
type FlakeTally struct {
	SignatureID string // empty for a test
	Title       string
	Trend       Trend
}

// stepRuns is the runs of one step of a trend.
type stepRuns struct{ step, runs int }

// runsBySet counts runs by the tests that they executed.
type runsBySet map[int32][]stepRuns

func (b runsBySet) add(set int32, step, runs int) {
	if i := slices.IndexFunc(b[set], func(s stepRuns) bool { return s.step == step }); i >= 0 {
		b[set][i].runs += runs
	} else {
		b[set] = append(b[set], stepRuns{step, runs})
	}
}

// addExecutedRuns gives each tally the runs that executed one of its tests.
func (s *Store) addExecutedRuns(ctx context.Context, tallies []FlakeTally, owners testOwners, sets runsBySet) error {
	var current int32
	var steps []stepRuns
	return s.eachExecuted(ctx, slices.Collect(maps.Keys(sets)), owners, len(tallies), func(set int32, subject int) {
		if set != current {
			current, steps = set, sets[set]
		}
		for _, in := range steps {
			tallies[subject].Trend[in.step].Runs += in.runs
		}
	})
}

// TestFlakes tallies each test that flaked or failed in a scope, over the runs that
// executed it. Tests of one name are one test: its worst result in a run stands.
func (s *Store) TestFlakes(ctx context.Context, scope Scope) ([]FlakeTally, error) {
	tallies, owners, err := s.troubledTests(ctx, scope)
	if err != nil || len(tallies) == 0 {
		return nil, err
	}
	var p params
	query := `
		SELECT r.test_set_id, ` + scope.trendStep(&p) + `, r.failed_tests, r.flaked_tests, ARRAY(
			SELECT test_id FROM failures WHERE r.cause_id IS NOT NULL AND run_id = r.id AND signature_id = r.cause_id AND test_id = ANY(r.failed_tests))
		FROM runs r WHERE r.counts AND r.test_set_id IS NOT NULL AND ` + scope.where("r", &p)
	var (
		set                  int32
		step, run            int
		failed, flaked, lost []int32
		sets                 = runsBySet{}
		judgedIn, lostIn     = make([]int, len(tallies)), make([]int, len(tallies))
	)
	// once counts a run for each name among tests that has not had it yet.
	once := func(tests []int32, last []int, add Results) {
		for _, test := range tests {
			for _, i := range owners.of(test) {
				if last[i] != run {
					last[i], tallies[i].Trend[step] = run, tallies[i].Trend[step].Plus(add)
				}
			}
		}
	}
	rows, _ := s.pool.Query(ctx, query, p...)
	_, err = pgx.ForEachRow(rows, []any{&set, &step, &failed, &flaked, &lost}, func() error {
		run++
		sets.add(set, step, 1)
		once(failed, judgedIn, Results{Failed: 1})
		once(flaked, judgedIn, Results{Flaked: 1})
		once(lost, lostIn, Results{Lost: 1})
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("tally tests: %w", err)
	}
	return tallies, s.addExecutedRuns(ctx, tallies, owners, sets)
}

// troubledTests returns an empty tally for each name that flaked or failed, with its tests in every suite.
func (s *Store) troubledTests(ctx context.Context, scope Scope) ([]FlakeTally, testOwners, error) {
	var p params
	query := `
		SELECT name, ARRAY(SELECT id FROM tests WHERE name = troubled.name) FROM (
			SELECT DISTINCT name FROM tests WHERE id = ANY(ARRAY(
				SELECT DISTINCT unnest(r.failed_tests || r.flaked_tests) FROM runs r WHERE r.counts AND ` + scope.where("r", &p) + `))) troubled`
	var (
		name    string
		ids     []int32
		tallies []FlakeTally
		owners  = testOwners{}
	)
	rows, _ := s.pool.Query(ctx, query, p...)
	_, err := pgx.ForEachRow(rows, []any{&name, &ids}, func() error {
		for _, id := range ids {
			owners.add(id, len(tallies))
		}
		tallies = append(tallies, FlakeTally{Title: name})
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("list the tests that flaked or failed: %w", err)
	}
	return tallies, owners, nil
}

// SignatureFlakes tallies each signature that runs in a scope show. One that only tests
// report is held against the runs that executed one of them, and any other against
// the runs that reached its phase.
func (s *Store) SignatureFlakes(ctx context.Context, scope Scope) ([]FlakeTally, error) {
	seen, err := s.signatureSteps(ctx, scope)
	if err != nil {
		return nil, err
	}
	sets, reached, err := s.exposedRuns(ctx, scope)
	if err != nil {
		return nil, err
	}
	tallies, owners := make([]FlakeTally, len(seen)), testOwners{}
	for i, sig := range seen {
		t := &tallies[i]
		t.SignatureID, t.Title = sig.ID, sig.Title
		for row, step := range sig.Steps {
			t.Trend[step] = t.Trend[step].Plus(Results{Flaked: sig.Flaked[row], Failed: sig.Failed[row], Lost: sig.Lost[row]})
		}
		if !slices.Contains(sig.Tests, 0) {
			for _, test := range sig.Tests {
				owners.add(test, i)
			}
			continue
		}
		for step, runs := range reached[sig.Phase] {
			t.Trend[step].Runs = runs
		}
	}
	err = s.addExecutedRuns(ctx, tallies, owners, sets)
	for i := range tallies {
		for step, r := range tallies[i].Trend {
			tallies[i].Trend[step].Runs = max(r.Runs, r.Flaked+r.Failed) // a run that showed it could show it
		}
	}
	return tallies, err
}

// signatureSteps is a signature's sightings. Steps, Flaked, Failed and Lost are the columns of one table.
type signatureSteps struct {
	ID, Title                   string
	Phase                       ci.Phase
	Tests                       []int32 // zero stands for anything but a test
	Steps, Flaked, Failed, Lost []int
}

func (s *Store) signatureSteps(ctx context.Context, scope Scope) ([]signatureSteps, error) {
	var p params
	// Failures are reached through their runs, so that the cost follows the window.
	query := `
		WITH selected AS MATERIALIZED (
			SELECT r.id, r.cause_id, ` + scope.trendStep(&p) + ` AS step FROM runs r WHERE r.counts AND ` + scope.where("r", &p) + `
		), steps AS (
			SELECT f.signature_id, f.tests, f.phase, r.step, count(*) FILTER (WHERE f.flaked) AS flaked,
				count(*) FILTER (WHERE NOT f.flaked) AS failed, count(*) FILTER (WHERE r.cause_id = f.signature_id) AS lost
			FROM selected r JOIN LATERAL (
				SELECT signature_id, coalesce(array_agg(test_id) FILTER (WHERE test_id IS NOT NULL), '{0}') AS tests,
					bool_and(role = 'flake') AS flaked, min(phase COLLATE "C") AS phase
				FROM failures WHERE run_id = r.id GROUP BY signature_id) f ON true
			GROUP BY 1, 2, 3, 4
		), reporters AS (
			SELECT signature_id, array_agg(DISTINCT test) AS tests FROM steps, unnest(tests) test GROUP BY 1
		), tallies AS (
			SELECT signature_id, ` + earliestPhase(&p) + ` AS phase,
				array_agg(step) AS steps, array_agg(flaked) AS flaked, array_agg(failed) AS failed, array_agg(lost) AS lost
			FROM steps f GROUP BY signature_id HAVING sum(flaked + lost) > 0)
		SELECT signature_id, (SELECT title FROM signatures WHERE id = signature_id), phase, tests, steps, flaked, failed, lost
		FROM tallies JOIN reporters USING (signature_id)`
	rows, _ := s.pool.Query(ctx, query, p...)
	seen, err := pgx.CollectRows(rows, pgx.RowToStructByPos[signatureSteps])
	if err != nil {
		return nil, fmt.Errorf("tally the flakes of signatures: %w", err)
	}
	return seen, nil
}

// exposedRuns counts a scope's runs by their tests, and by each phase that they reached.
func (s *Store) exposedRuns(ctx context.Context, scope Scope) (runsBySet, map[ci.Phase][TrendSteps]int, error) {
	var p params
	query := `SELECT coalesce(r.test_set_id, 0), coalesce(r.phase, ''), ` + scope.trendStep(&p) + `, count(*)
		FROM runs r WHERE r.counts AND ` + scope.where("r", &p) + ` GROUP BY 1, 2, 3`
	var (
		set           int32
		got           ci.Phase
		step, runs    int
		sets, reached = runsBySet{}, map[ci.Phase][TrendSteps]int{}
	)
	rows, _ := s.pool.Query(ctx, query, p...)
	_, err := pgx.ForEachRow(rows, []any{&set, &got, &step, &runs}, func() error {
		if set != 0 {
			sets.add(set, step, runs)
		}
		for _, phase := range ci.Phases {
			if steps := reached[phase]; got.Reached(phase) {
				steps[step] += runs
				reached[phase] = steps
			}
		}
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("count runs by their tests and phase: %w", err)
	}
	return sets, reached, nil
}
