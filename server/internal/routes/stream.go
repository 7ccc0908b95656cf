package routes

import (
	"context"

	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func (s *site) streamRoutes() {
	const tag = "Streams"
	twin(s, route{"/streams", "list-streams", tag, "List streams with their recent payloads"}, s.Report.Streams, web.Streams)
	twin(s, route{"/streams/{stream}", "get-stream", tag, "Get a stream with its rates, ranges and heat maps"}, s.Report.Stream, web.Stream)
	twin(s, route{"/payloads/{tag}", "get-payload", tag, "Explain a payload: advice, causes, suspects and job results"}, s.Report.Payload, web.Payload)
	get(s, route{"/streams/{stream}/payloads", "list-payloads", tag, "List a stream's payloads with their failure rates, newest first"}, s.Report.StreamPayloads)
	get(s, route{"/comparison", "compare-payloads", tag, "Compare the causes and jobs of two payloads"}, s.Report.Comparison)
	twin(s, route{"/payloads/{tag}/revert", "draft-revert", tag, "Draft the incident, the revert and the comment that proves it"}, s.Report.RevertDraft, web.Revert)
	getFile(s, route{"/payloads/{tag}/results.yaml", "get-payload-results", tag, "Get the answer as the YAML file that the revert commands read"}, "application/yaml",
		func(ctx context.Context, q view.PayloadQuery) (string, []byte, error) {
			file, err := s.Report.ResultsFile(ctx, q)
			return "payload-results-" + q.Tag + ".yaml", file, err
		})
}
