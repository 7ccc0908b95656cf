package view

import (
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// SignaturesQuery asks for the signatures that runs show.
type SignaturesQuery struct {
	Filter
	Paging
	Role  string `query:"role" enum:"cause,effect,flake,informing,any" default:"any" page:"cause" doc:"Count a run only where the signature had this role"`
	Title string `query:"title" doc:"Part of the title or the component, in any case"`
}

// SignatureSummary is a signature with the runs in a window that show it.
type SignatureSummary struct {
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	Component *string   `json:"component"`
	Runs      int       `json:"runs"`
	Led       int       `json:"led" doc:"Runs in which it is the leading cause"`
	FirstSeen time.Time `json:"first_seen" doc:"In any stored run"`
	LastSeen  time.Time `json:"last_seen"`
	Trend     []int     `json:"trend" doc:"Runs in equal steps of the window, oldest first"`
	Bugs      []Bug     `json:"bugs"`
}

// SignatureList is part of a list of signatures.
type SignatureList struct {
	List[SignatureSummary]
	Window Window `json:"window"`
}

// SignatureQuery asks about one signature.
type SignatureQuery struct {
	Filter
	ID string `path:"id" doc:"A signature's id, present or former"`
}

// SignaturePage is a signature with its history.
type SignaturePage struct {
	ID          string          `json:"id" doc:"The present id"`
	Title       string          `json:"title"`
	Component   *string         `json:"component"`
	FirstSeen   *time.Time      `json:"first_seen" doc:"In any stored run"`
	LastSeen    *time.Time      `json:"last_seen" doc:"In any stored run"`
	Bugs        []Bug           `json:"bugs"`
	Regressions []Regression    `json:"regressions" doc:"Those of which it is the cause or an effect, the latest first"`
	Window      Window          `json:"window" doc:"Of all that follows"`
	Runs        int             `json:"runs" doc:"Runs that show it, in any role"`
	Led         int             `json:"led" doc:"Runs in which it is the leading cause"`
	Roles       []ci.Role       `json:"roles" doc:"The commonest first"`
	Phase       *ci.Phase       `json:"phase" doc:"A run counts in its rates once it has reached this phase"`
	Total       Rate            `json:"total" doc:"Over the runs of all jobs that count towards a payload"`
	Uncounted   *Uncounted      `json:"uncounted" doc:"Null unless only runs that count in no rate show it"`
	Tests       []string        `json:"tests" doc:"A few of the tests that it failed"`
	Examples    []Evidence      `json:"examples" doc:"Recent excerpts, each from another job"`
	Streams     []SignatureRate `json:"streams" doc:"Those that show it most"`
	Jobs        []JobShare      `json:"jobs" doc:"Those that show it"`
	CleanJobs   int             `json:"clean_jobs" doc:"How many other jobs could have shown it"`
	Companions  []Companion     `json:"seen_with" doc:"Causes and effects in a third or more of its newest runs"`
	Contrast    []Contrast      `json:"contrast" doc:"The lines that its runs hold and passing runs lack; empty if it failed no run"`
	Tracking    Tracking        `json:"tracking" doc:"Its fixes, suggested bugs and changes"`
	SignatureRules
}

// Uncounted says why a signature that runs show has no rate, and where to look instead.
type Uncounted struct {
	Why     string  `json:"why"`
	Payload *string `json:"payload" doc:"The newest on which an aggregator, or a job that is not followed, showed it; its page has a range and suspects"`
	Test    *string `json:"test" doc:"The test that it failed most, whose own results do count"`
}

// SignatureRate is a signature's rate on the payloads of one stream.
type SignatureRate struct {
	Stream   string         `json:"stream"`
	Payloads []PayloadShare `json:"payloads" doc:"Newest first"`
	Ranges   []StreamRange  `json:"ranges"`
}

// PayloadShare is the rate of a signature on one payload.
type PayloadShare struct {
	Tag   string          `json:"tag"`
	Phase ci.PayloadPhase `json:"phase"`
	Rate
}

// JobShare is the rate of a signature in one job.
type JobShare struct {
	Job string `json:"job"`
	Rate
}

// Companion is another signature in the same runs.
type Companion struct {
	SignatureID string  `json:"signature_id"`
	Title       string  `json:"title"`
	Role        ci.Role `json:"role"`
	Runs        int     `json:"runs"`
	Of          int     `json:"of" doc:"The runs that were looked at"`
}
