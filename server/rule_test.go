package server_test

import (
	"bytes"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web/view"
)

func TestRuleFromSuggestionToDeletion(t *testing.T) {
	t.Parallel()
	site := searchSite(t)
	site.Get(linkNamed(t, site.Get("/signatures/leader"), "Preview this rule")).Want(200, "It splits 1 failure off", "Save and apply")
	site.Get("/rules/new?title=x&text=lease").Want(200, "It also matches the logs of 1 of the 1 sampled passing run")
	site.Get("/rules/new?title=x&text=^\\w{3}$").Want(200, "no literal to filter on")

	const title = `<script>alert(1)</script> =lost`
	form := url.Values{"title": {title}, "text": {"(?i)lease (lost"}, "note": {"<img src=x>"}}
	site.PostForm("/rules/new", form).Want(400, "not saved", "text: missing closing ) at character 11")
	form.Set("text", "(?i)lease lost")
	site.PostForm("/rules/new", form).Want(200, "It changed 3 stored runs", title, "Edit rule 1")
	for _, path := range []string{"/rules", "/rules/1", "/signatures/old", "/find?search=lost&groupBy=signature"} {
		if page := site.Get(path).Want(200, title); strings.Contains(page.Body, "<script>alert") || strings.Contains(page.Body, "<img src=x") {
			t.Errorf("%s holds a rule's text as markup", path)
		}
	}
	site.Get("/rules/1?title=narrower&text=etcd-2").Want(200, "It gives up 2 failures")
	site.PostForm("/rules/1/delete", nil).Want(200, "undid it in 3 runs", "No rules yet")
	site.Get("/rules/1").Want(404, "No rule has the id 1")
	site.Get("/rules/x").Want(404)
}

func TestRulesOverTheAPI(t *testing.T) {
	t.Parallel()
	site := searchSite(t)
	r := rule.Rule{Title: "lease", Text: "lease lost on", Logs: true, Leads: true}
	preview := servertest.JSON[view.RulePreview](site.Get("/api/v1/rules/preview?title=lease&text=lease+lost+on&logs=true&leads=true"))
	if preview.Found != 1 || len(preview.Warnings) != 1 || preview.Warnings[0].Kind != "displaces" {
		t.Errorf("preview %+v", preview)
	}
	if change := servertest.JSON[view.RuleChange](site.Send(http.MethodPost, "/api/v1/rules", r)); change.Runs != 1 || change.Rule.Rule != r {
		t.Errorf("added %+v", change)
	}
	site.Get("/api/v1/runs?limit=4").Want(200, `"cause":"`+r.Signature().ID+`"`)
	site.Send(http.MethodPost, "/api/v1/rules", r).Want(400, "rule 1 has the same")
	site.Send(http.MethodPut, "/api/v1/rules/1", map[string]string{"title": "t", "test": "*"}).Want(400, "test: missing argument")
	site.Send(http.MethodPut, "/api/v1/rules/9", map[string]string{"title": "t", "test": "x"}).Want(404)

	file := site.Get("/api/v1/rules/export").Want(200, "text: lease lost on").Body
	site.Do(http.MethodDelete, "/api/v1/rules/1", nil).Want(200, `"runs":1`)
	// Whatever curl calls it.
	for i, kind := range []string{"application/yaml", "application/x-www-form-urlencoded"} {
		reply := site.Do(http.MethodPost, "/api/v1/rules/import", strings.NewReader(file), "Content-Type", kind)
		if change := servertest.JSON[view.RuleChange](reply); change.Added != 1-i || change.Unchanged != i {
			t.Errorf("import as %s: %+v", kind, change)
		}
	}

	upload := func(content string) servertest.Reply {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		part, _ := form.CreateFormFile("file", "rules.yaml")
		_, _ = part.Write([]byte(content))
		_ = form.Close()
		return site.Do(http.MethodPost, "/rules/import", &body, "Content-Type", form.FormDataContentType(), "Origin", site.URL)
	}
	upload(file+"  - title: b\n    text: (\n").Want(200, "Nothing was imported: line 7: text: missing closing )")
	upload(file+"  - title: b\n    text: no answer\n").Want(200, "1 added, 0 changed, 1 as they were")
}

func TestARuleIsSavedOnlyAsItWasSeen(t *testing.T) {
	t.Parallel()
	site := searchSite(t)
	// form is what the editor's page posts, as it stands.
	form := func(page servertest.Reply) url.Values {
		values := url.Values{}
		for _, n := range page.Elements() {
			if name := servertest.Attribute(n, "name"); slices.Contains([]string{"title", "text", "revision", "previewed"}, name) && servertest.Attribute(n, "value") != "" {
				values.Set(name, servertest.Attribute(n, "value"))
			}
		}
		return values
	}
	draft := form(site.Get("/rules/new?title=lease&text=etcd-2"))
	draft.Set("text", "(?i)lease lost")
	again := site.PostForm("/rules/new", draft).Want(200, "has changed since its preview")
	site.Get("/rules").Want(200, "No rules yet")
	site.PostForm("/rules/new", form(again)).Want(200, "It changed 3 stored runs")

	mine := form(site.Get("/rules/1?title=mine&text=lease"))
	theirs := "/api/v1/rules/1?revision=" + mine.Get("revision")
	site.Send(http.MethodPut, theirs, rule.Rule{Title: "theirs", Text: "lease"}).Want(200)
	site.Send(http.MethodPut, theirs, rule.Rule{Title: "late", Text: "lease"}).Want(409, "changed the rule meanwhile")
	again = site.PostForm("/rules/1", mine).Want(200, "Nothing was saved", "theirs")
	site.PostForm("/rules/1", form(again)).Want(200, "Saved the rule", "mine")
}

func TestARuleTitledLikeASignatureWarns(t *testing.T) {
	t.Parallel()
	site := searchSite(t)
	r := rule.Rule{Title: servertest.JSON[view.SignaturePage](site.Get("/api/v1/signatures/leader")).Title, Text: "something else"}
	site.Get("/api/v1/rules/preview?text=something&title="+url.QueryEscape(r.Title)).Want(200, "same-title")
	site.Send(http.MethodPost, "/api/v1/rules", r).Want(200, "Signature leader has the same title")
}
