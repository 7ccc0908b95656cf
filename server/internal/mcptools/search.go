package mcptools

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

type searchArguments struct {
	Search string `json:"search" jsonschema:"A line of text, or a regex in Go's syntax. It ignores case unless it holds a capital."`
	Job    string `json:"job,omitempty" jsonschema:"Only this job, or those whose name holds this text"`
	Stream string `json:"stream,omitempty" jsonschema:"Only this stream"`
	Window string `json:"window,omitempty" jsonschema:"48h, 2026-07-01..2026-07-13 or all. By default 14d, back from the newest run."`
}

type findings struct {
	Page         string     `json:"page"`
	Window       string     `json:"window"`
	Syntax       string     `json:"syntax" jsonschema:"How the search was read: regex or literal"`
	Partial      *string    `json:"partial,omitempty" jsonschema:"The limit that cut the search short"`
	SearchedFrom *time.Time `json:"searched_from,omitempty" jsonschema:"Of a partial search: the counts cover the runs from this time on"`
	view.SearchShare
	Matches     []match          `json:"matches" jsonschema:"One from each of the newest matching runs"`
	Bugs        []view.SearchBug `json:"bugs,omitempty"`
	OmittedBugs int              `json:"omitted_bugs,omitempty"`
}

type match struct {
	Outcome     ci.Outcome `json:"outcome"`
	StartedAt   time.Time  `json:"started_at"`
	Payload     *string    `json:"payload"`
	SignatureID *string    `json:"signature_id"`
	Evidence    evidence   `json:"evidence"`
}

func (t tools) search(ctx context.Context, in searchArguments) (findings, error) {
	pairs := []string{"search", in.Search, "job", in.Job, "stream", in.Stream, "window", in.Window}
	if err := refuseNUL(pairs...); err != nil {
		return findings{}, err
	}
	s, err := t.report.Search(ctx, view.SearchQuery{
		SearchTerms: view.SearchTerms{Patterns: []string{in.Search}, Syntax: search.ByShape},
		Filter:      view.Filter{Job: in.Job, Stream: in.Stream, Window: cmp.Or(in.Window, view.ListWindow)},
		Paging:      view.Paging{Limit: maxItems}, MaxMatches: maxLines,
	})
	f := findings{
		Page: t.report.BaseURL + web.URL(web.SearchPath, pairs...), Window: s.Window.Label, Syntax: s.Syntax,
		Partial: s.Partial, SearchedFrom: s.SearchedFrom, SearchShare: s.SearchShare, Matches: view.Map(s.Items, firstMatch),
	}
	f.Bugs, f.OmittedBugs = first(s.Bugs)
	return f, err
}

func firstMatch(run view.SearchRun) match {
	m := run.Matches[0]
	source := view.Evidence{Job: run.Job, BuildID: run.BuildID, Artifact: m.Artifact, URL: m.URL}
	return match{
		Outcome: run.Outcome, StartedAt: run.StartedAt, Payload: run.Payload, SignatureID: m.Signature,
		Evidence: cite(source, view.Map(slices.Concat(m.Blocks...), aroundMatch)),
	}
}

// aroundMatch cuts a long line so that its first match stays in it.
func aroundMatch(line view.SearchLine) string {
	if len(line.Spans) == 0 {
		return clip(line.Text)
	}
	return phrase.ClipAround(line.Text, line.Spans[0][0], lineWidth)
}
