package routes

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

type ingestRequest struct {
	Body struct {
		URL string `json:"url" doc:"Any link to the run or to one of its files"`
	}
}

func (s *site) runRoutes() {
	twinWithPage(s, route{"/runs", "list-runs", "Runs", "List runs, newest first"}, s.Report.Runs, func(r *http.Request, q view.RunsQuery) (templ.Component, error) {
		table, err := s.runTable(r, q)
		return web.Runs(q, table), err
	})
	twin(s, route{"/runs/{job}/{build_id}", "get-run", "Runs", "Get a run with its failures, timeline and gaps"}, s.Report.Run, web.Run)

	send(s, route{"/runs/{job}/{build_id}/retry", "retry-run", "Runs", "Queue a run that was set aside"}.operation(http.MethodPost),
		func(ctx context.Context, q view.RunQuery) (view.RunRef, error) {
			return view.RunRef(q), s.Queue.Retry(ctx, ci.RunKey(q))
		})
	s.pages.Post("/runs/{job}/{build_id}/retry", s.action(func(r *http.Request) (next, notice string, err error) {
		key := ci.RunKey{Job: pathValue(r, "job"), BuildID: pathValue(r, "build_id")}
		return "/status", "Run " + key.BuildID + " is queued again.", s.Queue.Retry(r.Context(), key)
	}))

	send(s, route{"/runs", "ingest-run", "Runs", "Read one run from the bucket and store it"}.operation(http.MethodPost),
		func(ctx context.Context, in ingestRequest) (view.RunRef, error) {
			key, err := s.Queue.Ingest(ctx, in.Body.URL)
			return view.RunRef(key), err
		})
	s.pages.Get("/ingest", page(s, s.offerIngest))
	s.pages.Post("/ingest", s.action(func(r *http.Request) (next, notice string, err error) {
		url := r.PostForm.Get("url")
		key, err := s.Queue.Ingest(r.Context(), url)
		if err != nil {
			return web.URL("/ingest", "url", url), "", err
		}
		return web.RunURL(key.Job, key.BuildID), "The run is stored.", nil
	}))
}

func (s *site) offerIngest(r *http.Request, _ struct{}) (templ.Component, error) {
	url := r.URL.Query().Get("url")
	at, err := prow.ParseRunURL(url)
	return web.Ingest(url, view.RunRef(at.RunKey), s.Report.Follows(at.Job)), err
}

// runTable reads the part of a table of runs that a request asks for.
func (s *site) runTable(r *http.Request, q view.RunsQuery) (view.RunTable, error) {
	part := web.TablePart(r.URL.Query(), web.RunTableID, web.RunsPerPage)
	want := store.RunPart{Sort: part.Sort, Offset: part.Offset}
	if !part.Export {
		want.Limit = web.RunsPerPage
	}
	return s.Report.RunTable(r.Context(), q, want)
}
