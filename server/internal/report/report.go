// Package report answers each query of package view from the store. The pages and the API both
// call it, so they always agree. The work is done in its packages by subject, which write nothing.
package report

import (
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/server/internal/edit"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/server/internal/report/bugs"
	"github.com/flaketrail/flaketrail/server/internal/report/payloads"
	"github.com/flaketrail/flaketrail/server/internal/report/runs"
	"github.com/flaketrail/flaketrail/server/internal/report/searches"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/server/internal/report/streams"
	"github.com/flaketrail/flaketrail/server/internal/report/trends"
	"github.com/flaketrail/flaketrail/store"
)

// Reporter has the methods of every subject's Views, once Connect was called. It is safe for concurrent use.
type Reporter struct {
	// These repeat the fields of base.Sources, since the released API has them as Reporter's own.
	Store    *store.Store
	Trackers *tracker.Trackers
	BaseURL  string
	Follows  func(job string) bool

	*base.Sources
	bugViews
	payloadViews
	runViews
	searchViews
	signatureViews
	streamViews
	trendViews
	linkEdits // only for the released API; the routes use edit.Links
}

// Types that are embedded together need different names.
type (
	bugViews       = bugs.Views
	payloadViews   = payloads.Views
	runViews       = runs.Views
	searchViews    = searches.Views
	signatureViews = signatures.Views
	streamViews    = streams.Views
	trendViews     = trends.Views
	linkEdits      = edit.Links
)

// Connect gives every subject of a reporter the sources that its fields name.
func Connect(r *Reporter) {
	r.Sources = &base.Sources{Store: r.Store, Trackers: r.Trackers, BaseURL: r.BaseURL, Follows: r.Follows}
	r.bugViews.Sources = r.Sources
	r.payloadViews.Sources = r.Sources
	r.runViews.Sources = r.Sources
	r.searchViews.Sources = r.Sources
	r.signatureViews.Sources = r.Sources
	r.streamViews.Sources = r.Sources
	r.trendViews.Sources = r.Sources
	r.linkEdits.Sources = r.Sources
}
