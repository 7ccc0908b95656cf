package routes

import "github.com/flaketrail/flaketrail/web"

func (s *site) streamRoutes() {
	twin(s, route{"/streams", "list-streams", "Streams", "List streams with their recent payloads"}, s.Report.Streams, web.Streams)
	twin(s, route{"/streams/{stream}", "get-stream", "Streams", "Get a stream with its rates, ranges and heat maps"}, s.Report.Stream, web.Stream)
	twin(s, route{"/payloads/{tag}", "get-payload", "Streams", "Explain a payload: advice, causes, suspects and job results"}, s.Report.Payload, web.Payload)
	get(s, route{"/streams/{stream}/payloads", "list-payloads", "Streams", "List a stream's payloads with their failure rates, newest first"}, s.Report.StreamPayloads)
	get(s, route{"/comparison", "compare-payloads", "Streams", "Compare the causes and jobs of two payloads"}, s.Report.Comparison)
}
