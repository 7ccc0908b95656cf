package view

import (
	"slices"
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
	Payload        string     `query:"payload" doc:"Only runs of this payload"`
	FirstPayload   string     `query:"first_payload" doc:"With last_payload: only runs of one stream's payloads from this one on"`
	LastPayload    string     `query:"last_payload" doc:"With first_payload: only runs of payloads up to this one"`
	FromPayload    string     `query:"from_payload" doc:"Only upgrades from this payload"`
	Signature      string     `query:"signature" doc:"Only runs that show this signature"`
	Role           ci.Role    `query:"role" enum:"cause,effect,flake,informing" doc:"With signature: only where it had this role"`
	Bug            string     `query:"bug" doc:"Only the runs that this bug cost"`
	ShowsBug       string     `query:"shows_bug" doc:"Only runs that show a signature of this bug"`
	Test           string     `query:"test" doc:"Only runs in which the test of this name failed or flaked"`
	Outcome        ci.Outcome `query:"outcome" enum:"success,failure,aborted,error,running,lost"`
	Phase          ci.Phase   `query:"phase" enum:"infrastructure,install,upgrade,test" doc:"Only runs that got this far and no further"`
	Reached        ci.Phase   `query:"reached" enum:"infrastructure,install,upgrade,test" doc:"Only runs that got at least this far"`
	Counted        bool       `query:"counted" doc:"Only runs that count in their payload's rates"`
	Unexplained    bool       `query:"unexplained" doc:"Only failed runs without a cause"`
	Infrastructure string     `query:"infrastructure" enum:"in,out" default:"in" doc:"With out, none that died in infrastructure"`
}

// RunTable is the part of a list of runs that a page's table shows.
type RunTable struct {
	Runs      []RunSummary
	Total     int
	Window    Window
	Signature string // the title of the signature asked for
}

// RunQuery asks for one run.
type RunQuery struct {
	Job     string `path:"job"`
	BuildID string `path:"build_id"`
}

// RunPage is a run with all that was read of it.
type RunPage struct {
	RunSummary
	Variant     ci.Variant `json:"variant"`
	Description *string    `json:"description" doc:"Prow's reason for a run that left no log"`
	Cluster     *string    `json:"cluster" doc:"The build farm"`
	Pulls       []ci.Pull  `json:"pulls" doc:"The unmerged pull requests that it tested"`
	Failures    []Failure  `json:"failures" doc:"The leading cause first"`
	Timeline    []ci.Span  `json:"timeline"`
	Gaps        []ci.Gap   `json:"gaps" doc:"What could not be read, and why"`
	Logs        []Evidence `json:"logs" doc:"The parts of its logs that are kept"`
	Members     []Member   `json:"members" doc:"The runs that a failed aggregator judged"`
	Links       RunLinks   `json:"links"`

	ResultsMissing bool `json:"results_missing" doc:"Some test results were not uploaded or could not be read, so tests counts too few"`
}

// Member is a run that an aggregator judged.
type Member struct {
	RunRef
	URL    *string     `json:"url" doc:"Its page in Prow"`
	Run    *RunSummary `json:"run" doc:"Null if it is not stored"`
	Failed []string    `json:"failed_tests" doc:"Of the first 50 tests for which the aggregator failed the payload"`
	Passed []string    `json:"passed_tests" doc:"Of the same tests"`
}

// RunLinks lead to a run on other sites. They are null for a run read from a folder.
type RunLinks struct {
	Prow       *string `json:"prow"`
	Artifacts  *string `json:"artifacts"`
	JobHistory *string `json:"job_history"`
	Sippy      *string `json:"sippy"`
}

// Failure is one thing that went wrong in a run.
type Failure struct {
	SignatureID string    `json:"signature_id"`
	Title       string    `json:"title"`
	Role        ci.Role   `json:"role" enum:"cause,effect,flake,informing"`
	Phase       ci.Phase  `json:"phase" doc:"The phase that a run must reach to show it"`
	Test        *string   `json:"test"`
	Evidence    Evidence  `json:"evidence"`
	FirstSeen   time.Time `json:"first_seen" doc:"Start of the first stored run with this signature"`
	Bugs        []Bug     `json:"bugs"`
}

// WithRole returns the run's failures in one role.
func (r RunPage) WithRole(role ci.Role) []Failure {
	return slices.DeleteFunc(slices.Clone(r.Failures), func(f Failure) bool { return f.Role != role })
}

// RunRef identifies a run.
type RunRef struct {
	Job     string `json:"job"`
	BuildID string `json:"build_id"`
}
