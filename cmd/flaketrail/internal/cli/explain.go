package cli

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/web/view"
)

type explainCmd struct {
	Payload string `arg:"" help:"A payload's tag, or the address of its page."`
	answering
}

func (*explainCmd) Help() string {
	return `Examples:

    flaketrail explain 4.22.0-0.nightly-2026-03-20-053450
    flaketrail explain --json --server http://localhost:8080 4.22.0-0.ci-2026-03-31-050515`
}

func (c *explainCmd) Run(ctx context.Context, proc Process) error {
	address, _, _ := strings.Cut(strings.TrimSpace(c.Payload), "?")
	address = strings.TrimRight(address, "/")
	tag, ok := ci.ParseTag(address[strings.LastIndexByte(address, '/')+1:])
	if !ok {
		return fmt.Errorf("%.100q is not the tag of a payload, such as 4.22.0-0.nightly-2026-03-20-053450", c.Payload)
	}
	return answer(ctx, proc, &c.answering, func(ctx context.Context, api *client) (view.PayloadPage, error) {
		return get[view.PayloadPage](ctx, api, "/payloads/"+url.PathEscape(tag.Name), nil)
	}, func(payload view.PayloadPage) error {
		say(proc.Stdout, "%s", strings.TrimSuffix(payload.Text, "\n"))
		return nil
	})
}
