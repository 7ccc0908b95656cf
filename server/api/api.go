// Package api serves the JSON twins of the pages without the pages, and describes them in OpenAPI.
package api

import (
	"context"
	"log/slog"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/server/internal/report"
	"github.com/flaketrail/flaketrail/server/internal/routes"
)

// Prefix is the path under which every route lies.
const Prefix = routes.APIPrefix

// Queue is the work that a request can ask of the ingester.
type Queue interface {
	// Ingest stores the run at a pasted URL.
	Ingest(ctx context.Context, url string) (ci.RunKey, error)
	// Retry queues a run that was set aside.
	Retry(ctx context.Context, key ci.RunKey) error
	// Reanalyse asks for the analysis to catch up, as after a change of rules.
	Reanalyse(ctx context.Context) error
}

// Options are what the routes work with.
type Options struct {
	Report *report.Reporter
	Queue  Queue
	Logger *slog.Logger
}

// Mount adds the routes to a router, and returns their description.
func Mount(router chi.Router, opts Options) *huma.OpenAPI {
	return routes.MountAPI(router, routes.Options{Report: opts.Report, Queue: opts.Queue, Logger: opts.Logger})
}
