package redact

import (
	"regexp"
	"slices"
	"strings"
)

// wordEnds end a password that is not quoted, which may hold any punctuation.
const wordEnds = " \t\r\n\"'"

var (
	// wrapper is what Go, its dumpers, Python, YAML and shells put before a value: a type, an anchor or the start of a list.
	wrapper = regexp.MustCompile(`^(?:\[\]string\{|\[|\(\*?string\)(?:\(| \(len=\d+\) )|<string>: |&\w+ |!!\w+ |\{ ?"value": ?)`)
	// blockStart ends a line of YAML whose value is on the next.
	blockStart = regexp.MustCompile(`^(?:[|>][+-]?)?\r?\n`)
	byteList   = regexp.MustCompile(`^(?:\[\](?:byte|uint8)\{|\[)((?:0x[0-9a-f]{1,2}, |\d{1,3} ){3,}\w+)`)
)

// A value is what is given to a key.
type value struct {
	from  int
	start string // at most maxJudged bytes of it, or all of a list of bytes
	ends  string // the characters at which it ends
	// bytes says that it is a list of bytes, as Go prints one, and taken for a credential.
	quoted, lastOnLine, bytes bool
}

func (v value) whole(text string) span {
	if v.bytes || len(v.start) < maxJudged {
		return span{v.from, v.from + len(v.start)}
	}
	return span{v.from, v.from + len(upTo(text[v.from:], v.ends))}
}

// readValue reads the key's value, which begins at text[from] or behind the wrapping that does.
func (k key) readValue(text string, from int, bound binding) value {
	v := value{from: from, ends: wordEnds + `\,;&<`}
	if k.strength == strong {
		v.ends = wordEnds
	}
	if bound != spaced && from < len(text) && classes[text[from]] == 0 && text[from] != '"' {
		const leastKeyBytes = 16
		m := byteList.FindStringSubmatchIndex(text[from:])
		if m != nil && (k.strength >= weak || strings.Count(text[from:from+m[1]], " ") >= leastKeyBytes) {
			return value{from: from + m[2], start: text[from+m[2] : from+m[3]], bytes: true}
		}
		if strings.HasPrefix(text[from:], "[A-Z") || strings.HasPrefix(text[from:], "[a-z") || strings.HasPrefix(text[from:], "[^") {
			return value{from: from} // a script's own pattern for hiding it
		}
		if text[from] == '[' {
			v.ends += "]"
		}
		v.from = k.unwrap(text, from, bound)
	}
	rest := text[v.from:]
	if len(rest) > 1 && rest[1] == '\'' && strings.IndexByte("bu$", rest[0]) >= 0 {
		rest = rest[1:]
	}
	switch tie := text[k.to:max(k.to, from)]; {
	case strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, "'"):
		v.ends, v.quoted, rest = rest[:1]+"\r\n", true, rest[1:]
	case strings.HasSuffix(tie, "CDATA["):
		v.ends = "]\r\n"
	case strings.HasSuffix(tie, ">") && !strings.HasSuffix(tie, "=>"):
		v.ends = "<\r\n"
	case tie == "=" && strings.HasSuffix(text[:k.from], "export '"): // as a shell traces it
		v.ends = "'\r\n"
	case tie == ",Value:", tie == ":" && strings.HasSuffix(text[:k.from], ","):
		v.ends += ","
	}
	v.from, rest = len(text)-len(rest), rest[:min(len(rest), maxJudged)]
	v.start = upTo(rest, v.ends)
	line, _, _ := strings.Cut(upTo(rest, "\r\n"), " #")
	line = strings.TrimRight(line, " \t")
	// A field of YAML holds the rest of its line, unless that goes on as an error does.
	indented := strings.HasSuffix(text[:k.from], "  ")
	if bound == field && indented && k.strength == strong && !v.quoted && !isPlaceholder(v.start) && !strings.ContainsAny(line, `:,"'`) {
		v.start = line
	}
	v.lastOnLine = v.start == line
	return v
}

// unwrap returns where a value begins behind its wrapper, or on the next line.
func (k key) unwrap(text string, from int, bound binding) int {
	header := blockStart.FindString(text[from:])
	if header == "" {
		return from + len(wrapper.FindString(text[from:]))
	}
	next := text[nextLine(text, k.from, from+len(header)-1):]
	line := strings.TrimLeft(upTo(next[:min(len(next), maxPrefix)], "\r\n"), " ")
	deeper := strings.HasPrefix(next, " ")
	// Without | or >, a deeper line is mostly a map or a list, and only one word is a value.
	if deeper && (!endsLine(header) || bound == field && !strings.ContainsAny(line, " :")) {
		return len(text) - len(strings.TrimLeft(next, " "))
	}
	return from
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

// itemGap leads to the next item of a list, which may stand on the next line behind a log's prefix.
const itemGap = `[ \t]*(?:\r?\n[^"'\n\]{]{0,200})?`

var (
	// quotedLists match a list of strings. Their group reaches from the first item to the last, as that of bareLists does.
	quotedLists = []*regexp.Regexp{quotedList(`"`), quotedList(`'`)}
	// bareLists match a list as Go prints it, and both of YAML's.
	bareLists = []*regexp.Regexp{
		regexp.MustCompile(`^\[([^\s"'{\[\]][^\]\n]{0,200})\]`),
		regexp.MustCompile(`^\r?\n *- ([^\s:]+(?:\r?\n *- [^\s:]+)*)(?:\r?\n|$)`),
	}
)

func quotedList(quote string) *regexp.Regexp {
	item := `(?:[^` + quote + `\\\n]|\\.)*`
	return regexp.MustCompile(`^(?:\[\]string\{|\[)` + itemGap + quote + `(` + item + `(?:` + quote + `,` + itemGap + quote + item + `)*)`)
}

// listed reads a list that begins at text[from]. Its items are one credential if the first is one.
func (k key) listed(text string, from int, bound binding) (items []span, isList bool) {
	if bound == spaced || from == len(text) || text[from] != '[' && !k.plural {
		return nil, false
	}
	forms := quotedLists
	if k.plural {
		forms = slices.Concat(quotedLists, bareLists)
	}
	for _, form := range forms {
		// All of a list is read only once it is known to go, so that no text costs quadratic time.
		start := form.FindStringSubmatch(text[from:min(len(text), from+maxPrefix+maxJudged)])
		if start == nil {
			continue
		}
		first := upTo(strings.TrimLeft(start[1], `"'`), wordEnds+",")
		quoted := bound != colon || slices.Contains(quotedLists, form)
		if isPlaceholder(first) || !k.holdsCredential(value{start: first, quoted: quoted}, bound) {
			return nil, true
		}
		if m := form.FindStringSubmatchIndex(text[from:]); m != nil {
			return []span{{from + m[2], from + m[3]}}, true
		}
	}
	return nil, false
}
