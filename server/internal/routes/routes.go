// Package routes registers every page together with its JSON twin, in a file for each subject.
package routes

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/a-h/templ"
	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/server/internal/mcptools"
	"github.com/flaketrail/flaketrail/server/internal/problem"
	"github.com/flaketrail/flaketrail/server/internal/report"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// Queue is the work that a request can ask of the ingester. It is documented in package api.
type Queue interface {
	Ingest(ctx context.Context, url string) (ci.RunKey, error)
	Retry(ctx context.Context, key ci.RunKey) error
	Reanalyse(ctx context.Context) error
}

// Options are what the routes work with. Only pages use those after Logger, which package server documents.
type Options struct {
	Report *report.Reporter
	Queue  Queue
	Logger *slog.Logger

	Schedule   Schedule
	Access     *access.Policy
	Simulated  bool
	StaleAfter time.Duration
}

type site struct {
	Options
	pages chi.Router
	api   huma.API
}

// mcpPath is where agents reach the Model Context Protocol.
const mcpPath = "/mcp"

// readingPosts are the routes that take a POST only because their input is long, or their protocol asks for it. They need no right to write.
var readingPosts = []string{
	"/go",
	"/search", "/v2/search",
	"/classify", APIPrefix + "/classify",
	mcpPath,
}

// Mount adds the middleware, the pages and the API to a router that has no routes yet.
// The function reference turns the API's description into the page /api/docs.
func Mount(r chi.Router, opts Options, reference func(*huma.OpenAPI) view.Reference) {
	s := &site{Options: opts, pages: r}
	r.Use(
		middleware.SetHeader("Content-Security-Policy", contentPolicy),
		middleware.SetHeader("X-Content-Type-Options", "nosniff"),
		middleware.SetHeader("Referrer-Policy", "same-origin"),
	)
	r.Use(s.recoverPanics, middleware.GetHead, middleware.Compress(1))
	r.Use(opts.Access.Middleware(access.Routes{
		Reads: readingPosts, SignIn: []string{"/sign-in", "/sign-out"}, Ended: opts.Report.Store.SessionEnded,
		Refuse: func(w http.ResponseWriter, r *http.Request, status int, message string) {
			if status == http.StatusUnauthorized && isForm(r) {
				s.render(w, r, status, web.SignIn(s.typedPage(w, r)), nil)
				return
			}
			s.refuse(w, r, problem.New(status, message))
		},
	}))
	r.Use(s.bound, boundBodies(turnPatience, s.fail))
	r.NotFound(s.notFound)
	r.MethodNotAllowed(s.wrongMethod)
	for _, asset := range web.Assets() {
		r.Get(asset.Path, serveAsset(asset))
	}
	docs := web.Reference(reference(s.register(r)))
	r.Get("/api/docs", func(w http.ResponseWriter, r *http.Request) { s.render(w, r, http.StatusOK, docs, nil) })
	r.Method(http.MethodPost, mcpPath, mcptools.Handler(s.Report, s.Logger, readTimeout))
}

// MountAPI adds only the JSON routes to a router, and returns their description.
func MountAPI(r chi.Router, opts Options) *huma.OpenAPI {
	unserved := chi.NewRouter()
	return (&site{Options: opts, pages: unserved}).register(r)
}

func (s *site) register(api chi.Router) *huma.OpenAPI {
	report.Connect(s.Report)
	s.api = newAPI(api)
	s.watchRoutes()
	s.signInRoutes()
	s.streamRoutes()
	s.runRoutes()
	s.signatureRoutes()
	s.bugRoutes()
	s.conclusionRoutes()
	s.searchRoutes()
	s.ruleRoutes()
	s.classifyRoutes()
	s.regressionRoutes()
	s.trendRoutes()
	allowNulls(s.api.OpenAPI().Components.Schemas)
	return s.api.OpenAPI()
}

// twin registers a page and, at the same path under APIPrefix, its JSON twin. Both answer with the same view.
func twin[Q, V any](s *site, r route, build func(context.Context, Q) (V, error), show func(V) templ.Component) {
	twinWithQuery(s, r, build, func(_ Q, v V) templ.Component { return show(v) })
}

// twinWithQuery is twin for a page that shows its query too.
func twinWithQuery[Q, V any](s *site, r route, build func(context.Context, Q) (V, error), show func(Q, V) templ.Component) {
	twinWithPage(s, r, build, showing(build, show))
}

// twinWithPage is twin for a page that needs the request, or several views.
func twinWithPage[Q, V any](s *site, r route, build func(context.Context, Q) (V, error), buildPage pageBuilder[Q]) {
	get(s, r, build)
	s.pages.Get(r.path, page(s, buildPage))
}

func serveAsset(asset web.Asset) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", asset.ContentType)
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		_, _ = w.Write(asset.Body)
	}
}
