package redact

import "strings"

// strength says how surely a key's value is a credential.
type strength uint8

const (
	// A weak key is also a word of prose, and "secret" mostly names a Kubernetes object.
	weak strength = iota + 1
	strong
)

const (
	maxKey = 64
	// maxJudged is as much of a value as is looked at, so that no text costs quadratic time.
	maxJudged = 128
)

// assigned returns the bounds of the value given to the key that ends with
// text[word:end], if that value is a credential. It reads KEY=value, key: value,
// "key": "value" at any depth of escaping, and --key value.
func assigned(text string, word, end int, key strength) (from, to int) {
	window := max(0, word-maxKey)
	name := text[window+len(strings.TrimRightFunc(text[window:word], isKeyRune)) : end]
	rest := strings.TrimLeft(text[end:], `\"'`)
	flag := strings.HasPrefix(name, "--") && strings.HasPrefix(text[end:], " ")
	rest = strings.TrimLeft(rest, " ")
	equals := strings.HasPrefix(rest, "=")
	if equals || strings.HasPrefix(rest, ":") {
		rest = strings.TrimLeft(rest[1:], " \t")
	} else if !flag {
		return 0, 0
	}

	ends, quoted := " \t\r\n\"'\\,;&", false
	if opened := strings.TrimLeft(rest, `\`); strings.HasPrefix(opened, `"`) || strings.HasPrefix(opened, "'") {
		ends, quoted = opened[:1]+"\r\n", true
		rest = opened[1:]
	} else if key == strong {
		ends = " \t\r\n\"'" // a password may hold any punctuation
	}
	value := upTo(rest[:min(len(rest), maxJudged)], ends)
	if isPlaceholder(value) {
		return 0, 0
	}

	lastOnLine := len(value) == len(rest) || rest[len(value)] == '\n' || rest[len(value)] == '\r'
	certain := key == strong || namesCredential(name)
	if looksRandom(value) || certain && (equals || quoted || flag || lastOnLine || count(value).digits > 0) {
		from = len(text) - len(rest)
		return from, from + len(upTo(rest, ends))
	}
	return 0, 0
}

func upTo(s, ends string) string {
	if i := strings.IndexAny(s, ends); i >= 0 {
		return strings.TrimRight(s[:i], `\`)
	}
	return s
}

func isKeyRune(r rune) bool {
	return r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
}

// namesCredential reports whether a weak key is spelled as a setting, not as a word.
func namesCredential(name string) bool {
	lower := strings.ToLower(name)
	return name == "--token" || strings.Contains(name, "_") || name == strings.ToUpper(name) ||
		strings.HasSuffix(name, "Token") && name != "Token" ||
		strings.HasSuffix(lower, "clientsecret") || strings.HasSuffix(lower, "client-secret") ||
		strings.HasSuffix(lower, "apikey") || strings.HasSuffix(lower, "api-key")
}

// isPlaceholder reports whether a value only says where the credential is, or that there is none.
func isPlaceholder(value string) bool {
	switch strings.TrimRight(value, ",") {
	case "", "true", "false", "null", "nil":
		return true
	}
	return strings.ContainsAny(value[:1], "$<{=") || value[0] == '-' && count(value).digits == 0 ||
		value[0] == '/' && !looksRandom(value)
}

// looksRandom tells generated values from words, paths and the names of objects.
func looksRandom(value string) bool {
	if len(value) < 16 || strings.ContainsAny(value, " :") || strings.HasPrefix(value, "-----") {
		return false
	}
	c := count(value)
	mixed := c.upper >= len(value)/5 && c.lower > 0 && (c.digits > 0 || c.upper >= len(value)/3)
	unbroken := c.digits >= 2 && !strings.ContainsAny(value, "-/")
	hex := c.digits > 0 && strings.Trim(value, "0123456789abcdef-") == ""
	return mixed || unbroken || hex
}

type census struct{ upper, lower, digits int }

func count(s string) (c census) {
	for i := range len(s) {
		switch b := s[i]; {
		case 'A' <= b && b <= 'Z':
			c.upper++
		case 'a' <= b && b <= 'z':
			c.lower++
		case '0' <= b && b <= '9':
			c.digits++
		}
	}
	return c
}
