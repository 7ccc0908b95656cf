package server

import (
	"errors"
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/server/internal/problem"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func (s *server) regressionPages(r chi.Router) {
	r.Get("/regressions", pageWith(s, func(r *http.Request, q view.RegressionsQuery) (templ.Component, error) {
		list, err := s.report.Regressions(r.Context(), q)
		return web.Regressions(q, list.Items), err
	}))
	r.Get("/bisect", s.bisectPage)
}

// bisectPage chooses its own window, and answers a bad query beneath the form that can mend it.
func (s *server) bisectPage(w http.ResponseWriter, r *http.Request) {
	q, err := bind[view.BisectQuery](r)
	if kind, _ := q.Subject(); err == nil && kind == "" {
		s.render(w, r, http.StatusOK, web.BisectStart())
		return
	}
	if err == nil && r.URL.Query().Get("window") == "" {
		q.Window, err = s.report.BisectWindow(r.Context(), q)
	}
	var bisection view.Bisection
	if err == nil {
		bisection, err = s.report.Bisect(r.Context(), q)
	}
	switch {
	case err == nil:
		s.renderWindow(w, r, http.StatusOK, web.Bisect(q, bisection), q.Window)
	case errors.Is(err, ci.ErrInvalid) || errors.Is(err, ci.ErrNotFound):
		p := problem.Of(r.Context(), s.Logger, err)
		s.renderWindow(w, r, p.Status, web.BisectProblem(q, sentence(p.Detail)), q.Window)
	default:
		s.fail(w, r, err)
	}
}
