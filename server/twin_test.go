package server_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/server/api"
	"github.com/flaketrail/flaketrail/server/internal/report"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
)

// onlyForms are the pages that show no data, and so have no JSON.
var onlyForms = []string{"/bisect", "/classify", "/find", "/rules/new", "/sign-in"}

func TestEveryPageHasATwinThatFitsTheOpenAPIDocument(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	doc := api.Mount(chi.NewRouter(), api.Options{Report: &report.Reporter{}, Queue: &ingest.Ingester{}})
	replies := w.Crawl(2, "/")
	servertest.WantNoDeadLinks(replies)

	checked := 0
	for _, reply := range replies {
		if reply.Status != http.StatusOK {
			continue
		}
		path, _, _ := strings.Cut(reply.Path, "?")
		if reply.IsPage() && !strings.Contains(reply.Body, "data-twin") && !slices.Contains(onlyForms, path) {
			t.Errorf("%s has no JSON twin", reply.Path)
		}
		route := w.Handler.(chi.Routes).Find(chi.NewRouteContext(), http.MethodGet, path)
		if doc.Paths[route] == nil || reply.Header.Get("Content-Type") != "application/json" {
			continue
		}
		checked++
		schema := doc.Paths[route].Get.Responses["200"].Content["application/json"].Schema
		var result huma.ValidateResult
		huma.Validate(doc.Components.Schemas, schema, huma.NewPathBuffer(nil, 0), huma.ModeReadFromServer, servertest.JSON[any](reply), &result)
		for _, err := range result.Errors {
			t.Errorf("%s: %.200s", reply.Path, err)
		}
	}
	if checked < 15 {
		t.Errorf("only %d answers were checked", checked)
	}
	w.Get(api.Prefix+"/openapi.json").Want(http.StatusOK, `"/api/v1/runs"`)
	w.Get("/api/docs").Want(http.StatusOK, "GET /api/v1/runs", "RunSummary", "TestCounts or null")
}
