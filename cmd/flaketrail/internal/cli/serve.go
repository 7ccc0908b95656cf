package cli

import (
	"context"
	"net"

	"golang.org/x/sync/errgroup"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/server"
)

type serveCmd struct {
	webSettings
	NoSync   bool     `group:"Schedule" help:"Make no passes; serve what is stored."`
	Schedule schedule `group:"Schedule" default:"*/10 * * * *" help:"When to make a pass, besides at the start: a cron expression in UTC, or such as \"@every 5m\"."`
	settings
}

func (*serveCmd) Help() string {
	return `With no --database-url it runs its own Postgres.

Example:

    flaketrail serve --since 7d --listen 127.0.0.1:8080`
}

func (c *serveCmd) Run(ctx context.Context, proc Process) error {
	listener, policy, err := c.bind(proc, &c.settings)
	if err != nil {
		return err
	}
	defer listener.Close()
	run := ingest.RunOptions{Schedule: string(c.Schedule)}
	if c.NoSync {
		run.Schedule = ""
	}
	return c.withService(ctx, proc, func(ctx context.Context, svc *service) error {
		opts := svc.serverOptions()
		opts.Access = policy
		return svc.serve(ctx, listener, opts, run)
	})
}

// serve runs the web service and the workers until ctx ends or either fails.
func (svc *service) serve(ctx context.Context, listener net.Listener, opts server.Options, run ingest.RunOptions) error {
	handler, err := server.New(opts)
	if err != nil {
		return err
	}
	svc.log.Info("serving", "url", opts.Access.BaseURL(), "listen", listener.Addr().String())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveHTTP(ctx, listener, handler, svc.log) })
	group.Go(func() error { return svc.ingester.Run(ctx, run) })
	err = group.Wait()
	svc.log.Info("stopped")
	return err
}
