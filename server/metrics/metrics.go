// Package metrics serves what Prometheus scrapes: the state of the data, and what this process has done.
package metrics

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
	"github.com/flaketrail/flaketrail/store"
)

// Options say what to measure.
type Options struct {
	Store *store.Store
}

// Metrics are those of one process. As a handler it answers a scrape.
type Metrics struct {
	http.Handler
	requests         *prometheus.HistogramVec
	upstreamRequests *prometheus.HistogramVec
	upstreamErrors   *prometheus.CounterVec
	upstreamBytes    *prometheus.CounterVec
}

// New returns metrics with a registry of their own.
func New(opts Options) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), stored{opts.Store})
	with := promauto.With(registry)
	return &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}),
		requests: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "flaketrail_http_request_duration_seconds", Help: "Time to answer a request, by route and status.",
		}, []string{"route", "code"}),
		upstreamRequests: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "flaketrail_upstream_request_duration_seconds", Help: "Time of each try of a request to the bucket or a release controller.",
		}, []string{"host"}),
		upstreamErrors: with.NewCounterVec(prometheus.CounterOpts{
			Name: "flaketrail_upstream_errors_total", Help: "Tries that got no reply, a broken transfer or a status that is retried.",
		}, []string{"host"}),
		upstreamBytes: with.NewCounterVec(prometheus.CounterOpts{
			Name: "flaketrail_upstream_bytes_total", Help: "Bytes received from the bucket or a release controller.",
		}, []string{"host"}),
	}
}

// ObserveFetch counts one try of a request to upstream.
func (m *Metrics) ObserveFetch(e fetch.Event) {
	m.upstreamRequests.WithLabelValues(e.Host).Observe(e.Duration.Seconds())
	m.upstreamBytes.WithLabelValues(e.Host).Add(float64(e.Bytes))
	// The series exists from the first request, so that the first error shows as a rise.
	if failures := m.upstreamErrors.WithLabelValues(e.Host); e.Failed {
		failures.Inc()
	}
}

// Middleware times the requests of a chi router. The label is the route's pattern, so no request can add a series.
func (m *Metrics) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, reply := time.Now(), middleware.NewWrapResponseWriter(w, r.ProtoMajor)
		next.ServeHTTP(reply, r)
		route := cmp.Or(chi.RouteContext(r.Context()).RoutePattern(), "none")
		m.requests.WithLabelValues(route, strconv.Itoa(cmp.Or(reply.Status(), http.StatusOK))).Observe(time.Since(began).Seconds())
	})
}
