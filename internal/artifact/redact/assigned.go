package redact

import (
	"regexp"
	"strings"
)

// strength says how surely a key's value is a credential.
type strength uint8

const (
	// A faint key, such as "key", names all sorts of things. Only a random value counts.
	faint strength = iota
	// A short key, such as "pass", counts as the last word of a setting's name, and is faint elsewhere.
	short
	// A weak key is also a word of prose, and "secret" mostly names a Kubernetes object.
	weak
	strong
)

const (
	maxKey = 64
	// maxJudged is as much of a value as is looked at, so that no text costs quadratic time.
	maxJudged = 128
)

// A binding is how a value is tied to its key.
type binding uint8

const (
	unbound binding = iota
	spaced          // key value
	colon           // key: value, which prose has too
	setting         // KEY=value, --key value, <key>value, or a pair of a name and a value
)

var (
	// keySuffix is what may follow the telling word in a key's name.
	keySuffix = regexp.MustCompile(`^(?i:[_-]?(?:b64|base64|value|data|hash|\d{1,2}))\b`)
	nameLabel = regexp.MustCompile(`(?i)(?:name|key)["']? ?[:=] ?["']?$`)
	// valueLabel follows the name of a pod's variable, on its line or behind any prefix on the next.
	valueLabel = regexp.MustCompile(`^["']?,? {0,40}(?:\r?\n(?:[^\n]{0,200}?\s)??)?["']?[vV]alue["']? ?[:=] *`)
	// wrapper is what Go, Python and YAML put before a value.
	wrapper  = regexp.MustCompile(`^(?:\[\]string\{|\[|[|>][+-]?\r?\n[ \t]{1,80})`)
	byteList = regexp.MustCompile(`^(?:\[\](?:byte|uint8)\{|\[)((?:0x[0-9a-f]{1,2}, |\d{1,3} ){3,}\w+)`)
)

// assigned finds the value given to the key that ends with text[word:end], if that value is a credential.
func (key strength) assigned(text string, word, end int) []span {
	if end < len(text) && classes[text[end]] != 0 {
		suffix := keySuffix.FindString(text[end:min(len(text), end+len("_base64 "))])
		if suffix == "" {
			return nil
		}
		end += len(suffix)
	}
	window := max(0, word-maxKey)
	begin := window + len(strings.TrimRightFunc(text[window:word], isKeyRune))
	name := text[begin:end]
	if key <= short && !beginsWord(text, word) {
		return nil
	}
	rest, bound := bind(text[max(0, begin-len(`"name" : "`)):begin], name, text[end:])
	if bound == unbound || strings.HasPrefix(rest, Mark) {
		return nil
	}
	if key == short {
		if key = faint; namesPassword(name, word > begin, bound) {
			key = strong
		}
	}

	ends, quoted := " \t\r\n\"'\\,;&<", false
	if key == strong {
		ends = " \t\r\n\"'" // a password may hold any punctuation
	}
	if rest != "" && strings.IndexByte("[|>", rest[0]) >= 0 && bound != spaced {
		if m := byteList.FindStringSubmatchIndex(rest); m != nil && key >= weak {
			return []span{{len(text) - len(rest) + m[2], len(text) - len(rest) + m[3]}}
		}
		if rest[0] == '[' {
			ends += "]"
		}
		rest = rest[len(wrapper.FindString(rest)):]
	}
	if strings.HasPrefix(rest, "b'") {
		rest = rest[1:]
	}
	switch {
	case strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, "'"):
		ends, quoted, rest = rest[:1]+"\r\n", true, rest[1:]
	case strings.HasPrefix(text[end:], ">"):
		ends = "<\r\n"
	case strings.HasPrefix(text[end:], ",Value:"):
		ends += ","
	}
	value := upTo(rest[:min(len(rest), maxJudged)], ends)
	if isPlaceholder(value) {
		return nil
	}

	var credential bool
	switch {
	case key == faint:
		credential = bound != spaced && looksRandom(value) && isOpaque(name, value)
	case bound == spaced:
		credential = key == strong && quoted && text[end] == ' ' || !strings.EqualFold(name, "secret") && !quoted && looksRandom(value) && isOpaque(name, value)
	default:
		lastOnLine := len(value) == len(rest) || rest[len(value)] == '\n' || rest[len(value)] == '\r'
		certain := key == strong || namesCredential(name)
		credential = looksRandom(value) || certain && (bound == setting || quoted || lastOnLine || count(value).digits > 0)
	}
	if !credential {
		return nil
	}
	from := len(text) - len(rest)
	return []span{{from, from + len(upTo(rest, ends))}}
}

// bind reads what ties a value to a name, and returns the text from that value on.
func bind(before, name, after string) (string, binding) {
	if mayBeLabelled := strings.ContainsAny(before, ":="); mayBeLabelled && nameLabel.MatchString(before) {
		if label := valueLabel.FindString(after); label != "" {
			return after[len(label):], setting
		}
	}
	if strings.HasSuffix(before, "<") && strings.HasPrefix(after, ">") {
		return after[1:], setting
	}
	unquoted := strings.TrimLeft(after, `"'`)
	rest := strings.TrimLeft(unquoted, " \t")
	for _, sign := range []string{"=>", ":=", "="} {
		if value, ok := strings.CutPrefix(rest, sign); ok {
			if len(rest) == len(unquoted) && sign == "=" {
				return value, setting // in "KEY= next", the value is empty
			}
			return strings.TrimLeft(value, " \t"), setting
		}
	}
	flag := strings.HasPrefix(name, "-")
	switch {
	case strings.HasPrefix(rest, ":"):
		return strings.TrimLeft(rest[1:], " \t"), colon
	case flag && len(unquoted) < len(after) && strings.HasPrefix(rest, ","): // a list of arguments
		return strings.TrimLeft(rest[1:], " \t\r\n"), setting
	case len(rest) == len(unquoted):
		return "", unbound
	case flag:
		return rest, setting
	}
	return strings.TrimPrefix(rest, "is "), spaced
}

// upTo returns s up to the first of ends, or to an escaped line end or quote.
func upTo(s, ends string) string {
	for i := range len(s) {
		escapedEnd := s[i] == '\\' && i+1 < len(s) && strings.IndexByte(`nr"`, s[i+1]) >= 0
		if escapedEnd && ends[0] == '"' && s[i+1] == '"' || i > 0 && s[i] == '"' && s[i-1] == '\\' && ends[0] == '"' {
			continue // a quote within a quoted value
		}
		if escapedEnd || strings.IndexByte(ends, s[i]) >= 0 {
			return strings.TrimRight(s[:i], `\`)
		}
	}
	return s
}

func isKeyRune(r rune) bool {
	return r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
}

// beginsWord reports whether a word of a name begins at text[i], as in db_pass and dbPass but not in bypass.
func beginsWord(text string, i int) bool {
	return i == 0 || classes[text[i-1]] < upper || classes[text[i]] == joiner || classes[text[i-1]] == lower && classes[text[i]] == upper
}

// namesPassword reports whether a short key is a setting, and no test's result or working directory.
func namesPassword(name string, compound bool, bound binding) bool {
	if !compound {
		return bound == setting && name != "PWD"
	}
	return bound != spaced && (strings.HasPrefix(name, "-") || !strings.Contains(name, "-") && !strings.HasPrefix(name, "Test"))
}

// namesCredential reports whether a weak key is spelled as a setting, not as a word.
func namesCredential(name string) bool {
	lower := strings.ToLower(name)
	flagOrHeader := (strings.HasPrefix(name, "--") || strings.HasPrefix(lower, "x-") || lower == "private-token") && !strings.HasSuffix(lower, "secret")
	return flagOrHeader || strings.Contains(name, "_") || name == strings.ToUpper(name) ||
		strings.HasSuffix(name, "Token") && name != "Token" ||
		strings.HasSuffix(lower, "clientsecret") || strings.HasSuffix(lower, "client-secret") ||
		strings.HasSuffix(lower, "apikey") || strings.HasSuffix(lower, "api-key") || strings.HasSuffix(lower, "accesskey")
}

// isOpaque reports whether a random value is no name of an object either. Under a
// variable's name any is; elsewhere a UID, a host or a test's name is not.
func isOpaque(name, value string) bool {
	variable := strings.Contains(name, "_") && name == strings.ToUpper(name)
	c := count(value)
	unbroken := c.upper+c.lower+c.digits == len(value) && c.breaks >= len(value)/4
	return variable || unbroken || looksGenerated(value)
}

// isPlaceholder reports whether a value only says where the credential is, or that there is none.
func isPlaceholder(value string) bool {
	switch strings.TrimRight(value, ",") {
	case "", "true", "false", "null", "nil", "None", "|", "is", "or", "and", "flag", "must", "cannot", "option", "argument":
		return true
	}
	c := count(value)
	number := c.digits == len(value) && len(value) <= 3
	return number || strings.ContainsAny(value[:1], `$<{=\`) || strings.HasPrefix(value, "ValueFrom:") || strings.HasPrefix(value, Mark[:len(Mark)-1]) ||
		value[0] == '-' && c.digits == 0 || value[0] == '/' && !looksRandom(value)
}
