package api

func (a *api) streamRoutes() {
	get(a, route{"/streams/{stream}/payloads", "list-payloads", "Streams", "List a stream's payloads with their failure rates, newest first"}, a.Report.StreamPayloads)
}
