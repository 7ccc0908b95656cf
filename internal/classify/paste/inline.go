package paste

import (
	"regexp"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

// errorStart is how an error begins that stands in a sentence without quotes.
const errorStart = `(?:[EF]\d{4} \d\d:|level=|[Ee]rror:? |(?:[Ff]ailed|[Uu]nable) to |could not |cannot )`

// tellingVerbs are those with which a person, and no program, passes on what a program wrote.
const tellingVerbs = `(?:says?|said|saying|logs|logged|logging|prints|printed|printing|shows|showed|showing|complains(?: that)?)`

var (
	// codeSpan is text that Markdown or Jira sets as code within a line.
	codeSpan = regexp.MustCompile("`([^`]+)`|\\{\\{(.+?\\}*)\\}\\}")
	// plainSpans are several words in quotes, which may hold further quotes; an error that ends
	// a sentence without any, or stands between brackets or dashes; and one in bold or italics.
	plainSpans = []*regexp.Regexp{
		regexp.MustCompile(`(?:^| )"([^" ]+ [^"]*(?:"[^\s.,;)][^"]*"[^"]*)*)"(?:[ .,;)]|$)`),
		regexp.MustCompile(`(?:^| )'([^' ]+ .*)'(?:[ .,;)]|$)`),
		regexp.MustCompile(`(?:\w:| with| says| shows| prints| reports) (` + errorStart + `.*[:\]] .*)$`),
		regexp.MustCompile(` \((` + errorStart + `.*: .*)\)(?:[ .,;]|$)`),
		regexp.MustCompile(` - (` + errorStart + `.*?: .*?)(?: - |$)`),
		regexp.MustCompile(` ` + tellingVerbs + `: (\S.*: .*)$`),
		regexp.MustCompile(`(?:^| )(?:\*\*?|_)([^\s*_][^*]*: [^*]*[^\s*_])(?:\*\*?|_)(?:[ .,;)]|$)`),
	}
	// plainWords are how a person's sentence begins, up to a quotation.
	plainWords  = regexp.MustCompile(`^(?:[A-Z][\w'-]*(?:[ ,.;()]+(?:[\w'-]+|"[\w.-]+"))+[,:]? ?)?$`)
	tellingEnd  = regexp.MustCompile(`\w ` + tellingVerbs + `:? ?$`)
	listMark    = regexp.MustCompile(`^(?:[*#-]+|\d+[.)]) `)
	jiraEscapes = strings.NewReplacer(`\[`, "[", `\]`, "]", `\{`, "{", `\}`, "}", `\-`, "-", `\*`, "*", `\_`, "_", `\|`, "|")
)

const (
	maxSentenceBytes = 4 << 10
	minQuotedWords   = 3
)

// liftQuotes returns a person's sentence and, each as a line after it, the errors that it quotes.
// Any other line is returned as it is.
func liftQuotes(line string, by authors) []string {
	text := strings.TrimSpace(line)
	if len(text) > maxSentenceBytes || !logline.Holds(text, "`", "{{", `"`, "'", ": ", "] ") || by.of(line) != unknown || startsStatement(line) {
		return []string{line}
	}
	var sentence string
	var quotes []string
	if logline.Holds(text, "`", "{{") {
		sentence, quotes = cutSpans(text, codeSpan, func(before string) bool { return !isErrorChain(before) })
	}
	for _, span := range plainSpans {
		if len(quotes) == 0 && isTroubled(text) {
			sentence, quotes = cutSpans(text, span, introduces)
		}
	}
	if len(quotes) == 0 {
		return []string{line}
	}
	for _, quote := range quotes {
		by.note(quote, program)
	}
	if !strings.ContainsFunc(sentence, func(c rune) bool { return c >= 'A' && c <= 'z' }) {
		return quotes
	}
	by.note(sentence, person)
	return append([]string{sentence}, quotes...)
}

// cutSpans takes the spans that are errors out of a text, where the text before them passes a test.
func cutSpans(text string, span *regexp.Regexp, passes func(before string) bool) (rest string, quotes []string) {
	from := 0
	for _, m := range span.FindAllStringSubmatchIndex(text, -1) {
		start, end := m[2], m[3]
		if start < 0 {
			start, end = m[4], m[5]
		}
		quote := jiraEscapes.Replace(text[start:end])
		whole := m[0] == 0 && m[1] == len(text)
		troubled := isTroubled(quote) || logline.Parse(quote).Level >= logline.Error
		if (whole || troubled && len(strings.Fields(quote)) >= minQuotedWords) && !isCommand(quote) && passes(text[:m[0]]) {
			rest, from, quotes = rest+text[from:m[0]]+" ", m[1], append(quotes, quote)
		}
	}
	return rest + text[from:], quotes
}

// introduces reports whether the words before a quotation are a person's. A program quotes others too.
func introduces(before string) bool {
	before = listMark.ReplaceAllString(before, "")
	if tellingEnd.MatchString(before) && !isErrorChain(before) && !chainStart.MatchString(before) {
		return true
	}
	byProgram := chainStart.MatchString(before) || hasPrefix(before, "Node ", "Cluster ", "Operator ", "Precondition", "Failed ", "Error ", "Marking ")
	return plainWords.MatchString(before) && (isProse(before) || !byProgram)
}
