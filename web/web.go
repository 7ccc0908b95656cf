// Package web renders the pages from view structs, and holds their assets. It
// does no I/O. Pages are put together from the components in parts.templ, table,
// rateChart and heatMap, so that they look like one product.
//
// The content security policy forbids inline styles and scripts. Sizes that come
// from data are SVG attributes, and everything else is a class in static/.
package web

import (
	"context"
	"io"
	"net/url"
	"slices"
	"time"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/web/view"
)

// Frame is what every page needs to know about the request and the service.
type Frame struct {
	URL       *url.URL
	Posted    bool // the page answers a form, so its URL alone cannot bring it back
	Now       time.Time
	Freshness *view.Freshness // nil when the database did not answer
	Choices   view.Choices
	Window    string // the window in force, if the page has one
	// Filter selects the page's runs, and its links carry it on. Window overrides the filter's own.
	Filter view.Filter
	// WithoutInfrastructure says that the page leaves out the runs that died in infrastructure.
	WithoutInfrastructure bool
	// NewestInFilter is the start of the run from which an age in Window counts back.
	NewestInFilter time.Time
	// StaleAfter is the age of the last sync from which the page warns of it. Default ci.StaleAfter.
	StaleAfter time.Duration
	Simulated  bool
	Visitor    access.Visitor
	Notice     Notice
	// Export, when set, collects the table that the URL asks for as CSV.
	Export *Export
}

// Notice is the outcome of the form that led to a page.
type Notice struct {
	Tone Tone
	Text string
}

type frameKey struct{}

// WithFrame returns a context in which pages can be rendered.
func WithFrame(ctx context.Context, f Frame) context.Context {
	return context.WithValue(ctx, frameKey{}, f)
}

func frameOf(ctx context.Context) Frame {
	f, ok := ctx.Value(frameKey{}).(Frame)
	if !ok {
		return Frame{URL: &url.URL{Path: "/"}, Now: time.Now()}
	}
	return f
}

// InWindow renders a page whose handler chose another window than its query's.
func InWindow(window string, page templ.Component) templ.Component {
	return templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		f := frameOf(ctx)
		f.Window = window
		return page.Render(WithFrame(ctx, f), w)
	})
}

// pageInfo describes a page to layout.
type pageInfo struct {
	Title   string
	Section string // the path of the navigation entry that it belongs to
	// Twin is the URL of the page's JSON. By default it is the same URL under /api/v1.
	Twin   string
	NoTwin bool
}

func (p pageInfo) twin(f Frame) string {
	if p.Twin != "" {
		return p.Twin
	}
	query := f.URL.Query()
	if f.Window != "" {
		query.Set("window", f.Window)
	}
	return withQuery("/api/v1"+f.URL.EscapedPath(), query)
}

type navEntry struct{ path, name string }

// navigation is what the watch needs every day.
var navigation = []navEntry{{"/", "Watch"}, {"/streams", "Streams"}, {"/regressions", "Regressions"}, {"/triage", "Bugs"}, {SearchPath, "Search"}}

// menu holds the other pages, in two groups: what is stored, and tools.
var menu = [][]navEntry{
	{{"/signatures", "Signatures"}, {"/flakes", "Flakes"}, {"/upgrades", "Upgrades"}, {"/jobs", "Jobs"}, {"/runs", "Runs"}},
	{{"/classify", "Classify"}, {"/rules", "Rules"}, {TrackRecordPath, "Track record"}, {"/status", "Status"}},
}

func inMenu(section string) bool {
	return slices.ContainsFunc(slices.Concat(menu...), func(e navEntry) bool { return e.path == section })
}

// Tone is what a badge or a note means. Each has a symbol as well as a colour.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Warn    Tone = "warn"
	Info    Tone = "info"
	Unknown Tone = "unknown"
	Plain   Tone = "plain" // a label without a judgement, and so without a symbol
)

func (t Tone) symbol() string {
	return map[Tone]string{Good: "✓", Bad: "✕", Warn: "!", Info: "•", Unknown: "?"}[t]
}
