package routes

import (
	"context"
	"net/http"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// Schedule is the ingester's passes. It is documented in package server.
type Schedule interface {
	NextPass() time.Time
	SyncNow(ctx context.Context) error
}

func (s *site) statusRoutes() {
	twin(s, route{"/status", "get-status", "Watch", "Get the state of each source and of the backlog"}, s.status, web.Status)
	send(s, route{"/sync", "sync-now", "Watch", "Start a pass now, and get the status"}.operation(http.MethodPost),
		func(ctx context.Context, q view.StatusQuery) (view.Status, error) {
			if err := s.syncNow(ctx); err != nil {
				return view.Status{}, err
			}
			return s.status(ctx, q)
		})
	s.pages.Post("/sync", s.action(func(r *http.Request) (next, notice string, err error) {
		return "/status", "A sync is starting, unless one is under way.", s.syncNow(r.Context())
	}))
}

func (s *site) status(ctx context.Context, q view.StatusQuery) (view.Status, error) {
	status, err := s.Report.Status(ctx, q)
	if s.Schedule != nil {
		status.NextPass = view.OrNil(s.Schedule.NextPass())
	}
	return status, err
}

func (s *site) syncNow(ctx context.Context) error {
	if s.Schedule == nil {
		return ci.Errorf(ci.ErrUnavailable, "this server runs no ingester; use the sync command")
	}
	return s.Schedule.SyncNow(ctx)
}
