package logline

import "strings"

const (
	months   = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec "
	weekdays = "Mon Tue Wed Thu Fri Sat Sun "
	zones    = "UTC GMT EST EDT CST CDT MST MDT PST PDT CET BST IST JST "
)

// TimeLen measures the date or time of day that s begins with, or returns 0. It
// knows RFC 3339 and 1123, syslog, date(1), and Go's own format.
func TimeLen(s string) int {
	if len(s) < 7 {
		return 0
	}
	rest := s
	if named(weekdays, rest) {
		rest = strings.TrimLeft(rest[3:], ", ")
	}
	dated := false
	switch {
	case shaped(rest, "9999-99-99") || shaped(rest, "9999/99/99"):
		rest, dated = rest[10:], true
	case shaped(rest, "99-99T"):
		rest = rest[5:]
	case named(months, rest):
		rest = skipDigits(strings.TrimLeft(rest[3:], " "))
	case shaped(rest, "99 ") && named(months, rest[3:]) && shaped(rest[6:], " 9999"):
		rest = rest[11:]
	}
	clock := rest
	if len(rest) < len(s) && (shaped(rest, "T9") || shaped(rest, " 9")) {
		clock = rest[1:]
	}
	switch {
	case shaped(clock, "99:99:99") && !shaped(clock[8:], ":9"):
		return len(s) - len(skipZone(clock[8:]))
	case shaped(clock, "9:99:99"):
		return len(s) - len(skipZone(clock[7:]))
	case dated && !shaped(rest, "-9"):
		return len(s) - len(rest)
	}
	return 0
}

// skipZone skips what may follow the seconds: a fraction, an offset, a zone's
// name, date(1)'s year and Go's monotonic reading.
func skipZone(s string) string {
	if shaped(s, ".9") || shaped(s, ",999") {
		s = skipDigits(s[1:])
	}
	for _, offset := range [...]string{"Z", "+99:99", "-99:99", "+9999", "-9999", " +9999", " -9999"} {
		if shaped(s, offset) {
			s = s[len(offset):]
			break
		}
	}
	if shaped(s, " ") && named(zones, s[1:]) {
		if s = s[4:]; shaped(s, " 2999") && len(s)-len(skipDigits(s[1:])) == 5 {
			s = s[5:]
		}
	}
	if shaped(s, " m=+9") {
		s = strings.TrimLeft(s[4:], "0123456789.")
	}
	return s
}

// shaped reports whether s begins with shape, in which 9 stands for any digit.
func shaped(s, shape string) bool {
	if len(s) < len(shape) {
		return false
	}
	for i := range len(shape) {
		if s[i] != shape[i] && (shape[i] != '9' || s[i] < '0' || s[i] > '9') {
			return false
		}
	}
	return true
}

// named reports whether the first word of s is one of a list's three-letter names.
func named(list, s string) bool {
	if len(s) < 3 || s[0] < 'A' || s[0] > 'Z' || len(s) > 3 && s[3] >= 'A' && s[3] != ']' {
		return false
	}
	at := strings.Index(list, s[:3])
	return at >= 0 && at%4 == 0
}

func skipDigits(s string) string {
	for s != "" && s[0] >= '0' && s[0] <= '9' {
		s = s[1:]
	}
	return s
}
