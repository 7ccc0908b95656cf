package signature

import "strings"

// TestGrid shows a long message as its first and last bytes around "...". The cut
// falls anywhere, so the words next to it are as volatile as the values before them.
const (
	gap       = "\x1a" // stands for what was cut out; Clean leaves none in a text
	cutKeeps  = 70     // bytes at each end
	cutSlack  = 4      // for trimmed white space
	cutWords  = 4      // that are safely whole at either end
	ellipsis  = "..."
	stackMark = " +0x"

	// cutOff is a pattern for all up to a cut, marked or not. A sentence may have lost its telling words to one.
	cutOff = "*{" + gap + "|" + ellipsis + "}"
)

// markCut replaces the ellipsis of a message that was cut with gap.
func markCut(text string) string {
	// A spec's failure may have lost a prefix after it was cut, and is then known by its end alone.
	if at := len(text) - cutKeeps - len(ellipsis); at > 0 && at < cutKeeps && strings.HasPrefix(text, "fail [") && strings.HasPrefix(text[at:], ellipsis) {
		return text[:at] + gap + text[at+len(ellipsis):]
	}
	if len(text) > 2*cutKeeps+len(ellipsis) || len(text) < 2*(cutKeeps-cutSlack) {
		return text
	}
	for at := cutKeeps; at >= cutKeeps-cutSlack; at-- {
		if strings.HasPrefix(text[at:], ellipsis) {
			return text[:at] + gap + text[at+len(ellipsis):]
		}
	}
	return text
}

// parseCut finds what it can of the error in a message that lacks its middle.
func parseCut(head, tail string) chain {
	c := parseTail(tail)
	if links := splitLinks(Mask(dropAsides(head))); len(links) > 1 || len(links) == 1 && strings.HasSuffix(head, ": ") {
		c.outer = links[0]
	} else if len(links) == 1 {
		words := strings.Fields(links[0])
		c.outer = strings.Join(words[:min(len(words)-1, cutWords)], " ")
	}
	if c.inner == "" {
		return chain{inner: c.outer, stock: true}
	}
	return c
}

// parseTail finds the innermost error in the end of a message.
func parseTail(tail string) chain {
	if strings.Contains(tail, stackMark) {
		return chain{}
	}
	tail = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(tail), "occurred"))
	if at := strings.LastIndexByte(tail, '\n'); at >= 0 {
		return parseChain(strings.TrimSpace(tail[at:]))
	}
	broken, rest, _ := strings.Cut(tail, " ")
	if strings.HasSuffix(broken, ":") {
		return parseChain(rest)
	}
	if _, whole, ok := strings.Cut(dropAsides(rest), ": "); ok && states(whole) {
		return parseChain(whole)
	}
	words := strings.Fields(tidy(Mask(dropAsides(rest))))
	if len(words) == 0 {
		return chain{}
	}
	return chain{inner: "… " + strings.Join(words[max(0, len(words)-cutWords):], " "), stock: true}
}
