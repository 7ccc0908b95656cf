package textfile

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const escape = '\x1b'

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
		case r == escape:
			width = escapeLen(s[i:])
		case r == utf8.RuneError && colourLen(s[i+width:]) > 0:
			// XML cannot hold an escape, so JUnit writers leave this in its place.
			width += colourLen(s[i+width:])
		case r == utf8.RuneError:
			replacement = string(utf8.RuneError)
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

// escapeLen measures the ECMA-48 sequence that s begins with. A sequence never
// reaches past its line.
func escapeLen(s string) int {
	if len(s) < 2 {
		return 1
	}
	i := 2
	switch s[1] {
	case '[':
		for i < len(s) && s[i] >= ' ' && s[i] < '@' {
			i++
		}
	case ']': // a window title or a link, ended by a bell or by the next escape
		for i < len(s) && s[i] != '\a' && s[i] != escape && s[i] != '\n' {
			i++
		}
		return i
	default:
		for i = 1; i < len(s) && s[i] >= ' ' && s[i] < '0'; {
			i++
		}
	}
	if i < len(s) && s[i] >= '0' && s[i] <= '~' {
		i++
	}
	return i
}

// colourLen measures the "[1;31m" that s begins with, or returns 0.
func colourLen(s string) int {
	rest, opened := strings.CutPrefix(s, "[")
	if rest = strings.TrimLeft(rest, "0123456789;"); !opened || !strings.HasPrefix(rest, "m") {
		return 0
	}
	return len(s) - len(rest) + 1
}
