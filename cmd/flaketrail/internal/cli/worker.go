package cli

import "context"

type workerCmd struct {
	settings
	workerProbes
}

func (*workerCmd) Help() string {
	return `It reads the runs that "serve" or "sync" discover. Give it their database and their --gcs-endpoint.

Example:

    flaketrail worker --database-url postgres://flaketrail@db/flaketrail`
}

func (c *workerCmd) Run(ctx context.Context, proc Process) error {
	return c.withService(ctx, proc, func(ctx context.Context, svc *service) error {
		svc.log.Info("waiting for jobs", "endpoint", c.GCSEndpoint, "workers", c.Workers)
		return c.work(ctx, svc)
	})
}
