// Package redact removes credentials from text before it is stored.
//
// It knows them by their place (the value of a key, an argument of a command, the
// body of a private key), by a vendor's prefix, or by looking generated. Escaped
// text is also read with its escapes undone. Prose about a credential, such as
// "unable to get token: connection refused", stays whole, since signatures are made of it.
package redact

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// Mark stands where a credential was.
	Mark = "[REDACTED]"
	// Version is stored with each run. Raise it when Text removes more, and stored text is redacted again.
	Version = 2
)

// A span is the bytes of a text that hold a credential.
type span struct{ from, to int }

// Text returns text with each credential replaced by Mark. Its time is linear in the text's length.
func Text(text string) string {
	found := credentials(text, maxEncodings)
	if len(found) == 0 {
		return text
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for i, s := range found {
		if i == 0 || s.from > done {
			out.WriteString(text[done:s.from])
			out.WriteString(Mark)
		}
		done = max(done, s.to)
	}
	out.WriteString(text[done:])
	return out.String()
}

// credentials returns the spans in text, and those under so many layers of escapes. They may overlap.
func credentials(text string, encodings int) []span {
	found := append(shaped(text), generatedWords(text)...)
	if encodings == 0 {
		return found
	}
	for lines := range escapedLines(text) {
		plain := unescape(text[lines.from:lines.to])
		for _, s := range credentials(plain.text, encodings-1) {
			found = append(found, span{lines.from + plain.origin(s.from), lines.from + plain.origin(s.to)})
		}
	}
	return found
}

type start struct {
	literal string
	find    finder
}

// startsByHash lets one cheap pass over a text find where any shape may begin.
var startsByHash, hasStart = func() (index map[uint16][]start, has *[1 << 15]bool) {
	index, has = map[uint16][]start{}, new([1 << 15]bool)
	for _, shape := range shapes {
		for _, literal := range shape.starts {
			h := roll(roll(roll(0, literal[0]), literal[1]), literal[2])
			index[h], has[h] = append(index[h], start{literal, shape.find}), true
		}
	}
	return index, has
}()

// roll hashes the last three bytes by their low five bits, which ignores case.
func roll(h uint16, c byte) uint16 { return (h<<5 | uint16(c&31)) & (1<<15 - 1) }

// shaped returns the credentials that have one of the shapes.
func shaped(text string) (found []span) {
	var h uint16
	for i := 0; i < len(text); i++ {
		if h = roll(h, text[i]); !hasStart[h] || i < 2 {
			continue
		}
		at := i - 2
		for _, start := range startsByHash[h] {
			end := at + len(start.literal)
			if end > len(text) || !strings.EqualFold(text[at:end], start.literal) {
				continue
			}
			for _, s := range start.find(text, at, end) {
				if s.to <= s.from || strings.HasPrefix(text[s.from:], Mark) && s.to <= s.from+len(Mark) {
					continue
				}
				found = append(found, s)
				// A long credential is not read again, but its end may be the key of the next.
				if s.to-s.from > maxKey && i < s.to-maxKey {
					i, h = s.to-maxKey, 0
				}
			}
		}
	}
	return found
}
