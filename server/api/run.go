package api

func (a *api) runRoutes() {
	get(a, route{"/runs", "list-runs", "Runs", "List runs, newest first"}, a.Report.Runs)
}
