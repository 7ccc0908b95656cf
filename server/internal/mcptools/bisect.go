package mcptools

import (
	"context"
	"strings"

	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

type bisectArguments struct {
	Signature string `json:"signature,omitempty" jsonschema:"A signature's id, as the other tools give it"`
	Test      string `json:"test,omitempty" jsonschema:"Or a test's whole name"`
	Search    string `json:"search,omitempty" jsonschema:"Or a regex in Go's syntax"`
	Job       string `json:"job,omitempty" jsonschema:"Only this job. With nothing else to bisect, its failures."`
	Stream    string `json:"stream,omitempty" jsonschema:"Only this stream"`
	Good      string `json:"good,omitempty" jsonschema:"A payload that is known not to have the fault"`
	Bad       string `json:"bad,omitempty" jsonschema:"A later payload that is known to have it"`
	Window    string `json:"window,omitempty" jsonschema:"14d, 2026-07-01..2026-07-13 or all. By default, around the latest rise."`
}

type bisection struct {
	Page   string            `json:"page"`
	Result view.BisectResult `json:"result" jsonschema:"rose, steady, not-seen or too-few-runs"`
	Answer string            `json:"answer"`
	Report []string          `json:"report" jsonschema:"Its lines: each range with its confidence, the suspects with their diffs, and the runs of each payload"`
}

func (t tools) bisect(ctx context.Context, in bisectArguments) (bisection, error) {
	pairs := []string{
		"signature", in.Signature, "test", in.Test, "search", in.Search,
		"job", in.Job, "stream", in.Stream, "good", in.Good, "bad", in.Bad, "window", in.Window,
	}
	if err := refuseNUL(pairs...); err != nil {
		return bisection{}, err
	}
	q := view.BisectQuery{Signature: in.Signature, Test: in.Test, Good: in.Good, Bad: in.Bad, Filter: view.Filter{Job: in.Job, Stream: in.Stream, Window: in.Window}}
	if in.Search != "" {
		q.Patterns = []string{in.Search}
	}
	b, err := t.report.Bisect(ctx, q)
	lines := strings.FieldsFunc(b.Text, func(r rune) bool { return r == '\n' })
	return bisection{Page: t.report.BaseURL + web.URL("/bisect", pairs...), Result: b.Result, Answer: b.Answer, Report: lines}, err
}
