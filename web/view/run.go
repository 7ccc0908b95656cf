package view

import (
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// RunSummary is what a list shows of a run.
type RunSummary struct {
	Job         string      `json:"job"`
	BuildID     string      `json:"build_id"`
	Kind        ci.RunKind  `json:"kind"`
	Outcome     ci.Outcome  `json:"outcome" enum:"success,failure,aborted,error,running,lost"`
	Aggregator  bool        `json:"aggregator" doc:"It only judges other runs"`
	Counts      bool        `json:"counts" doc:"It counts in its payload's rates"`
	Stream      *string     `json:"stream"`
	Payload     *string     `json:"payload" doc:"Null for a run that counts towards no payload"`
	FromPayload *string     `json:"from_payload"`
	StartedAt   time.Time   `json:"started_at"`
	FinishedAt  *time.Time  `json:"finished_at"`
	Phase       *ci.Phase   `json:"phase" doc:"How far it got; null when nothing tells"`
	Cause       *string     `json:"cause" doc:"The leading signature's id; null on a failed run means unexplained"`
	CauseTitle  *string     `json:"cause_title"`
	Tests       *TestCounts `json:"tests" doc:"Null when it has no test results"`
}

// TestCounts are a run's tests, merged over its JUnit files.
type TestCounts struct {
	Passed int `json:"passed"`
	Failed int `json:"failed"`
	Flaked int `json:"flaked"`
}

// RunsQuery asks for runs.
type RunsQuery struct {
	Filter
	Paging
	Payload     string     `query:"payload" doc:"Only runs of this payload"`
	FromPayload string     `query:"from_payload" doc:"Only upgrades from this payload"`
	Signature   string     `query:"signature" doc:"Only runs that show this signature, in any role"`
	Test        string     `query:"test" doc:"Only runs in which the test of this name failed or flaked"`
	Outcome     ci.Outcome `query:"outcome" enum:"success,failure,aborted,error,running,lost"`
	Phase       ci.Phase   `query:"phase" enum:"infrastructure,install,upgrade,test" doc:"Only runs that got this far and no further"`
	Counted     bool       `query:"counted" doc:"Only runs that count in their payload's rates"`
	Unexplained bool       `query:"unexplained" doc:"Only failed runs without a cause"`
}

// RunTable is the part of a list of runs that a page's table shows.
type RunTable struct {
	Runs      []RunSummary
	Total     int
	Window    Window
	Signature string // the title of the signature asked for
}
