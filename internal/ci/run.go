package ci

import "time"

// Outcome is how a run ended.
type Outcome string

// The outcomes of a run.
const (
	Success Outcome = "success"
	Failed  Outcome = "failure"
	Aborted Outcome = "aborted"
	Errored Outcome = "error" // Prow could not run the pod
	Running Outcome = "running"
	Lost    Outcome = "lost" // it never reported an end
)

// RunKind says why a run was started.
type RunKind string

// The kinds of run. Only Periodic and Postsubmit test merged code.
const (
	Periodic    RunKind = "periodic"
	Postsubmit  RunKind = "postsubmit"
	Presubmit   RunKind = "presubmit"
	Batch       RunKind = "batch"
	Rehearsal   RunKind = "rehearsal"
	PayloadTest RunKind = "payload-test" // started by /payload on a pull request
)

// RunKey identifies a run, whichever bucket holds it.
type RunKey struct {
	Job     string
	BuildID string
}

func (k RunKey) String() string { return k.Job + "/" + k.BuildID }

// Location is where a run's files lie.
type Location struct {
	RunKey
	Bucket string // empty for a local folder
	Path   string // the run's prefix in the bucket, without a final slash
}

// Run is one execution of a Prow job, as its metadata describes it.
type Run struct {
	Location
	Kind        RunKind
	Outcome     Outcome
	Description string // Prow's reason for a run that left no log
	Aggregator  bool   // it only judges other runs
	// Unfollowed says that the run is read only because its blocking job failed.
	// Its job's other runs are not, so counting it would bend every rate.
	Unfollowed  bool
	Target      string // ci-operator's target, which names the folder under artifacts/
	Cluster     string // the build farm
	StartedAt   time.Time
	FinishedAt  time.Time // zero while running or lost
	Payload     string    // empty when the run counts towards no payload
	FromPayload string
	Pulls       []Pull
	// Settled is false while the run's files may still change, so that it is read again.
	Settled bool
	Gaps    []Gap // metadata that could not be read
}

// Counts reports whether the run counts in its payload's rates.
func (r Run) Counts() bool {
	return r.Payload != "" && !r.Aggregator && !r.Unfollowed && (r.Outcome == Success || r.Outcome == Failed)
}

// Pull is an unmerged pull request that a run tested.
type Pull struct {
	Repo   string `json:"repo"` // org/repo
	Number int    `json:"number"`
	URL    string `json:"url"`
	Title  string `json:"title"`
}

// Job is what a job's name says about it.
type Job struct {
	Name    string
	Family  string // the name that the job shares across its renames
	Release string // such as 4.22; empty if the name has none
	Variant Variant
}
