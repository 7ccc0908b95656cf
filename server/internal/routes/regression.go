package routes

import (
	"errors"
	"net/http"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/server/internal/problem"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func (s *site) regressionRoutes() {
	twinWithQuery(s, route{"/regressions", "list-regressions", "Regressions", "List regressions, fixed ones included, the latest first"}, s.Report.Regressions,
		func(q view.RegressionsQuery, list view.List[view.Regression]) templ.Component {
			return web.Regressions(q, list.Items)
		})
	twinWithPage(s, route{"/bisect", "bisect", "Regressions", "Bisect a signature, a test, a job or a search; without a window, around its latest rise"}, s.Report.Bisect, s.bisectPage)
}

// bisectPage chooses its own window, and answers a bad query beneath the form that can mend it.
func (s *site) bisectPage(r *http.Request, q view.BisectQuery) (_ templ.Component, err error) {
	if kind, _ := q.Subject(); kind == "" {
		return web.BisectStart(), nil
	}
	if r.URL.Query().Get("window") == "" {
		q.Window, err = s.Report.BisectWindow(r.Context(), q)
	}
	var bisection view.Bisection
	if err == nil {
		bisection, err = s.Report.Bisect(r.Context(), q)
	}
	if errors.Is(err, ci.ErrInvalid) || errors.Is(err, ci.ErrNotFound) {
		p := problem.Of(r.Context(), s.Logger, err)
		return nil, refusal{p.Status, web.InWindow(q.Window, web.BisectProblem(q, sentence(p.Detail)))}
	}
	return web.InWindow(q.Window, web.Bisect(q, bisection)), err
}
