package search

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/search/literal"
)

// The ways to read a search's patterns.
const (
	AsRegex   = "regex"
	AsLiteral = "literal"
	// ByShape takes a pasted line for text, and a pattern that somebody wrote for a regex.
	ByShape = "auto"
)

// pastedWords is the number of words from which a text may be a pasted line, whatever marks it holds.
const pastedWords = 4

// regexMarks are what people write in a regex and programs seldom print: a repeated dot, group or
// class, an escape, flags, an alternative, an anchor, a range, and a letter in both cases.
var regexMarks = regexp.MustCompile(`[.\])][*+]|[\])]\?|[.\])]\{\d|\\[dswbDSW.\[\](){}]|\(\?|\w\|\w|^\^|\$$|` +
	`\[\^|\[[^\]]*(?:a-[fz]|A-[FZ])|\[\d-\d\]|\[[^\]]*0-9\]|\[(?:[A-Z][a-z]|[a-z][A-Z])\][a-z]`)

// LooksLikeRegex reports whether a text holds what only a regex would.
func LooksLikeRegex(text string) bool { return regexMarks.MatchString(text) }

// ReadsTwoWays reports whether any pattern finds other lines as text than as a regex.
func ReadsTwoWays(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return regexp.QuoteMeta(p) != p })
}

// Syntaxes returns the ways in which to try the terms. The first that finds anything counts, or else the last.
func (t Terms) Syntaxes() []string {
	switch t.Syntax {
	case "":
		return []string{AsRegex}
	case AsRegex, AsLiteral:
		return []string{t.Syntax}
	}
	all := strings.Join(t.Patterns, " ")
	written := slices.ContainsFunc(t.Patterns, LooksLikeRegex)
	broken := slices.ContainsFunc(t.Patterns, func(p string) bool {
		_, err := literal.Compile(p)
		return err != nil
	})
	long := len(strings.Fields(all)) >= pastedWords
	switch {
	case !written && strings.ContainsAny(all, "()[]{}") && (long || !broken):
		return []string{AsLiteral}
	case broken || long && strings.ContainsAny(all, `\+*?()|[]{}^$`):
		// Logs quote regexes, and a short regex may have a typo, so only the stored text can tell.
		return []string{AsLiteral, AsRegex}
	}
	return []string{AsRegex}
}
