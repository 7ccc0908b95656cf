package routes

import (
	"context"
	"mime"

	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// handOverRoutes serve what a person or another tool takes from a payload's answer.
func (s *site) handOverRoutes() {
	const tag = "Streams"
	twin(s, route{"/payloads/{tag}/revert", "draft-revert", tag, "Draft the incident, the revert and the comment that proves it"}, s.Report.RevertDraft, web.Revert)
	handle(s, route{"/payloads/{tag}/results.yaml", "get-payload-results", tag, "Get the answer as the YAML file that the revert commands read"}.fileOperation("application/yaml"),
		func(ctx context.Context, q *view.PayloadQuery) (*download, error) {
			file, err := s.Report.ResultsFile(ctx, *q)
			disposition := mime.FormatMediaType("attachment", map[string]string{"filename": "payload-results-" + q.Tag + ".yaml"})
			return &download{ContentType: "application/yaml", Disposition: disposition, Body: file}, err
		})
}
