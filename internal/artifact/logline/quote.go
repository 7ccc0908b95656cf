package logline

import (
	"strconv"
	"strings"
)

// Unquote reads the Go or JSON string that s begins with, and returns its value
// and what follows it. Logs cut strings short, so the closing quote is optional.
func Unquote(s string) (value, rest string) {
	s = strings.TrimPrefix(s, `"`)
	var b strings.Builder
	for {
		at := strings.IndexAny(s, `"\`)
		if at < 0 {
			return b.String() + s, ""
		}
		if s[at] == '"' {
			return b.String() + s[:at], s[at+1:]
		}
		b.WriteString(s[:at])
		r, _, tail, err := strconv.UnquoteChar(s[at:], '"')
		if err != nil {
			s = s[at+1:]
			continue
		}
		if r >= ' ' && strconv.IsPrint(r) || r == '\n' || r == '\t' {
			b.WriteRune(r)
		}
		s = tail
	}
}

// field returns the value after the first of the keys that s holds. A key
// includes its separator, as in `err=` or `"msg":`.
func field(s string, keys ...string) string {
	for _, key := range keys {
		_, value, ok := strings.Cut(s, key)
		if !ok {
			continue
		}
		if value = strings.TrimLeft(value, " "); shaped(value, `"`) {
			value, _ = Unquote(value)
			return value
		}
		if end := strings.IndexAny(value, " ,}"); end >= 0 {
			value = value[:end]
		}
		if value != "null" {
			return value
		}
	}
	return ""
}
