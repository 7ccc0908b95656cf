package api

func (a *api) watchRoutes() {
	get(a, route{"/overview", "get-overview", "Watch", "Get what needs attention now"}, a.Report.Overview)
	get(a, route{"/status", "get-status", "Watch", "Get the state of each source and of the backlog"}, a.Report.Status)
	get(a, route{"/go", "resolve", "Watch", "Find the page that a text leads to"}, a.Report.Resolve)
}
