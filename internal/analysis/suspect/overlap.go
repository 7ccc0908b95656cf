package suspect

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/patch"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

const (
	maxFailureWords = 2000
	maxQuotes       = 3
	maxQuotedRunes  = 300
)

// How a match's surprise is reckoned, in nats. These are judgements, since the real cases say little about them.
const (
	// adjacency is added for each word that follows another in both texts.
	adjacency = 1.5
	// wholeName is added if the words make one whole name.
	wholeName = 4
	// A diff of many times typicalWords loses sizePenalty for each factor of e, and every match loses chanceMatch.
	typicalWords, sizePenalty, chanceMatch = 1000, 0.7, 0.5
	// What a match counts beside a change, in a file that no job runs, and in what the run printed around the failure.
	besideShare, inertShare, aroundShare = 0.7, 0.6, 0.4

	// A match must be this surprising to be quoted, to name a suspect, and to be a firm clue.
	quotedSurprise, directSurprise, firmSurprise = 2.5, 5, 8
	// A change wrote a text if it adds this many of its words in a row, with this surprise.
	writtenWords, writtenSurprise = 4, 12
)

// Overlap is what one diff shares with one failure.
type Overlap struct {
	shared  float64 // the surprise of all the words and phrases that both have, in nats
	best    float64 // that of the best match in the failure's own words
	wrote   bool    // it alone adds a sentence of the failure, or its test's name
	quotes  []ci.Quote
	changed [patch.Inert + 1]int
	modules int
	files   []string // nil if the digest may lack some
	extends bool
}

// A failureWord is one word of what a failure printed.
type failureWord struct {
	id       wordID // negative if no diff has it, and between two lines
	rarity   float64
	around   bool // the run printed it near the failure
	line     string
	from, to int // in line
}

// A span is the words of a failure from one index up to another.
type span struct{ from, to int }

// A match is a span that a line of a diff has too, in the same order.
type match struct {
	span
	line     *diffLine
	holders  int // how many diffs have the span
	surprise float64
}

type pair [2]wordID

// A failureText is a failure's words, indexed.
type failureText struct {
	words []failureWord
	first []int          // by word: one more than its first index, or zero if the failure lacks it
	pairs map[pair][]int // where two words follow each other: the index of the second
}

// Match returns what each diff shares with a failure's text and with what was printed around it, by URL.
func (d *Diffs) Match(text, around string) map[string]Overlap {
	f := d.read(text, around)
	found := make([][]match, len(d.all))
	reach := make([][]int, len(d.all)) // for each word of the failure, the longest span up to it that a diff has
	for i, x := range d.all {
		found[i], reach[i] = f.matches(x)
	}
	overlaps := make(map[string]Overlap, len(d.all))
	for i, x := range d.all {
		for j := range found[i] {
			m := &found[i][j]
			if m.holders = d.holders[f.words[m.from].id]; m.to-m.from > 1 {
				m.holders = 0
				for _, r := range reach {
					if r[m.to-1] >= m.to-m.from {
						m.holders++
					}
				}
			}
		}
		overlaps[x.url] = f.overlap(x, found[i])
	}
	return overlaps
}

func (d *Diffs) read(text, around string) *failureText {
	f := &failureText{first: make([]int, len(d.ids)), pairs: map[pair][]int{}}
	seen := map[string]bool{}
	own := strings.Count(text, "\n")
	for n, line := range strings.Split(text+"\n"+around, "\n") {
		line = strings.TrimSpace(line)
		// Blanks of the same length keep each word's place in the line that is quoted.
		telling := boilerplate.ReplaceAllStringFunc(line, func(s string) string { return strings.Repeat(" ", len(s)) })
		if seen[line] {
			continue
		}
		seen[line] = true
		f.words = append(f.words, failureWord{id: -1})
		for from, to := range wordsIn(telling) {
			if len(f.words) >= maxFailureWords {
				return f
			}
			if last := f.words[len(f.words)-1]; last.line != "" && strings.Contains(line[last.to:from], "][") {
				f.words = append(f.words, failureWord{id: -1}) // two tags make no phrase
			}
			s := stem(strings.ToLower(line[from:to]))
			w := failureWord{id: -1, around: n > own, line: line, from: from, to: to}
			if id, known := d.ids[s]; known {
				w.id, w.rarity = id, d.rarity(id, common[s] || to-from < 3)
				f.first[id] = cmp.Or(f.first[id], len(f.words)+1)
				p := pair{f.words[len(f.words)-1].id, id}
				f.pairs[p] = append(f.pairs[p], len(f.words))
			}
			f.words = append(f.words, w)
		}
	}
	return f
}

// matches returns each word that a diff shares with the failure, and each span that cannot be made longer.
func (f *failureText) matches(x *indexed) (found []match, reach []int) {
	reach = make([]int, len(f.words))
	lines := map[span]*diffLine{}
	note := func(s span, line *diffLine) {
		if known := lines[s]; known == nil || line.weight() > known.weight() {
			lines[s] = line
		}
	}
	for i := range x.lines {
		line := &x.lines[i]
		for at, w := range line.words {
			if f.first[w] == 0 {
				continue
			}
			if f.words[f.first[w]-1].rarity > 1 {
				note(span{f.first[w] - 1, f.first[w]}, line)
			}
			if at == 0 || f.first[line.words[at-1]] == 0 {
				continue
			}
			for _, second := range f.pairs[pair{line.words[at-1], w}] {
				if at > 1 && f.words[second-2].id == line.words[at-2] {
					continue // inside a span that began earlier
				}
				s := span{second - 1, second}
				for next := at; next < len(line.words) && s.to < len(f.words) && f.words[s.to].id == line.words[next]; next++ {
					reach[s.to] = max(reach[s.to], s.to+1-s.from)
					s.to++
				}
				note(s, line)
			}
		}
	}
	for s, line := range lines {
		found = append(found, match{span: s, line: line})
	}
	return found, reach
}

// weight is how far a match in the line counts. A change to what runs counts in full.
func (l *diffLine) weight() float64 {
	weight := 1.0
	switch {
	case strings.HasPrefix(l.text, " ") || l.listsTest():
		weight = besideShare
	case !strings.HasPrefix(l.text, "+"):
		weight = 0.99 // so that of two equal lines the added one is quoted
	}
	if l.kind == patch.Inert {
		weight *= inertShare
	}
	return weight
}

// listsTest reports whether a line has a test's whole name. The code of a test has
// only its parts, so such a line is from a list of tests, and lists are long.
func (l *diffLine) listsTest() bool { return strings.Contains(l.text, "[Suite:") }

// isName reports whether a span is one whole name of several words, such as a namespace, a flag or an alert.
func (f *failureText) isName(s span) bool {
	joined := func(i int) bool { // to the word before
		if i >= len(f.words) || f.words[i].line == "" || f.words[i-1].line == "" {
			return false
		}
		between := f.words[i].line[f.words[i-1].to:f.words[i].from]
		return between == "" || between == "-" || between == "_"
	}
	for i := s.from + 1; i < s.to; i++ {
		if !joined(i) {
			return false
		}
	}
	return s.to-s.from > 1 && !joined(s.from) && !joined(s.to)
}

// surprise is how unlikely a bystander's diff of this size is to have a match, in nats.
// Words that are counted already add nothing.
func (f *failureText) surprise(x *indexed, m match, counted map[wordID]bool) float64 {
	sum, words := 0.0, 0
	for _, w := range f.words[m.from:m.to] {
		if !counted[w.id] {
			sum, words = sum+w.rarity, words+1
		}
	}
	if words == 0 {
		return 0
	}
	sum += adjacency * float64(words-1)
	if f.isName(m.span) {
		sum += wholeName
	}
	if m.to-m.from > 1 {
		sum /= math.Sqrt(float64(m.holders)) // a single word's rarity has its holders in it already
	}
	if f.words[m.from].around {
		sum *= aroundShare
	}
	return sum*m.line.weight() - sizePenalty*math.Log1p(float64(x.words)/typicalWords) - chanceMatch
}

func (f *failureText) overlap(x *indexed, found []match) Overlap {
	o := Overlap{files: x.files, changed: x.changed, modules: x.modules, extends: x.extends}
	// A repository's own name is in most of its diffs. That is the component's clue, and must not count twice.
	counted := map[wordID]bool{}
	for _, w := range x.own {
		counted[w] = true
	}
	for i, m := range found {
		found[i].surprise = f.surprise(x, m, counted)
	}
	found = slices.DeleteFunc(found, func(m match) bool { return m.surprise <= 0 })
	slices.SortFunc(found, func(a, b match) int {
		return cmp.Or(cmp.Compare(b.surprise, a.surprise), a.from-b.from, a.to-b.to)
	})
	aroundCounted := false
	for _, m := range found {
		o.wrote = o.wrote || f.isWritten(m)
		surprise := f.surprise(x, m, counted)
		if surprise <= 0 {
			continue
		}
		// A log shares scraps with any diff, so only its best match counts, and only a good one.
		switch {
		case !f.words[m.from].around:
			o.best = max(o.best, surprise)
		case aroundCounted || surprise < firmSurprise:
			continue
		default:
			aroundCounted = true
		}
		o.shared += surprise
		for _, w := range f.words[m.from:m.to] {
			counted[w.id] = true
		}
		quoted := slices.ContainsFunc(o.quotes, func(q ci.Quote) bool { return q.Path == m.line.path && q.Text == m.line.text })
		if len(o.quotes) < maxQuotes && surprise >= max(quotedSurprise, o.best/2) && !quoted {
			o.quotes = append(o.quotes, f.quote(m))
		}
	}
	return o
}

// isWritten reports whether a match shows that its diff wrote what failed.
func (f *failureText) isWritten(m match) bool {
	added := strings.HasPrefix(m.line.text, "+") && m.line.kind != patch.Inert && !m.line.listsTest()
	telling := m.holders == 1 && m.to-m.from >= writtenWords && m.surprise >= writtenSurprise
	return added && telling && !f.words[m.from].around
}

func (f *failureText) quote(m match) ci.Quote {
	first, last := f.words[m.from], f.words[m.to-1]
	return ci.Quote{
		Path: m.line.path, Text: m.line.text,
		Failure: phrase.ClipAround(first.line, first.from, maxQuotedRunes), Shared: phrase.Clip(first.line[first.from:last.to], maxQuotedRunes/2),
	}
}
