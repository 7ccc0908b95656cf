package trackertest

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func (f *Fake) routeBugzilla() {
	for pattern, handle := range map[string]http.HandlerFunc{"GET /rest/bug/{id}": f.bugzillaBug, "GET /rest/bug": f.bugzillaList} {
		f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if badCredentials(r) {
				bugzillaError(w, http.StatusBadRequest, 306, "The API key you specified is invalid: "+r.Header.Get("Authorization"))
				return
			}
			handle(w, r)
		})
	}
}

func bugzillaError(w http.ResponseWriter, status, code int, message string) {
	reply(w, status, object{"error": true, "code": code, "message": message})
}

func (f *Fake) bugzillaBug(w http.ResponseWriter, r *http.Request) {
	key := "BZ-" + r.PathValue("id")
	if b, ok := f.visible(r, key); ok {
		reply(w, http.StatusOK, object{"bugs": []object{asBugzilla(b)}, "faults": []object{}})
	} else if _, exists := f.bugs[key]; exists {
		bugzillaError(w, http.StatusUnauthorized, 102, "You are not authorized to access this bug.")
	} else {
		bugzillaError(w, http.StatusNotFound, 101, "The bug does not exist.")
	}
}

func (f *Fake) bugzillaList(w http.ResponseWriter, r *http.Request) {
	var bugs []Bug
	for _, id := range r.URL.Query()["id"] {
		if b, ok := f.visible(r, "BZ-"+id); ok {
			bugs = append(bugs, b)
		}
	}
	if words := r.FormValue("short_desc"); words != "" {
		bugs = f.matching(r, ci.Bugzilla, strings.Fields(words))
	}
	page, _ := f.page(bugs, r.FormValue("offset"), r.FormValue("limit"))
	list := []object{}
	for _, b := range page {
		list = append(list, asBugzilla(b))
	}
	reply(w, http.StatusOK, object{"bugs": list, "total_matches": len(bugs), "limit": r.FormValue("limit")})
}

func asBugzilla(b Bug) object {
	id := func(key string) int { n, _ := strconv.Atoi(strings.TrimPrefix(key, "BZ-")); return n }
	bug := object{
		"id": id(b.Key), "summary": b.Title, "status": b.Status, "resolution": b.Resolution, "is_open": !b.Closed,
		"component": []string{b.Component}, "dupe_of": nil, "groups": []string{},
	}
	if b.DuplicateOf != "" {
		bug["dupe_of"] = id(b.DuplicateOf)
	}
	if b.Restricted {
		bug["groups"] = []string{"employees"}
	}
	return bug
}
