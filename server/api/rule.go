package api

import (
	"bytes"
	"context"
	"net/http"

	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/server/internal/edit"
	"github.com/flaketrail/flaketrail/web/view"
)

type newRule struct{ Body rule.Rule }

type changedRule struct {
	view.RuleQuery
	Body rule.Rule
}

type ruleUpload struct {
	RawBody []byte `contentType:"application/yaml"`
}

type ruleDownload struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

func (a *api) ruleRoutes() {
	const tag = "Rules"
	editor := edit.RuleEditor{Store: a.Report.Store, Reanalyse: a.Queue.Reanalyse, Logger: a.Logger}

	get(a, route{"/rules", "list-rules", tag, "List the rules; of several that match a failure, the last wins"}, a.Report.Rules)
	get(a, route{"/rules/preview", "preview-rule", tag, "Tell what a rule would do to all history"}, a.Report.PreviewRule)
	get(a, route{"/rules/{id}", "get-rule", tag, "Get a rule"}, a.Report.Rule)

	send(a, http.MethodPost, route{"/rules", "add-rule", tag, "Add a rule and apply it to all history"},
		func(ctx context.Context, q newRule) (view.RuleChange, error) { return editor.Save(ctx, "", q.Body) })
	send(a, http.MethodPut, route{"/rules/{id}", "change-rule", tag, "Replace a rule and apply it to all history"},
		func(ctx context.Context, q changedRule) (view.RuleChange, error) {
			return editor.Save(ctx, q.ID, q.Body)
		})
	send(a, http.MethodDelete, route{"/rules/{id}", "delete-rule", tag, "Delete a rule and undo it"}, editor.Delete)

	handle(a, route{"/rules/export", "export-rules", tag, "Get all rules as YAML"}.operation(http.MethodGet),
		func(ctx context.Context, _ *struct{}) (*ruleDownload, error) {
			file, err := a.Report.ExportRules(ctx)
			return &ruleDownload{ContentType: "application/yaml", Disposition: "attachment; filename=rules.yaml", Body: file}, err
		})
	upload := route{"/rules/import", "import-rules", tag, "Add and update rules from YAML: all of them or none"}.operation(http.MethodPost)
	upload.MaxBodyBytes = rule.MaxFile
	handle(a, upload, func(ctx context.Context, in *ruleUpload) (*reply[view.RuleChange], error) {
		change, err := editor.Import(ctx, bytes.NewReader(in.RawBody))
		return &reply[view.RuleChange]{change}, err
	})
}
