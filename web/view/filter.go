package view

import (
	"net/url"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// Filter narrows the runs that a page or a route looks at. Embed it in a query.
type Filter struct {
	Release      string `query:"release" doc:"Only jobs of this release, such as 4.22"`
	Stream       string `query:"stream" doc:"Only runs of this stream's payloads"`
	Job          string `query:"job" doc:"A job's name, which includes its former names, or part of a name"`
	Platform     string `query:"platform" doc:"Only this platform, such as aws"`
	Architecture string `query:"architecture" doc:"Only this architecture"`
	Network      string `query:"network" doc:"Only this network"`
	Topology     string `query:"topology" doc:"Only this topology, such as single"`
	Upgrade      string `query:"upgrade" doc:"Only this kind of upgrade, such as minor"`
	FeatureSet   string `query:"feature_set" doc:"Only this feature set"`
	FromRelease  string `query:"from_release" doc:"Only upgrades from this release"`
	Window       string `query:"window" page:"14d" doc:"Hours or days back from the newest run (36h, 14d), dates (2026-07-01..2026-07-13), or all, the default"`
}

// AllTime is the window that holds everything stored. It is the default of the API.
const AllTime = "all"

// The windows in which pages open. A struct tag cannot name a constant, so a test holds the page tags to these.
const (
	// ListWindow is for lists of what happens at present.
	ListWindow = "14d"
	// HistoryWindow is for the history of one fault, which needs runs from before it began. It is as long as ci.HistorySpan.
	HistoryWindow = "30d"
)

// RunFilter returns the filter that selects a query's runs. A query that names a stream or a job in its path overrides it.
func (f Filter) RunFilter() Filter { return f }

// Variant returns the filter's variant values.
func (f Filter) Variant() ci.VariantFilter {
	v := ci.Variant{
		Platform: f.Platform, Architecture: f.Architecture, Network: f.Network, Topology: f.Topology,
		Upgrade: f.Upgrade, FeatureSet: f.FeatureSet, FromRelease: f.FromRelease,
	}
	filter := ci.VariantFilter{}
	for _, d := range ci.Dimensions {
		if value := v.Get(d); value != "" {
			filter[d] = value
		}
	}
	return filter
}

// Values spells the filter as URL parameters.
func (f Filter) Values() url.Values {
	values := url.Values{}
	for name, value := range map[string]string{"release": f.Release, "stream": f.Stream, "job": f.Job, "window": f.Window} {
		if value != "" {
			values.Set(name, value)
		}
	}
	for d, value := range f.Variant() {
		values.Set(string(d), value)
	}
	return values
}

// Window is the span of time that an answer covers.
type Window struct {
	Since *time.Time `json:"since" doc:"Null from the first run on"`
	Until *time.Time `json:"until" doc:"Exclusive; null up to the newest run"`
	Label string     `json:"label" doc:"The window in words"`
}

// ParseWindow reads a filter's window. An age counts back from newest and not
// from the clock, so that old data does not look like no data.
func ParseWindow(text string, newest time.Time) (Window, error) {
	everything := Window{Label: "all stored runs"}
	if text == "" || text == AllTime {
		return everything, nil
	}
	invalid := ci.Errorf(ci.ErrInvalid, "window %q is not an age such as 36h or 14d, dates such as 2026-07-01..2026-07-13, or all", text)
	if first, last, ok := strings.Cut(text, ".."); ok {
		if since, err := time.Parse(time.RFC3339, first); err == nil && last == "" {
			return Window{Since: &since, Label: "the time since " + since.UTC().Format("2 Jan 2006 15:04")}, nil
		}
		since, err1 := time.Parse(time.DateOnly, first)
		until, err2 := time.Parse(time.DateOnly, last)
		if err1 != nil || err2 != nil {
			return Window{}, invalid
		}
		if until.Before(since) {
			return Window{}, ci.Errorf(ci.ErrInvalid, "window %q ends before it begins", text)
		}
		return Window{Since: &since, Until: new(until.AddDate(0, 0, 1)), Label: first + " to " + last}, nil
	}
	age, err := ci.ParseAge(text)
	switch {
	case err != nil:
		return Window{}, invalid
	case newest.IsZero():
		return everything, nil
	}
	label := "the " + spellAge(text, age) + " to " + newest.UTC().Format("2 Jan 2006")
	return Window{Since: new(newest.UTC().Add(-age)), Label: label}, nil
}

// spellAge puts an age into words: in hours if it was given in hours, and else in days if it is whole days.
func spellAge(text string, age time.Duration) string {
	n, unit := age/time.Hour, "hour"
	switch {
	case age%time.Hour != 0:
		return text
	case age%ci.Day == 0 && !strings.Contains(text, "h"):
		n, unit = age/ci.Day, "day"
	}
	return strings.TrimPrefix(phrase.Count(int(n), unit), "1 ")
}

// DateWindow spells the window from the day of one time to the day of another.
func DateWindow(first, last time.Time) string {
	return first.UTC().Format(time.DateOnly) + ".." + last.UTC().Format(time.DateOnly)
}

// PinWindow spells a window so that it begins at the same time under any other filter.
// An age would not, since it counts back from the newest run within the filter.
func PinWindow(text string, newest time.Time) string {
	if age, err := ci.ParseAge(text); err == nil && !newest.IsZero() {
		return newest.UTC().Add(-age).Format(time.RFC3339Nano) + ".."
	}
	return text
}

// Choices are the values that the filters offer.
type Choices struct {
	Releases []string
	Streams  []string
	Variants map[ci.Dimension][]string
}

// CompareReleases orders releases by their numbers, so that 4.9 comes before 4.10.
func CompareReleases(a, b string) int { return ci.CompareReleases(a, b) }
