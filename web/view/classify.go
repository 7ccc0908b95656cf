package view

import (
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/paste"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
)

// MaxAttachments bounds the files that one request may classify together.
const MaxAttachments = 16

// Paste is the text to classify.
type Paste struct {
	Text        string   `json:"text" doc:"A log, a JUnit file or a whole bug report"`
	Attachments []string `json:"attachments,omitempty" maxItems:"16" doc:"The text of further files, classified together with it"`
}

// Classification is what a paste holds.
type Classification struct {
	Signatures []PastedSignature `json:"signatures" doc:"The leading cause first"`
	Omitted    int               `json:"omitted" doc:"The signatures beyond the limit"`
	References References        `json:"references"`
	StoredRuns []RecognisedRun   `json:"stored_runs" required:"false" doc:"The stored runs whose build logs were pasted. Their failures stand in for those of the logs."`
}

// RecognisedRun is a stored run whose build log was pasted.
type RecognisedRun struct {
	Job     string `json:"job"`
	BuildID string `json:"build_id"`
}

// PastedSignature is a signature in a paste, with the first failure that has it.
type PastedSignature struct {
	ID        string  `json:"id"`
	Title     string  `json:"title"`
	Component *string `json:"component"`
	Role      ci.Role `json:"role"`
	Test      *string `json:"test"`
	Excerpt   string  `json:"excerpt" doc:"Redacted, but not masked"`
	Count     int     `json:"count" doc:"The failures in the paste that have it"`
	// History and Bugs come from the database, so a command without one leaves them null.
	History  *SignatureHistory `json:"history" required:"false" doc:"Null if no stored run shows it"`
	TestRuns *int              `json:"test_runs" required:"false" doc:"Without a history: the stored runs in which its test failed or flaked, in the newest 30 days"`
	Bugs     []Bug             `json:"bugs"`
}

// SignatureHistory is what the stored runs say of a signature, in brief.
type SignatureHistory struct {
	FirstSeen  time.Time `json:"first_seen"`
	LastSeen   time.Time `json:"last_seen"`
	Runs       int       `json:"runs" doc:"That show it, in the newest 30 days of stored runs"`
	Led        int       `json:"led" doc:"Those of them in which it is the leading cause"`
	Streams    []string  `json:"streams" doc:"Of those runs"`
	Regression *string   `json:"regression" doc:"The verdict on its latest rise, in a sentence"`
}

// References are the things that a paste names.
type References struct {
	Runs     []string `json:"runs" doc:"URLs, as they were written"`
	Payloads []string `json:"payloads"`
	Bugs     []string `json:"bugs" doc:"Keys"`
}

// NewClassification shows a paste as it is without a database.
func NewClassification(r paste.Result) Classification {
	return Classification{
		Signatures: Map(r.Failures, func(f paste.Failure) PastedSignature {
			return PastedSignature{
				ID: f.Signature.ID, Title: f.Signature.Title, Component: OrNil(f.Signature.Component),
				Role: f.Role, Test: OrNil(f.Test.Name), Excerpt: f.Excerpt, Count: f.Count,
			}
		}),
		Omitted:    r.Omitted,
		StoredRuns: []RecognisedRun{},
		References: References{
			Runs:     Map(r.Runs, func(link prow.RunLink) string { return link.URL }),
			Payloads: All(r.Payloads),
			Bugs:     Map(r.Bugs, func(ref ci.BugRef) string { return ref.Key }),
		},
	}
}

// ClassifyPage is the form, and the answer to it once it is sent.
type ClassifyPage struct {
	Text    string // as it was pasted; empty if it is too long to show again
	Problem string // why it was refused
	Result  *Classification
}
