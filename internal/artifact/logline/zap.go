package logline

import "strings"

// zap reads `ERROR logger file.go:9 message {"error": "error"}`, which follows a time. The
// logger and the file are optional, and a terminal may have turned the tabs between them into spaces.
func (l *Line) zap() bool {
	s := l.Text
	if shaped(s, "9.999") || shaped(s, "9999999999.9") { // seconds since 1970
		s = strings.TrimLeft(strings.TrimLeft(s, "0123456789.e+"), " \t")
	}
	end := strings.IndexAny(s[:min(len(s), len("WARNING")+1)], " \t")
	if end < 0 {
		return false
	}
	level := levels[strings.ToLower(s[:end])]
	if level == Unstated || strings.HasPrefix(strings.ToLower(s[:end]), "fail") {
		return false
	}
	head, fields, hasFields := strings.Cut(s[end:], `{"`)
	tabbed := s[end] == '\t'
	if !tabbed && (!hasFields || !strings.HasSuffix(head, " ") || s[:end] != strings.ToUpper(s[:end])) {
		return false
	}
	message := strings.TrimSpace(head)
	if at := strings.LastIndexByte(message, '\t'); at >= 0 {
		message = message[at+1:]
	} else if at := strings.LastIndex(message, "  "); at >= 0 {
		message = message[at+2:]
	} else if _, after, ok := strings.Cut(message, ".go:"); ok {
		message = skipDigits(after)
	}
	l.Text, l.Level = chain(message, field(`"`+fields, `"error":`, `"err":`)), level
	return true
}
