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
	twinWithHandler(s, route{"/bisect", "bisect", "Regressions", "Bisect a signature, a test, a job or a search; without a window, around its latest rise"}, s.Report.Bisect, s.bisectPage)
}

// bisectPage chooses its own window, and answers a bad query beneath the form that can mend it.
func (s *site) bisectPage(w http.ResponseWriter, r *http.Request) {
	q, err := bind[view.BisectQuery](r)
	if kind, _ := q.Subject(); err == nil && kind == "" {
		s.render(w, r, http.StatusOK, web.BisectStart())
		return
	}
	if err == nil && r.URL.Query().Get("window") == "" {
		q.Window, err = s.Report.BisectWindow(r.Context(), q)
	}
	var bisection view.Bisection
	if err == nil {
		bisection, err = s.Report.Bisect(r.Context(), q)
	}
	switch {
	case err == nil:
		s.renderQuery(w, r, http.StatusOK, web.Bisect(q, bisection), q)
	case errors.Is(err, ci.ErrInvalid) || errors.Is(err, ci.ErrNotFound):
		p := problem.Of(r.Context(), s.Logger, err)
		s.renderQuery(w, r, p.Status, web.BisectProblem(q, sentence(p.Detail)), q)
	default:
		s.fail(w, r, err)
	}
}
