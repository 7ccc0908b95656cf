package server

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func (s *server) boxPages(r chi.Router) {
	r.Get("/go", s.followBox) // for a browser's keyword search
	r.Post("/go", s.followBox)
}

// followBox sends what was put into the box to its page.
func (s *server) followBox(w http.ResponseWriter, r *http.Request) {
	if err := parseForm(r); err != nil {
		s.fail(w, r, err)
		return
	}
	text := r.Form.Get("text")
	to, err := s.report.Resolve(r.Context(), view.BoxQuery{Text: text})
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
