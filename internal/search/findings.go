package search

import (
	"context"
	"slices"

	"github.com/flaketrail/flaketrail/internal/search/literal"
)

// Findings gathers the matches in one run's whole text, where a log comes in several
// stretches and a test may have failed several times. Each gives one Text for a pattern.
type Findings struct {
	Texts []Text
	index map[findingKey]int // into Texts
}

type findingKey struct {
	kind           Kind
	artifact, test string
	pattern        *literal.Pattern
}

// Search adds the matches in the next stretch of the failure or log that where names.
func (f *Findings) Search(ctx context.Context, q Query, where Text, stretch string) {
	for _, where.Match = range q.Find(ctx, stretch) {
		key := findingKey{where.Kind, where.Artifact, where.Test, where.Pattern}
		if i, ok := f.index[key]; ok {
			f.Texts[i].extend(where.Match, q.MaxMatches)
			continue
		}
		if f.index == nil {
			f.index = map[findingKey]int{}
		}
		f.index[key], f.Texts = len(f.Texts), append(f.Texts, where)
	}
}

// extend adds a later match of the same pattern, and shows its lines until limit matching ones are shown.
func (m *Match) extend(later Match, limit int) {
	room := limit - m.Count
	m.Count, m.FirstLineOnly = m.Count+later.Count, m.FirstLineOnly && later.FirstLineOnly
	for _, block := range later.Blocks {
		if room <= 0 {
			return
		}
		for i, line := range block {
			if line.Matches && room == 0 {
				block = block[:i]
				break
			}
			if line.Matches {
				room--
			}
		}
		m.Blocks = append(m.Blocks, block)
	}
}

// TakeWhole returns the matches of one failure or log, given those in its excerpt. Where the
// run's Texts hold a match in its whole text, that one is taken out and stands for the excerpt's.
func (r *Run) TakeWhole(of Text, inExcerpt []Match) []Match {
	var matches []Match
	r.Texts = slices.DeleteFunc(r.Texts, func(t Text) bool {
		same := t.Test == of.Test && t.Artifact == of.Artifact && t.Kind == of.Kind
		if same {
			matches = append(matches, t.Match)
			inExcerpt = slices.DeleteFunc(inExcerpt, func(m Match) bool { return m.Pattern == t.Pattern })
		}
		return same
	})
	return append(matches, inExcerpt...)
}
