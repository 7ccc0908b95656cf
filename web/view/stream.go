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
