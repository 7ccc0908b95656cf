package mcptools

import (
	"context"
	"net/url"
	"path"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

type explainArguments struct {
	Payload string `json:"payload" jsonschema:"A tag such as 4.22.0-0.nightly-2026-03-20-053450, its short form, or a link to it. Or a stream, for its newest rejected payload."`
}

type explanation struct {
	Tag           string           `json:"tag"`
	Page          string           `json:"page"`
	Phase         ci.PayloadPhase  `json:"phase"`
	Advice        ci.Advice        `json:"advice" jsonschema:"revert, investigate or revert-nothing"`
	Summary       string           `json:"summary"`
	Brief         string           `json:"brief" jsonschema:"At most five lines, ready to send"`
	Causes        []cause          `json:"causes" jsonschema:"The weightiest first"`
	OmittedCauses int              `json:"omitted_causes,omitempty"`
	Suspects      []suspect        `json:"suspects" jsonschema:"Only the changes that stand out. With revert, the first is the one to revert."`
	UnreadDiffs   *string          `json:"unread_diffs,omitempty"`
	Unread        []view.UnreadJob `json:"unread,omitempty" jsonschema:"Blocking jobs that failed, and nothing stored says why"`
	OmittedUnread int              `json:"omitted_unread,omitempty"`
}

type cause struct {
	SignatureID string          `json:"signature_id"`
	Title       string          `json:"title"`
	Standing    advice.Standing `json:"standing"`
	Why         string          `json:"why"`
	Blocked     []string        `json:"blocked" jsonschema:"The blocking jobs that it failed"`
	Bugs        []bug           `json:"bugs"`
	Evidence    evidence        `json:"evidence"`
}

type suspect struct {
	Name        string         `json:"name"`
	URL         string         `json:"url"`
	Subject     string         `json:"subject"`
	Probability string         `json:"probability"`
	Reasons     []string       `json:"reasons"`
	Diff        *view.DiffLine `json:"diff,omitempty" jsonschema:"The line of its diff that the failure names best"`
	RevertURL   *string        `json:"revert_url,omitempty" jsonschema:"An open pull request that reverts it"`
}

func (t tools) explain(ctx context.Context, in explainArguments) (explanation, error) {
	tag, err := t.payloadNamed(ctx, in.Payload)
	if err != nil {
		return explanation{}, err
	}
	p, err := t.report.Payload(ctx, view.PayloadQuery{Tag: tag})
	if err != nil {
		return explanation{}, err
	}
	causes, omitted := first(p.Causes)
	suspects, _ := first(view.Map(p.NamedSuspects, func(s view.NamedSuspect) view.Suspect { return s.Suspect }))
	e := explanation{
		Tag: p.Tag, Page: t.report.BaseURL + web.PayloadURL(p.Tag), Phase: p.Phase, Advice: p.Advice, Summary: p.Summary, Brief: p.Brief,
		Causes: view.Map(causes, shortCause), OmittedCauses: omitted + p.OmittedCauses,
		Suspects: view.Map(suspects, shortSuspect), UnreadDiffs: p.Diffs.Note,
	}
	e.Unread, e.OmittedUnread = first(p.Unread)
	return e, nil
}

// payloadNamed reads a text as the box does.
func (t tools) payloadNamed(ctx context.Context, text string) (string, error) {
	to, err := t.resolve(ctx, text)
	switch {
	case err != nil:
		return "", err
	case to.Kind == "payload":
		return url.PathUnescape(path.Base(to.Path))
	case to.Kind != "stream":
		return text, nil // the payload's view says what is wrong with it
	}
	stream := path.Base(to.Path)
	newest, err := t.report.StreamPayloads(ctx, view.PayloadsQuery{StreamQuery: view.StreamQuery{Name: stream}, Paging: view.Paging{Limit: 100}})
	if err != nil {
		return "", err
	}
	return view.NewestRejected(stream, newest.Items)
}

func (t tools) resolve(ctx context.Context, text string) (view.Destination, error) {
	if err := refuseNUL(text); err != nil || text == "" {
		return view.Destination{}, err
	}
	return t.report.Resolve(ctx, view.BoxQuery{Text: text})
}

func shortCause(c view.PayloadCause) cause {
	return cause{
		SignatureID: c.SignatureID, Title: clip(c.Title), Standing: c.Standing, Why: c.Why, Blocked: view.All(c.Blocked),
		Bugs: view.Map(c.Bugs, shortBug), Evidence: cite(c.Evidence, quote(nil, c.Excerpt)),
	}
}

func shortSuspect(s view.Suspect) suspect {
	short := suspect{Name: s.Name, URL: s.URL, Subject: clip(s.Subject), Probability: phrase.Probability(s.Probability), Reasons: s.Reasons, RevertURL: s.RevertURL}
	if len(s.Evidence) > 0 {
		short.Diff = &s.Evidence[0]
	}
	return short
}
