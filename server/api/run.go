package api

import (
	"context"
	"net/http"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/web/view"
)

type ingestRequest struct {
	Body struct {
		URL string `json:"url" doc:"Any link to the run or to one of its files"`
	}
}

func (a *api) runRoutes() {
	get(a, route{"/runs", "list-runs", "Runs", "List runs, newest first"}, a.Report.Runs)
	get(a, route{"/runs/{job}/{build_id}", "get-run", "Runs", "Get a run with its failures, timeline and gaps"}, a.Report.Run)
	send(a, http.MethodPost, route{"/runs", "ingest-run", "Runs", "Read one run from the bucket and store it"},
		func(ctx context.Context, in ingestRequest) (view.RunRef, error) {
			key, err := a.Queue.Ingest(ctx, in.Body.URL)
			return view.RunRef(key), err
		})
	send(a, http.MethodPost, route{"/runs/{job}/{build_id}/retry", "retry-run", "Runs", "Queue a run that was set aside"},
		func(ctx context.Context, q view.RunQuery) (view.RunRef, error) {
			return view.RunRef(q), a.Queue.Retry(ctx, ci.RunKey(q))
		})
}
