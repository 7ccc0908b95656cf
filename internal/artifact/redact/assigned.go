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

var (
	// keySuffix is what may follow the telling word in a key's name without changing its sense.
	keySuffix = regexp.MustCompile(`^(?i:[_-]?(?:b64|base64|value|string|data|hash|\d{1,2}))$`)
	// aboutKey ends the name of a setting that says something about a credential, and does not hold it.
	aboutKey = regexp.MustCompile(`(?i)(?:name|space|file|path|dir|ur[il]|id|ref|type|length|policy|prompt|enabled|required|authentication|version|sum|sha\d*)s?$`)
	// userWithPassword is how basic authentication is written before it is encoded.
	userWithPassword = regexp.MustCompile(`^[\w.@-]+:[^\s/:]{4,}$`)
	// reference is a variable of a shell or a template, or a description in angle brackets.
	reference = regexp.MustCompile(`^(?:\$(?:[({]|[A-Z_\d]+\b|[a-z_]+\b|$)|\{(?:[{%"']|[\w.]*[}:]|$)|<(?:[\w*]+[ .>]|[\w-]*>?$)|[=\\]|/[\w./${}-]*$)`)
)

// A key is the name under which a value may be a credential.
type key struct {
	strength
	name   string // in the singular
	plural bool   // only a list is its value
	span
}

// assigned finds the value given to the key that holds the word text[word:end], if that value is a credential.
func (s strength) assigned(text string, word, end int) []span {
	k, ok := s.keyAround(text, word, end)
	if !ok {
		return nil
	}
	from, bound := k.bind(text)
	if bound == unbound || strings.HasPrefix(text[from:], Mark) {
		return nil
	}
	if k.strength == short {
		if k.strength = faint; k.namesPassword(word > k.from, bound) {
			k.strength = strong
		}
	}
	if items, isList := k.listed(text, from, bound); isList || k.plural {
		return items
	}
	v := k.readValue(text, from, bound)
	if !v.bytes && (isPlaceholder(v.start) || !k.holdsCredential(v, bound)) {
		return nil
	}
	return []span{v.whole(text)}
}

// keyAround returns the whole name of which text[word:end] is a part, unless that name is no key.
func (s strength) keyAround(text string, word, end int) (key, bool) {
	if s <= short && !beginsWord(text, word) && !strings.HasSuffix(text[:word], "store") {
		return key{}, false
	}
	window := max(0, word-maxKey)
	k := key{strength: s, span: span{window + len(strings.TrimRightFunc(text[window:word], isKeyRune)), end}}
	for k.to < min(len(text), end+maxKey) && isKeyRune(rune(text[k.to])) {
		k.to++
	}
	k.name = text[k.from:k.to]
	if k.to == end {
		return k, true
	}
	// Most such words are parts of the names of objects, which nothing is assigned to.
	if k.to == len(text) || strings.IndexByte(`:="' `, text[k.to]) < 0 {
		return key{}, false
	}
	switch suffix := text[end:k.to]; {
	case keySuffix.MatchString(suffix):
	case suffix == "s" || suffix == "S":
		k.name, k.plural = text[k.from:end], true
	case s < weak || !k.isVariable() || suffix[0] != '_' || aboutKey.MatchString(suffix):
		return key{}, false
	case s == weak:
		k.strength = faint // TOKEN_TIMEOUT and GITHUB_TOKEN_RO differ only by their values
	}
	return k, true
}

// holdsCredential judges a value by its key, by how the two are tied and by its look.
func (k key) holdsCredential(v value, bound binding) bool {
	opaque := looksRandom(v.start) && k.isOpaque(v.start)
	namesObject := k.endsWith("secret") && !k.namesCredential()
	switch {
	case k.strength == faint:
		return bound != spaced && (opaque || bound == setting && k.endsWith("auth") && userWithPassword.MatchString(v.start))
	case bound == spaced:
		return k.strength == strong && (v.quoted || looksChosen(v.start)) || !namesObject && opaque
	case looksRandom(v.start):
		return true
	case k.strength == strong || k.namesCredential():
		return bound == setting || v.quoted || v.lastOnLine || count(v.start).digits > 0
	case namesObject:
		return looksChosen(v.start) && strings.Trim(v.start, objectNameBytes) != ""
	}
	return looksChosen(v.start) || k.endsWith("token") && bound == field && (v.quoted || v.lastOnLine)
}

func isKeyRune(r rune) bool {
	return r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
}

// beginsWord reports whether a word of a name begins at text[i], as in db_pass and dbPass but not in bypass.
func beginsWord(text string, i int) bool {
	return i == 0 || classes[text[i-1]] < upper || classes[text[i]] == joiner || classes[text[i-1]] == lower && classes[text[i]] == upper
}

func (k key) endsWith(words ...string) bool {
	for _, word := range words {
		if strings.EqualFold(k.name[max(0, len(k.name)-len(word)):], word) {
			return true
		}
	}
	return false
}

func (k key) isFlag() bool { return strings.HasPrefix(k.name, "-") }

// isVariable reports whether the key is spelled as a variable of the environment.
func (k key) isVariable() bool {
	return strings.Contains(k.name, "_") && k.name == strings.ToUpper(k.name)
}

// namesPassword reports whether a short key is a setting, and no test's result or working directory.
func (k key) namesPassword(compound bool, bound binding) bool {
	if !compound {
		return bound == setting && k.name != "PWD"
	}
	return bound != spaced && (k.isFlag() || !strings.Contains(k.name, "-") && !strings.HasPrefix(k.name, "Test"))
}

// namesCredential reports whether a weak key is spelled as a setting, not as a word.
func (k key) namesCredential() bool {
	lower := strings.ToLower(k.name)
	flagOrHeader := (strings.HasPrefix(lower, "--") || strings.HasPrefix(lower, "x-") || lower == "private-token") && !k.endsWith("secret")
	return flagOrHeader || strings.Contains(k.name, "_") || k.name == strings.ToUpper(k.name) ||
		strings.HasSuffix(k.name, "Token") && k.name != "Token" ||
		k.endsWith("clientsecret", "client-secret", "secretstring", "apikey", "api-key", "accesskey")
}

// isOpaque reports whether a random value is no name of an object either. Under a
// variable's name any is; elsewhere a UID, a host or a test's name is not.
func (k key) isOpaque(value string) bool {
	c := count(value)
	unbroken := c.upper+c.lower+c.digits+min(1, strings.Count(value, ".")) == len(value) && c.breaks >= len(value)/4
	return k.isVariable() || unbroken || looksGenerated(value)
}

// isPlaceholder reports whether a value only says where the credential is, or that there is none.
func isPlaceholder(value string) bool {
	switch strings.TrimRight(value, ",)]}") {
	case "", "true", "false", "null", "nil", "None", "|", "is", "or", "and", "flag", "must", "cannot", "option", "argument":
		return true
	}
	c := count(value)
	number := c.digits == len(value) && len(value) <= 3
	return number || strings.HasPrefix(value, "ValueFrom:") || strings.HasPrefix(value, Mark[:len(Mark)-1]) || value[0] == '-' && c.digits == 0 ||
		classes[value[0]] <= joiner && reference.MatchString(value) && (value[0] != '/' || !looksRandom(value))
}
