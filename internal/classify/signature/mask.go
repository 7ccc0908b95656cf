package signature

import (
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

// What stands in for a volatile value. There are few kinds, so that two values
// in one place of a message seldom differ in kind.
const (
	anyNumber   = "<n>" // also hashes and other ids
	anyDuration = "<duration>"
	anyTime     = "<time>"
	anyHost     = "<host>" // nodes and addresses
	anyVersion  = "<version>"
	anyPool     = "<pool>"
	anyPart     = "*" // the generated part of a name
	anyFolder   = "…/"
)

var (
	// codeWords announce a small number that tells faults apart.
	codeWords = set("code status statuscode errno signal http")
	// httpWords announce one only if it is an HTTP error.
	httpWords = set("error returned returns response responded")
	timeUnits = set("millisecond milliseconds second seconds sec secs minute minutes min mins hour hours day days")
	poolWords = set("pool pools machineconfigpool machineconfigpools mcp role")
)

// Mask replaces the values in a line that vary between runs of one fault: times,
// durations, counts, hashes, addresses, versions, and the names of nodes and pods.
// A list of such values becomes one. Status and exit codes stay.
func Mask(line string) string {
	m := masker{out: make([]byte, 0, len(line)), line: line}
	for s := line; s != ""; {
		s = s[m.next(s):]
	}
	return string(m.out)
}

type masker struct {
	line     string
	out      []byte
	previous string // the word before the next one
	last     string // the last value that was masked
	lastEnd  int    // where it ends in out
}

// next masks the token that s begins with, and returns its length.
func (m *masker) next(s string) int {
	if n := bracketedAddress(s); n > 0 {
		m.value(anyHost)
		return n
	}
	if c := s[0]; !isAlnum(c) && c != '/' {
		negative := c == '-' && len(s) > 1 && isDigit(s[1]) && (len(m.out) == 0 || m.out[len(m.out)-1] == ' ')
		if !negative {
			m.out = append(m.out, c)
		}
		return 1
	}
	if n := logline.TimeLen(s); n > 0 {
		m.value(anyTime)
		return n
	}
	n := tokenLen(s)
	token, after := s[:n], s[n:]
	masked := m.token(token, after)
	if masked == anyNumber || masked == anyDuration {
		if unit := nextWord(after); timeUnits[unit] {
			masked, n = anyDuration, n+1+len(unit)
		}
	}
	if masked == token {
		m.out = append(m.out, token...)
	} else {
		m.value(masked)
	}
	return n
}

// value writes a masked value, unless it only continues a list of the same.
func (m *masker) value(masked string) {
	if gap := m.out[m.lastEnd:]; masked == m.last && len(gap) > 0 && len(gap) < 10 {
		if between := strings.Trim(string(gap), `, "'`); between == "" || between == "and" {
			m.out = m.out[:m.lastEnd]
			return
		}
	}
	m.out = append(m.out, masked...)
	m.last, m.lastEnd, m.previous = masked, len(m.out), ""
}

func tokenLen(s string) int {
	n := span(s, func(c byte) bool { return isAlnum(c) || isJoint(c) || c == '/' || c == ':' || c == '@' })
	if strings.Contains(s[:n], "://") {
		n = span(s, func(c byte) bool { return c > ' ' && strings.IndexByte(`"'\,)>}`, c) < 0 })
	}
	for n > 1 && (s[n-1] == '.' || s[n-1] == ':') {
		n--
	}
	return n
}

func nextWord(after string) string {
	if !strings.HasPrefix(after, " ") {
		return ""
	}
	return after[1 : 1+span(after[1:], isLetter)]
}

// token masks a word, or a path, URL or image made of words.
func (m *masker) token(token, after string) string {
	if !strings.ContainsAny(token, "/:@") {
		return m.word(token, after)
	}
	if scheme, address, ok := strings.Cut(token, "://"); ok && scheme != "docker" {
		address, _, _ = strings.Cut(address, "?")
		host, path, hasPath := strings.Cut(address, "/")
		if address = maskHost(host); hasPath {
			address += "/" + m.words(path)
		}
		return scheme + "://" + address
	}
	if isImage(token) {
		return anyFolder + imageName(token)
	}
	if slash := strings.LastIndexByte(token, '/'); token[0] == '/' && slash > 0 && m.words(token[:slash]) != token[:slash] {
		return anyFolder + m.words(token[slash+1:])
	}
	return m.words(token)
}

// words masks each word between slashes, colons and at signs.
func (m *masker) words(s string) string {
	var b strings.Builder
	for s != "" {
		element, _, _ := strings.Cut(s, "/")
		n := span(s, func(c byte) bool { return c != '/' && c != ':' && c != '@' })
		masked := anyHost
		if isIPv6(element) {
			n = len(element)
		} else {
			masked = m.word(s[:n], "")
		}
		if s = s[n:]; masked == anyHost || strings.HasSuffix(masked, "."+anyPart) {
			s = s[portLen(s):]
		}
		b.WriteString(masked)
		if s != "" {
			b.WriteByte(s[0])
			s = s[1:]
		}
	}
	return b.String()
}

// word masks one word in the light of its neighbours.
func (m *masker) word(word, after string) string {
	before := m.previous
	m.previous = word
	switch {
	case word == "", len(word) <= 3 && all(word, isDigit) && m.isCode(lower(before), word, after):
		return word
	case isRole(word) && (poolWords[lower(before)] || poolWords[lower(nextWord(after))]):
		return anyPool
	case strings.EqualFold(before, "node") && strings.ContainsAny(word, ".0123456789"):
		return anyHost
	}
	return maskName(word)
}

func (m *masker) isCode(before, digits, after string) bool {
	if codeWords[before] {
		return true
	}
	phrase := statusPhrase(digits)
	if phrase == "" {
		return false
	}
	isError := digits[0] >= '4' && (httpWords[before] || strings.HasPrefix(after, " "+phrase))
	return isError || len(m.line) <= maxJudgedBytes && comparesStatuses(m.line)
}

// maskHost masks a host and drops its port.
func maskHost(host string) string {
	if strings.HasPrefix(host, "[") {
		return anyHost
	}
	host = host[strings.LastIndexByte(host, '@')+1:]
	host, _, _ = strings.Cut(host, ":")
	return maskName(host)
}

func portLen(s string) int {
	if !strings.HasPrefix(s, ":") || span(s[1:], isDigit) == 0 {
		return 0
	}
	return 1 + span(s[1:], isDigit)
}

// isIPv6 also accepts a MAC address.
func isIPv6(s string) bool {
	return all(s, func(c byte) bool { return isHex(c) || c == ':' }) && (strings.Contains(s, "::") || strings.Count(s, ":") >= 5)
}

// bracketedAddress measures the "[fd00::1]:443" that s begins with, or returns 0.
func bracketedAddress(s string) int {
	if s[0] != '[' {
		return 0
	}
	end := strings.IndexByte(s[:min(len(s), 48)], ']')
	if end < 0 || !isIPv6(s[1:end]) {
		return 0
	}
	return end + 1 + portLen(s[end+1:])
}

// isImage recognises a pull spec by its digest, or by a registry and a tag.
func isImage(token string) bool {
	registry, path, ok := strings.Cut(strings.TrimPrefix(token, "docker://"), "/")
	if !ok {
		return false
	}
	_, tag, tagged := strings.Cut(path[strings.LastIndexByte(path, '/')+1:], ":")
	return strings.Contains(path, "@sha256:") || tagged && strings.Contains(registry, ".") && !strings.Contains(path, ".go:") && !strings.Contains(tag, ":")
}

// imageName is a pull spec's repository, without registry, namespace and tag,
// since CI copies an image between registries.
func imageName(spec string) string {
	spec = strings.Trim(spec, `"'\:`)
	name := spec[strings.LastIndexByte(spec, '/')+1:]
	return maskName(name[:span(name, func(c byte) bool { return isAlnum(c) || isJoint(c) })])
}
