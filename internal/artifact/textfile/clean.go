package textfile

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const escape = '\x1b'

// escapeSequence matches an ECMA-48 sequence, which never reaches past its line.
var escapeSequence = regexp.MustCompile(`^(?:\x1b\[[ -?]*[@-~]?` +
	`|\x1b\][^\a\x1b\n]*` + // a window title or a link, ended by a bell or by the next escape
	`|\x1b[ -/]*[0-~]?` +
	`|\x{fffd}\[[\d;]*m)`) // XML cannot hold an escape, so JUnit writers leave this in its place

// Clean makes text safe to store and to print: valid UTF-8 with "\n" line ends,
// without terminal escape sequences, invisible characters, or control characters
// other than newline and tab. Clean text is returned as it is, without a copy.
func Clean(s string) string {
	plain := 0
	for plain < len(s) && printable[s[plain]] {
		plain++
	}
	if plain == len(s) {
		return s
	}
	s = unixLines(s)
	var b strings.Builder
	kept := 0
	for i := plain; i < len(s); {
		if printable[s[i]] {
			i++
			continue
		}
		r, width := utf8.DecodeRuneInString(s[i:])
		replacement := ""
		switch {
		case r == escape || r == utf8.RuneError:
			if sequence := escapeSequence.FindString(s[i:]); sequence != "" {
				width = len(sequence)
			} else {
				replacement = string(utf8.RuneError)
			}
		case r == '\u00a0' || r == '\u202f':
			replacement = " "
		case !invisible(r):
			i += width
			continue
		}
		b.WriteString(s[kept:i])
		b.WriteString(replacement)
		i += width
		kept = i
	}
	if kept == 0 {
		return s
	}
	b.WriteString(s[kept:])
	return b.String()
}

var plainPunctuation = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "–", "-", "—", "-")

// Normalise is Clean for text that is compared. It also undoes what editors and
// chat programs do to it: curly quotes, long dashes, and accents apart from their letters.
func Normalise(s string) string {
	if s = norm.NFC.String(Clean(s)); strings.Contains(s, "\xe2\x80") {
		return plainPunctuation.Replace(s)
	}
	return s
}

// OneLine makes outside text one line that any database and terminal can take.
func OneLine(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text))
}

var printable = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= ' ' && c < 0x7f || c == '\n' || c == '\t'
	}
	return table
}()

// invisible covers controls, the zero-width space, the byte-order mark, and the
// characters that reorder what a reader sees.
func invisible(r rune) bool {
	return r < 0xa0 || r == 0x200b || r == 0xfeff || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}
