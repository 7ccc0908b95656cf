package view

import (
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// BugsQuery asks for the linked bugs.
type BugsQuery struct {
	Filter
	Paging
}

// BugSummary is a bug with its signatures, and what they did in a window.
type BugSummary struct {
	Bug
	Signatures []BugSignature `json:"signatures"`
	Runs       int            `json:"runs" doc:"Runs that show one of its signatures, in any role"`
	RunsLost   int            `json:"runs_lost" doc:"Failed runs of merged code whose leading cause is one of them"`
	LastSeen   *time.Time     `json:"last_seen" doc:"In any stored run"`
}

// BugSignature is one of a bug's signatures.
type BugSignature struct {
	ID        string      `json:"id"`
	Title     string      `json:"title"`
	Via       string      `json:"via" doc:"The linked bug: this one, or a duplicate of it"`
	LastSeen  *time.Time  `json:"last_seen"`
	Withdrawn bool        `json:"withdrawn" doc:"Its rule was deleted, so no run can show it"`
	Streams   []StreamFix `json:"streams" doc:"How its fix stands; empty in the list of all bugs"`
}

// BugList is part of the list of linked bugs.
type BugList struct {
	List[BugSummary]
	Window Window `json:"window"`
}

// BugQuery asks about one bug.
type BugQuery struct {
	Filter
	Key string `path:"key" doc:"Any spelling of a bug, escaped"`
}

// BugPage is a bug with its history.
type BugPage struct {
	BugSummary
	Window  Window          `json:"window"`
	Streams []SignatureRate `json:"streams" doc:"The rate of any of its signatures, in the streams that show them most"`
	History []AuditEntry    `json:"history" doc:"The latest changes to its links"`
	Payload *string         `json:"payload" doc:"If the key names a pull request: the first stored payload that brought it"`
}

// TriageQuery asks for the day's work.
type TriageQuery struct{ Filter }

// Triage is the day's work. Each list starts with what lost the most runs.
type Triage struct {
	Window       Window          `json:"window"`
	NoBug        []UnlinkedCause `json:"no_bug" doc:"Leading causes with no bug"`
	StillFailing []BugSummary    `json:"still_failing" doc:"Closed bugs with a signature that still fails and has no open bug"`
	Gone         []BugSummary    `json:"gone" doc:"Open bugs whose signatures have all gone"`
}

// UnlinkedCause is a leading cause with no bug.
type UnlinkedCause struct {
	SignatureID string      `json:"signature_id"`
	Title       string      `json:"title"`
	RunsLost    int         `json:"runs_lost"`
	LastSeen    time.Time   `json:"last_seen"`
	Verdict     *ci.Verdict `json:"verdict" doc:"Of its latest regression"`
	Ended       bool        `json:"ended" doc:"That regression has ended"`
	UnknownBug  *string     `json:"unknown_bug" doc:"A key that is linked, and that its tracker does not know"`
}

// AuditQuery asks who changed what.
type AuditQuery struct {
	Paging
	Signature string `query:"signature" doc:"Only changes to this signature, or to those merged into it"`
	Subject   string `query:"subject" doc:"Only changes that concern this bug's key, fix or rule's id"`
}

// AuditEntry is one change of a link or a rule.
type AuditEntry struct {
	At          time.Time      `json:"at"`
	Actor       string         `json:"actor"`
	Action      ci.AuditAction `json:"action"`
	SignatureID *string        `json:"signature_id"`
	Subject     string         `json:"subject" doc:"A bug's key, a fix's URL or tag, a rule's id, or a conclusion's payload"`
	Detail      *string        `json:"detail"`
}

// EventsQuery asks for what was announced.
type EventsQuery struct{ Paging }

// Event is one announcement.
type Event struct {
	ID    string       `json:"id"`
	At    time.Time    `json:"at"`
	Kind  ci.EventKind `json:"kind" enum:"regression,fixed,came-back,stale,rejected,advice-changed"`
	Title string       `json:"title"`
	Body  string       `json:"body"`
	Path  string       `json:"path" doc:"Of the page that tells more"`
}
