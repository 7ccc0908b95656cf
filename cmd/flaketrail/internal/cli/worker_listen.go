package cli

import (
	"context"
	"fmt"
	"net"

	"golang.org/x/sync/errgroup"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/server"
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
		group.Go(func() error { return serveHTTP(ctx, listener, server.Probes(svc.serverOptions()), svc.log) })
	}
	group.Go(func() error { return svc.ingester.Run(ctx, ingest.RunOptions{}) })
	return group.Wait()
}
