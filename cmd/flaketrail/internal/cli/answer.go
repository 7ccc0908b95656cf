package cli

import (
	"cmp"
	"context"
	"io"
	"math"
	"net/url"
	"strconv"

	"github.com/flaketrail/flaketrail/web/view"
)

// answering is what the commands embed that print an answer of the API.
type answering struct {
	JSON bool `help:"Print the API's JSON."`
	remote
}

// answer makes one request of the API, and prints the reply as JSON or through show.
func answer[Reply any](ctx context.Context, proc Process, c *answering, r request, show func(io.Writer, Reply)) error {
	return answerWith(ctx, proc, c, func(ctx context.Context, api *client) (Reply, error) { return decode[Reply](ctx, api, r) }, show)
}

// answerWith is answer for a reply that takes more than one request.
func answerWith[Reply any](ctx context.Context, proc Process, c *answering, ask func(context.Context, *client) (Reply, error), show func(io.Writer, Reply)) error {
	return c.withClient(ctx, proc, func(ctx context.Context, api *client) error {
		reply, err := ask(ctx, api)
		switch {
		case err != nil:
			return err
		case c.JSON:
			return printJSON(proc.Stdout, reply)
		}
		show(proc.Stdout, reply)
		return nil
	})
}

// getPages follows a list's cursor until it has limit items, or all if limit is zero.
// It returns the last reply, whose list holds the items of all.
func getPages[Reply, Item any](ctx context.Context, api *client, path string, query url.Values, limit int, list func(*Reply) *view.List[Item]) (Reply, error) {
	items := []Item{}
	for limit = cmp.Or(limit, math.MaxInt); ; {
		query.Set("limit", strconv.Itoa(min(largestPage, limit-len(items))))
		reply, err := decode[Reply](ctx, api, get(path, query))
		page := list(&reply)
		items = append(items, page.Items...)
		if page.Items = items; err != nil || page.NextCursor == nil || len(items) >= limit {
			return reply, err
		}
		query.Set("cursor", *page.NextCursor)
	}
}
