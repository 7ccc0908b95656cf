package server

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func (s *server) runPages(r chi.Router) {
	r.Get("/runs", pageWith(s, func(r *http.Request, q view.RunsQuery) (templ.Component, error) {
		table, err := s.runTable(r, q)
		return web.Runs(q, table), err
	}))
}

// runTable reads the part of web.RunTable that a request asks for.
func (s *server) runTable(r *http.Request, q view.RunsQuery) (view.RunTable, error) {
	part := web.TablePart(r.URL.Query(), web.RunTableID, web.RunsPerPage)
	want := store.RunPart{Sort: part.Sort, Offset: part.Offset}
	if !part.Export {
		want.Limit = web.RunsPerPage
	}
	return s.report.RunTable(r.Context(), q, want)
}
