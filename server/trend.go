package server

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func (s *server) trendPages(r chi.Router) {
	r.Get("/flakes", pageWith(s, func(r *http.Request, q view.FlakesQuery) (templ.Component, error) {
		list, err := s.report.Flakes(r.Context(), q)
		return web.Flakes(q, list), err
	}))
	r.Get("/tests", page(s, s.report.Test, web.Test))
	r.Get("/jobs", page(s, s.report.Jobs, web.Jobs))
	r.Get("/jobs/{name}", pageWith(s, s.jobPage))
	r.Get("/upgrades", page(s, s.report.Upgrades, web.Upgrades))
}

func (s *server) jobPage(r *http.Request, q view.JobQuery) (templ.Component, error) {
	job, err := s.report.Job(r.Context(), q)
	if err != nil {
		return nil, err
	}
	runs, err := s.runTable(r, view.RunsQuery{Filter: q.RunFilter()})
	return web.Job(job, runs), err
}
