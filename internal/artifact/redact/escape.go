package redact

import (
	"html"
	"iter"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// maxEncodings is how many layers are undone, as for a URL in a URL in JSON. Backslashes of any depth are one layer.
	maxEncodings = 3
	maxEntity    = len("&#x0022;")
)

var beginsEscape = [256]bool{'\\': true, '%': true, '&': true}

// escapeAt returns the ASCII character that the escape at the start of s stands for, and the escape's
// size. If there is none, ok is false and size is how much to pass over.
func escapeAt(s string) (c byte, size int, ok bool) {
	switch s[0] {
	case '%':
		if c, ok := hexASCII(s[1:], 2); ok {
			return c, 3, true
		}
	case '&':
		if end := strings.IndexByte(s[:min(len(s), maxEntity)], ';'); end > 0 {
			if plain := html.UnescapeString(s[:end+1]); len(plain) == 1 {
				return plain[0], end + 1, true
			}
		}
	case '\\':
		rest := strings.TrimLeft(s, `\`)
		size = len(s) - len(rest)
		if rest == "" {
			return 0, size, false
		}
		if i := strings.IndexByte(`nrt"'/`, rest[0]); i >= 0 {
			return "\n\r\t\"'/"[i], size + 1, true
		}
		if c, ok := hexASCII(rest[1:], 4); ok && rest[0] == 'u' {
			return c, size + 5, true
		}
		if c, ok := hexASCII(rest[1:], 2); ok && rest[0] == 'x' {
			return c, size + 3, true
		}
		return 0, size, false
	}
	return 0, 1, false
}

func hexASCII(s string, digits int) (byte, bool) {
	if len(s) < digits || classes[s[0]] != digit {
		return 0, false
	}
	n, err := strconv.ParseUint(s[:digits], 16, 8)
	return byte(n), err == nil && n < utf8.RuneSelf
}

// nextEscape returns the place, the meaning and the size of the first escape in text[from:]. The size is zero if there is none.
func nextEscape(text string, from int) (at int, c byte, size int) {
	for at = from; at < len(text); at++ {
		if beginsEscape[text[at]] {
			c, size, ok := escapeAt(text[at:])
			if ok {
				return at, c, size
			}
			at += size - 1
		}
	}
	return len(text), 0, 0
}

// escapedLines yields each stretch of lines that all hold an escape, with the next line, which may hold the value of their last key.
// Most lines have none, and are read only once.
func escapedLines(text string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for at, _, size := nextEscape(text, 0); size > 0; {
			lines := span{from: strings.LastIndexByte(text[:at], '\n') + 1}
			for adjacent := true; adjacent; {
				rest, _, _ := strings.Cut(text[at:], "\n")
				lines.to = at + len(rest)
				at, _, size = nextEscape(text, lines.to)
				adjacent = size > 0 && strings.LastIndexByte(text[:at], '\n') == lines.to
			}
			if lines.to < len(text) {
				next, _, _ := strings.Cut(text[lines.to+1:], "\n")
				lines.to += 1 + len(next)
			}
			if !yield(lines) {
				return
			}
		}
	}
}

// unescaped is a text with one layer of escapes undone.
type unescaped struct {
	text   string
	shifts []shift
}

// A shift says that from an offset on, the escaped text is so many bytes ahead.
type shift struct{ offset, ahead int32 }

func unescape(text string) unescaped {
	var out strings.Builder
	var shifts []shift
	out.Grow(len(text))
	for done := 0; ; {
		at, c, size := nextEscape(text, done)
		out.WriteString(text[done:at])
		if size == 0 {
			return unescaped{out.String(), shifts}
		}
		out.WriteByte(c)
		done = at + size
		shifts = append(shifts, shift{int32(out.Len()), int32(done - out.Len())})
	}
}

// origin turns an offset into one of the escaped text.
func (u unescaped) origin(offset int) int {
	i := sort.Search(len(u.shifts), func(i int) bool { return int(u.shifts[i].offset) > offset })
	if i == 0 {
		return offset
	}
	return offset + int(u.shifts[i-1].ahead)
}
