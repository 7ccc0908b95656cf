package view

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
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

// AllTime is the window that holds everything stored.
const AllTime = "all"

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

// maxWindowHours keeps a window's arithmetic far from overflow.
const maxWindowHours = 100 * 365 * 24

// ParseWindow reads a filter's window. An age counts back from newest and not
// from the clock, so that old data does not look like no data.
func ParseWindow(text string, newest time.Time) (Window, error) {
	if text == "" || text == AllTime {
		return Window{Label: "all stored runs"}, nil
	}
	invalid := ci.Errorf(ci.ErrInvalid, "window %q is not an age such as 36h or 14d, dates such as 2026-07-01..2026-07-13, or all", text)
	if first, last, ok := strings.Cut(text, ".."); ok {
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
	unit, hours := "hour", 1
	number, ok := strings.CutSuffix(text, "h")
	if !ok {
		unit, hours = "day", 24
		number, ok = strings.CutSuffix(text, "d")
	}
	n, err := strconv.Atoi(number)
	if !ok || err != nil || n < 1 || n > maxWindowHours/hours {
		return Window{}, invalid
	}
	if newest.IsZero() {
		return Window{Label: "all stored runs"}, nil
	}
	if n > 1 {
		unit = strconv.Itoa(n) + " " + unit + "s"
	}
	since := newest.UTC().Add(-time.Duration(n*hours) * time.Hour)
	return Window{Since: &since, Label: "the " + unit + " to " + newest.UTC().Format("2 Jan 2006")}, nil
}

// Choices are the values that the filters offer.
type Choices struct {
	Releases []string
	Streams  []string
	Variants map[ci.Dimension][]string
}

// CompareReleases orders releases by their numbers, so that 4.9 comes before 4.10.
func CompareReleases(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(x, y string) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
}
