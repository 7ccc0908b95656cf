package view

import (
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// PayloadResults is the results on one payload.
type PayloadResults struct {
	Tag    string          `json:"tag"`
	Stream string          `json:"stream"`
	Phase  ci.PayloadPhase `json:"phase"`
	Results
}

// VariantResults is the results in the jobs that share one value of a variant.
type VariantResults struct {
	Dimension ci.Dimension `json:"dimension"`
	Value     string       `json:"value"`
	Results
}

// JobSummary is the results in one job, under all its names.
type JobSummary struct {
	Name    string     `json:"name" doc:"The one under which it last ran"`
	Former  []string   `json:"former_names" doc:"Its other names in the window"`
	Release *string    `json:"release"`
	Variant ci.Variant `json:"variant"`
	Results
	Uncounted int       `json:"uncounted" doc:"Runs that count in no payload's rates"`
	Trend     Trend     `json:"trend" doc:"Of failures"`
	LastRun   time.Time `json:"last_run"`
}

// TestQuery asks about a test.
type TestQuery struct {
	Filter
	Name string `query:"name" doc:"A test's whole name, or words of it"`
}

// TestPage is a test, or the tests that a name may mean.
type TestPage struct {
	Name           string      `json:"name" doc:"As asked for"`
	Test           *TestReport `json:"test" doc:"Null unless a test has exactly this name"`
	Candidates     []string    `json:"candidates" doc:"Otherwise the names that hold every word, the shortest first"`
	MoreCandidates bool        `json:"more_candidates" doc:"Still more names hold them"`
}

// TestReport is a test over the runs in a window that count and that executed it.
type TestReport struct {
	Suites []string `json:"suites" doc:"Its worst result in any of them stands for a run"`
	Window Window   `json:"window"`
	Results
	FlakeTrend   Trend            `json:"flake_trend"`
	FailureTrend Trend            `json:"failure_trend"`
	NotExecuted  int              `json:"not_executed" doc:"Runs that count and have no result of it"`
	Payloads     []PayloadResults `json:"payloads" doc:"Of the streams that executed it, newest first"`
	Variants     []VariantResults `json:"variants"`
	Jobs         []JobSummary     `json:"jobs"`
	Signatures   []TestSignature  `json:"signatures" doc:"The commonest first"`
	SippyURL     *string          `json:"sippy_url" doc:"For the newest release that executed it"`
}

// TestSignature is one way in which a test failed or flaked.
type TestSignature struct {
	ID       string    `json:"id"`
	Title    string    `json:"title"`
	Role     ci.Role   `json:"role" doc:"Its commonest"`
	Runs     int       `json:"runs"`
	Lost     int       `json:"runs_lost" doc:"Failed runs that it led"`
	LastSeen time.Time `json:"last_seen"`
	Newest   Evidence  `json:"evidence" doc:"From its newest run"`
	Bugs     []Bug     `json:"bugs"`
}

// JobsQuery asks for the jobs that ran in a window.
type JobsQuery struct {
	Filter
	Paging
}

// JobList is part of a list of jobs.
type JobList struct {
	List[JobSummary]
	Window Window `json:"window"`
}

// JobQuery asks about one job.
type JobQuery struct {
	Filter
	Name string `path:"name" doc:"A job's name, present or former"`
}

// JobPage is a job under all its names.
type JobPage struct {
	JobSummary
	Window     Window           `json:"window"`
	Names      []JobName        `json:"names" doc:"The present one first"`
	Payloads   []PayloadResults `json:"payloads" doc:"Newest first"`
	Jumps      []Jump           `json:"jumps" doc:"Rises in its rate of failure, the latest first"`
	Causes     []Flake          `json:"causes" doc:"The signatures that cost it runs, the costliest first"`
	Flakes     []Flake          `json:"flakes" doc:"The tests that flaked in it, ranked by flake rate"`
	HistoryURL *string          `json:"prow_url" doc:"Prow's list of its runs"`
}

// JobName is one of a job's names.
type JobName struct {
	Name     string    `json:"name"`
	FirstRun time.Time `json:"first_run" doc:"Of all stored runs"`
	LastRun  time.Time `json:"last_run" doc:"Of all stored runs"`
	Results
}

// RunFilter selects the job's runs. A job has one release and one variant, so those filters do not apply.
func (q JobQuery) RunFilter() Filter { return Filter{Job: q.Name, Stream: q.Stream, Window: q.Window} }
