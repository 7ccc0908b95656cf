package view

import (
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// StreamQuery asks about one stream.
type StreamQuery struct {
	Filter
	Name           string `path:"stream" example:"4.22.0-0.nightly"`
	Infrastructure string `query:"infrastructure" enum:"in,out" default:"in" doc:"With out, runs that died in infrastructure are not counted at all"`
}

// RunFilter selects the stream's runs.
func (q StreamQuery) RunFilter() Filter {
	q.Stream = q.Name
	return q.Filter
}

// WithoutInfrastructure reports whether runs that died in infrastructure are left out.
func (q StreamQuery) WithoutInfrastructure() bool { return q.Infrastructure == "out" }

// PayloadsQuery asks for a stream's payloads.
type PayloadsQuery struct {
	StreamQuery
	Paging
}

// PayloadRate is a payload with its successes and failures, aggregators aside.
type PayloadRate struct {
	Tag     string          `json:"tag"`
	Phase   ci.PayloadPhase `json:"phase" doc:"The release controller's state; Unknown if only runs name the payload"`
	BuiltAt *time.Time      `json:"built_at"`
	Rate
	FailedIn     FailedIn      `json:"failed_in"`
	PullRequests *int          `json:"pull_requests" doc:"Since its predecessor; null when its changes are unknown"`
	Blocking     []string      `json:"failed_blocking_jobs"`
	LeadingCause *LeadingCause `json:"leading_cause" doc:"What led most of its failed runs"`
}

// FailedIn counts failed runs by how far they got.
type FailedIn struct {
	Infrastructure int `json:"infrastructure"`
	Install        int `json:"install"`
	Upgrade        int `json:"upgrade"`
	Test           int `json:"test"`
	Unknown        int `json:"unknown"`
}

// LeadingCause is a signature with the number of runs that it led.
type LeadingCause struct {
	SignatureID string `json:"signature_id"`
	Title       string `json:"title"`
	Runs        int    `json:"runs"`
}

// StreamSummary is the state of a stream at its newest end.
type StreamSummary struct {
	Name          string        `json:"name"`
	Release       string        `json:"release"`
	HasRuns       bool          `json:"has_runs" doc:"False when no followed job has run on it"`
	LastAccepted  *string       `json:"last_accepted" doc:"Null if no stored payload was accepted"`
	AcceptedBuilt *time.Time    `json:"last_accepted_built_at"`
	RejectedSince int           `json:"rejected_since" doc:"Rejected payloads after the last accepted one"`
	Recent        []PayloadRate `json:"recent_payloads" doc:"Newest first"`
	Total         Rate          `json:"total" doc:"Of the followed jobs, over the recent payloads"`
}

// Decided returns the newest of the recent payloads that was accepted or rejected. It is zero if none was.
func (s StreamSummary) Decided() PayloadRate {
	for _, p := range s.Recent {
		if p.Phase == ci.Accepted || p.Phase == ci.Rejected {
			return p
		}
	}
	return PayloadRate{}
}

// StreamsQuery asks for streams.
type StreamsQuery struct {
	Filter
	Paging
}

// StreamPage is a stream over a window of payloads.
type StreamPage struct {
	StreamSummary
	Window         Window        `json:"window"`
	Infrastructure string        `json:"infrastructure" enum:"in,out"`
	Payloads       []PayloadRate `json:"payloads" doc:"All in the window, newest first"`
	Ranges         []StreamRange `json:"ranges"`
	Fixes          []VerifiedFix `json:"fixes" doc:"Those verified in the drawn payloads"`
	Spells         []Spell       `json:"spells" doc:"Rises that this stream's payloads did not bring"`
	Causes         []HeatRow     `json:"causes" doc:"The commonest causes, by recent payload"`
	MoreCauses     int           `json:"more_causes" doc:"How many rarer causes are left out"`
	Unexplained    []HeatCell    `json:"unexplained" doc:"Failed runs in which no cause was found, by recent payload"`
	Jobs           []HeatRow     `json:"jobs" doc:"Each job, by recent payload"`
}

// StreamRange is where a regression entered a stream, and where it left.
type StreamRange struct {
	SignatureID string     `json:"signature_id"`
	Title       string     `json:"title"`
	Verdict     ci.Verdict `json:"verdict"`
	LastGood    *string    `json:"last_good"`
	FirstBad    string     `json:"first_bad"`
	FixedIn     *string    `json:"fixed_in"`
}

// Spell is the recent payloads whose runs an outage, or a fault of the version upgraded from, failed.
type Spell struct {
	SignatureID string     `json:"signature_id"`
	Title       string     `json:"title"`
	Verdict     ci.Verdict `json:"verdict"`
	First       string     `json:"first"`
	Last        string     `json:"last"`
}

// HeatRow is a signature or a job, with a cell for each recent payload in their order.
type HeatRow struct {
	ID       string     `json:"id" doc:"A signature's id or a job's name"`
	Title    string     `json:"title"`
	Failures int        `json:"failures"`
	Cells    []HeatCell `json:"cells"`
}

// HeatCell counts the runs that could have shown something, and those that did.
type HeatCell struct {
	Runs     int `json:"runs"`
	Failures int `json:"failures"`
}

// NewestRejected returns the tag of the first rejected payload among a stream's newest.
func NewestRejected(stream string, newest []PayloadRate) (string, error) {
	for _, p := range newest {
		if p.Phase == ci.Rejected {
			return p.Tag, nil
		}
	}
	return "", ci.Errorf(ci.ErrNotFound, "none of the newest %d payloads of %s was rejected", len(newest), stream)
}
