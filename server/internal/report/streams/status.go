package streams

import (
	"context"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Status says how the ingester is doing.
func (r Views) Status(ctx context.Context, q view.StatusQuery) (status view.Status, err error) {
	if status.Freshness, err = r.Freshness(ctx); err != nil {
		return status, err
	}
	sources, err := r.Store.Sources(ctx)
	if err != nil {
		return status, err
	}
	status.Sources = view.Map(sources, func(s store.Source) view.Source {
		return view.Source{Name: s.Name, Kind: string(s.Kind), AttemptedAt: s.AttemptedAt, SucceededAt: s.SucceededAt, Error: view.OrNil(s.Error)}
	})
	backlog, err := r.Store.Backlog(ctx)
	if err != nil {
		return status, err
	}
	status.SetAside = backlog.SetAside
	status.Troubled = view.Map(backlog.Troubled, func(t store.TroubledRun) view.TroubledRun {
		return view.TroubledRun{RunRef: view.RunRef(t.RunKey), URL: view.OrNil(prow.RunURL(t.Location)), SetAside: t.SetAside, Error: t.Error, At: t.At}
	})

	changelogs, err := r.Store.TroubledChangelogs(ctx)
	if err != nil {
		return status, err
	}
	status.Changelogs = view.Map(changelogs, func(c store.TroubledChangelog) view.TroubledChangelog { return view.TroubledChangelog(c) })

	var scope store.Scope
	if scope, status.Window, err = r.Scope(ctx, q.Filter); err != nil {
		return status, err
	}
	if status.Runs, err = r.Store.CountRuns(ctx, store.RunSelection{Scope: scope}); err != nil {
		return status, err
	}
	if status.Failed, err = r.Store.CountRuns(ctx, store.RunSelection{Scope: scope, Outcome: ci.Failed}); err != nil {
		return status, err
	}
	status.Unexplained, err = r.Store.CountRuns(ctx, store.RunSelection{Scope: scope, Unexplained: true})
	return status, err
}
