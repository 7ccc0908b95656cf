package servertest

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Crawl follows the site's own links from some paths, and returns up to perKind
// replies of each kind of address: pages, their downloads and their JSON twins.
func (s *Site) Crawl(perKind int, paths ...string) []Reply {
	s.t.Helper()
	var replies []Reply
	seen, taken := map[string]bool{}, map[string]int{}
	for queue := slices.Clone(paths); len(queue) > 0; queue = queue[1:] {
		path, _, _ := strings.Cut(queue[0], "#")
		kind := addressKind(path)
		if seen[path] || taken[kind] >= perKind && !slices.Contains(paths, path) {
			continue
		}
		seen[path] = true
		taken[kind]++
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

// addressKind tells apart the addresses of one page that may run different code.
// Sorting and paging count once, whatever they are combined with.
func addressKind(path string) string {
	_, rawQuery, _ := strings.Cut(path, "?")
	query, _ := url.ParseQuery(rawQuery)
	names := slices.Sorted(maps.Keys(query))
	if table := query.Get("csv"); table != "" {
		names = []string{"csv=" + table}
	} else if i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, ".") }); i >= 0 {
		names = names[i : i+1]
	}
	return fmt.Sprint(PageKind(path), slices.DeleteFunc(names, func(name string) bool { return name == "window" || name == "infrastructure" }))
}
