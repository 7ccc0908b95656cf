package cli

import (
	"context"
	"net"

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
	return `With no --database-url it runs its own Postgres.`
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
		svc.Access = policy
		return svc.serve(ctx, listener, run)
	})
}

// serve runs the web service and the workers.
func (svc *service) serve(ctx context.Context, listener net.Listener, opts ingest.RunOptions) error {
	handler, err := server.New(svc.Options)
	if err != nil {
		return err
	}
	svc.Logger.Info("serving", "url", svc.Access.BaseURL(), "listen", listener.Addr().String())
	defer svc.Logger.Info("stopped")
	return svc.run(ctx, listener, handler, opts)
}
