package view

import "github.com/flaketrail/flaketrail/internal/ci"

// What FlakesQuery lists, and how it ranks it.
const (
	OfTests      = "tests"
	OfSignatures = "signatures"
	ByFlakeRate  = "rate"
	ByRunsLost   = "lost"
)

// FlakesQuery asks for the tests or the signatures that flake most or cost most runs.
type FlakesQuery struct {
	Filter
	Paging
	Of    string `query:"of" enum:"tests,signatures" default:"tests" doc:"What to list"`
	By    string `query:"by" enum:"rate,lost" default:"rate" page:"lost" doc:"Rank by the lower end of the flake rate's interval, or by runs lost"`
	Title string `query:"title" doc:"Part of a test's name or a signature's title, in any case"`
	// Many monitor tests flake in every run by design, and would fill the first pages.
	Show string `query:"show" enum:"all,intermittent" default:"all" page:"intermittent" doc:"With intermittent, none that flaked in four runs out of five or more, unless it is ranked by the runs that it cost"`
}

// Intermittent is the FlakesQuery.Show that leaves out what nearly always flakes.
const Intermittent = "intermittent"

// FlakeList is part of a ranking.
type FlakeList struct {
	List[Flake]
	Window Window `json:"window"`
}

// Flake is a test or a signature in a ranking.
type Flake struct {
	Title       string  `json:"title" doc:"A test's name or a signature's title"`
	SignatureID *string `json:"signature_id" doc:"Null for a test"`
	Results
	Lost    int         `json:"runs_lost" doc:"Failed runs whose leading cause it is, or reported"`
	FewRuns bool        `json:"few_runs" doc:"Its rate rests on too few runs, so it ranks after the others"`
	Trend   Trend       `json:"trend" doc:"Of flakes or of runs lost, as ranked"`
	Verdict *ci.Verdict `json:"verdict" doc:"Of a signature's rise in the window; null if it had none"`
	Bugs    []Bug       `json:"bugs" doc:"Those of a signature"`
}

// Results is how the runs ended that count and that could have shown something.
type Results struct {
	Runs        int      `json:"runs"`
	Passed      int      `json:"passed"`
	Flaked      int      `json:"flaked" doc:"It passed on retry. For a job: runs that passed with such a test."`
	Failed      int      `json:"failed"`
	PassRate    *float64 `json:"pass_rate" doc:"Null without runs, as are the other two"`
	FlakeRate   *float64 `json:"flake_rate"`
	FailureRate *float64 `json:"failure_rate"`
}

// NewResults works out the passes and the rates.
func NewResults(runs, flaked, failed int) Results {
	r := Results{Runs: runs, Passed: runs - flaked - failed, Flaked: flaked, Failed: failed}
	r.PassRate, r.FlakeRate, r.FailureRate = NewRate(r.Passed, runs).Rate, r.Flakes().Rate, r.Failures().Rate
	return r
}

// Flakes returns the flake rate with its interval.
func (r Results) Flakes() Rate { return NewRate(r.Flaked, r.Runs) }

// Failures returns the failure rate with its interval.
func (r Results) Failures() Rate { return NewRate(r.Failed, r.Runs) }

// Direction compares the later half of a window with the earlier.
type Direction string

// The directions. Flat says only that the runs show no lasting change beyond chance.
const (
	Rising  Direction = "rising"
	Falling Direction = "falling"
	Flat    Direction = "flat"
)

// Trend is a rate over the time of a window.
type Trend struct {
	Steps     []HeatCell `json:"steps" doc:"Equal spans of time, oldest first"`
	Earlier   Rate       `json:"earlier" doc:"The first half of the steps"`
	Later     Rate       `json:"later"`
	Direction *Direction `json:"direction" enum:"rising,falling,flat" doc:"Null if a half has too few runs to tell"`
}
