package routes

import (
	"cmp"
	"net/http"
	"path"
	"regexp"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/server/internal/problem"
	"github.com/flaketrail/flaketrail/web"
)

// fail answers with an error, as a page or as JSON.
func (s *site) fail(w http.ResponseWriter, r *http.Request, err error) {
	s.refuse(w, r, problem.Of(r.Context(), s.Logger, err))
}

func (s *site) refuse(w http.ResponseWriter, r *http.Request, p problem.Problem) {
	if strings.HasPrefix(r.URL.Path, APIPrefix) || r.URL.Path == mcpPath {
		p.WriteJSON(w)
		return
	}
	var suggestions []web.Suggestion
	switch p.Status {
	case http.StatusNotFound:
		suggestions = s.suggest(r)
	case http.StatusUnauthorized:
		suggestions = []web.Suggestion{{Text: "Sign in", URL: "/sign-in"}}
	case http.StatusBadRequest:
		if r.Method == http.MethodGet && r.URL.RawQuery != "" {
			suggestions = []web.Suggestion{{Text: "Open this page without its parameters", URL: localURL(r.URL.EscapedPath())}}
		}
	}
	title := cmp.Or(p.Title, "Error")
	s.render(w, r, p.Status, web.Problem(title[:1]+strings.ToLower(title[1:]), sentence(p.Detail), suggestions), nil)
}

func (s *site) notFound(w http.ResponseWriter, r *http.Request) {
	if escaped := r.URL.EscapedPath(); strings.HasSuffix(escaped, "/") && r.Method == http.MethodGet {
		to := *r.URL
		to.Path, to.RawPath = strings.TrimRight(r.URL.Path, "/"), strings.TrimRight(escaped, "/")
		http.Redirect(w, r, localURL(to.RequestURI()), http.StatusFound)
		return
	}
	s.fail(w, r, ci.Errorf(ci.ErrNotFound, "there is nothing at %s", r.URL.Path))
}

func (s *site) wrongMethod(w http.ResponseWriter, r *http.Request) {
	routes := chi.RouteContext(r.Context()).Routes
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if routes.Match(chi.NewRouteContext(), method, r.URL.EscapedPath()) {
			w.Header().Add("Allow", method)
		}
	}
	s.refuse(w, r, problem.New(http.StatusMethodNotAllowed, r.URL.Path+" does not take "+r.Method))
}

// lists are the pages that list what lies under a path's first segment.
var lists = map[string]web.Suggestion{
	"streams":    {Text: "See the streams", URL: "/streams"},
	"payloads":   {Text: "See the streams and their payloads", URL: "/streams"},
	"runs":       {Text: "See the stored runs", URL: "/runs"},
	"jobs":       {Text: "See the jobs", URL: "/jobs"},
	"tests":      {Text: "Find a test by other words", URL: "/tests"},
	"rules":      {Text: "See the rules", URL: "/rules"},
	"signatures": {Text: "See the signatures", URL: "/signatures"},
}

// suggest offers ways on from something that is not there.
func (s *site) suggest(r *http.Request) []web.Suggestion {
	section, rest, _ := strings.Cut(strings.Trim(r.URL.Path, "/"), "/")
	suggestions, err := s.Report.Suggest(r.Context(), path.Base(r.URL.Path))
	if err != nil {
		s.Logger.WarnContext(r.Context(), "no suggestions for a missing page", "error", err)
	}
	if at, err := prow.ParseRunURL(prow.RunURL(ci.Location{Bucket: prow.DefaultBucket, Path: "logs/" + rest})); err == nil && section == "runs" {
		suggestions = append(suggestions, web.Suggestion{Text: "Ingest this run", URL: web.URL("/ingest", "url", prow.RunURL(at))})
	}
	if list, ok := lists[section]; ok {
		suggestions = append(suggestions, list)
	}
	return append(suggestions, web.Suggestion{Text: "See what needs attention now", URL: "/"})
}

var firstWord = regexp.MustCompile(`^[a-z]+ `)

// sentence makes an error's text read as one, leaving alone a name at its start and a layout of several lines.
func sentence(text string) string {
	if firstWord.MatchString(text) {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if !strings.Contains(text, "\n") && !strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "?") {
		text += "."
	}
	return text
}
