package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/access"
)

// shutdownGrace is how long requests in progress may take after a signal.
const shutdownGrace = 10 * time.Second

// webSettings say where the service listens and who may write.
type webSettings struct {
	Listen       string   `group:"Web" default:"127.0.0.1:8080" help:"Address to listen on. Any but loopback is read-only until tokens or a proxy are set."`
	TokenFile    string   `group:"Web" placeholder:"FILE" type:"path" help:"File of name:token lines that may write. FLAKETRAIL_TOKENS takes the same, separated by commas."`
	CreateToken  bool     `group:"Web" help:"Write --token-file with a random token if it is missing, and log that token once."`
	TrustedProxy []string `group:"Web" placeholder:"CIDR" help:"Address or range of a proxy whose user header is believed; repeatable."`
	UserHeader   string   `group:"Web" default:"${user_header}" help:"The header in which a trusted proxy names the user."`
}

// bind listens before anything slow starts, so that a port in use or a bad setting is reported at once.
func (w *webSettings) bind(proc Process, s *settings) (net.Listener, *access.Policy, error) {
	listener, err := net.Listen("tcp", w.Listen)
	if err != nil {
		return nil, nil, fmt.Errorf("--listen %s: %w", w.Listen, err)
	}
	policy, err := access.New(access.Options{
		Listen:         listener.Addr().String(),
		Tokens:         proc.Getenv("FLAKETRAIL_TOKENS"),
		TokenFile:      w.TokenFile,
		CreateToken:    w.CreateToken,
		TrustedProxies: w.TrustedProxy,
		UserHeader:     w.UserHeader,
		PublicURL:      string(s.PublicURL),
		Logger:         s.logger(proc),
	})
	if err != nil {
		return nil, nil, errors.Join(err, listener.Close())
	}
	s.listenURL = policy.BaseURL()
	return listener, policy, nil
}

// run serves HTTP and works on jobs until ctx ends or either fails. It lets the requests in progress finish.
func (svc *service) run(ctx context.Context, listener net.Listener, handler http.Handler, opts ingest.RunOptions) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(svc.Logger.Handler(), slog.LevelWarn),
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return svc.ingester.Run(ctx, opts) })
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return errors.Join(server.Close(), group.Wait())
	}
	return group.Wait()
}
