package server_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/server/api"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
)

// onlyForms are the pages that show no data, and so have no JSON.
var onlyForms = []string{"/bisect", "/classify", "/find", "/rules/new", "/sign-in"}

func TestEveryPageHasATwinThatFitsTheOpenAPIDocument(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	var doc struct {
		Paths map[string]struct {
			Get struct {
				Responses map[string]struct {
					Content map[string]struct{ Schema *huma.Schema }
				}
			}
		}
		Components struct{ Schemas map[string]*huma.Schema }
	}
	if err := json.Unmarshal([]byte(w.Get(api.Prefix+"/openapi.json").Body), &doc); err != nil {
		t.Fatal(err)
	}
	registry := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	for name, schema := range doc.Components.Schemas {
		schema.PrecomputeMessages()
		registry.Map()[name] = schema
	}

	checked := 0
	for _, reply := range w.Crawl(2, "/") {
		path, _, _ := strings.Cut(reply.Want(http.StatusOK).Path, "?")
		if reply.IsPage() && !strings.Contains(reply.Body, "data-twin") && !slices.Contains(onlyForms, path) {
			t.Errorf("%s has no JSON twin", reply.Path)
		}
		route := w.Handler.(chi.Routes).Find(chi.NewRouteContext(), http.MethodGet, path)
		schema := doc.Paths[route].Get.Responses["200"].Content["application/json"].Schema
		if schema == nil {
			continue
		}
		checked++
		schema.PrecomputeMessages()
		var result huma.ValidateResult
		huma.Validate(registry, schema, huma.NewPathBuffer(nil, 0), huma.ModeReadFromServer, servertest.JSON[any](reply), &result)
		for _, err := range result.Errors {
			t.Errorf("%s: %.200s", reply.Path, err)
		}
	}
	if checked < 15 {
		t.Errorf("only %d answers were checked", checked)
	}
	w.Get("/api/docs").Want(http.StatusOK, "GET /api/v1/runs", "RunSummary", "TestCounts or null")
}
