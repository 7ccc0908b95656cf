package server_test

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
	"github.com/flaketrail/flaketrail/store"
)

var routeParameter = regexp.MustCompile(`\{\w+\}`)

// A readingRequest is one way to use a route.
type readingRequest struct {
	name string // the same for any history
	path string
	body string // of a POST
}

// previewsRule reports whether the request tries a rule on all history, which is its purpose: it has no window.
func (r readingRequest) previewsRule() bool {
	return strings.Contains(r.name, "?title=") || r.name == "/rules/{rule}"
}

// readingRequests returns requests for every route of the router that only reads, each
// over 14 days if it takes a window. A route whose path needs a name fails until it is given one here.
func readingRequests(tb testing.TB, site scaledSite) (requests []readingRequest) {
	run := must(site.Store.Runs(tb.Context(), store.RunSelection{Scope: store.Scope{Stream: benchtest.Stream}, Outcome: ci.Failed, Phase: ci.PhaseUpgrade}, store.RunPart{Limit: 1}))[0]
	fixed := must(site.Store.SignaturesOfBug(tb.Context(), "OCPBUGS-900001"))
	if len(fixed) == 0 {
		tb.Fatal("the analysis did not find the first incident")
	}
	names := strings.NewReplacer(
		"{regressed}", fixed[0].ID, "{flake}", commonestFlake(tb, site).ID, "{bug}", "OCPBUGS-900001", "{flake-bug}", "OCPBUGS-900100",
		"{stream}", benchtest.Stream, "{good}", benchtest.Payload(benchtest.Stream, 30), "{tag}", benchtest.Payload(benchtest.Stream, 36),
		"{job}", run.Job, "{build_id}", run.BuildID, "{test}", url.QueryEscape(benchtest.TestName(0)),
		"{rare}", url.QueryEscape(benchtest.RareFailure), "{rule}", "1",
	)
	searches := []string{"?search={rare}&type=all&maxAge=336h"}
	ways := map[string][]string{
		"/bisect":                {"?signature={regressed}", "?signature={flake}", "?test={test}", "?job={job}", "?search={rare}", "?stream={stream}&good={good}&bad={tag}"},
		"/bugs/{key}":            {"/bugs/{bug}", "/bugs/{flake-bug}"},
		"/comparison":            {"?good={good}&bad={tag}"},
		"/find":                  {"?search={rare}", "?search=no+resolver+answers"},
		"/flakes":                {"", "?of=signatures"},
		"/go":                    {"?text={tag}", "?text={build_id}"},
		"/ingest":                {"?url=gs://test-platform-results/logs/{job}/1"},
		"/jobs/{name}":           {"/jobs/{job}"},
		"/payloads/{tag}/revert": {},
		"/rules/new":             {"", "?title=Quorum&text={rare}"},
		"/rules/preview":         {"?title=Quorum&text={rare}"},
		"/rules/{id}":            {"/rules/{rule}"},
		"/runs":                  {"", "?signature={flake}", "?test={test}", "?payload={tag}", "?bug={bug}", "?unexplained=true"},
		"/search":                searches,
		"/v2/search":             searches,
		"/signatures":            {"", "?role=flake"},
		"/signatures/{id}":       {"/signatures/{regressed}", "/signatures/{flake}"},
		"/signatures/{id}/bugs":  {"/signatures/{regressed}/bugs", "/signatures/{flake}/bugs"},
		"/signatures/{id}/draft": {"/signatures/{regressed}/draft", "/signatures/{flake}/draft"},
		"/tests":                 {"?name={test}", "?name=outlast+step"},
	}

	err := chi.Walk(site.Handler.(chi.Routes), func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		page := strings.TrimPrefix(route, "/api/v1")
		if method == http.MethodPost && route == "/api/v1/classify" {
			requests = append(requests, readingRequest{"POST " + route, route, `{"text": "error: no resolver answers on ip-10-0-1-2.ec2.internal"}`})
		}
		if method != http.MethodGet || strings.HasPrefix(route, "/static/") {
			return nil
		}
		if ways[page] == nil {
			ways[page] = []string{""}
		}
		for _, way := range ways[page] {
			name := route + way
			if strings.HasPrefix(way, "/") {
				name = strings.TrimSuffix(route, page) + way
			}
			path := must(url.Parse(names.Replace(name)))
			if routeParameter.MatchString(path.Path) {
				tb.Errorf("readingRequests needs an example of %s", route)
			}
			if query := path.Query(); !query.Has("maxAge") {
				query.Set("window", "14d")
				path.RawQuery = query.Encode()
			}
			requests = append(requests, readingRequest{name: name, path: path.String()})
		}
		return nil
	})
	must(0, err)
	slices.SortFunc(requests, func(a, b readingRequest) int { return strings.Compare(a.name, b.name) })
	return requests
}
