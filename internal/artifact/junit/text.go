package junit

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxName   = 4 << 10
	headSize  = 12 << 10 // of a text, as escaped
	tailSize  = 4 << 10
	shortSize = 1 << 10
	// maxExcerpt is the most of one text that a Case has, and maxWhole the most that an Observer gets. The longest real failure has 0.7 MB.
	maxExcerpt = headSize + tailSize
	maxWhole   = 4 << 20
)

// clip keeps an escaped text up to a limit, and its end.
type clip struct {
	start, tail []byte
	size, limit int
}

func (c *clip) reset() { c.start, c.tail, c.size = c.start[:0], c.tail[:0], 0 }

func (c *clip) write(b []byte) {
	c.start = append(c.start, b[:min(len(b), c.limit-len(c.start))]...)
	if c.size += len(b); c.size > headSize {
		c.tail = append(c.tail, b[max(0, len(b)-tailSize):]...)
		c.tail = slices.Delete(c.tail, 0, max(0, len(c.tail)-tailSize))
	}
}

func (c *clip) writeCDATA(section []byte) {
	section = bytes.TrimSuffix(bytes.TrimPrefix(section, []byte("<![CDATA[")), []byte("]]>"))
	for part := range bytes.SplitAfterSeq(section, []byte("&")) {
		if c.write(part); bytes.HasSuffix(part, []byte("&")) {
			c.write([]byte("amp;"))
		}
	}
}

// text returns the text, without its middle if it is longer than limit.
func (c *clip) text(limit int) string {
	if c.size <= limit {
		return strings.TrimSpace(unescape(c.start))
	}
	// The tail begins at a line or a word: half a credential could not be recognised and redacted.
	tail := unescape(c.tail)
	_, rest, found := strings.Cut(tail, "\n")
	if !found || strings.TrimSpace(rest) == "" {
		_, rest, _ = strings.Cut(tail, " ")
	}
	return strings.TrimSpace(unescape(c.start[:headSize]) + "\n[...]\n" + rest)
}

// failureText returns the text of the current case, and whether a part of it was longer than limit.
func (p *parser) failureText(limit int) (text string, cut bool) {
	message, body := p.message.text(limit), p.failure.text(limit)
	cut = max(p.message.size, p.failure.size) > limit
	switch {
	case body == "" && message == "":
		return p.output.text(limit), cut || p.output.size > limit
	case strings.Contains(body, message), body != "" && message == "Failed": // go test's, which says nothing
		return body, cut
	case strings.Contains(message, body):
		return message, cut
	}
	return message + "\n" + body, cut
}

func shorten(text string) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), shortSize)], ""))
}

func decodeName(escaped []byte) string { return unescape(escaped[:min(len(escaped), maxName)]) }

// unescape returns valid UTF-8 without NUL. It leaves alone an ampersand that
// starts no reference, where gosax would give up on the whole text.
func unescape(b []byte) string {
	if bytes.IndexByte(b, '\r') >= 0 {
		b = bytes.ReplaceAll(b, []byte("\r\n"), []byte("\n"))
	}
	var out strings.Builder
	out.Grow(len(b))
	for i := bytes.IndexByte(b, '&'); i >= 0; i = bytes.IndexByte(b, '&') {
		out.Write(b[:i])
		r, size := reference(b[i:])
		out.WriteRune(r)
		b = b[i+size:]
	}
	out.Write(b)
	text := strings.ReplaceAll(out.String(), "\x00", "")
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	return text
}

// reference decodes the reference that b starts with, and returns its length.
func reference(b []byte) (rune, int) {
	end := bytes.IndexByte(b[:min(len(b), 16)], ';')
	if end < 3 {
		return '&', 1
	}
	switch string(b[1:end]) {
	case "#xA":
		return '\n', end + 1
	case "quot", "#34":
		return '"', end + 1
	case "lt":
		return '<', end + 1
	case "gt":
		return '>', end + 1
	case "amp":
		return '&', end + 1
	case "apos":
		return '\'', end + 1
	}
	digits, base := b[2:end], 10
	if digits[0] == 'x' {
		digits, base = digits[1:], 16
	}
	code, err := strconv.ParseUint(string(digits), base, 21)
	if b[1] != '#' || err != nil {
		return '&', 1
	}
	return rune(code), end + 1
}
