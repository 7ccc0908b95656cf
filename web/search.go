package web

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/web/view"
)

// SearchPath is the search page. search.ci's JSON has /search.
const SearchPath = "/find"

// How much of a search a page shows at once. The rest is a click away, and all is in the CSV and the JSON.
const (
	chartedStreams   = 3
	chartedPayloads  = 80
	groupedRuns      = 12 // shared among the groups
	minRunsPerGroup  = 2
	shownLineBytes   = 360
	beforeMatchBytes = 100 // kept before the first match of a line that is cut
)

// SearchPage is the search form, with what it found or why it was refused.
type SearchPage struct {
	Query   view.SearchQuery
	Found   *view.Search
	Refusal error
}

var (
	searchTypes = []option{
		{"all", "All kept text"}, {"bug+issue+junit", "Failures and bugs"}, {"junit", "Failures"},
		{"build-log", "Build and step logs"}, {"journal", "Node journals"}, {"bug+issue", "Bugs"},
	}
	searchSyntaxes  = []option{{search.ByShape, "Text or regex"}, {search.AsLiteral, "Text"}, {search.AsRegex, "Regex"}}
	searchContexts  = []option{{"-1", "No text"}, {"0", "None"}, {"1", "1 line"}, {"2", "2 lines"}, {"3", "3 lines"}, {"5", "5 lines"}, {"15", "15 lines"}}
	searchGroupings = []option{{"", "By job"}, {"signature", "By signature"}, {"none", "Every match"}}
)

// patterns returns the form's regex fields: at least one.
func (p SearchPage) patterns() []string {
	patterns := only(p.Query.Patterns, isSet)
	if len(patterns) == 0 {
		return []string{""}
	}
	return patterns
}

func (p SearchPage) form() filterForm {
	form := filterForm{Own: []string{"search", "syntax", "type", "name", "excludeName", "context", "maxAge", "signature", "payload"}}
	if p.Query.Job == "" {
		form.Omit = []string{"job"} // the regex on the job does the same
	}
	return form
}

func (p SearchPage) layout(ctx context.Context) pageInfo {
	query := frameOf(ctx).URL.Query()
	query.Set("window", p.Query.Window)
	query.Set("syntax", p.Query.Syntax)
	return pageInfo{
		Title: strings.TrimSpace("Search " + p.patterns()[0]), Section: SearchPath,
		Twin: withQuery("/api/v1/search", query), NoTwin: p.Found == nil,
	}
}

func (p SearchPage) bisectURL() string {
	q := p.Query
	query := q.Values()
	// A search's window is often too short to hold the payloads before the onset.
	query.Del("window")
	query["search"] = p.patterns()
	query.Set("syntax", p.Found.Syntax)
	return withQuery("/bisect", set(query, []string{"type", q.Type, "name", q.Name, "excludeName", q.ExcludeName}))
}

// searchGrouping returns how matches are grouped. An unknown value means by job, as in search.ci.
func searchGrouping(ctx context.Context) string {
	query := frameOf(ctx).URL.Query()
	if query.Get(ExportParameter) == matchTableID || query.Get("signature") != "" || query.Get("payload") != "" {
		return "none"
	}
	if grouping := query.Get("groupBy"); grouping == "none" || grouping == "signature" {
		return grouping
	}
	return ""
}

func matchingRuns(p view.SearchPayload) int { return p.Matching }

// matchesByStream groups payloads by their stream, and puts the streams with most matches first.
func matchesByStream(payloads []view.SearchPayload) [][]view.SearchPayload {
	streams := groupBy(payloads, func(p view.SearchPayload) string { return p.Stream })
	slices.SortStableFunc(streams, func(a, b []view.SearchPayload) int { return total(b, matchingRuns) - total(a, matchingRuns) })
	return streams
}

// matchChart draws the newest of a stream's payloads.
func matchChart(ctx context.Context, oldestFirst []view.SearchPayload) rateChart {
	bars := view.Map(oldestFirst[max(0, len(oldestFirst)-chartedPayloads):], func(p view.SearchPayload) payloadBar {
		matches := hereURL(ctx, "payload", p.Tag, "signature", "", matchTableID+pageSuffix, "") + "#matches"
		return payloadBar{Payload: p.Tag, Rate: view.NewRate(p.Matching, p.Runs), URL: matches}
	})
	return rateChart{Label: "Matching runs", Bars: bars, Low: true}
}

// searchGroup is a job or a signature with its matching runs.
type searchGroup struct {
	view.SearchShare
	name, url string
	label     string
	allURL    string // lists every match of the group
	runs      []view.SearchRun
}

// showsAll reports whether the first match of each of the first n runs is all that the group has.
func (g searchGroup) showsAll(n int) bool {
	return len(g.runs) <= n && !slices.ContainsFunc(g.runs, func(run view.SearchRun) bool { return len(run.Matches) > 1 })
}

func jobGroups(ctx context.Context, jobs []view.SearchJob) templ.Component {
	return groupTable("jobs", "Job", view.Map(jobs, func(j view.SearchJob) searchGroup {
		return searchGroup{
			SearchShare: j.SearchShare, name: j.Job, label: ShortJob(j.Job), url: JobURL(j.Job), runs: j.Matches,
			allURL: hereURL(ctx, "groupBy", "none", "name", "^"+regexp.QuoteMeta(j.Job)+"$"),
		}
	}))
}

func signatureGroups(ctx context.Context, signatures []view.SearchSignature) templ.Component {
	return groupTable("signatures", "Signature", view.Map(signatures, func(s view.SearchSignature) searchGroup {
		g := searchGroup{SearchShare: s.SearchShare, label: "Logs of runs without a cause", runs: s.Matches, allURL: hereURL(ctx, "groupBy", "none")}
		if s.ID != nil {
			g.name, g.label = view.Value(s.Title), phrase.Clip(view.Value(s.Title), 200)
			g.url, g.allURL = SignatureURL(*s.ID), hereURL(ctx, "groupBy", "none", "signature", *s.ID)
		}
		return g
	}))
}

func groupTable(id, name string, groups []searchGroup) templ.Component {
	cell := func(g searchGroup) templ.Component {
		return groupCell(g, max(minRunsPerGroup, groupedRuns/len(groups)))
	}
	return table[searchGroup]{ID: id, Label: id, Rows: groups, PageSize: 10, Columns: []column[searchGroup]{
		{Name: name, Class: "found", Text: func(g searchGroup) string { return g.name }, Cell: cell},
		{Name: "Matching", Hint: "Runs that hold a match", Number: func(g searchGroup) float64 { return float64(g.MatchingRuns) }},
		csvCount("Runs", func(g searchGroup) int { return g.Runs }),
		{
			Name: "Searched whole", Hint: "Runs whose uncut text was searched; of the others, only excerpts were", Class: "minor",
			Number: func(g searchGroup) float64 { return float64(g.SearchedWhole) },
		},
		csvCount("Failed", func(g searchGroup) int { return g.Failed }),
		csvCount("Matching failed", func(g searchGroup) int { return g.MatchingFailed }),
		{
			Name: "Of runs", Class: "minor", Number: func(g searchGroup) float64 { return numberOf(g.ShareOfRuns) },
			Cell: func(g searchGroup) templ.Component { return shareCell(g.ShareOfRuns, g.MatchingRuns, g.Runs) },
		},
		{
			Name: "Of failures", Class: "minor", Number: func(g searchGroup) float64 { return numberOf(g.ShareOfFailures) },
			Cell: func(g searchGroup) templ.Component { return shareCell(g.ShareOfFailures, g.MatchingFailed, g.Failed) },
		},
	}}
}

const matchTableID = "matches"

type matchRow struct {
	view.SearchRun
	view.SearchMatch
}

func matchTable(runs []view.SearchRun) templ.Component {
	var rows []matchRow
	for _, run := range runs {
		for _, m := range run.Matches {
			rows = append(rows, matchRow{run, m})
		}
	}
	return table[matchRow]{ID: matchTableID, Label: "matches", Rows: rows, Columns: []column[matchRow]{
		timeColumn("Started", "minor", func(r matchRow) time.Time { return r.StartedAt }),
		{Name: "Job", Class: "found", Text: func(r matchRow) string { return r.Job }, Cell: func(r matchRow) templ.Component {
			return matchFigure(r.SearchRun, r.SearchMatch, true)
		}},
		csvText("Build", func(r matchRow) string { return r.BuildID }),
		csvText("Outcome", func(r matchRow) string { return string(r.Outcome) }),
		csvText("Payload", func(r matchRow) string { return view.Value(r.Payload) }),
		csvText("Pattern", func(r matchRow) string { return r.Pattern }),
		csvText("Artifact", func(r matchRow) string { return r.Artifact }),
		csvText("Test", func(r matchRow) string { return view.Value(r.Test) }),
		csvText("Signature", func(r matchRow) string { return view.Value(r.Signature) }),
		{Name: "Lines", Hint: "Lines that match", Class: "minor", Number: func(r matchRow) float64 { return float64(r.Count) }},
		csvText("Text", func(r matchRow) string {
			return strings.Join(view.Map(slices.Concat(r.Blocks...), func(l view.SearchLine) string { return l.Text }), "\n")
		}),
	}}
}

// stretch is a piece of a line that is all marked or all plain.
type stretch struct {
	text   string
	marked bool
}

// stretches cuts a line at its matches, and a long one down to the part around the first.
func stretches(line view.SearchLine) []stretch {
	text, at := line.Text, 0
	if len(line.Spans) > 0 && line.Spans[0][1] > shownLineBytes && line.Spans[0][0] > beforeMatchBytes {
		at = runeStart(text, line.Spans[0][0]-beforeMatchBytes)
	}
	end := runeStart(text, at+shownLineBytes)
	if len(line.Spans) == 0 {
		end = runeStart(text, shownLineBytes/2)
	}
	var parts []stretch
	if at > 0 {
		parts = append(parts, stretch{text: "…"})
	}
	for _, span := range line.Spans {
		if span[0] < end && span[0] < span[1] {
			parts = append(parts, stretch{text: text[at:span[0]]}, stretch{text: text[span[0]:min(span[1], end)], marked: true})
			at = min(span[1], end)
		}
	}
	parts = append(parts, stretch{text: text[at:end]})
	if end < len(text) {
		parts = append(parts, stretch{text: "…"})
	}
	return parts
}

// runeStart returns the last boundary between characters at or before i.
func runeStart(text string, i int) int {
	if i >= len(text) {
		return len(text)
	}
	for i > 0 && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

// searchedWhole says how many of some runs were searched in their uncut text.
func searchedWhole(whole, runs int) string {
	return phrase.Number(whole) + " of " + phrase.Count(runs, "run") + " searched whole"
}

func shareText(share *float64) string {
	if share == nil {
		return "–"
	}
	return phrase.Percent(*share)
}
