package cli

import (
	"context"
	"fmt"
	"net"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/server"
)

type workerCmd struct {
	settings
	// Listen lets a cluster watch a worker. It is no setting: the address in a shared YAML file is serve's.
	Listen string `placeholder:"ADDRESS" help:"Answer /healthz, /readyz and /metrics on this address. By default a worker listens on none."`
}

func (*workerCmd) Help() string {
	return `It reads the runs that "serve" or "sync" discover. Give it their database and their --gcs-endpoint.`
}

func (c *workerCmd) Run(ctx context.Context, proc Process) error {
	return c.withService(ctx, proc, func(ctx context.Context, svc *service) error {
		svc.Logger.Info("waiting for jobs", "endpoint", c.GCSEndpoint, "workers", c.Workers)
		if c.Listen == "" {
			return svc.ingester.Run(ctx, ingest.RunOptions{})
		}
		listener, err := net.Listen("tcp", c.Listen)
		if err != nil {
			return fmt.Errorf("--listen %s: %w", c.Listen, err)
		}
		svc.Logger.Info("answering probes", "listen", listener.Addr().String())
		return svc.run(ctx, listener, server.Probes(svc.Options), ingest.RunOptions{})
	})
}
