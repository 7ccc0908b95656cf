package routes

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/server/internal/problem"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// partialHeader names the limit that cut a search short, for replies whose JSON has no room for it.
const partialHeader = "Search-Partial"

// searchCIParameters are those that search.ci's JSON routes know.
var searchCIParameters = []string{"search", "type", "name", "excludeName", "maxAge", "context", "maxMatches", "maxBytes"}

func (s *site) searchRoutes() {
	get(s, route{"/search", "search", "Search", "Search failures, logs and bugs for text or regexes"}, s.Report.Search)
	s.pages.Get(web.SearchPath, s.findPage)
	for path, handler := range map[string]http.HandlerFunc{"/search": searchCIRoute(s, byRunURL), "/v2/search": searchCIRoute(s, byPattern)} {
		s.pages.Get(path, handler)
		s.pages.Post(path, handler)
	}
}

// orSearchCI passes on all but links to search.ci's page, which get the search page with search.ci's defaults.
func (s *site) orSearchCI(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("search") {
			next(w, r)
			return
		}
		s.findPage(w, asSearchPage(r, withSearchCIDefaults(r.URL.Query())))
	}
}

func asSearchPage(r *http.Request, query url.Values) *http.Request {
	r = r.Clone(r.Context())
	r.URL = &url.URL{Path: web.SearchPath, RawQuery: query.Encode()}
	return r
}

func withSearchCIDefaults(query url.Values) url.Values {
	query.Set("syntax", cmp.Or(query.Get("syntax"), search.AsRegex))
	query.Set("type", cmp.Or(query.Get("type"), search.DefaultType))
	if query.Get("window") == "" {
		query.Set("maxAge", cmp.Or(query.Get("maxAge"), search.DefaultAge.String()))
	}
	return query
}

// findPage turns search.ci's age into a window, which shows in the page's filters. A bad age stays, and the search refuses it.
func (s *site) findPage(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if window, err := search.WindowOf(query.Get("maxAge")); err == nil {
		query.Set("window", window)
		query.Del("maxAge")
		r = asSearchPage(r, query)
	}
	page(s, s.searchPage)(w, r)
}

// searchPage keeps the form on the page when a search is refused, so that a typo is mended in place.
func (s *site) searchPage(r *http.Request, q view.SearchQuery) (templ.Component, error) {
	q.Syntax = cmp.Or(q.Syntax, search.ByShape)
	if strings.Join(q.Patterns, "") == "" {
		return web.Search(web.SearchPage{Query: q}), nil
	}
	found, err := s.Report.Search(r.Context(), q)
	if errors.Is(err, ci.ErrInvalid) {
		return nil, refusal{http.StatusBadRequest, web.Search(web.SearchPage{Query: q, Refusal: err})}
	}
	return web.Search(web.SearchPage{Query: q, Found: &found}), err
}

// searchCIRoute returns the handler of one of search.ci's JSON routes.
func searchCIRoute[Reply any](s *site, arrange func([]view.SearchCIMatch, search.Limit) Reply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		q, err := bindSearchCI(r)
		var matches []view.SearchCIMatch
		var partial search.Limit
		if err == nil {
			matches, partial, err = s.Report.SearchCI(r.Context(), q)
		}
		if err != nil {
			problem.Of(r.Context(), s.Logger, err).WriteJSON(w)
			return
		}
		if partial != "" {
			w.Header().Set(partialHeader, string(partial))
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(arrange(matches, partial)) // only a caller that has left makes it fail
	}
}

func bindSearchCI(r *http.Request) (view.SearchQuery, error) {
	if err := parseForm(r); err != nil {
		return view.SearchQuery{}, err
	}
	form := maps.Clone(r.Form)
	maps.DeleteFunc(form, func(name string, _ []string) bool { return !slices.Contains(searchCIParameters, name) })
	q, err := bind[view.SearchQuery](r, withSearchCIDefaults(form))
	q.MaxMatches = cmp.Or(q.MaxMatches, 1) // where the page has five
	return q, err
}

func byRunURL(matches []view.SearchCIMatch, _ search.Limit) map[string]map[string][]view.SearchCIMatch {
	reply := map[string]map[string][]view.SearchCIMatch{}
	for _, m := range matches {
		if reply[m.URL] == nil {
			reply[m.URL] = map[string][]view.SearchCIMatch{}
		}
		reply[m.URL][m.Pattern] = append(reply[m.URL][m.Pattern], m)
	}
	return reply
}

type searchCIReply struct {
	Results map[string]searchCIResult `json:"results"`
	Partial search.Limit              `json:"partial,omitempty"`
}

type searchCIResult struct {
	Matches []view.SearchCIMatch `json:"matches"`
}

func byPattern(matches []view.SearchCIMatch, partial search.Limit) searchCIReply {
	reply := searchCIReply{Results: map[string]searchCIResult{}, Partial: partial}
	for _, m := range matches {
		reply.Results[m.Pattern] = searchCIResult{Matches: append(reply.Results[m.Pattern].Matches, m)}
	}
	return reply
}
