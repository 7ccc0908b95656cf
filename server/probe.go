package server

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/flaketrail/flaketrail/server/metrics"
)

// Probes returns the handler of /healthz, /readyz and /metrics alone, for a process without pages.
func Probes(opts Options) http.Handler {
	if opts.Metrics == nil {
		opts.Metrics = metrics.New(metrics.Options{Store: opts.Store})
	}
	r := chi.NewRouter()
	r.Use(middleware.GetHead)
	opts.probeRoutes(r)
	return r
}

func (opts Options) probeRoutes(r chi.Router) {
	r.Get("/healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	r.Get("/readyz", opts.ready)
	r.Get("/metrics", opts.Metrics.ServeHTTP)
}

func (opts Options) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
	defer cancel()
	if err := opts.Store.Ping(ctx); err != nil {
		http.Error(w, "the database is not answering", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ready\n")
}
