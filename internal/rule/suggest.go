package rule

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/literal"
	"github.com/flaketrail/flaketrail/internal/signature"
)

// maxSuggested is the length at which a suggested pattern is cut, to stay readable.
const maxSuggested = 300

// Suggest returns a valid rule that matches f and, as far as one line can tell,
// the other failures of its signature.
func Suggest(f ci.Failure) Rule {
	r := Rule{Title: f.Signature.Title, Component: f.Signature.Component}.Tidy()
	r.Title, r.Component = clip(r.Title, maxTitle), clip(r.Component, maxComponent)
	if r.Title == "" {
		r.Title = "Unnamed failure"
	}
	r.Text = generalise(f.Excerpt, f.Signature.Title)
	// The test belongs in the rule when the text alone does not tell the fault.
	if r.Text == "" || signature.Of("", f.Excerpt).ID != signature.Of(f.Test.Name, f.Excerpt).ID {
		r.Test = generalise(f.Test.Name, "")
	}
	if r.Text == "" && r.Test == "" {
		r.Text = `^\s*$`
		if !regexp.MustCompile(r.Text).MatchString(literal.Split(f.Excerpt)[0]) {
			r.Text = "."
		}
	}
	return r
}

var (
	word = regexp.MustCompile(`[\pL\pN]+`)
	// A token is a name, a number, an address or the like; white space; or one other character.
	token = regexp.MustCompile(`[\pL\pN]+(?:[-._:+]+[\pL\pN]+)*|\s+|.`)
)

// generalise returns a pattern for the part of text that title came from, with
// wildcards for the values that vary. It is empty if text has no words.
func generalise(text, title string) string {
	kept := map[string]bool{}
	for _, w := range word.FindAllString(strings.ToLower(title), -1) {
		kept[w] = true
	}
	var parts []string
	length := 0
	for _, t := range token.FindAllString(source(text, kept), maxSuggested) {
		part := tokenPattern(t, title)
		if length += len(part); length > maxSuggested && len(parts) > 0 {
			break
		}
		parts = append(parts, part)
	}
	// A wildcard or a space at either end narrows nothing.
	trimmed := slices.Clone(parts)
	loose := func(part string) bool { return part == wildcard || !word.MatchString(part) || part == spaces }
	for len(trimmed) > 0 && loose(trimmed[0]) {
		trimmed = trimmed[1:]
	}
	for len(trimmed) > 0 && loose(trimmed[len(trimmed)-1]) {
		trimmed = trimmed[:len(trimmed)-1]
	}
	if len(trimmed) > 0 {
		parts = trimmed
	}
	return strings.Join(parts, "")
}

// source returns the stretch of one line of text that has the most of the given
// words. Without any, it is the first line that has a word at all.
func source(text string, words map[string]bool) string {
	best, bestScore := "", -1
	for _, line := range literal.Split(text) {
		tokens := token.FindAllStringIndex(line, -1)
		seen := map[string]bool{}
		score, start, end := 0, 0, len(line)
		for _, at := range tokens {
			for _, w := range word.FindAllString(strings.ToLower(line[at[0]:at[1]]), -1) {
				if !words[w] || seen[w] {
					continue
				}
				if score == 0 {
					start = at[0]
				}
				seen[w], score, end = true, score+len(w), at[1]
			}
		}
		if score > bestScore && word.MatchString(line) {
			best, bestScore = line[start:end], score
		}
	}
	return best
}

const wildcard, spaces = `\S+`, `\s+`

func tokenPattern(t, title string) string {
	const maxToken = 80
	switch {
	case t == " ":
		return t
	case strings.Trim(t, " \t\r\f") == "":
		return spaces
	case !unicode.IsPrint([]rune(t)[0]) || strings.ContainsRune(t, unicode.ReplacementChar):
		return "."
	case len(t) > maxToken:
		return wildcard
	case slices.Contains(token.FindAllString(title, -1), t):
		return regexp.QuoteMeta(t)
	}
	masked := signature.Mask(t)
	if masked == t && !strings.ContainsFunc(t, unicode.IsDigit) {
		return regexp.QuoteMeta(t)
	}
	// A pod's name keeps its workload: the parts before the first one that varies.
	stable := ""
	for part := range strings.SplitAfterSeq(t, "-") {
		if !strings.HasSuffix(part, "-") || strings.ContainsFunc(part, unicode.IsDigit) || part == "ip-" || part == "ci-" ||
			masked != t && !strings.HasPrefix(masked+"-", stable+part) {
			break
		}
		stable += part
	}
	return regexp.QuoteMeta(stable) + wildcard
}

func clip(s string, runes int) string {
	if r := []rune(s); len(r) > runes {
		return strings.TrimSpace(string(r[:runes]))
	}
	return s
}
