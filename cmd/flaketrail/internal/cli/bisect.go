package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

type bisectCmd struct {
	Signature string            `arg:"" optional:"" help:"A signature's id. With --jsonl, a file to read instead of standard input."`
	Test      string            `placeholder:"NAME" help:"Bisect this test instead."`
	Search    string            `placeholder:"REGEX" help:"Bisect the runs that this search finds instead."`
	Job       string            `placeholder:"NAME" help:"Only this job. With nothing else to bisect, its failures."`
	Stream    string            `placeholder:"STREAM" help:"Only this stream."`
	Variant   map[string]string `placeholder:"NAME=VALUE" mapsep:"," help:"Only this variant, such as topology=single."`
	Window    string            `placeholder:"WINDOW" help:"14d, 2026-07-01..2026-07-13 or all. By default, around the latest rise."`
	From      string            `placeholder:"PAYLOAD" help:"Begin the window at this payload."`
	To        string            `placeholder:"PAYLOAD" help:"End the window at this payload."`
	Good      string            `placeholder:"PAYLOAD" help:"A payload that is known not to have the fault."`
	Bad       string            `placeholder:"PAYLOAD" help:"A later payload that is known to have it."`
	JSON      bool              `xor:"format" help:"Print the API's answer."`
	JSONL     bool              `xor:"format" name:"jsonl" help:"Read one history a line and write its episodes. Needs no database."`
	remote
}

func (*bisectCmd) Help() string {
	return `Examples:

    flaketrail bisect SIGNATURE
    flaketrail bisect --job e2e-aws-ovn-upgrade --variant topology=single --window 14d
    echo '{"id":"a","payloads":[{"tag":"p1","runs":9,"failures":0},{"tag":"p2","runs":9,"failures":9}]}' |
        flaketrail bisect --jsonl`
}

func (c *bisectCmd) Run(ctx context.Context, proc Process) error {
	if c.JSONL {
		return c.answerLines(ctx, proc)
	}
	path, err := c.path()
	if err != nil {
		return err
	}
	return answer(ctx, proc, &answering{JSON: c.JSON, remote: c.remote}, get(path, nil), func(w io.Writer, b view.Bisection) {
		say(w, "%s", strings.TrimSuffix(b.Text, "\n"))
	})
}

func (c *bisectCmd) path() (string, error) {
	if c.Signature+c.Test+c.Search+c.Job+c.Stream == "" {
		return "", errors.New("say what to bisect: a signature's id, --test, --job, --search, or --jsonl")
	}
	pairs := []string{
		"signature", c.Signature, "test", c.Test, "search", c.Search, "job", c.Job, "stream", c.Stream,
		"window", c.Window, "from", c.From, "to", c.To, "good", c.Good, "bad", c.Bad,
	}
	for name, value := range c.Variant {
		if !slices.Contains(ci.Dimensions, ci.Dimension(name)) {
			return "", fmt.Errorf("--variant: %q is not one of %v", name, ci.Dimensions)
		}
		pairs = append(pairs, name, value)
	}
	return web.URL("/bisect", pairs...), nil
}

func (c *bisectCmd) answerLines(ctx context.Context, proc Process) error {
	return readInput(ctx, proc, cmp.Or(c.Signature, "-"), func(_ string, in io.Reader) error {
		text, err := textfile.NewReader(in)
		if err != nil {
			return err
		}
		return bisect.AnswerLines(proc.Stdout, text)
	})
}
