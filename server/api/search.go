package api

func (a *api) searchRoutes() {
	get(a, route{"/search", "search", "Search", "Search failures, kept logs and bugs with regexes"}, a.Report.Search)
}
