package server

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func (s *server) runPages(r chi.Router) {
	r.Get("/runs", pageWith(s, func(r *http.Request, q view.RunsQuery) (templ.Component, error) {
		table, err := s.runTable(r, q)
		return web.Runs(q, table), err
	}))
	r.Get("/runs/{job}/{build_id}", page(s, s.report.Run, web.Run))
	r.Post("/runs/{job}/{build_id}/retry", s.action(func(r *http.Request) (next, notice string, err error) {
		key := ci.RunKey{Job: pathValue(r, "job"), BuildID: pathValue(r, "build_id")}
		return "/status", "Run " + key.BuildID + " is queued again.", s.Queue.Retry(r.Context(), key)
	}))
	r.Get("/ingest", s.offerIngest)
	r.Post("/ingest", s.action(func(r *http.Request) (next, notice string, err error) {
		url := r.PostForm.Get("url")
		key, err := s.Queue.Ingest(r.Context(), url)
		if err != nil {
			return web.URL("/ingest", "url", url), "", err
		}
		return web.RunURL(key.Job, key.BuildID), "The run is stored.", nil
	}))
}

func (s *server) offerIngest(w http.ResponseWriter, r *http.Request) {
	url := r.URL.Query().Get("url")
	at, err := prow.ParseRunURL(url)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.render(w, r, http.StatusOK, web.Ingest(url, view.RunRef(at.RunKey), s.Follows(at.Job)))
}

// runTable reads the part of a table of runs that a request asks for.
func (s *server) runTable(r *http.Request, q view.RunsQuery) (view.RunTable, error) {
	part := web.TablePart(r.URL.Query(), web.RunTableID, web.RunsPerPage)
	want := store.RunPart{Sort: part.Sort, Offset: part.Offset}
	if !part.Export {
		want.Limit = web.RunsPerPage
	}
	return s.report.RunTable(r.Context(), q, want)
}
