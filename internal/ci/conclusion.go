package ci

import (
	"fmt"
	"time"
)

// ConclusionKind is what a conclusion says.
type ConclusionKind string

// The kinds of conclusion.
const (
	ConfirmSuspect ConclusionKind = "confirm"
	ClearSuspect   ConclusionKind = "clear"
	DeclareOutage  ConclusionKind = "outage"
	LeaveNote      ConclusionKind = "note"
)

// NamesSuspect reports whether a conclusion of this kind is about a change.
func (k ConclusionKind) NamesSuspect() bool { return k == ConfirmSuspect || k == ClearSuspect }

// Conclusion is what a person has decided about a payload or a suspect.
type Conclusion struct {
	ID      int64
	Payload string
	Kind    ConclusionKind
	// Signatures are the causes that it is about. Whole extends it to all that failed Payload, known or not.
	Signatures []string
	Whole      bool
	FailedAt   time.Time // the start of the first run of Payload that showed one of them
	Suspect    *Suspect  // nil unless Kind names one
	Note       string
	Actor      string
	At         time.Time
}

// Deed says what the person did, such as "cleared org/repo#12".
func (c Conclusion) Deed() string {
	switch c.Kind {
	case ConfirmSuspect:
		return "confirmed " + c.Suspect.Name()
	case ClearSuspect:
		return "cleared " + c.Suspect.Name()
	case DeclareOutage:
		return "declared an outage"
	}
	return "left a note"
}

// Sentence says who concluded what, and when.
func (c Conclusion) Sentence() string {
	return fmt.Sprintf("On %s, %s %s.", c.At.UTC().Format("2 Jan 15:04 UTC"), c.Actor, c.Deed())
}
