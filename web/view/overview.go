package view

import "github.com/flaketrail/flaketrail/internal/ci"

// OverviewQuery asks for the front page.
type OverviewQuery struct{ Filter }

// Overview is what needs attention now.
type Overview struct {
	Freshness      Freshness          `json:"freshness"`
	Window         Window             `json:"window"`
	Streams        []StreamSummary    `json:"streams" doc:"Those with runs in the window or whose newest payload is rejected, the ones with most rejections first"`
	Rejections     []Rejection        `json:"rejections" doc:"The advice on each of those streams' newest payload, if it is rejected"`
	Regressions    []Regression       `json:"regressions" doc:"The open ones, those that cost the most runs first"`
	Jumps          []Jump             `json:"jumps" doc:"Open rises in the failure rates of jobs that no listed regression explains"`
	QuietStreams   int                `json:"quiet_streams" doc:"How many other streams there are"`
	HasEarlierRuns bool               `json:"has_earlier_runs" doc:"Whether any run is stored from before the window; if not, every cause looks new"`
	NewCauses      []SignatureSummary `json:"new_causes" doc:"Leading causes first seen in the window that have no bug and are no shift of wording: at most 50, those that led most runs first"`
}

// Rejection is what to do about a rejected payload.
type Rejection struct {
	Stream  string    `json:"stream"`
	Tag     string    `json:"tag"`
	Advice  ci.Advice `json:"advice" enum:"revert,investigate,revert-nothing"`
	Summary string    `json:"summary" doc:"As on the payload's page"`
}
