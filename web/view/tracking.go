package view

import "github.com/flaketrail/flaketrail/internal/ci"

// TrackingQuery asks about the bugs and fixes of a signature.
type TrackingQuery struct {
	ID     string `path:"id" doc:"A signature's id, present or former"`
	Search bool   `query:"search" page:"true" doc:"Also search the trackers for bugs to suggest, which can take seconds"`
}

// Tracking is what is being done about a signature.
type Tracking struct {
	Suggestions []BugSuggestion `json:"suggestions" doc:"Bugs that a person may want to link"`
	Fixes       []Fix           `json:"fixes" doc:"Every arrival of a fix in a stream"`
	NamedFixes  []NamedFix      `json:"named_fixes"`
	BySource    bool            `json:"by_source" doc:"The fault follows the version upgraded from, so the fix is judged there"`
	Streams     []StreamFix     `json:"streams" doc:"How the fix stands in each stream in which the signature failed"`
	History     []AuditEntry    `json:"history" doc:"The latest changes to its links and rules"`
}

// SignatureBugs is a signature with its bugs, and all about them.
type SignatureBugs struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Bugs  []Bug  `json:"bugs"`
	Tracking
	Unsearched []string `json:"unsearched" doc:"Why some trackers could not be searched"`
}

// BugSuggestion is a bug that may be a signature's. A person decides.
type BugSuggestion struct {
	Bug
	Reason string `json:"reason"`
}

// Fix is the arrival of a fix in one stream.
type Fix struct {
	Payload    string  `json:"payload" doc:"The first that holds it"`
	Name       *string `json:"name" doc:"The pull request, as org/repo#12; null if a person named the payload"`
	URL        *string `json:"url"`
	Subject    *string `json:"subject"`
	Reason     string  `json:"reason" doc:"Why it counts as the fix"`
	RevertedIn *string `json:"reverted_in"`
}

// NamedFix is a pull request or a payload that a person named as the fix.
type NamedFix struct {
	Ref     string `json:"ref"`
	NamedBy string `json:"named_by"`
	Found   bool   `json:"found" doc:"False for a pull request that no stored changelog lists yet"`
}

// StreamFix is how a fix stands in one stream, as of its newest payload.
type StreamFix struct {
	FixState
	Since           *string      `json:"since" doc:"The payload from which the state holds"`
	Fix             *Fix         `json:"fix" doc:"The one that is judged; null if the stream holds none"`
	Before          Rate         `json:"before" doc:"The rate from which runs_needed follows"`
	RunsNeeded      int          `json:"runs_needed"`
	CleanRuns       int          `json:"clean_runs" doc:"With the fix, since the last failure"`
	UnknownPayloads int          `json:"unknown_payloads" doc:"Payloads whose changes are unknown, and so could hold the fix"`
	Payloads        []PayloadFix `json:"payloads" doc:"Oldest first; empty while there is no fix"`
}

// PayloadFix is how a fix stands in one payload.
type PayloadFix struct {
	Tag string `json:"tag"`
	FixState
	Runs     int `json:"runs" doc:"Of the jobs that have shown the signature, that got as far as its phase"`
	Failures int `json:"failures"`
}

// VerifiedFix is a payload in which a signature was found fixed.
type VerifiedFix struct {
	Payload     string `json:"payload"`
	SignatureID string `json:"signature_id"`
	Title       string `json:"title"`
}

// RefBody is the body of a request that names a bug or a fix.
type RefBody struct {
	_   struct{} `additionalProperties:"true"`
	Ref string   `json:"ref" doc:"Any spelling of a bug; for a fix, a pull request or a payload's tag"`
}

// AddReference asks to link a bug or to name a fix.
type AddReference struct {
	ID   string `path:"id" doc:"A signature's id, present or former"`
	Body RefBody
}

// RemoveBug asks to unlink a bug.
type RemoveBug struct {
	ID  string `path:"id" doc:"A signature's id, present or former"`
	Key string `path:"key" doc:"Any spelling of the bug, escaped"`
}

// RemoveFix asks to withdraw a named fix.
type RemoveFix struct {
	ID  string `path:"id" doc:"A signature's id, present or former"`
	Ref string `query:"ref" required:"true" doc:"The pull request or the payload that was named"`
}

// LinkChange is a signature's bugs and fixes after a change.
type LinkChange struct {
	SignatureBugs
	Changed bool   `json:"changed" doc:"False if it was so already"`
	Message string `json:"message" doc:"What happened, in a sentence"`
}

// DraftQuery asks for a bug to file.
type DraftQuery struct {
	ID string `path:"id" doc:"A signature's id, present or former"`
}

// Draft is a bug that a person may file. flaketrail itself writes to no tracker.
type Draft struct {
	SignatureID string      `json:"signature_id"`
	Title       string      `json:"title"`
	Component   *string     `json:"component"`
	Text        string      `json:"text" doc:"The description, as plain text that also reads as Markdown"`
	Forms       []DraftForm `json:"forms"`
	Problem     *string     `json:"problem" doc:"Why Jira's form is not among them"`
	Bugs        []Bug       `json:"bugs" doc:"Those that are linked already"`
}

// DraftForm is a tracker's form for a new bug, filled in.
type DraftForm struct {
	Tracker ci.Tracker `json:"tracker"`
	Place   string     `json:"place" doc:"The tracker or the repository"`
	URL     string     `json:"url"`
	Problem *string    `json:"problem" doc:"Always null: a form that cannot be filled in is not offered"`
}
