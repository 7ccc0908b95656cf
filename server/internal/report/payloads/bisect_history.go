package payloads

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/web/view"
)

const maxEdges = 10

// addHistories gives a bisection its counts.
func addHistories(b *view.Bisection, found analysis.Bisection) {
	h, tally, rises := found.History, found.Counts, found.Rises
	byPayload, bySource := make([]verdict.Count, len(h.Payloads)), make([]verdict.Count, len(h.Payloads))
	var all verdict.Count
	for edge, count := range tally {
		all, byPayload[edge.To] = all.Plus(count), byPayload[edge.To].Plus(count)
		if edge.From != bisect.None {
			bySource[edge.From] = bySource[edge.From].Plus(count)
		}
	}
	b.Rate, b.Excluded = view.NewRate(all.Shown, all.Runs), len(h.Runs)-all.Runs
	b.Edges = edges(found)

	b.Histories, b.Clean = []view.History{}, []view.CleanStream{}
	for _, history := range histories(h, bySource, onsets(rises, ci.VerdictSourceVersion)) {
		if hasRange(history) {
			history.BySource = true
			b.Histories = append(b.Histories, history)
		}
	}
	for _, history := range histories(h, byPayload, onsets(rises, ci.VerdictRegression)) {
		runs, shown := 0, 0
		for _, p := range history.Payloads {
			runs, shown = runs+p.Runs, shown+p.Failures
		}
		if shown > 0 {
			b.Histories = append(b.Histories, history)
		} else {
			b.Clean = append(b.Clean, view.CleanStream{Stream: history.Stream, Runs: runs})
		}
	}
	// The streams that have a range come first.
	slices.SortStableFunc(b.Histories, func(x, y view.History) int { return oneIf(hasRange(y)) - oneIf(hasRange(x)) })
}

func hasRange(h view.History) bool {
	return slices.ContainsFunc(h.Payloads, func(p view.HistoryPayload) bool { return p.Probability > 0 })
}

func onsets(rises []analysis.Rise, v ci.Verdict) map[string]float64 {
	probabilities := map[string]float64{}
	for _, rise := range rises {
		for _, r := range rise.Ranges {
			for _, onset := range r.Onset {
				if rise.Verdict == v {
					probabilities[onset.Payload] = min(probabilities[onset.Payload]+onset.Probability, 1)
				}
			}
		}
	}
	return probabilities
}

// histories returns each stream's payloads, from the first that has runs or a probability to the last.
func histories(h *analysis.History, counts []verdict.Count, probabilities map[string]float64) []view.History {
	var all []view.History
	var skipped []view.HistoryPayload
	for i, p := range h.Details {
		payload := view.HistoryPayload{
			Tag: p.Tag, Phase: p.Phase, Rate: view.NewRate(counts[i].Shown, counts[i].Runs), Probability: probabilities[p.Tag],
		}
		skipped = append(skipped, payload)
		if payload.Runs == 0 && payload.Probability == 0 {
			continue
		}
		if len(all) == 0 || all[len(all)-1].Stream != p.Stream {
			all, skipped = append(all, view.History{Stream: p.Stream}), skipped[len(skipped)-1:]
		}
		last := &all[len(all)-1]
		last.Payloads, skipped = append(last.Payloads, skipped...), nil
	}
	return all
}

func edges(found analysis.Bisection) []view.UpgradeEdge {
	all := []view.UpgradeEdge{}
	for edge, count := range found.Counts {
		if edge.From != bisect.None && count.Shown > 0 {
			all = append(all, view.UpgradeEdge{
				FromPayload: found.Payloads[edge.From].Tag, Payload: found.Payloads[edge.To].Tag,
				Rate: view.NewRate(count.Shown, count.Runs), Bad: found.BadEdge(edge),
			})
		}
	}
	slices.SortFunc(all, func(a, b view.UpgradeEdge) int {
		return cmp.Or(b.Failures-a.Failures, a.Runs-b.Runs, strings.Compare(a.Payload, b.Payload), strings.Compare(a.FromPayload, b.FromPayload))
	})
	return all[:min(len(all), maxEdges)]
}
