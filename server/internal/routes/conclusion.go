package routes

import (
	"cmp"
	"context"
	"net/http"

	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/server/internal/edit"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func (s *site) conclusionRoutes() {
	const tag = "Conclusions"
	editor := edit.Conclusions{Store: s.Report.Store}
	send(s, route{"/payloads/{tag}/conclusions", "add-conclusion", tag, "Confirm or clear a suspect, declare an outage, or leave a note"}.operation(http.MethodPost), editor.Conclude)
	s.pages.Post("/payloads/{tag}/conclusions", s.action(func(r *http.Request) (string, string, error) { return conclude(r, editor) }))
	send(s, route{"/payloads/{tag}/conclusions/{id}", "undo-conclusion", tag, "Undo a conclusion"}.operation(http.MethodDelete), editor.Undo)
	s.pages.Post("/payloads/{tag}/conclusions/{id}/remove", s.action(func(r *http.Request) (string, string, error) {
		q, err := bind[view.RemoveConclusion](r, r.PostForm)
		if err != nil {
			return "", "", err
		}
		change, err := editor.Undo(r.Context(), q)
		return cmp.Or(r.PostFormValue("next"), web.PayloadURL(q.Tag)), change.Message, err
	}))

	twinWithQuery(s, route{web.TrackRecordPath, "get-track-record", tag, "Tell how the advice has turned out"}, s.Report.TrackRecord, web.TrackRecord)
	getFile(s, route{web.TrackRecordPath + "/cases", "export-cases", tag, "Get the settled cases as JSON Lines, for fitweights"}, "application/jsonl",
		func(ctx context.Context, _ struct{}) (string, []byte, error) {
			file, err := s.Report.ExportCases(ctx)
			return "cases.jsonl", file, err
		})
}

// conclude handles the form on a payload's page, whose buttons share its fields. What is refused goes back into them.
func conclude(r *http.Request, editor edit.Conclusions) (next, notice string, err error) {
	tag, typed := pathValue(r, "tag"), r.PostFormValue("suspect")
	said := view.ConclusionBody{Kind: ci.ConclusionKind(r.PostFormValue("kind")), Signature: r.PostFormValue("signature"), Note: r.PostFormValue("note")}
	if said.Kind.NamesSuspect() {
		said.Suspect = typed
	}
	change, err := editor.Conclude(r.Context(), view.AddConclusion{Tag: tag, Body: said})
	if err != nil {
		return web.URL(web.PayloadURL(tag),
			web.RefusedSuspect, phrase.Clip(typed, longestKeptRef), web.RefusedCause, phrase.Clip(said.Signature, longestKeptRef),
			web.RefusedNote, phrase.Clip(redact.Text(said.Note), longestKeptRef)), "", err
	}
	return web.PayloadURL(tag), change.Message, nil
}
