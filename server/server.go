// Package server is flaketrail's HTTP side: the pages, the API and the health checks.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/server/api"
	"github.com/flaketrail/flaketrail/server/internal/problem"
	"github.com/flaketrail/flaketrail/server/internal/report"
	"github.com/flaketrail/flaketrail/server/metrics"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web"
)

// Queue is the work that a request can ask of the ingester.
type Queue = api.Queue

// Options are what a server works with. Only Store is required.
type Options struct {
	Store *store.Store
	// Queue reaches the ingester. Without one, nothing can be ingested or retried.
	Queue Queue
	// Access says who may write. The default suits loopback.
	Access *access.Policy
	// Trackers look up a bug when it is linked. Without them, bugs wait for the next sync.
	Trackers *tracker.Trackers
	// Follows reports whether the ingester follows a job. By default it follows all.
	Follows func(job string) bool
	// Metrics are served at /metrics. By default they leave out requests to upstream.
	Metrics *metrics.Metrics
	// Simulated labels every page as showing made-up data.
	Simulated bool
	Logger    *slog.Logger
}

type server struct {
	Options
	report *report.Reporter
}

// readingPosts are the routes that take a POST only because their input is long. They need no right to write.
var readingPosts = []string{
	"/go",
	"/search", "/v2/search",
	"/classify", api.Prefix + "/classify",
}

// New returns the handler of every route.
func New(opts Options) (http.Handler, error) {
	if opts.Store == nil {
		return nil, errors.New("a server needs a store")
	}
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	if opts.Queue == nil {
		opts.Queue = noQueue{}
	}
	if opts.Metrics == nil {
		opts.Metrics = metrics.New(metrics.Options{Store: opts.Store})
	}
	if opts.Follows == nil {
		opts.Follows = func(string) bool { return true }
	}
	if opts.Access == nil {
		var err error
		if opts.Access, err = access.New(access.Options{Logger: opts.Logger}); err != nil {
			return nil, err
		}
	}
	s := &server{Options: opts, report: &report.Reporter{Store: opts.Store, Follows: opts.Follows, Trackers: opts.Trackers, BaseURL: opts.Access.BaseURL()}}

	r := chi.NewRouter()
	r.Use(opts.Metrics.Middleware, securityHeaders, s.recoverPanics, middleware.GetHead, middleware.Compress(1))
	r.Use(opts.Access.Middleware(access.Routes{
		Reads: readingPosts, SignIn: []string{"/sign-in", "/sign-out"},
		Refuse: func(w http.ResponseWriter, r *http.Request, status int, message string) {
			s.refuse(w, r, problem.New(status, message))
		},
	}))
	r.Use(s.bound, boundBodies(turnPatience, s.fail))
	r.NotFound(s.notFound)
	r.MethodNotAllowed(s.wrongMethod)

	opts.probeRoutes(r)
	for _, asset := range web.Assets() {
		r.Get(asset.Path, serveAsset(asset))
	}
	description := api.Mount(r, api.Options{Report: s.report, Queue: opts.Queue, Logger: opts.Logger})
	reference := api.Reference(description)
	r.Get("/api/docs", func(w http.ResponseWriter, r *http.Request) { s.render(w, r, http.StatusOK, web.Reference(reference)) })

	s.frontPages(r)
	s.boxPages(r)
	s.signInPages(r)
	s.streamPages(r)
	s.payloadPages(r)
	s.runPages(r)
	s.signaturePages(r)
	s.bugPages(r)
	s.searchPages(r)
	s.rulePages(r)
	s.classifyPages(r)
	s.regressionPages(r)
	s.trendPages(r)

	return r, nil
}

func serveAsset(asset web.Asset) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", asset.ContentType)
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		_, _ = w.Write(asset.Body)
	}
}

// noQueue stands in where no ingester runs. The next sync does the analysis.
type noQueue struct{}

var errNoQueue = ci.Errorf(ci.ErrUnavailable, "this server runs no ingester; use the ingest or sync command")

func (noQueue) Ingest(context.Context, string) (ci.RunKey, error) { return ci.RunKey{}, errNoQueue }
func (noQueue) Retry(context.Context, ci.RunKey) error            { return errNoQueue }
func (noQueue) Reanalyse(context.Context) error                   { return nil }
