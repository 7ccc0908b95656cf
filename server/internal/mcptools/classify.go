package mcptools

import (
	"context"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

type classifyArguments struct {
	Text string `json:"text" jsonschema:"A log, a JUnit file or a whole bug report"`
}

type classification struct {
	Signatures        []pastedSignature    `json:"signatures" jsonschema:"The leading cause first. Empty if the text holds no error from a program."`
	OmittedSignatures int                  `json:"omitted_signatures,omitempty"`
	StoredRuns        []view.RecognisedRun `json:"stored_runs,omitempty" jsonschema:"The stored run whose build log this is"`
}

type pastedSignature struct {
	SignatureID string                 `json:"signature_id"`
	Title       string                 `json:"title"`
	Role        ci.Role                `json:"role"`
	Test        *string                `json:"test,omitempty"`
	Lines       []string               `json:"lines" jsonschema:"Those that state the failure, with credentials redacted"`
	History     *view.SignatureHistory `json:"history" jsonschema:"Null if no stored run shows it. Runs are counted over the newest 30 days."`
	Page        string                 `json:"page,omitempty"`
	Bugs        []bug                  `json:"bugs"`
}

func (t tools) classify(ctx context.Context, in classifyArguments) (classification, error) {
	c, err := t.report.Classify(ctx, view.Paste{Text: in.Text})
	signatures, omitted := first(c.Signatures)
	return classification{Signatures: view.Map(signatures, t.shortSignature), OmittedSignatures: omitted + c.Omitted, StoredRuns: c.StoredRuns}, err
}

func (t tools) shortSignature(s view.PastedSignature) pastedSignature {
	short := pastedSignature{
		SignatureID: s.ID, Title: clip(s.Title), Role: s.Role, Test: s.Test,
		Lines: quote(s.Test, s.Excerpt), History: s.History, Bugs: view.Map(s.Bugs, shortBug),
	}
	if s.History != nil {
		short.Page = t.report.BaseURL + web.SignatureURL(s.ID)
	}
	return short
}
