package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flaketrail/flaketrail/ingest"
)

// workerProbes let a cluster watch a worker, which has no pages.
type workerProbes struct {
	// It is no setting: the address in a shared YAML file is serve's.
	Listen string `placeholder:"ADDRESS" help:"Answer /healthz, /readyz and /metrics on this address. By default a worker listens on none."`
}

// work runs the workers, and the probes if they are asked for, until ctx ends or either fails.
func (p *workerProbes) work(ctx context.Context, svc *service) error {
	group, ctx := errgroup.WithContext(ctx)
	if p.Listen != "" {
		listener, err := net.Listen("tcp", p.Listen)
		if err != nil {
			return fmt.Errorf("--listen %s: %w", p.Listen, err)
		}
		svc.log.Info("answering probes", "listen", listener.Addr().String())
		group.Go(func() error { return serveHTTP(ctx, listener, svc.probes(), svc.log) })
	}
	group.Go(func() error { return svc.ingester.Run(ctx, ingest.RunOptions{}) })
	return group.Wait()
}

func (svc *service) probes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
		defer cancel()
		if svc.store.Ping(ctx) != nil {
			http.Error(w, "the database is not answering", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n")
	})
	mux.Handle("GET /metrics", svc.metrics)
	return mux
}
