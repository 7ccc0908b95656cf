package redact

import (
	"regexp"
	"strings"
)

// maxPrefix is the most that may stand before a key on its line, for the next line to be read as its continuation.
const maxPrefix = 200

// A binding is how a value is tied to its key.
type binding uint8

const (
	unbound binding = iota
	spaced          // key value
	colon           // key: value within a line, which prose has too
	field           // key: value, where the key is quoted or begins its line, as in JSON and YAML
	setting         // KEY=value, --key value, Go's Key:value, <key>value, or a pair of a name and a value
)

var (
	nameLabel = regexp.MustCompile(`(?i)(?:name|key)["']? ?[:=] ?["']?$`)
	// valueLabel follows the name of a pod's variable, on its line or behind any prefix on the next.
	valueLabel = regexp.MustCompile(`^["']?,? {0,40}(?:\r?\n(?:[^\n]{0,200}?\s)??)?["']?(?:Parameter)?[vV]alue["']? ?[:=] *`)
	// earlierValue is the value of a pair that gives its name second.
	earlierValue = regexp.MustCompile(`[-{]\s*["']?value["']?: ?(\S+?),?\s*["']?name["']?: ?["']?$`)
	attributes   = regexp.MustCompile(`^(?: [\w:]+="[^"\n]{0,200}"){0,4}>(?:<!\[CDATA\[)?`)
	tagStart     = regexp.MustCompile(`<(?:\w+:)?$`)
	// owner is what a sentence puts between "password" and the password.
	owner = regexp.MustCompile(`^(?:for (?:\S{1,60} ){0,2}?(?:\S{1,60}:|is:?)|is:?) `)
)

// bind reads what ties a value to the key, and returns where that value begins.
func (k key) bind(text string) (int, binding) {
	before, after := text[max(0, k.from-len(`"name" : "`)):k.from], text[k.to:]
	if from, ok := k.paired(text, before); ok {
		return from, setting
	}
	unquoted := strings.TrimLeft(after, `"'`)
	quoted := len(unquoted) < len(after)
	if quoted {
		unquoted = strings.TrimPrefix(unquoted, "]") // env["KEY"] = value
	}
	rest := strings.TrimLeft(unquoted, " \t")
	at := func(value string) int { return len(text) - len(strings.TrimLeft(value, " \t")) }
	for _, sign := range []string{"=>", ":=", "="} {
		if value, ok := strings.CutPrefix(rest, sign); ok {
			if len(rest) == len(unquoted) && sign == "=" {
				return len(text) - len(value), setting // in "KEY= next", the value is empty
			}
			return at(value), setting
		}
	}
	switch {
	case strings.HasPrefix(rest, ":"):
		return at(rest[1:]), k.colonBinding(before, rest[1:], quoted)
	case quoted && strings.HasPrefix(rest, ",") && (k.isFlag() || opensTuple(before) && k.strength >= weak):
		return len(text) - len(strings.TrimLeft(rest[1:], " \t\r\n")), setting
	case k.isFlag() && strings.HasSuffix(before, "- ") && endsLine(rest): // a list of arguments in YAML
		if next := nextLine(text, k.from, at(rest)); strings.HasSuffix(text[:next], "- ") {
			return next, setting
		}
	case len(rest) == len(unquoted):
	case k.isFlag() && strings.HasPrefix(strings.TrimPrefix(rest, `\`), "\n"): // a continued line, whose backslash unescaping may have taken
		return at(rest[strings.IndexByte(rest, '\n')+1:]), setting
	case k.isFlag(), k.isVariable() && (strings.HasSuffix(before, "ENV ") || strings.HasSuffix(before, "{")):
		return at(rest), setting
	case strings.HasPrefix(rest, "| ") && strings.HasSuffix(before, "| "): // a row of a table
		return at(rest[1:]), setting
	case k.strength < weak || quoted:
	case strings.HasPrefix(rest, "for ") || strings.HasPrefix(rest, "is"):
		// A password is told here from the rest of a sentence only by its look.
		value := rest[len(owner.FindString(rest)):]
		if looksChosen(upTo(value[:min(len(value), maxJudged)], wordEnds)) {
			return at(value), spaced
		}
	default:
		return at(rest), spaced
	}
	return 0, unbound
}

// paired returns where the value begins if the key is an element of XML, or the name in a pair of a name and a value.
func (k key) paired(text, before string) (int, bool) {
	after := text[k.to:]
	if strings.Contains(before, "<") && tagStart.MatchString(before) {
		tagEnd := attributes.FindString(after)
		return k.to + len(tagEnd), tagEnd != ""
	}
	if !strings.ContainsAny(before, ":=") || !nameLabel.MatchString(before) {
		return 0, false
	}
	if window := max(0, k.from-maxJudged); strings.Contains(text[window:k.from], "value") {
		if m := earlierValue.FindStringSubmatchIndex(text[window:k.from]); m != nil {
			return window + m[2], true
		}
	}
	label := valueLabel.FindString(after)
	return k.to + len(label), label != ""
}

// colonBinding tells a colon of data from one of prose, which has a space after it and words before the key.
func (k key) colonBinding(before, after string, quoted bool) binding {
	opensField := before == "" || strings.IndexByte(" {[,", before[len(before)-1]) >= 0
	switch {
	case quoted:
		return field
	case opensField && after != "" && after[0] > ' ' && k.strength >= weak:
		return setting
	case strings.HasSuffix(before, "\n") || strings.HasSuffix(before, "  ") || before == "":
		return field
	}
	return colon
}

// opensTuple reports whether a quoted key is the first of a call's arguments or of a tuple.
func opensTuple(before string) bool {
	return strings.HasSuffix(before, `("`) || strings.HasSuffix(before, `('`)
}

func endsLine(s string) bool { return s == "" || s[0] == '\n' || s[0] == '\r' }

// nextLine returns where the line after text[end] goes on, behind the start that it shares with what precedes
// text[key] on its line. That undoes any prefix of a log, since those of two lines differ only in their digits.
func nextLine(text string, key, end int) int {
	next := len(text) - len(strings.TrimPrefix(strings.TrimPrefix(text[end:], "\r"), "\n"))
	prefix := text[max(0, key-maxPrefix):key]
	prefix = prefix[strings.LastIndexByte(prefix, '\n')+1:]
	for i := 0; i < len(prefix) && next < len(text); i++ {
		if text[next] != prefix[i] && (classes[text[next]] != digit || classes[prefix[i]] != digit) {
			break
		}
		next++
	}
	return next
}
