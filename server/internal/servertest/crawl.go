package servertest

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Crawl follows the site's own links from some paths, until it has so many replies
// for each kind of page, download and JSON twin, and for each of their parameters.
func (s *Site) Crawl(each int, paths ...string) []Reply {
	s.t.Helper()
	var replies []Reply
	seen, taken := map[string]bool{}, map[string]int{}
	for queue := slices.Clone(paths); len(queue) > 0; queue = queue[1:] {
		path, _, _ := strings.Cut(queue[0], "#")
		has := features(path)
		wanted := slices.ContainsFunc(has, func(feature string) bool { return taken[feature] < each })
		if seen[path] || !wanted && !slices.Contains(paths, path) {
			continue
		}
		seen[path] = true
		for _, feature := range has {
			taken[feature]++
		}
		reply := s.Get(path)
		replies = append(replies, reply)
		if !reply.IsPage() {
			continue
		}
		for _, element := range reply.Elements() {
			if link := Attribute(element, "href"); strings.HasPrefix(link, "/") && !strings.HasPrefix(link, "//") {
				queue = append(queue, link)
			}
		}
	}
	return replies
}

// WantNoDeadLinks fails the test if a crawl met a missing page or a fault. A bad request is
// neither: marking a payload as good after the bad one gets a plain answer, for instance.
func WantNoDeadLinks(replies []Reply) {
	for _, r := range replies {
		if r.Status != http.StatusOK && (r.Status != http.StatusBadRequest || !strings.Contains(r.Path, "good=")) {
			r.t.Errorf("a link leads to %s, which answers %d: %.400s", r.Path, r.Status, r.Text())
		}
	}
}

// PageKind is a path with a star for each name in it, such as /runs/*/*.
func PageKind(path string) string {
	path, _, _ = strings.Cut(path, "?")
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if i > 1 && segment != "v1" && strings.ContainsAny(segment, "0123456789%") {
			segments[i] = "*"
		}
	}
	return strings.Join(segments, "/")
}

// features lists what may make an address run other code than its page's other addresses:
// the page itself, each of its parameters, and each of its downloads.
func features(path string) []string {
	_, rawQuery, _ := strings.Cut(path, "?")
	query, _ := url.ParseQuery(rawQuery)
	page := PageKind(path)
	if table := query.Get("csv"); table != "" {
		return []string{page + " csv=" + table}
	}
	found := []string{page}
	for name := range query {
		found = append(found, page+" "+name)
	}
	return found
}
