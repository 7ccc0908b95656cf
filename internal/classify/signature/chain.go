package signature

import (
	"slices"
	"strings"
)

const (
	minSpecificWords = 4 // a shorter error does not say what it is about
	maxTitleWords    = 24
	maxTitleBytes    = 180
	maxNesting       = 3 // of lists of errors
)

// A chain is an error that was wrapped in Go's way, "outer: inner", reduced to two links.
type chain struct {
	inner   string // the innermost link that states something, with the values after it
	outer   string // the nearest link before it that says what was being done
	stock   bool   // inner is one of the errors that any fault may end in
	network bool   // inner blames a connection
}

// vague reports whether the innermost error is shared by unrelated faults.
func (c chain) vague() bool {
	return c.stock || countWords(c.inner) < minSpecificWords || dependent.matches(fold(c.inner))
}

// parseChain masks a message and finds its innermost error.
func parseChain(message string) chain { return parseNested(message, 0) }

func parseNested(message string, depth int) chain {
	if before, items := errorList(message); len(items) > 0 && depth < maxNesting {
		chains := make([]chain, len(items))
		for i, item := range items {
			chains[i] = parseNested(before+item, depth+1)
		}
		return slices.MinFunc(chains, compareChains)
	}
	links := splitLinks(Mask(firstSentence(dropAsides(message))))
	if len(links) == 0 {
		return chain{inner: tidy(Mask(message))}
	}
	at := len(links) - 1
	for at > 0 && (!states(links[at]) || plumbing.matches(fold(links[at]))) {
		at--
	}
	c := chain{inner: links[at]}
	for _, value := range links[at+1:] {
		if !isPlaceholders(value) && !plumbing.matches(fold(value)) {
			c.inner += ": " + value
		}
	}
	c.inner = tidy(c.inner)
	inner := fold(c.inner)
	c.network = networkErrors.matches(inner)
	c.stock = c.network || stockErrors.matches(inner)
	for _, link := range slices.Backward(links[:at]) {
		if f := fold(link); link != links[at] && !isPlaceholders(link) && !plumbing.matches(f) && !stockErrors.matches(f) {
			c.outer = link
			break
		}
	}
	return c
}

// compareChains puts specific errors first, so that the order of a list does not count.
func compareChains(a, b chain) int {
	if a.vague() != b.vague() {
		if a.vague() {
			return 1
		}
		return -1
	}
	return strings.Compare(a.inner+a.outer, b.inner+b.outer)
}

// errorList takes apart Kubernetes' list of errors, "outer: [first, second]".
func errorList(message string) (before string, items []string) {
	open := strings.Index(message, ": [") + len(": ")
	if strings.HasPrefix(message, "[") {
		open = 0
	} else if open < len(": ") {
		return "", nil
	}
	if !strings.Contains(message[open:], "]") {
		return message[:open], []string{message[open+1:]} // its first item goes on in the next line
	}
	if !strings.HasSuffix(message, "]") || open+closerOf(message[open:]) != len(message) {
		return "", nil
	}
	list := dropAsides(message[open+1 : len(message)-1])
	for item := range strings.SplitSeq(list, ", ") {
		if Troubled(item) && len(items) < maxListed {
			items = append(items, item)
		}
	}
	return message[:open], items
}

// dropAsides removes what stands in brackets: ids, lists, and dumps of objects.
// A subscript, as in containers[web], stays.
func dropAsides(s string) string {
	s = strings.ReplaceAll(s, "(s)", "s")
	var b strings.Builder
	for {
		at := strings.IndexAny(s, "([{")
		if at < 0 {
			return b.String() + s
		}
		end := at + closerOf(s[at:])
		before, isMap := strings.CutSuffix(s[:at], "map")
		switch {
		case s[at] == '[' && isMap:
			b.WriteString(before)
		case s[at] == '[' && (at > 0 && isAlnum(s[at-1]) || bracketedAddress(s[at:]) > 0):
			b.WriteString(s[:end])
		default:
			b.WriteString(strings.TrimSuffix(s[:at], " "))
			if strings.HasSuffix(s[:at], ": ") {
				b.WriteByte(' ')
			}
		}
		s = s[end:]
	}
}

// closerOf returns the offset after the bracket that closes the one that s begins with.
func closerOf(s string) int {
	opener := s[0]
	closer := ")]}"[strings.IndexByte("([{", opener)]
	depth := 0
	for i := range len(s) {
		switch s[i] {
		case opener:
			depth++
		case closer:
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}

// firstSentence drops the advice and the further findings that follow an error.
// It reads on if the next sentence gives the cause.
func firstSentence(s string) string {
	for at := 1; at < len(s)-2; at++ {
		if s[at+1] != ' ' || s[at] != ';' && (s[at] != '.' || !isUpper(s[at+2]) && s[at+2] != ' ') {
			continue
		}
		rest := strings.TrimLeft(s[at+1:], " ")
		if c, ok := causeMarks.match(fold(rest)); ok {
			return s[:at] + ": " + firstSentence(c.get("rest"))
		}
		return s[:at]
	}
	return s
}

func splitLinks(s string) []string {
	var links []string
	for link := range strings.SplitSeq(s, ": ") {
		if link = tidy(link); link != "" {
			links = append(links, link)
		}
	}
	return links
}

// states reports whether a link is a statement, and not just a value or a name.
func states(link string) bool {
	return countWords(link) >= minSpecificWords || Troubled(link) || networkErrors.matches(fold(link)) ||
		slices.ContainsFunc(strings.Fields(link), func(word string) bool { return verbs[lower(word)] })
}

// Troubled reports whether a text says that something went wrong.
func Troubled(s string) bool {
	for word := range strings.FieldsSeq(s) {
		if troubleWords[lower(strings.Trim(word, `.,:;!"'()[]`))] {
			return true
		}
	}
	return false
}

// countWords counts the words of a masked text that are not placeholders.
func countWords(s string) int {
	n := 0
	for word := range strings.FieldsSeq(s) {
		if word = strings.TrimLeft(word, "'"+anyFolder); word != "" && isAlnum(word[0]) {
			n++
		}
	}
	return n
}

func isPlaceholders(s string) bool { return countWords(s) == 0 }

var unquoter = strings.NewReplacer(`\"`, "", `"`, "", `\`, "", "`", "")

// tidy removes what quoting, wrapping and punctuation add, and bounds the length.
func tidy(s string) string {
	words := strings.Fields(unquoter.Replace(s))
	s = strings.Join(words[:min(len(words), maxTitleWords)], " ")
	if len(s) > maxTitleBytes {
		s = strings.ToValidUTF8(s[:maxTitleBytes], "")
	}
	if strings.Count(s, "'")%2 == 1 {
		s = strings.Trim(s, "'")
	}
	return strings.TrimLeft(strings.TrimRight(s, " .,:;!"), " ,:")
}
