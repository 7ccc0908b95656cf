// Package base holds what the views of every subject are built from: the store,
// the runs that a filter selects, and the views of a run and of a bug that many pages list.
package base

import (
	"context"
	"time"

	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Sources are what views are built from. They are safe for concurrent use.
type Sources struct {
	Store *store.Store
	// Trackers may be nil, and then none is contacted.
	Trackers *tracker.Trackers
	// BaseURL starts every link that leaves the site.
	BaseURL string
	// Follows reports whether the ingester follows a job.
	Follows func(job string) bool
}

// Scope turns a filter into the runs that it selects. A window's age counts back from NewestRun.
func (r *Sources) Scope(ctx context.Context, f view.Filter) (store.Scope, view.Window, error) {
	newest, err := r.NewestRun(ctx, f)
	if err != nil {
		return store.Scope{}, view.Window{}, err
	}
	window, err := view.ParseWindow(f.Window, newest)
	return ScopeOf(f, window), window, err
}

// NewestRun returns the start of the newest run within a filter, whatever its window, so that an older
// release is not shown as empty. If the filter selects no run, only its stream applies.
func (r *Sources) NewestRun(ctx context.Context, f view.Filter) (time.Time, error) {
	newest, err := r.Store.NewestRun(ctx, ScopeOf(f, view.Window{}))
	if err != nil || !newest.IsZero() {
		return newest, err
	}
	return r.Store.NewestRun(ctx, store.Scope{Stream: f.Stream})
}

// ScopeOf returns the runs that a filter selects in a window.
func ScopeOf(f view.Filter, w view.Window) store.Scope {
	return store.Scope{
		Release: f.Release, Stream: f.Stream, Job: f.Job, Variant: f.Variant(),
		Since: view.Value(w.Since), Until: view.Value(w.Until),
	}
}

// Freshness says how current the data is.
func (r *Sources) Freshness(ctx context.Context) (view.Freshness, error) {
	f, err := r.Store.Freshness(ctx)
	return view.Freshness(f), err
}

// Choices returns what the filters offer.
func (r *Sources) Choices(ctx context.Context) (view.Choices, error) {
	c, err := r.Store.ScopeChoices(ctx)
	return view.Choices(c), err
}

// MaxName is longer than any test's name or run's URL.
const MaxName = 2000
