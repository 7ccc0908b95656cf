package routes

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/server/internal/edit"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

type newRule struct{ Body rule.Rule }

type changedRule struct {
	view.RuleQuery
	Revision string `query:"revision" doc:"The revision that was edited. If the rule has changed since, the answer is 409."`
	Body     rule.Rule
}

type ruleUpload struct {
	RawBody []byte `contentType:"application/yaml"`
}

func (s *site) ruleRoutes() {
	const tag = "Rules"
	editor := edit.RuleEditor{Store: s.Report.Store, Reanalyse: s.Queue.Reanalyse, Logger: s.Logger}

	twin(s, route{"/rules", "list-rules", tag, "List the rules; of several that match a failure, the last wins"}, s.Report.Rules, web.Rules)
	get(s, route{"/rules/preview", "preview-rule", tag, "Tell what a rule would do to all history"}, s.Report.PreviewRule)
	s.pages.Get("/rules/new", page(s, s.ruleEditor))
	twinWithPage(s, route{"/rules/{id}", "get-rule", tag, "Get a rule"}, s.Report.Rule, s.ruleEditor)

	send(s, route{"/rules", "add-rule", tag, "Add a rule and apply it to all history"}.operation(http.MethodPost),
		func(ctx context.Context, q newRule) (view.RuleChange, error) { return editor.Save(ctx, "", "", q.Body) })
	send(s, route{"/rules/{id}", "change-rule", tag, "Replace a rule and apply it to all history"}.operation(http.MethodPut),
		func(ctx context.Context, q changedRule) (view.RuleChange, error) {
			return editor.Save(ctx, q.ID, q.Revision, q.Body)
		})
	send(s, route{"/rules/{id}", "delete-rule", tag, "Delete a rule and undo it"}.operation(http.MethodDelete), editor.Delete)

	getFile(s, route{"/rules/export", "export-rules", tag, "Get all rules as YAML"}, "application/yaml",
		func(ctx context.Context, _ struct{}) (string, []byte, error) {
			file, err := s.Report.ExportRules(ctx)
			return "rules.yaml", file, err
		})
	// The first release's document called that file JSON, and an entry that was released is never removed.
	exported := s.api.OpenAPI().Paths[APIPrefix+"/rules/export"].Get.Responses["200"].Content
	exported["application/json"] = exported["application/yaml"]
	upload := route{"/rules/import", "import-rules", tag, "Add and update rules from YAML: all of them or none"}.operation(http.MethodPost)
	upload.MaxBodyBytes = rule.MaxFile
	send(s, upload, func(ctx context.Context, in ruleUpload) (view.RuleChange, error) {
		return editor.Import(ctx, bytes.NewReader(in.RawBody))
	})

	save := s.action(func(r *http.Request) (string, string, error) { return saveRule(r, editor) })
	s.pages.Post("/rules/new", save)
	s.pages.Post("/rules/{id}", save)
	s.pages.Post("/rules/{id}/delete", s.action(func(r *http.Request) (string, string, error) {
		change, err := editor.Delete(r.Context(), view.RuleQuery{ID: pathValue(r, "id")})
		return "/rules", withWarning(change, "Deleted the rule, and undid it in %s.", phrase.Count(change.Runs, "run")), err
	}))
	s.pages.Post("/rules/import", s.action(func(r *http.Request) (string, string, error) { return importRules(r, editor) }))
}

// ruleEditor shows the form with the preview of what it holds: the URL's fields, or else the stored rule.
func (s *site) ruleEditor(r *http.Request, q view.RuleQuery) (_ templ.Component, err error) {
	var page web.RulePage
	if page.Fields, err = bind[view.RuleFields](r, r.URL.Query()); err == nil && q.ID != "" {
		stored, err := s.Report.Rule(r.Context(), q)
		if err != nil {
			return nil, err
		}
		page.Stored, page.Fields = &stored, cmp.Or(page.Fields, view.RuleFields(stored.Rule))
		page.Revision = cmp.Or(r.URL.Query().Get("revision"), stored.Revision)
	}
	if err == nil && page.Fields != (view.RuleFields{}) {
		page.Preview = new(view.RulePreview)
		*page.Preview, err = s.Report.PreviewRule(r.Context(), view.RulePreviewQuery{RuleFields: page.Fields, Replaces: q.ID})
	}
	if errors.Is(err, ci.ErrInvalid) {
		page.Preview, page.Refusal = nil, err
		return nil, refusal{http.StatusBadRequest, web.RuleEditor(page)}
	}
	return web.RuleEditor(page), err
}

func saveRule(r *http.Request, editor edit.RuleEditor) (next, notice string, err error) {
	form := r.PostForm
	fields, err := bind[view.RuleFields](r, form)
	if err != nil {
		return "", "", err
	}
	draft := web.RuleValues(fields)
	draft.Set("revision", form.Get("revision"))
	again := r.URL.EscapedPath() + "?" + draft.Encode()
	if previewed := form.Get("previewed"); previewed != "" && previewed != web.PreviewMark(fields) {
		return again, "", ci.Errorf(ci.ErrInvalid, "the rule was not saved, since it has changed since its preview; here is the new one")
	}
	change, err := editor.Save(r.Context(), pathValue(r, "id"), form.Get("revision"), rule.Rule(fields))
	switch {
	case errors.Is(err, ci.ErrConflict):
		// Without a revision the form starts from the newer rule, so that a second save replaces it knowingly.
		return web.RuleDraftURL(r.URL.EscapedPath(), fields), "", err
	case errors.Is(err, ci.ErrInvalid):
		return again, "", errRuleNotSaved
	case err != nil:
		return "", "", err
	}
	next = web.RuleURL(change.Rule.ID)
	if change.Rule.LastSeen != nil {
		next = web.SignatureURL(change.Rule.SignatureID)
	}
	return next, withWarning(change, "Saved the rule. It changed %s, and applies to new ones.", phrase.Count(change.Runs, "stored run")), nil
}

func withWarning(change view.RuleChange, format string, args ...any) string {
	return strings.TrimSpace(fmt.Sprintf(format, args...) + " " + view.Value(change.Warning))
}

// errRuleNotSaved leaves the reason to the form, which points at it.
var errRuleNotSaved = ci.Errorf(ci.ErrInvalid, "the rule was not saved")

func importRules(r *http.Request, editor edit.RuleEditor) (next, notice string, err error) {
	// Read as it arrives, so that the file's own size limit holds and nothing goes to disk.
	parts, err := r.MultipartReader()
	var file *multipart.Part
	if err == nil {
		file, err = parts.NextPart()
	}
	if err != nil || file.FormName() != "file" {
		return "/rules", "", ci.Errorf(ci.ErrInvalid, "choose a YAML file to import")
	}
	change, err := editor.Import(r.Context(), file)
	if err != nil {
		return "/rules", "", fmt.Errorf("nothing was imported: %w", err)
	}
	return "/rules", withWarning(change, "Imported: %d added, %d changed, %d as they were. That changed %s.",
		change.Added, change.Changed, change.Unchanged, phrase.Count(change.Runs, "stored run")), nil
}
