package rule

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
	"github.com/flaketrail/flaketrail/internal/search/literal"
)

const (
	maxSuggested = 300 // a longer pattern is cut, to stay readable
	minSuggested = 16  // a shorter stretch says too little, and its whole line is taken
)

// Suggest returns a valid rule that matches f and, as far as one line can tell,
// the other failures of its signature.
func Suggest(f ci.Failure) Rule {
	r := Rule{Title: f.Signature.Title, Component: f.Signature.Component}.Tidy()
	r.Title, r.Component = cmp.Or(clip(r.Title, maxTitle), "Unnamed failure"), clip(r.Component, maxComponent)
	stretch := source(f)
	r.Text = generalise(stretch, f.Signature.Title)
	// The test belongs in the rule when the text alone does not tell the fault.
	inTestFile := strings.HasSuffix(r.Component, ".go") && !strings.Contains(stretch, r.Component)
	if len(r.Text) < minSuggested || inTestFile || signature.Of("", f.Excerpt).ID != signature.Of(f.Test.Name, f.Excerpt).ID {
		r.Test = generalise(source(ci.Failure{Excerpt: f.Test.Name}), "")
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
	field = regexp.MustCompile(`\S+`)
	word  = regexp.MustCompile(`[\pL\pN]+`)
	// A token is a name, a number, an address or the like; white space; or one other character.
	token = regexp.MustCompile(`[\pL\pN]+(?:[-._:+]+[\pL\pN]+)*|\s+|.`)
)

// generalise returns a pattern for part of a line, with wildcards for the values
// that vary and that title does not keep.
func generalise(text, title string) string {
	var parts []string
	length := 0
	for _, t := range token.FindAllString(text, maxSuggested) {
		part := tokenPattern(t, title)
		if length += len(part); length > maxSuggested && len(parts) > 0 {
			break
		}
		parts = append(parts, part)
	}
	// A wildcard or a space at either end narrows nothing.
	narrows := func(part string) bool { return part != wildcard && part != spaces && strings.Trim(part, " :,") != "" }
	if first := slices.IndexFunc(parts, narrows); first >= 0 {
		parts = parts[first:]
		for !narrows(parts[len(parts)-1]) {
			parts = parts[:len(parts)-1]
		}
	}
	return strings.Join(parts, "")
}

// source returns the stretch of one line that a failure's title came from. It is
// empty if the text has no words.
func source(f ci.Failure) string {
	wanted := map[string]bool{}
	for _, w := range word.FindAllString(strings.ToLower(f.Signature.Title), -1) {
		wanted[w] = true
	}
	statement := signature.Find(f.Test.Name, f.Excerpt).Statement
	best, bestScore := "", -1
	for _, line := range literal.Split(f.Excerpt) {
		stretch, score := tightest(line, wanted)
		if statement != "" && strings.Contains(line, statement) {
			score += len(f.Signature.Title)
		}
		if len(stretch) < minSuggested {
			stretch = logline.Parse(line).Text
		}
		if score > bestScore && word.MatchString(stretch) && strings.Contains(line, stretch) {
			best, bestScore = stretch, score
		}
	}
	return best
}

// tightest returns the shortest run of whole fields that holds every wanted word
// that line has, and the length of those words together.
func tightest(line string, wanted map[string]bool) (stretch string, score int) {
	latest := map[string]int{} // where the last field with each word starts
	for _, at := range field.FindAllStringIndex(line, -1) {
		known := len(latest)
		for _, w := range word.FindAllString(strings.ToLower(line[at[0]:at[1]]), -1) {
			if _, seen := latest[w]; wanted[w] && !seen {
				score += len(w)
			}
			if wanted[w] {
				latest[w] = at[0]
			}
		}
		if len(latest) == 0 {
			continue
		}
		if start := slices.Min(slices.Collect(maps.Values(latest))); len(latest) > known || at[1]-start < len(stretch) {
			stretch = line[start:at[1]]
		}
	}
	return stretch, score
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

func clip(s string, runes int) string { return strings.TrimSpace(fmt.Sprintf("%.*s", runes, s)) }

// Merge returns a rule that matches all that two suggested rules do, under the first one's title.
func Merge(a, b Rule) Rule {
	merged := Rule{Title: a.Title, Component: a.Component, Text: either(a.Text, b.Text), Test: either(a.Test, b.Test)}
	if merged.Text == "" && merged.Test == "" {
		// One of the rules matches by its test alone. Both signatures come from that test, so that rule covers both.
		merged.Test = cmp.Or(a.Test, b.Test)
	}
	return merged
}

// either returns a pattern for what one of two patterns matches. An empty pattern matches everything.
func either(a, b string) string {
	switch {
	case a == "" || b == "":
		return ""
	case a == b:
		return a
	}
	return a + "|" + b
}
