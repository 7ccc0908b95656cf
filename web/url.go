package web

import (
	"context"
	"net/url"
	"slices"

	"github.com/flaketrail/flaketrail/web/view"
)

// StreamURL is the address of a stream's page.
func StreamURL(stream string) string { return "/streams/" + url.PathEscape(stream) }

// PayloadURL is the address of a payload's page.
func PayloadURL(tag string) string { return "/payloads/" + url.PathEscape(tag) }

// RevertURL is the address of the drafts that revert one of a payload's suspects, or its first if suspect is empty.
func RevertURL(tag, suspect string) string { return URL(PayloadURL(tag)+"/revert", "suspect", suspect) }

// RunURL is the address of a run's page.
func RunURL(job, buildID string) string {
	return "/runs/" + url.PathEscape(job) + "/" + url.PathEscape(buildID)
}

// SignatureURL is the address of a signature's page.
func SignatureURL(id string) string { return "/signatures/" + url.PathEscape(id) }

// BugURL is the address of a bug's page.
func BugURL(key string) string { return "/bugs/" + url.PathEscape(key) }

// JobURL is the address of a job's page.
func JobURL(name string) string { return "/jobs/" + url.PathEscape(name) }

// TestURL is the address of a test's page.
func TestURL(name string) string { return URL("/tests", "name", name) }

// SearchURL is the address of a search for a regex.
func SearchURL(pattern string) string { return URL(SearchPath, "search", pattern) }

// URL adds parameters, given as names and values, to a path. Empty values are left out.
func URL(path string, pairs ...string) string { return withQuery(path, set(url.Values{}, pairs)) }

// hereURL is the current page's address with some parameters changed. An empty value removes one.
func hereURL(ctx context.Context, pairs ...string) string {
	u := frameOf(ctx).URL
	return withQuery(u.EscapedPath(), set(u.Query(), pairs))
}

// filteredURL is like URL, and carries the page's filter along. A window that nobody
// chose is left out, so that the other page opens in its own.
func filteredURL(ctx context.Context, path string, pairs ...string) string {
	return withQuery(path, set(frameOf(ctx).carried(), pairs))
}

// figureURL is filteredURL for the page behind a figure, which must count the same runs. It always
// names the window, and pins it if the pairs narrow the filter, which would move the newest run.
func figureURL(ctx context.Context, path string, pairs ...string) string {
	f := frameOf(ctx)
	before, after := f.Filter.Values(), set(f.Filter.Values(), pairs)
	window := f.Window
	if slices.ContainsFunc(filterNames(), func(name string) bool { return before.Get(name) != after.Get(name) }) {
		window = view.PinWindow(window, f.NewestInFilter)
	}
	return filteredURL(ctx, path, append([]string{"window", window}, pairs...)...)
}

// countedURL is the address of the runs behind a figure that counts the runs in the page's window.
func countedURL(ctx context.Context, narrowed ...string) string {
	return figureURL(ctx, "/runs", append([]string{"counted", "true"}, narrowed...)...)
}

// payloadRunsURL is the address of the runs behind a figure that counts all of a payload's runs, whenever they started.
func payloadRunsURL(ctx context.Context, tag string, narrowed ...string) string {
	return countedURL(ctx, append([]string{"payload", tag, "window", view.AllTime, "stream", ""}, narrowed...)...)
}

// payloadFigureURL is where a payload's bar leads: to the payload's page, which counts all
// its runs, or to the list of those that a filter leaves.
func payloadFigureURL(ctx context.Context, tag string) string {
	query := frameOf(ctx).carried()
	if withQuery("", set(query, []string{"release", "", "stream", "", "window", ""})) == "" {
		return PayloadURL(tag)
	}
	return payloadRunsURL(ctx, tag)
}

// streamPageURL is the address of a stream's page under the page's filter.
func streamPageURL(ctx context.Context, stream string) string {
	return filteredURL(ctx, StreamURL(stream), "stream", "", "release", "")
}

// jobPageURL is the address of a job's page, with the two filters that apply to one job.
func jobPageURL(ctx context.Context, name string) string {
	query := frameOf(ctx).carried()
	return URL(JobURL(name), "stream", query.Get("stream"), "window", query.Get("window"))
}

// carried returns the parameters that links pass on to other pages.
func (f Frame) carried() url.Values {
	query, asked := f.Filter.Values(), f.URL.Query()
	if f.Window != "" {
		query.Set("window", asked.Get("window"))
	}
	if f.WithoutInfrastructure {
		query.Set("infrastructure", "out")
	}
	return query
}

func set(query url.Values, pairs []string) url.Values {
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	return query
}

func withQuery(path string, query url.Values) string {
	for name, values := range query {
		if len(values) == 1 && values[0] == "" {
			delete(query, name)
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}
