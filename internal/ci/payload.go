package ci

import (
	"cmp"
	"fmt"
	"strings"
)

// PayloadPhase is the release controller's state of a payload.
type PayloadPhase string

// The phases of a payload.
const (
	Pending      PayloadPhase = "Pending"
	Ready        PayloadPhase = "Ready"
	Accepted     PayloadPhase = "Accepted"
	Rejected     PayloadPhase = "Rejected"
	NeverBuilt   PayloadPhase = "Failed"
	UnknownPhase PayloadPhase = "Unknown" // known only from the runs that name it
)

// Payload is one tagged build in a stream, as the release controller describes it.
type Payload struct {
	Tag        string
	Stream     string
	Phase      PayloadPhase
	PullSpec   string
	Controller string // base URL of the release controller that lists it
	Results    []JobResult
}

// ResultState is the release controller's state of a verification job.
type ResultState string

// The states of a job result.
const (
	ResultPending   ResultState = "Pending"
	ResultSucceeded ResultState = "Succeeded"
	ResultFailed    ResultState = "Failed"
)

// JobResult is the release controller's word on one verification job of a payload.
type JobResult struct {
	Name     string      `json:"name"` // the short verify name, not the Prow job's
	Blocking bool        `json:"blocking"`
	State    ResultState `json:"state"`
	Retries  int         `json:"retries"`
	Attempts []Attempt   `json:"attempts"` // the one that decides first; empty before the job starts
}

// Attempt is one run that a JobResult names. The bucket may not hold it.
type Attempt struct {
	Job     string `json:"job"`
	BuildID string `json:"build_id"`
	URL     string `json:"url"`
}

// Changelog is what a payload changed since an earlier one.
type Changelog struct {
	From    string
	Changes []Change
}

// ChangeKind says how a payload's content changed.
type ChangeKind string

// The kinds of change.
const (
	PullRequest  ChangeKind = "pull-request"
	RebuiltImage ChangeKind = "rebuilt-image"
	OSImage      ChangeKind = "os-image"
)

// Change is one entry of a changelog. A pull request appears once, with all its images.
type Change struct {
	Kind    ChangeKind `json:"kind"`
	URL     string     `json:"url"`
	Repo    string     `json:"repo"`   // org/repo; empty if unknown
	Number  int        `json:"number"` // of a pull request
	Subject string     `json:"subject"`
	Images  []string   `json:"images"`
	Bugs    []string   `json:"bugs"` // keys such as OCPBUGS-123 and BZ-1706632
	// Packages are those that an OS image changed. They are nil until they have been read.
	Packages []Package `json:"packages,omitempty"`
}

// Package is an RPM that changed in an OS image.
type Package struct {
	Image string `json:"image"` // such as rhel-coreos-10
	Name  string `json:"name"`
	Old   string `json:"old"` // empty if it was added
	New   string `json:"new"` // empty if it was removed
}

// Name is org/repo#12 for a pull request, and otherwise the images, or the first of many.
func (c Change) Name() string {
	if c.Kind == PullRequest && c.Repo != "" {
		return fmt.Sprintf("%s#%d", c.Repo, c.Number)
	}
	if len(c.Images) > 2 {
		return fmt.Sprintf("%s and %d more images", c.Images[0], len(c.Images)-1)
	}
	return cmp.Or(strings.Join(c.Images, ", "), c.Repo, string(c.Kind))
}
