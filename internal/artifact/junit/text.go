package junit

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxName   = 4 << 10
	headSize  = 12 << 10 // of a text, as escaped
	tailSize  = 4 << 10
	shortSize = 1 << 10
)

// clip keeps the beginning and the end of an escaped text.
type clip struct {
	head, tail []byte
	size       int
	keepsWhole bool
	rest       []byte // all that follows head, if keepsWhole
}

func (c *clip) reset() { c.head, c.tail, c.rest, c.size = c.head[:0], c.tail[:0], c.rest[:0], 0 }

func (c *clip) write(b []byte) {
	c.size += len(b)
	n := min(len(b), headSize-len(c.head))
	c.head, b = append(c.head, b[:n]...), b[n:]
	c.keepWhole(b)
	c.tail = append(c.tail, b[max(0, len(b)-tailSize):]...)
	if len(c.tail) > tailSize {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-tailSize:]...)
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

func (c *clip) text() string {
	if c.size <= headSize+tailSize {
		return strings.TrimSpace(unescape(append(c.head, c.tail...)))
	}
	// The tail begins at a line or a word: half a credential could not be recognised and redacted.
	tail := unescape(c.tail)
	_, rest, found := strings.Cut(tail, "\n")
	if !found || strings.TrimSpace(rest) == "" {
		_, rest, _ = strings.Cut(tail, " ")
	}
	return strings.TrimSpace(unescape(c.head) + "\n[...]\n" + rest)
}

func failureText(message, body string, output func() string) string {
	switch {
	case body == "" && message == "":
		return output()
	case strings.Contains(body, message), body != "" && message == "Failed": // go test's, which says nothing
		return body
	case strings.Contains(message, body):
		return message
	}
	return message + "\n" + body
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
