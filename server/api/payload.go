package api

func (a *api) payloadRoutes() {
	get(a, route{"/payloads/{tag}", "get-payload", "Streams", "Explain a payload: advice, causes, suspects and job results"}, a.Report.Payload)
}
