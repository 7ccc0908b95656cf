package routes

import (
	"context"

	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// handOverRoutes serve what a person or another tool takes from a payload's answer.
func (s *site) handOverRoutes() {
	const tag = "Streams"
	twin(s, route{"/payloads/{tag}/revert", "draft-revert", tag, "Draft the incident, the revert and the comment that proves it"}, s.Report.RevertDraft, web.Revert)
	getFile(s, route{"/payloads/{tag}/results.yaml", "get-payload-results", tag, "Get the answer as the YAML file that the revert commands read"}, "application/yaml",
		func(ctx context.Context, q view.PayloadQuery) (string, []byte, error) {
			file, err := s.Report.ResultsFile(ctx, q)
			return "payload-results-" + q.Tag + ".yaml", file, err
		})
}
