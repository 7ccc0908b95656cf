package view

import "github.com/flaketrail/flaketrail/internal/ci"

// Contrast is what one kind of artifact holds in a signature's runs and lacks in passing runs.
type Contrast struct {
	Source      string         `json:"source" enum:"journal,log" doc:"Node journals, or the build log with the steps' logs"`
	FailedRuns  int            `json:"failed_runs" doc:"The signature's newest failed runs that have this source"`
	PassingRuns int            `json:"passing_runs" doc:"Sampled passing runs of the same jobs that have it; without one, no line is offered"`
	Missing     []ContrastGap  `json:"missing" doc:"The failed runs that lack it"`
	Lines       []ContrastLine `json:"lines" doc:"The most telling first"`
}

// ContrastGap is a run that could not be compared, and why.
type ContrastGap struct {
	Job     string     `json:"job"`
	BuildID string     `json:"build_id"`
	Why     ci.GapKind `json:"why"`
}

// ContrastLine is one run's line, and how many runs hold it apart from volatile values.
type ContrastLine struct {
	Evidence    Evidence `json:"evidence"`
	FailedRuns  int      `json:"failed_runs"`
	PassingRuns int      `json:"passing_runs"`
}
