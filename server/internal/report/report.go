// Package report answers each query of package view from the store. The pages
// and the API both call it, so they always agree.
package report

import (
	"context"

	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Reporter builds views. It is safe for concurrent use.
type Reporter struct {
	Store *store.Store
	// Trackers may be nil, and then none is contacted.
	Trackers *tracker.Trackers
	// BaseURL starts every link that leaves the site.
	BaseURL string
	// Follows reports whether the ingester follows a job.
	Follows func(job string) bool
}

// Scope turns a filter into the runs that it selects. A window's age counts back
// from the newest run of the filter's stream, or else from the newest of all.
func (r *Reporter) Scope(ctx context.Context, f view.Filter) (store.Scope, view.Window, error) {
	newest, err := r.Store.NewestRun(ctx, store.Scope{Stream: f.Stream})
	if err != nil {
		return store.Scope{}, view.Window{}, err
	}
	window, err := view.ParseWindow(f.Window, newest)
	return scopeOf(f, window), window, err
}

func scopeOf(f view.Filter, w view.Window) store.Scope {
	return store.Scope{
		Release: f.Release, Stream: f.Stream, Job: f.Job, Variant: f.Variant(),
		Since: view.Value(w.Since), Until: view.Value(w.Until),
	}
}

// Freshness says how current the data is.
func (r *Reporter) Freshness(ctx context.Context) (view.Freshness, error) {
	f, err := r.Store.Freshness(ctx)
	return view.Freshness(f), err
}

// Choices returns what the filters offer.
func (r *Reporter) Choices(ctx context.Context) (view.Choices, error) {
	c, err := r.Store.ScopeChoices(ctx)
	return view.Choices(c), err
}
