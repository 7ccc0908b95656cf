package web

import (
	"context"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/web/view"
)

func payloadTags(payloads []view.PayloadRate) []string {
	return view.Map(reversed(payloads), func(p view.PayloadRate) string { return p.Tag })
}

// rangeMarks places ranges and their fixes among the drawn payloads, which come oldest first.
func rangeMarks(ranges []view.StreamRange, tags []string, describe func(view.StreamRange) (began, fixed, url string)) []payloadMark {
	var marks []payloadMark
	for _, r := range ranges {
		began, fixed, url := describe(r)
		mark := payloadMark{Last: r.FirstBad, Text: began, URL: url}
		if good := slices.Index(tags, view.Value(r.LastGood)); good >= 0 && good+1 < len(tags) {
			mark.First = tags[good+1]
		}
		marks = append(marks, mark)
		if r.FixedIn != nil {
			marks = append(marks, payloadMark{First: *r.FixedIn, Fix: true, Text: fixed, URL: url})
		}
	}
	return marks
}

func streamChart(ctx context.Context, s view.StreamPage) rateChart {
	chart := rateChart{Label: "Failure rate", Aligned: true}
	for _, phase := range ci.Phases {
		chart.Series = append(chart.Series, barSeries{Name: capital(string(phase)), Class: string(phase)})
	}
	if slices.ContainsFunc(s.Recent, func(p view.PayloadRate) bool { return p.FailedIn.Unknown > 0 }) {
		chart.Series = append(chart.Series, barSeries{Name: "Phase unknown", Class: "unknown"})
	}
	for _, p := range reversed(s.Recent) {
		in := p.FailedIn
		parts := []int{in.Infrastructure, in.Install, in.Upgrade, in.Test, in.Unknown}
		chart.Bars = append(chart.Bars, payloadBar{Payload: p.Tag, Phase: p.Phase, Rate: p.Rate, Parts: parts[:len(chart.Series)], URL: payloadFigureURL(ctx, p.Tag)})
	}
	chart.Marks = rangeMarks(s.Ranges, payloadTags(s.Recent), func(r view.StreamRange) (began, fixed, url string) {
		began = r.Title
		if r.Verdict == ci.VerdictSourceVersion {
			began = "Upgrades from here: " + began
		}
		return began, "Fixed: " + r.Title, SignatureURL(r.SignatureID)
	})
	chart.Marks = verifiedFixMarks(chart.Marks, s.Fixes)
	for _, rise := range s.Spells {
		kind := map[ci.Verdict]string{ci.VerdictOutage: "Outage: ", ci.VerdictSourceVersion: "Source version: "}[rise.Verdict]
		chart.Marks = append(chart.Marks, payloadMark{First: rise.First, Last: rise.Last, Blameless: true, Text: kind + rise.Title, URL: SignatureURL(rise.SignatureID)})
	}
	return chart
}

// totalRunsURL is the address of the runs of some payloads, which come newest first.
func totalRunsURL(ctx context.Context, payloads []view.PayloadRate) string {
	if len(payloads) == 0 {
		return countedURL(ctx)
	}
	return countedURL(ctx, "window", view.AllTime, "first_payload", payloads[len(payloads)-1].Tag, "last_payload", payloads[0].Tag)
}

// heatCells links each cell of a row to its payload's runs, narrowed by the parameters that stand for the row.
func heatCells(ctx context.Context, s view.StreamPage, cells []view.HeatCell, row ...string) []heatCell {
	out := make([]heatCell, len(cells))
	for i, c := range cells {
		if c.Runs > 0 { // most cells have none, and no link
			out[i] = heatCell{Failures: c.Failures, Runs: c.Runs, URL: payloadRunsURL(ctx, s.Recent[i].Tag, row...)}
		}
	}
	return reversed(out)
}

func causeHeatMap(ctx context.Context, s view.StreamPage) heatMap {
	h := heatMap{Label: "Cause", Columns: payloadTags(s.Recent), Empty: "None of these runs failed.", NoLegend: true}
	for _, row := range s.Causes {
		cells := heatCells(ctx, s, row.Cells, "signature", row.ID)
		h.Rows = append(h.Rows, heatRow{Text: row.Title, URL: filteredURL(ctx, SignatureURL(row.ID)), Cells: cells})
	}
	if slices.ContainsFunc(s.Unexplained, func(c view.HeatCell) bool { return c.Failures > 0 }) {
		h.Rows = append(h.Rows, heatRow{Text: "Unexplained: no cause was found", Cells: heatCells(ctx, s, s.Unexplained, "unexplained", "true")})
	}
	return h
}

func jobHeatMap(ctx context.Context, s view.StreamPage) heatMap {
	return heatMap{Label: "Job", Columns: payloadTags(s.Recent), ClipStart: true, Rows: view.Map(s.Jobs, func(row view.HeatRow) heatRow {
		return heatRow{Text: ShortJob(row.ID), URL: jobPageURL(ctx, row.ID), Cells: heatCells(ctx, s, row.Cells, "job", row.ID)}
	})}
}

// comparedByDefault is the pair most often wanted: the newest accepted payload before the newest rejected one.
func comparedByDefault(payloads []view.PayloadRate) (good, bad string) {
	rejected := max(0, slices.IndexFunc(payloads, func(p view.PayloadRate) bool { return p.Phase == ci.Rejected }))
	rejected = min(rejected, len(payloads)-2)
	older := payloads[rejected+1:]
	accepted := max(0, slices.IndexFunc(older, func(p view.PayloadRate) bool { return p.Phase == ci.Accepted }))
	return older[accepted].Tag, payloads[rejected].Tag
}

func payloadOptions(payloads []view.PayloadRate) []option {
	return view.Map(payloads, func(p view.PayloadRate) option {
		return option{p.Tag, ShortTag(p.Tag) + " " + phaseTone(p.Phase).symbol() + " " + strings.ToLower(string(p.Phase))}
	})
}

func payloadTable(payloads []view.PayloadRate) templ.Component {
	type payload = view.PayloadRate
	return table[payload]{
		ID: "payloads", Label: "payloads", Rows: payloads, Empty: "No payloads in this window.",
		Columns: []column[payload]{
			valueColumn("Payload", "", shortPayloadLink, func(p payload) string { return p.Tag }),
			valueColumn("Phase", "", phaseBadge, func(p payload) ci.PayloadPhase { return p.Phase }),
			rateColumn("Failure rate", func(p payload) view.Rate { return p.Rate }),
			{Name: "Failed", Number: func(p payload) float64 { return float64(p.Failures) }, Cell: failedRuns},
			csvCount("Runs", func(p payload) int { return p.Runs }),
			{Name: "Low", CSVOnly: true, Number: func(p payload) float64 { return numberOf(p.Low) }},
			{Name: "High", CSVOnly: true, Number: func(p payload) float64 { return numberOf(p.High) }},
			csvCount("Failed in infrastructure", func(p payload) int { return p.FailedIn.Infrastructure }),
			csvCount("Failed in install", func(p payload) int { return p.FailedIn.Install }),
			csvCount("Failed in upgrade", func(p payload) int { return p.FailedIn.Upgrade }),
			csvCount("Failed in test", func(p payload) int { return p.FailedIn.Test }),
			{Name: "Leading cause", Class: "widest clip", Text: func(p payload) string { return view.Value(p.LeadingCause).Title }, Cell: leadingCause},
			{Name: "Blocking jobs failed", Hint: "By the release controller's word", Class: "minor", Number: func(p payload) float64 { return float64(len(p.Blocking)) }, Text: func(p payload) string { return strings.Join(p.Blocking, ", ") }, Cell: blockingJobs},
			{Name: "Pull requests", Hint: "Since the payload before; a dash where the changelog is unknown", Class: "minor", Number: func(p payload) float64 { return numberOf(p.PullRequests) }},
		},
	}
}
