package redact

import (
	"regexp"
	"strings"
)

// maxPrivateKey has room for a key of 8,192 bits with a long prefix on each line.
const maxPrivateKey = 32 << 10

var (
	keyLabel = regexp.MustCompile(`^[A-Z0-9 ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----`)
	keyText  = regexp.MustCompile(`[A-Za-z0-9+/]{16}`)
	// cutKey is the body of a key that has no last line.
	cutKey = regexp.MustCompile(`^(?:\s*(?:[A-Za-z0-9+/=]{16,}|Proc-Type: \S+|DEK-Info: \S+))+(?:\s+[A-Za-z0-9+/]*=+)?`)
)

// privateKey finds all that stands between the first line of a key and its last, so no prefix on the lines matters.
func privateKey(text string, _, end int) []span {
	label := keyLabel.FindString(text[end:])
	if label == "" {
		return nil
	}
	from := end + len(label)
	body, next, _ := strings.Cut(text[from:min(len(text), from+maxPrivateKey)], "-----")
	if !strings.HasPrefix(next, "END") {
		return []span{{from, from + len(cutKey.FindString(text[from:]))}}
	}
	if lines := withoutLastLine(body); keyText.MatchString(lines) && !keyText.MatchString(body[len(lines):]) {
		body = lines
	}
	if !keyText.MatchString(body) {
		return nil // a script that only names the two lines
	}
	return []span{{from, from + len(body)}}
}

// withoutLastLine cuts text at its last line end, plain or escaped.
func withoutLastLine(text string) string {
	text = text[:max(0, strings.LastIndexByte(text, '\n'), strings.LastIndex(text, `\n`))]
	return strings.TrimRight(strings.TrimSuffix(strings.TrimRight(text, `\`), `\r`), "\\\r")
}

// lastKeyLine finds the short end of a key whose first line was cut off. generatedWords finds the full lines.
func lastKeyLine(text string, at, end int) []span {
	const maxPrefixedLine = 400
	if !keyLabel.MatchString(text[end:]) {
		return nil
	}
	window := max(0, at-maxPrefixedLine)
	to := window + len(withoutLastLine(text[window:at]))
	from := to
	for from > window && (classes[text[from-1]] != 0 || text[from-1] == '=') {
		from--
	}
	if word := text[from:to]; len(word)%4 != 0 || strings.ContainsAny(word, "-_") || count(word).upper == 0 {
		return nil
	}
	return []span{{from, to}}
}
