package cli

import (
	"context"
	"io"
)

// answering is what the commands embed that print an answer of the API.
type answering struct {
	JSON bool `help:"Print the API's JSON."`
	remote
}

// answer asks the API, and prints the reply as JSON or through show.
func answer[Reply any](ctx context.Context, proc Process, c *answering, ask func(context.Context, *client) (Reply, error), show func(Reply) error) error {
	return c.withClient(ctx, proc, func(ctx context.Context, api *client) error {
		reply, err := ask(ctx, api)
		switch {
		case err != nil:
			return err
		case c.JSON:
			return printJSON(proc.Stdout, reply)
		}
		return show(reply)
	})
}

// printing makes a function that prints into one that shows an answer.
func printing[V any](proc Process, show func(io.Writer, V)) func(V) error {
	return func(v V) error {
		show(proc.Stdout, v)
		return nil
	}
}
