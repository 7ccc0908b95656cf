package view

import (
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// MaxNote is the most characters in a conclusion's note.
const MaxNote = 1000

// Conclusion is what a person has decided about a payload or a suspect.
type Conclusion struct {
	ID         int64             `json:"id"`
	Payload    string            `json:"payload" doc:"The one that it was drawn on, which may be another of the same regression"`
	Kind       ci.ConclusionKind `json:"kind" enum:"confirm,clear,outage,note"`
	Suspect    *NamedChange      `json:"suspect" doc:"Null for an outage or a note"`
	Signatures []string          `json:"signatures" doc:"Of the causes that it is about"`
	Note       *string           `json:"note"`
	Actor      string            `json:"actor"`
	At         time.Time         `json:"at"`
	Deed       string            `json:"deed" doc:"What the actor did, in words"`
}

// NamedChange is a change that a person or kept advice names.
type NamedChange struct {
	Name    string  `json:"name"`
	URL     *string `json:"url"`
	Subject string  `json:"subject"`
}

// AddConclusion records a conclusion on a payload.
type AddConclusion struct {
	Tag  string `path:"tag"`
	Body ConclusionBody
}

// ConclusionBody is what a person says.
type ConclusionBody struct {
	Kind      ci.ConclusionKind `json:"kind" enum:"confirm,clear,outage,note"`
	Suspect   string            `json:"suspect,omitempty" doc:"To confirm or clear: org/repo#12, a URL, or an image as the suspects name it"`
	Signature string            `json:"signature,omitempty" doc:"One of the payload's causes. By default all blocking ones, and for confirm those that name the suspect, or else the weightiest."`
	Note      string            `json:"note,omitempty" doc:"At most 1,000 characters"`
}

// RemoveConclusion undoes a conclusion.
type RemoveConclusion struct {
	Tag string `path:"tag" doc:"The payload that it was drawn on"`
	ID  int64  `path:"id"`
}

// ConclusionChange answers the recording or the undoing of a conclusion.
type ConclusionChange struct {
	Conclusion Conclusion `json:"conclusion"`
	Changed    bool       `json:"changed" doc:"False if it only repeats the payload's latest conclusion"`
	Message    string     `json:"message"`
}

// KeptAdvice is the advice on a payload as it stood at its verdict, and how it turned out.
type KeptAdvice struct {
	Payload     string          `json:"payload"`
	Phase       ci.PayloadPhase `json:"phase"`
	KeptAt      time.Time       `json:"kept_at"`
	Advice      ci.Advice       `json:"advice" enum:"revert,investigate,revert-nothing"`
	Summary     string          `json:"summary"`
	Suspect     *NamedChange    `json:"suspect" doc:"The change to revert or to start with"`
	Probability *float64        `json:"probability" doc:"The suspect's, for the cause that it was blamed for"`
	Mark        advice.Mark     `json:"mark" enum:"right,wrong,unsettled,unscored"`
	Why         string          `json:"why" doc:"The reason for the mark"`
}

// TrackRecordQuery asks how the advice has turned out.
type TrackRecordQuery struct {
	Window string `query:"window" default:"90d" doc:"An age such as 14d, counted back from now; dates such as 2026-07-01..2026-07-13; or all"`
	Paging
}

// TrackRecord is how the kept advice has turned out.
type TrackRecord struct {
	Window  Window        `json:"window"`
	Tallies []AdviceTally `json:"tallies" doc:"Of the whole window"`
	List[KeptAdvice]
}

// AdviceTally counts the marks of one kind of advice.
type AdviceTally struct {
	Advice    ci.Advice `json:"advice" enum:"revert,investigate,revert-nothing"`
	Named     bool      `json:"named" doc:"The advice named a change"`
	Right     int       `json:"right"`
	Wrong     int       `json:"wrong"`
	Unsettled int       `json:"unsettled"`
	Unscored  int       `json:"unscored" doc:"It rested on a person's conclusion"`
}
