package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
	"github.com/flaketrail/flaketrail/internal/upstream/slack"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/server/metrics"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/localpg"
)

// service is the parts that the settings describe, opened and wired together.
type service struct {
	server.Options
	ingester *ingest.Ingester
}

// withDatabase calls work with the URL of the database, and runs the embedded
// server meanwhile if none is named. pg is nil for a server of the user's.
func (s *settings) withDatabase(ctx context.Context, log *slog.Logger, work func(ctx context.Context, url string, pg *localpg.Server) error) error {
	if s.DatabaseURL != "" {
		return work(ctx, s.DatabaseURL, nil)
	}
	pg, err := localpg.Start(ctx, localpg.Options{Dir: s.DataDir, Logger: log, Disposable: s.disposable})
	if err != nil {
		return err
	}
	ctx, cancel := pg.Watch(ctx)
	defer cancel()
	err = work(ctx, pg.URL(), pg)
	if left := pg.Err(); left != nil && (err != nil || ctx.Err() != nil) {
		err = left
	}
	return errors.Join(err, pg.Close())
}

// withService opens the service, calls work and closes it.
func (s *settings) withService(ctx context.Context, proc Process, work func(context.Context, *service) error) error {
	log := s.logger(proc)
	if proc.LimitMemory != nil && proc.Getenv("GOMEMLIMIT") == "" {
		// The program's code and the collector's lag take the last quarter.
		proc.LimitMemory(int64(s.Memory) << 20 * 3 / 4)
	}
	trackers, trackersErr := s.openTrackers(proc)
	webhook, slackErr := s.openSlack(proc)
	if err := errors.Join(trackersErr, slackErr); err != nil {
		return err
	}
	return s.withDatabase(ctx, log, func(ctx context.Context, url string, _ *localpg.Server) error {
		db, err := store.Open(ctx, store.Options{URL: url})
		if err != nil {
			return err
		}
		defer db.Close()
		svc := &service{Options: server.Options{
			Store: db, Trackers: trackers, Metrics: metrics.New(metrics.Options{Store: db}), StaleAfter: time.Duration(s.StaleAfter), Logger: log,
		}}
		if svc.ingester, err = ingest.New(s.ingestOptions(proc, svc, webhook)); err != nil {
			return err
		}
		svc.Queue, svc.Schedule, svc.Follows = svc.ingester, svc.ingester, svc.ingester.Follows
		return work(ctx, svc)
	})
}

func (s *settings) ingestOptions(proc Process, svc *service, webhook *slack.Webhook) ingest.Options {
	opts := ingest.Options{
		Store:       svc.Store,
		Logger:      svc.Logger,
		GCSEndpoint: string(s.GCSEndpoint),
		Bucket:      string(s.Bucket),
		Jobs:        string(s.Jobs),
		Blocking:    s.Blocking,
		Streams:     s.Streams,
		Since:       s.Since.at,
		MaxAge:      time.Duration(s.Since.age),
		Retain:      time.Duration(s.Retain),
		WholeText:   time.Duration(s.WholeText),
		Memory:      int64(s.Memory) << 20,
		Workers:     int(s.Workers),
		RunBudget:   int64(s.RunBudget) << 20,
		Trackers:    svc.Trackers,
		Slack:       webhook,
		PublicURL:   cmp.Or(string(s.PublicURL), s.listenURL),
		StaleAfter:  svc.StaleAfter,
		Fetch: fetch.Options{
			Connections:  int(s.Connections),
			StallTimeout: time.Duration(s.StallTimeout),
			Observe:      svc.Metrics.ObserveFetch,
			UserAgent:    "flaketrail/" + proc.version(),
		},
	}
	opts.AnnounceStreams = s.AnnounceStreams
	for _, controller := range s.ReleaseController {
		opts.ReleaseControllers = append(opts.ReleaseControllers, string(controller))
	}
	return opts
}
