package routes

import (
	"net/http"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func (s *site) watchRoutes() {
	get(s, route{"/overview", "get-overview", "Watch", "Get what needs attention now"}, s.Report.Overview)
	s.pages.Get("/", s.orSearchCI(page(s, showing(s.Report.Overview, func(_ view.OverviewQuery, o view.Overview) templ.Component { return web.Front(o) }))))
	s.statusRoutes()
	get(s, route{"/go", "resolve", "Watch", "Find the page that a text leads to"}, s.Report.Resolve)
	s.pages.Get("/go", s.followBox)
	s.pages.Post("/go", s.followBox)
}

// followBox sends what was put into the box to its page. A browser's keyword search uses GET.
func (s *site) followBox(w http.ResponseWriter, r *http.Request) {
	if err := parseForm(r); err != nil {
		s.fail(w, r, err)
		return
	}
	text := r.Form.Get("text")
	to, err := s.Report.Resolve(r.Context(), view.BoxQuery{Text: text})
	switch {
	case err != nil:
		s.fail(w, r, err)
	case to.Kind != view.LogDestination:
		http.Redirect(w, r, to.Path, http.StatusSeeOther)
	case r.Method == http.MethodPost:
		// The browser sends the same form again, so the log never has to fit into a URL.
		http.Redirect(w, r, to.Path, http.StatusTemporaryRedirect)
	default:
		http.Redirect(w, r, web.URL(to.Path, "text", text), http.StatusSeeOther)
	}
}
