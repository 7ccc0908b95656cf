package base

import (
	"regexp"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/web/view"
)

const (
	// DraftedTitle is the longest title of a draft. Jira takes 255 characters.
	DraftedTitle = 200
	// FormPatience is how long a draft waits for Jira's form. It is short, since the draft is of use without it.
	FormPatience = 2 * time.Second
)

// markup is what could mention a person, embed an image or forge a link in Jira or GitHub.
var markup = strings.NewReplacer("[", "(", "]", ")", "{", "(", "}", ")", "<", "(", ">", ")", "@", "(at)", "!", ".", "`", "'", "\n", " ", "\r", " ")

// PlainWords makes text safe within a line of a draft.
func PlainWords(s string) string { return markup.Replace(s) }

// Indented quotes text as an indented Markdown code block. Unlike a fenced one, nothing in the text can end it.
func Indented(s string) string {
	return "    " + strings.NewReplacer("\r\n", "\n    ", "\r", "\n    ", "\n", "\n    ").Replace(s)
}

var closesNoFormat = regexp.MustCompile(`(?i)\{(noformat)`)

// NoFormat quotes text as a block of Jira's markup that the text cannot end.
func NoFormat(s string) string {
	return "{noformat}\n" + closesNoFormat.ReplaceAllString(s, "{ $1") + "\n{noformat}"
}

// RangeWords says between which payloads a range lies.
func RangeWords(rng view.Range) string {
	if rng.LastGood == nil {
		return "no later than " + rng.FirstBad + "; no good payload is known"
	}
	return "after " + *rng.LastGood + ", no later than " + rng.FirstBad
}
