package search

import (
	"context"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/literal"
)

// Limit names what cut a search short.
type Limit string

// The limits that a search can hit.
const (
	OutOfTime Limit = "time"
	OutOfSize Limit = "size"
)

// Result is what a search found.
type Result struct {
	Runs []Run // newest first
	Bugs []BugMatch
	// Partial is empty if everything that the query covers was searched.
	Partial Limit
	// From is the time from which on every run was searched.
	From time.Time
}

// Run is a run that holds a match.
type Run struct {
	ID int64
	ci.Location
	Outcome    ci.Outcome
	StartedAt  time.Time
	LastActive time.Time // its end, or its start if it has none
	Stream     string
	Payload    string
	Counts     bool // in its payload's rates
	Cause      ci.Signature
	Texts      []Text
	// OnlyInWhole says that no excerpt matches, so the run is found only while its whole text is kept.
	OnlyInWhole bool
}

// Text is a failure or a log in which one pattern matches.
type Text struct {
	Kind      Kind
	Artifact  string
	Test      string       // of a failure, as are the next two
	Signature ci.Signature // after rules
	Role      ci.Role
	Match
}

// BugMatch is a bug in which one pattern matches.
type BugMatch struct {
	Kind Kind
	Bug  ci.Bug
	Match
}

// Match is the lines of one text that one pattern matches.
type Match struct {
	Pattern *literal.Pattern
	Count   int // of matching lines, returned or not
	// Blocks are stretches of lines: the first matching ones, with their context.
	Blocks [][]Line
	// FirstLineOnly says that nothing else matched, which for a test's failure is its name.
	FirstLineOnly bool
}

// Line is one line of a Match.
type Line struct {
	Text    string
	Matches bool // otherwise it is context
}

// FailureText returns what is searched of a failure: its test's name, if it has one, above its excerpt.
func FailureText(test, excerpt string) string {
	if test == "" {
		return excerpt
	}
	return test + "\n" + excerpt
}

// Find returns the matches in text, one for each pattern that has any. It
// stops early if ctx ends, which the caller must check.
func (q Query) Find(ctx context.Context, text string) []Match {
	var matches []Match
	for _, p := range q.Patterns {
		if ctx.Err() != nil {
			break
		}
		m := Match{Pattern: p}
		var shown []int
		for i := range p.Within(ctx).Lines(text) {
			m.Count++
			m.FirstLineOnly = i == 0
			if q.Context >= 0 && len(shown) < q.MaxMatches {
				shown = append(shown, i)
			}
		}
		if m.Count > 0 {
			m.Blocks = blocks(text, shown, q.Context)
			matches = append(matches, m)
		}
	}
	return matches
}

func blocks(text string, matching []int, around int) [][]Line {
	if len(matching) == 0 {
		return nil
	}
	var all [][]Line
	lines, next := literal.Split(text), -1
	for n, at := range matching {
		if n == 0 || at-around > next {
			all, next = append(all, nil), max(at-around, 0)
		}
		end := min(at+around+1, len(lines))
		if n+1 < len(matching) {
			end = min(end, matching[n+1])
		}
		for block := &all[len(all)-1]; next < end; next++ {
			// A copy, so that a line does not keep its whole log in memory.
			*block = append(*block, Line{Text: strings.Clone(lines[next]), Matches: next == at})
		}
	}
	return all
}

// Size is about the bytes that the run adds to a reply.
func (r Run) Size() int {
	const perText, perLine = 200, 8
	size := 0
	for _, text := range r.Texts {
		size += perText + len(text.Test)
		for _, block := range text.Blocks {
			for _, line := range block {
				size += perLine + len(line.Text)
			}
		}
	}
	return size
}
