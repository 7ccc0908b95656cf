package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/flaketrail/flaketrail/web/view"
)

type explainCmd struct {
	Payload     string `arg:"" help:"A payload's tag, its end, or its page. Or a stream, for its newest rejected payload."`
	ResultsYAML bool   `name:"results-yaml" help:"Print the results.yaml that the revert commands read."`
	Brief       bool   `help:"Print only the brief, of at most five lines."`
	answering
}

func (*explainCmd) Help() string {
	return `Examples:

    flaketrail explain 4.22.0-0.nightly-2026-03-20-053450
    flaketrail explain 4.22.0-0.nightly
    flaketrail explain --results-yaml 4.22.0-0.ci-2026-03-31-050515
    flaketrail explain --json --server http://localhost:8080 4.22.0-0.ci-2026-03-31-050515`
}

func (c *explainCmd) Run(ctx context.Context, proc Process) error {
	switch {
	case c.JSON && c.ResultsYAML, c.Brief && (c.JSON || c.ResultsYAML):
		return errors.New("give only one of --brief, --json and --results-yaml")
	case c.ResultsYAML:
		return c.withClient(ctx, proc, func(ctx context.Context, api *client) error {
			path, err := c.path(ctx, api)
			if err != nil {
				return err
			}
			return api.download(ctx, path+"/results.yaml", proc.Stdout)
		})
	}
	return answerWith(ctx, proc, &c.answering, func(ctx context.Context, api *client) (view.PayloadPage, error) {
		path, err := c.path(ctx, api)
		if err != nil {
			return view.PayloadPage{}, err
		}
		return decode[view.PayloadPage](ctx, api, get(path, nil))
	}, func(w io.Writer, payload view.PayloadPage) {
		if c.Brief {
			payload.Text = payload.Brief
		}
		say(w, "%s", strings.TrimSuffix(payload.Text, "\n"))
	})
}

// path returns the route of the payload that the argument names, as the box reads it.
func (c *explainCmd) path(ctx context.Context, api *client) (string, error) {
	to, err := decode[view.Destination](ctx, api, get("/go", url.Values{"text": {c.Payload}}))
	switch {
	case err != nil:
		return "", err
	case to.Kind == "payload":
		return to.Path, nil
	case to.Kind != "stream":
		return "", fmt.Errorf("%.100q is not the tag of a payload, such as 4.22.0-0.nightly-2026-03-20-053450, nor a stored stream", c.Payload)
	}
	newest, err := decode[view.List[view.PayloadRate]](ctx, api, get(to.Path+"/payloads", nil))
	if err != nil {
		return "", err
	}
	tag, err := view.NewestRejected(c.Payload, newest.Items)
	return "/payloads/" + url.PathEscape(tag), err
}
