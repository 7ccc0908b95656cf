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
	inlineFence = regexp.MustCompile("`{3,}|\\{(?:code|noformat|quote)(?::[^}]*)?\\}|</?(?:pre|code)>")
	// fenceMarks spare most lines the regular expressions.
	fenceMarks = []string{"```", "~~~", "{code", "{noformat", "{quote", "pre>", "code>"}
)

// unquote removes what mail, chat and trackers put around pasted text.
func unquote(text string) string {
	if strings.HasPrefix(strings.TrimSpace(text), "<?xml") {
		return text // where a line may begin with the end of a tag
	}
	var b strings.Builder
	b.Grow(len(text))
	for line := range strings.Lines(text) {
		line = withoutQuoteMarks(strings.TrimRight(line, " \t\n"))
		if logline.Holds(line, fenceMarks...) {
			if fenceLine.MatchString(line) {
				line = ""
			}
			line = inlineFence.ReplaceAllString(line, "\n")
		} else if len(line) > 2 && line[0] == '`' && strings.IndexByte(line[1:], '`') == len(line)-2 {
			line = line[1 : len(line)-1]
		}
		b.WriteString(line)
		b.WriteByte('\n')
	}
	return b.String()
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
