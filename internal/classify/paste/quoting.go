package paste

import (
	"regexp"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

var (
	// fenceLine is a Markdown fence on a line of its own, with its language.
	fenceLine = regexp.MustCompile("^\\s*(?:`{3,}|~{3,})[ \\t]*[\\w+-]*\\s*$")
	// inlineFence is what Markdown, Jira and HTML may put in the middle of a line.
	inlineFence = regexp.MustCompile("`{3,}|\\{(?:code|noformat|quote|panel)(?::[^}]*)?\\}|</?(?:pre|code)>")
	jiraColour  = regexp.MustCompile(`\{color(?::[^}]*)?\}`)
	// fenceMarks spare most lines the regular expressions.
	fenceMarks = []string{"```", "~~~", "{code", "{noformat", "{quote", "{panel", "pre>", "code>"}
)

// unquote removes what mail, chat and trackers put around pasted text. It notes the
// lines within fences as a program's, unless the fences hold the whole text.
func unquote(text string) (string, authors) {
	by := authors{}
	if strings.HasPrefix(strings.TrimSpace(text), "<?xml") {
		return text, by // where a line may begin with the end of a tag
	}
	var b strings.Builder
	b.Grow(len(text))
	fenced, outside := false, false
	for line := range strings.Lines(text) {
		line = withoutQuoteMarks(strings.TrimRight(line, " \t\n"))
		if strings.Contains(line, "{color") {
			line = jiraColour.ReplaceAllString(line, "")
		}
		pieces := []string{strings.TrimPrefix(line, "bq. ")}
		if logline.Holds(line, fenceMarks...) {
			if pieces = inlineFence.Split(line, -1); fenceLine.MatchString(line) {
				pieces, fenced = []string{""}, !fenced
			}
		}
		for i, piece := range pieces {
			if fenced = fenced != (i > 0); fenced && piece != "" {
				by.note(piece, program)
			}
			outside = outside || !fenced && piece != ""
			b.WriteString(piece)
			b.WriteByte('\n')
		}
	}
	if !outside {
		clear(by)
	}
	return b.String(), by
}

func withoutQuoteMarks(line string) string {
	for {
		rest, quoted := strings.CutPrefix(strings.TrimLeft(line, " "), ">")
		if !quoted || rest == "" && line[0] == ' ' || strings.HasPrefix(rest, "</") {
			return line
		}
		line = strings.TrimPrefix(rest, " ")
	}
}
