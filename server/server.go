// Package server is flaketrail's HTTP side: the pages, the API and the health checks.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/server/api"
	"github.com/flaketrail/flaketrail/server/internal/report"
	"github.com/flaketrail/flaketrail/server/internal/routes"
	"github.com/flaketrail/flaketrail/server/metrics"
	"github.com/flaketrail/flaketrail/store"
)

// Queue is the work that a request can ask of the ingester.
type Queue = api.Queue

// Options are what a server works with. Only Store is required.
type Options struct {
	Store *store.Store
	// Queue reaches the ingester. Without one, nothing can be ingested or retried.
	Queue Queue
	// Schedule tells when the ingester makes its next pass, and has it make one now. Without it, pages offer neither.
	Schedule routes.Schedule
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
	// StaleAfter is the age of the last sync from which pages warn of it. Default 3 hours.
	StaleAfter time.Duration
	Logger     *slog.Logger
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
	r := chi.NewRouter()
	r.Use(opts.Metrics.Middleware)
	routes.Mount(r, routes.Options{
		Report: &report.Reporter{Store: opts.Store, Follows: opts.Follows, Trackers: opts.Trackers, BaseURL: opts.Access.BaseURL()},
		Queue:  opts.Queue, Schedule: opts.Schedule, Logger: opts.Logger, Access: opts.Access, Simulated: opts.Simulated, StaleAfter: opts.StaleAfter,
	}, api.Reference)
	opts.probeRoutes(r)
	return r, nil
}

// noQueue stands in where no ingester runs. The next sync does the analysis.
type noQueue struct{}

var errNoQueue = ci.Errorf(ci.ErrUnavailable, "this server runs no ingester; use the ingest or sync command")

func (noQueue) Ingest(context.Context, string) (ci.RunKey, error) { return ci.RunKey{}, errNoQueue }
func (noQueue) Retry(context.Context, ci.RunKey) error            { return errNoQueue }
func (noQueue) Reanalyse(context.Context) error                   { return nil }
