package web

import (
	"context"
	"net/url"
)

// StreamURL is the address of a stream's page.
func StreamURL(stream string) string { return "/streams/" + url.PathEscape(stream) }

// PayloadURL is the address of a payload's page.
func PayloadURL(tag string) string { return "/payloads/" + url.PathEscape(tag) }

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

// filteredURL is like URL, and carries the current page's filters along.
func filteredURL(ctx context.Context, path string, pairs ...string) string {
	current, query := frameOf(ctx).URL.Query(), url.Values{}
	for _, name := range filterNames() {
		query.Set(name, current.Get(name))
	}
	return withQuery(path, set(query, pairs))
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
