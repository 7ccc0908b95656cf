package signature

import "strings"

// A pattern matches the beginning of a text, ignoring case. Besides literal text it has:
//
//	{name*}  any text, captured; * alone if it is not needed
//	{name}   one word, captured; {_} if it is not needed
//	{#}      a number
//	{a|b}    one of several literals; {name=a|b} to capture it
//	$        the end of the text, as the pattern's last character
//
// Each takes as little as it can, except at the end of the pattern. Patterns are
// used instead of regular expressions because they read like the message that
// they match, and cost little more than strings.Index.
type pattern struct {
	source string
	parts  []part
	grams  []uint16 // of its literals, which a matching text must all hold
}

type part struct {
	kind    partKind
	text    string // a literal in lower case, or a capture's name
	choices []string
}

type partKind int

const (
	literalPart partKind = iota
	choicePart
	numberPart
	wordPart
	textPart
	endPart
)

// maxParts bounds the parts of a pattern, so that a match needs no allocation.
const maxParts = 20

// patterns is a list of alternatives. The first that matches counts.
type patterns []pattern

func when(sources ...string) patterns {
	list := make(patterns, len(sources))
	for i, source := range sources {
		list[i].source = source
		source, whole := strings.CutSuffix(source, "$")
		for source != "" {
			var next part
			next, source = parsePart(source)
			list[i].parts = append(list[i].parts, next)
			for at := 0; next.kind == literalPart && at+gramLen <= len(next.text); at += gramLen {
				list[i].grams = append(list[i].grams, gramAt(next.text, at))
			}
		}
		if whole {
			list[i].parts = append(list[i].parts, part{kind: endPart})
		}
		if len(list[i].parts) > maxParts {
			panic("the pattern has too many parts: " + list[i].source)
		}
	}
	return list
}

func parsePart(s string) (p part, rest string) {
	switch at := strings.IndexAny(s, "*{"); {
	case at < 0:
		return part{text: lower(s)}, ""
	case at > 0:
		return part{text: lower(s[:at])}, s[at:]
	case s[0] == '*':
		return part{kind: textPart, text: "_"}, s[1:]
	}
	name, rest, _ := strings.Cut(s[1:], "}")
	switch {
	case name == "#":
		return part{kind: numberPart, text: "_"}, rest
	case strings.Contains(name, "|"):
		capture, choices, named := strings.Cut(name, "=")
		if !named || !all(capture, isLower) {
			capture, choices = "_", name
		}
		return part{kind: choicePart, text: capture, choices: strings.Split(lower(choices), "|")}, rest
	case strings.HasSuffix(name, "*"):
		return part{kind: textPart, text: name[:len(name)-1]}, rest
	}
	return part{kind: wordPart, text: name}, rest
}

// folded is a text beside its lower-case form, so that many patterns share one conversion.
type folded struct {
	text, lower string
	grams       *gramSet // nil unless the text is indexed
}

func fold(s string) folded { return folded{text: s, lower: lower(s)} }

// A gramSet has a bit for the hash of each run of gramLen bytes in a text. It rules
// out nearly every pattern of a table without a search.
type gramSet [gramBits / 64]uint64

const (
	gramLen  = 3
	gramBits = 2048
)

func gramAt(s string, at int) uint16 {
	return (uint16(s[at])*961 + uint16(s[at+1])*31 + uint16(s[at+2])) % gramBits
}

// indexed prepares a text that many patterns will be tried on.
func (s folded) indexed() folded {
	if s.grams == nil {
		s.grams = new(gramSet)
		for at := 0; at+gramLen <= len(s.lower); at++ {
			gram := gramAt(s.lower, at)
			s.grams[gram/64] |= 1 << (gram % 64)
		}
	}
	return s
}

// mayMatch is false for most texts that do not match, and never for one that does.
func (p *pattern) mayMatch(s *folded) bool {
	if first := &p.parts[0]; first.kind == literalPart {
		return strings.HasPrefix(s.lower, first.text)
	}
	if s.grams != nil {
		for _, gram := range p.grams {
			if s.grams[gram/64]&(1<<(gram%64)) == 0 {
				return false
			}
		}
	}
	return true
}

// lower changes only ASCII letters, so that offsets stay the same.
func lower(s string) string {
	for i := range len(s) {
		if isUpper(s[i]) {
			b := []byte(s)
			for ; i < len(b); i++ {
				if isUpper(b[i]) {
					b[i] += 'a' - 'A'
				}
			}
			return string(b)
		}
	}
	return s
}

type capture struct{ name, value string }

type captures []capture

func (c captures) get(name string) string {
	for _, one := range c {
		if one.name == name {
			return one.value
		}
	}
	return ""
}

func (list patterns) match(s folded) (captures, bool) {
	for i := range list {
		if !list[i].mayMatch(&s) {
			continue
		}
		m := matcher{folded: s}
		if m.from(list[i].parts, 0) {
			return m.captures, true
		}
	}
	return nil, false
}

func (list patterns) matches(s folded) bool {
	_, ok := list.match(s)
	return ok
}

type matcher struct {
	folded
	captures captures
	// failed holds, for each part, the offsets at which it and the parts after it are known not to
	// match. They are not tried again, so a match takes linear time and never has to give up.
	failed [maxParts]struct{ from, before int32 }
}

func (m *matcher) from(parts []part, at int) bool {
	if len(parts) == 0 {
		return true
	}
	p, rest := &parts[0], m.lower[at:]
	switch p.kind {
	case literalPart:
		return strings.HasPrefix(rest, p.text) && m.from(parts[1:], at+len(p.text))
	case choicePart:
		for _, choice := range p.choices {
			if strings.HasPrefix(rest, choice) && m.from(parts[1:], at+len(choice)) {
				m.capture(p, at, len(choice))
				return true
			}
		}
		return false
	case endPart:
		return rest == ""
	}
	failed := &m.failed[len(parts)-1]
	if int(failed.from) <= at && at < int(failed.before) {
		return false
	}
	least, most := 0, len(rest)
	switch p.kind {
	case wordPart:
		least, most = 1, span(rest, func(c byte) bool { return c > ' ' })
	case numberPart:
		most = span(rest, isDigit)
		least = max(1, most)
	}
	if len(parts) == 1 || parts[1].kind == endPart {
		least = max(least, most)
	}
	for n := least; n <= most; n++ {
		if len(parts) > 1 && parts[1].kind == literalPart {
			next := parts[1].text
			skip := strings.Index(rest[n:min(len(rest), most+len(next))], next)
			if skip < 0 {
				break
			}
			n += skip
		}
		if m.from(parts[1:], at+n) {
			m.capture(p, at, n)
			return true
		}
	}
	// Beginning later in the same word, number or text leaves only ends that have just failed.
	failed.from, failed.before = int32(at), int32(at+most+1)
	return false
}

func (m *matcher) capture(p *part, at, n int) {
	if p.text != "_" {
		m.captures = append(m.captures, capture{p.text, m.text[at : at+n]})
	}
}

// span measures the run of bytes at the start of s that pass the test.
func span(s string, test func(byte) bool) int {
	n := 0
	for n < len(s) && test(s[n]) {
		n++
	}
	return n
}

func all(s string, test func(byte) bool) bool { return s != "" && span(s, test) == len(s) }

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isUpper(c byte) bool  { return c >= 'A' && c <= 'Z' }
func isLower(c byte) bool  { return c >= 'a' && c <= 'z' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }
func isHex(c byte) bool    { return isDigit(c) || c >= 'a' && c <= 'f' || c >= 'A' && c <= 'F' }

// set makes a set of the words in a text.
func set(words string) map[string]bool {
	s := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}
