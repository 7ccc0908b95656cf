package trackertest

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

var (
	keyQuery  = regexp.MustCompile(`^key in \((.+)\)$`)
	textQuery = regexp.MustCompile(`^project = "\w+" AND text ~ "([^"\\]*)" ORDER BY updated DESC$`)
)

func (f *Fake) routeJira() {
	for pattern, handle := range map[string]http.HandlerFunc{
		"GET /rest/api/3/myself":        jiraMyself,
		"GET /rest/api/2/issue/{key}":   f.jiraIssue,
		"GET /rest/api/3/search/jql":    f.jiraSearch,
		"GET /rest/api/2/project/{key}": jiraProject,
		"GET /rest/api/2/search": func(w http.ResponseWriter, _ *http.Request) {
			jiraError(w, http.StatusGone, "The requested API has been removed.")
		},
	} {
		f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "Bearer "+PersonalToken {
				reply(w, http.StatusForbidden, object{"error": "Failed to parse Connect Session Auth Token"})
				return
			}
			if badCredentials(r) { // and then served as anonymous
				w.Header().Set("X-Seraph-LoginReason", "AUTHENTICATED_FAILED")
			}
			handle(w, r)
		})
		f.mux.HandleFunc(strings.Replace(pattern, " ", " "+ScopedPath, 1), func(w http.ResponseWriter, r *http.Request) {
			switch token := tokenOf(r); {
			case token == ScopelessToken || token == ScopedToken && strings.HasSuffix(r.URL.Path, "/myself"):
				reply(w, http.StatusUnauthorized, object{"code": 401, "message": "Unauthorized; scope does not match"})
			case token != ScopedToken:
				reply(w, http.StatusUnauthorized, object{"code": 401, "message": "Unauthorized"})
			default:
				handle(w, r)
			}
		})
	}
}

func jiraError(w http.ResponseWriter, status int, message string) {
	reply(w, status, object{"errorMessages": []string{message}, "errors": object{}})
}

func jiraMyself(w http.ResponseWriter, r *http.Request) {
	if !signedIn(r) {
		jiraError(w, http.StatusUnauthorized, "Client must be authenticated.")
		return
	}
	reply(w, http.StatusOK, object{"accountId": "1"})
}

func jiraProject(w http.ResponseWriter, r *http.Request) {
	reply(w, http.StatusOK, object{"id": "10001", "key": r.PathValue("key"),
		"issueTypes": []object{{"id": "7", "name": "Task"}, {"id": "16", "name": "Bug"}}})
}

func (f *Fake) jiraIssue(w http.ResponseWriter, r *http.Request) {
	b, ok := f.visible(r, r.PathValue("key"))
	if !ok {
		jiraError(w, http.StatusNotFound, "Issue does not exist or you do not have permission to see it.")
		return
	}
	reply(w, http.StatusOK, f.asJira(b))
}

func (f *Fake) jiraSearch(w http.ResponseWriter, r *http.Request) {
	var bugs []Bug
	jql := r.FormValue("jql")
	if m := textQuery.FindStringSubmatch(jql); m != nil {
		bugs = f.matching(r, ci.Jira, strings.Fields(m[1]))
	} else if m := keyQuery.FindStringSubmatch(jql); m != nil {
		for key := range strings.SplitSeq(m[1], ", ") {
			if _, exists := f.bugs[key]; !exists {
				jiraError(w, http.StatusBadRequest, "An issue with key '"+key+"' does not exist for field 'key'.")
				return
			}
			if b, ok := f.visible(r, key); ok {
				bugs = append(bugs, b)
			}
		}
	} else {
		jiraError(w, http.StatusBadRequest, "Error in the JQL query.")
		return
	}
	page, next := f.page(bugs, r.FormValue("nextPageToken"), r.FormValue("maxResults"))
	issues := []object{}
	for _, b := range page {
		if r.FormValue("fields") == "" {
			issues = append(issues, object{"id": "1"})
		} else {
			issues = append(issues, f.asJira(b))
		}
	}
	body := object{"issues": issues, "isLast": next == len(bugs)}
	if next < len(bugs) {
		body["nextPageToken"] = strconv.Itoa(next)
	}
	reply(w, http.StatusOK, body)
}

func jiraStatus(b Bug) object {
	category := "indeterminate"
	if b.Closed {
		category = "done"
	}
	return object{"name": b.Status, "statusCategory": object{"key": category}}
}

func (f *Fake) asJira(b Bug) object {
	var links []object
	link := func(kind, direction, key string) {
		other := f.bugs[key]
		links = append(links, object{"type": object{"name": kind},
			direction: object{"key": key, "fields": object{"summary": other.Title, "status": jiraStatus(other)}}})
	}
	switch {
	case b.DuplicateOf != "" && b.InwardLink:
		link("Duplicate", "inwardIssue", b.DuplicateOf)
	case b.DuplicateOf != "":
		link("Duplicate", "outwardIssue", b.DuplicateOf)
	}
	for _, key := range b.Blocks {
		link("Blocks", "outwardIssue", key)
	}
	fields := object{
		"summary": b.Title, "status": jiraStatus(b), "components": []object{{"name": b.Component}},
		"issuelinks": links, "resolution": nil, "security": nil, "updated": "2026-03-16T10:00:00.000+0000",
	}
	if b.Resolution != "" {
		fields["resolution"] = object{"name": b.Resolution}
	}
	if b.Restricted {
		fields["security"] = object{"name": "Employees"}
	}
	return object{"id": "1", "key": b.Key, "fields": fields}
}
