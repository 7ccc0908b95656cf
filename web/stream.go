package web

import (
	"context"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/web/view"
)

// oldestFirst turns a list of payloads, or of their cells, into the order of a chart.
func oldestFirst[T any](newestFirst []T) []T {
	items := slices.Clone(newestFirst)
	slices.Reverse(items)
	return items
}

func payloadTags(payloads []view.PayloadRate) []string {
	return view.Map(oldestFirst(payloads), func(p view.PayloadRate) string { return p.Tag })
}

// rangeMarks places ranges and their fixes among the drawn payloads, which come oldest first.
func rangeMarks(ranges []view.StreamRange, tags []string, describe func(view.StreamRange) (began, fixed, url string)) []Mark {
	var marks []Mark
	for _, r := range ranges {
		began, fixed, url := describe(r)
		mark := Mark{Last: r.FirstBad, Text: began, URL: url}
		if good := slices.Index(tags, view.Value(r.LastGood)); good >= 0 && good+1 < len(tags) {
			mark.First = tags[good+1]
		}
		marks = append(marks, mark)
		if r.FixedIn != nil {
			marks = append(marks, Mark{First: *r.FixedIn, Fix: true, Text: fixed, URL: url})
		}
	}
	return marks
}

func streamChart(s view.StreamPage) RateChart {
	chart := RateChart{Label: "Failure rate", Aligned: true}
	for _, phase := range ci.Phases {
		chart.Series = append(chart.Series, Series{Name: capital(string(phase)), Class: string(phase)})
	}
	if slices.ContainsFunc(s.Recent, func(p view.PayloadRate) bool { return p.FailedIn.Unknown > 0 }) {
		chart.Series = append(chart.Series, Series{Name: "Phase unknown", Class: "unknown"})
	}
	for _, p := range oldestFirst(s.Recent) {
		in := p.FailedIn
		parts := []int{in.Infrastructure, in.Install, in.Upgrade, in.Test, in.Unknown}
		chart.Bars = append(chart.Bars, Bar{Payload: p.Tag, Phase: p.Phase, Rate: p.Rate, Parts: parts[:len(chart.Series)]})
	}
	chart.Marks = rangeMarks(s.Ranges, payloadTags(s.Recent), func(r view.StreamRange) (began, fixed, url string) {
		began = r.Title
		if r.Verdict == ci.VerdictSourceVersion {
			began = "Upgrades from here: " + began
		}
		return began, "Fixed: " + r.Title, SignatureURL(r.SignatureID)
	})
	for _, spell := range s.Spells {
		kind := map[ci.Verdict]string{ci.VerdictOutage: "Outage: ", ci.VerdictSourceVersion: "Source version: "}[spell.Verdict]
		chart.Marks = append(chart.Marks, Mark{First: spell.First, Last: spell.Last, Spell: true, Text: kind + spell.Title, URL: SignatureURL(spell.SignatureID)})
	}
	return chart
}

// streamHeat makes the rows of a heat map. A cell leads to its runs, which the parameter narrows to its row.
func streamHeat(ctx context.Context, s view.StreamPage, rows []view.HeatRow, parameter string) []HeatRow {
	tags := payloadTags(s.Recent)
	return view.Map(rows, func(row view.HeatRow) HeatRow {
		out := HeatRow{Text: ShortJob(row.Title), URL: JobURL(row.ID)}
		all := []string{"counted", "true", "infrastructure", frameOf(ctx).URL.Query().Get("infrastructure")}
		own := append(slices.Clone(all), parameter, row.ID)
		if parameter == "signature" {
			out = HeatRow{Text: row.Title, URL: SignatureURL(row.ID)}
			own = append(own, "role", string(ci.Cause))
		}
		for i, c := range oldestFirst(row.Cells) {
			narrowed := own
			if c.Failures == 0 && parameter == "signature" {
				narrowed = all // no run shows it, so lead to those that do not
			}
			out.Cells = append(out.Cells, HeatCell{Failures: c.Failures, Runs: c.Runs, URL: PayloadRunsURL(ctx, tags[i], narrowed...)})
		}
		return out
	})
}

// comparedByDefault is the pair most often wanted: the newest accepted payload before the newest rejected one.
func comparedByDefault(payloads []view.PayloadRate) (good, bad string) {
	rejected := max(0, slices.IndexFunc(payloads, func(p view.PayloadRate) bool { return p.Phase == ci.Rejected }))
	rejected = min(rejected, len(payloads)-2)
	older := payloads[rejected+1:]
	accepted := max(0, slices.IndexFunc(older, func(p view.PayloadRate) bool { return p.Phase == ci.Accepted }))
	return older[accepted].Tag, payloads[rejected].Tag
}

func payloadOptions(payloads []view.PayloadRate) []Option {
	return view.Map(payloads, func(p view.PayloadRate) Option {
		return Option{p.Tag, ShortTag(p.Tag) + " " + PhaseTone(p.Phase).symbol() + " " + strings.ToLower(string(p.Phase))}
	})
}

func payloadTable(payloads []view.PayloadRate) templ.Component {
	type payload = view.PayloadRate
	count := func(name string, n func(payload) int) Column[payload] {
		return Column[payload]{Name: name, CSVOnly: true, Number: func(p payload) float64 { return float64(n(p)) }}
	}
	return Table[payload]{
		ID: "payloads", Label: "payloads", Rows: payloads, Empty: "No payloads in this window.",
		Columns: []Column[payload]{
			{Name: "Payload", Text: func(p payload) string { return p.Tag }, Cell: func(p payload) templ.Component { return ShortPayloadLink(p.Tag) }},
			{Name: "Phase", Text: func(p payload) string { return string(p.Phase) }, Cell: func(p payload) templ.Component { return PhaseBadge(p.Phase) }},
			RateColumn("Failure rate", func(p payload) view.Rate { return p.Rate }),
			{Name: "Failed", Number: func(p payload) float64 { return float64(p.Failures) }, Cell: failedRuns},
			count("Runs", func(p payload) int { return p.Runs }),
			{Name: "Low", CSVOnly: true, Number: func(p payload) float64 { return NumberOf(p.Low) }},
			{Name: "High", CSVOnly: true, Number: func(p payload) float64 { return NumberOf(p.High) }},
			count("Failed in infrastructure", func(p payload) int { return p.FailedIn.Infrastructure }),
			count("Failed in install", func(p payload) int { return p.FailedIn.Install }),
			count("Failed in upgrade", func(p payload) int { return p.FailedIn.Upgrade }),
			count("Failed in test", func(p payload) int { return p.FailedIn.Test }),
			{Name: "Leading cause", Class: "wide clip", Text: func(p payload) string { return view.Value(p.LeadingCause).Title }, Cell: leadingCause},
			{Name: "Blocking jobs failed", Hint: "By the release controller's word", Class: "minor clip", Text: func(p payload) string { return strings.Join(p.Blocking, ", ") }, Cell: blockingJobs},
			{Name: "Pull requests", Hint: "Since the payload before; a dash where the changelog is unknown", Class: "minor", Number: func(p payload) float64 { return NumberOf(p.PullRequests) }},
		},
	}
}
