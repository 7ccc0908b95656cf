package api

func (a *api) streamRoutes() {
	get(a, route{"/streams", "list-streams", "Streams", "List streams with their recent payloads"}, a.Report.Streams)
	get(a, route{"/streams/{stream}", "get-stream", "Streams", "Get a stream with its rates, ranges and heat maps"}, a.Report.Stream)
	get(a, route{"/streams/{stream}/payloads", "list-payloads", "Streams", "List a stream's payloads with their failure rates, newest first"}, a.Report.StreamPayloads)
	get(a, route{"/comparison", "compare-payloads", "Streams", "Compare the causes and jobs of two payloads"}, a.Report.Comparison)
}
