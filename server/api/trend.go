package api

func (a *api) trendRoutes() {
	get(a, route{"/flakes", "list-flakes", "Trends", "Rank tests or signatures by flake rate or by runs lost"}, a.Report.Flakes)
	get(a, route{"/tests", "get-test", "Trends", "Get a test's rates by payload and variant, or the tests that a partial name may mean"}, a.Report.Test)
	get(a, route{"/jobs", "list-jobs", "Trends", "List jobs, those that failed most runs first"}, a.Report.Jobs)
	get(a, route{"/jobs/{name}", "get-job", "Trends", "Get a job's rates by payload, under all its names"}, a.Report.Job)
	get(a, route{"/upgrades", "get-upgrades", "Trends", "Get each stream's upgrade matrix, with its bad edges"}, a.Report.Upgrades)
}
