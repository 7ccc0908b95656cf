package routes

import (
	"net/http"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func (s *site) trendRoutes() {
	twinWithQuery(s, route{"/flakes", "list-flakes", "Trends", "Rank tests or signatures by flake rate or by runs lost"}, s.Report.Flakes, web.Flakes)
	twin(s, route{"/tests", "get-test", "Trends", "Get a test's rates by payload and variant, or the tests that a partial name may mean"}, s.Report.Test, web.Test)
	twin(s, route{"/jobs", "list-jobs", "Trends", "List jobs, those that failed most runs first"}, s.Report.Jobs, web.Jobs)
	twinWithPage(s, route{"/jobs/{name}", "get-job", "Trends", "Get a job's rates by payload, under all its names"}, s.Report.Job, s.jobPage)
	twin(s, route{"/upgrades", "get-upgrades", "Trends", "Get each stream's upgrade matrix, with its bad edges"}, s.Report.Upgrades, web.Upgrades)
}

func (s *site) jobPage(r *http.Request, q view.JobQuery) (templ.Component, error) {
	job, err := s.Report.Job(r.Context(), q)
	if err != nil {
		return nil, err
	}
	runs, err := s.runTable(r, view.RunsQuery{Filter: q.RunFilter()})
	return web.Job(job, runs), err
}
