package api

func (a *api) regressionRoutes() {
	get(a, route{"/regressions", "list-regressions", "Regressions", "List regressions, fixed ones included, the latest first"}, a.Report.Regressions)
	get(a, route{"/bisect", "bisect", "Regressions", "Bisect a signature, a test, a job or a search; without a window, around its latest rise"}, a.Report.Bisect)
}
