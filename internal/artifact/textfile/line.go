package textfile

import (
	"strings"
	"unicode"
)

// OneLine makes outside text one line that any database and terminal can take.
func OneLine(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text))
}
