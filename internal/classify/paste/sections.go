package paste

import (
	"regexp"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

// A section is the output between two remarks of a person.
type section struct {
	from, to int  // its lines
	aside    bool // the person says that it is beside the point
}

var (
	asideWords = regexp.MustCompile(`(?i)\b(?:by the way|btw|fwiw|for what it's worth|incidentally|aside|side note|p\.?s\b|unrelated|not related|` +
		`(?:not |un)important|irrelevant|off.topic|on another note|just me|while (?:collecting|gathering)|` +
		`nothing to do with|separate (?:issue|problem|matter)|harmless|benign|red herring|(?:please|can|just|to) ignore|never ?mind|typo|mistyped|` +
		`my (?:own )?(?:mistake|fault)|by mistake|(?:gave|used|typed|passed) (?:a|the) wrong|always (?:been|logged|there))`)
	// toThePoint is a last sentence that returns from an aside.
	toThePoint = regexp.MustCompile(`(?i)\b(?:real|actual|main) (?:problem|issue|error|failure)[^.]*:$`)
	// backReference begins a remark on the output before it.
	backReference = regexp.MustCompile(`^\(?(?:That|Those|This|These|It|The (?:last|latter|above))\b`)
)

const maxRemarkBytes = 600

// sections cuts the lines of a report at each remark. A step's log has none, whatever its sentences look like.
func sections(lines []string, by authors, isLog bool) []section {
	all := []section{{to: len(lines)}}
	for at := 0; at < len(lines) && !isLog; at++ {
		previous := &all[len(all)-1]
		// An aside that quotes its error within the sentence ends with its paragraph.
		if quotedWithin := previous.aside && at > previous.from+1 && by.of(lines[previous.from]) == person; quotedWithin && lines[at] == "" {
			previous.to = at
			all = append(all, section{from: at, to: len(lines)})
			continue
		}
		if !isRemark(lines, at, by) {
			continue
		}
		text := strings.TrimSpace(lines[at])
		aside := len(text) <= maxRemarkBytes && asideWords.MatchString(text)
		if toThePoint.MatchString(text) && by.of(text) != person {
			previous.aside, aside = previous.aside || aside && backReference.MatchString(text), false
		} else if continues := at > 0 && previous.from == at-1 && len(all) > 1; continues {
			aside = aside || previous.aside
		} else if aside && backReference.MatchString(text) && !strings.HasSuffix(text, ":") && by.of(text) != person {
			previous.aside, aside = true, false
		}
		previous.to = at
		all = append(all, section{from: at, to: len(lines), aside: aside})
	}
	return all
}

// isRemark reports whether a line is a person's sentence. Unless its words give it away, it must border on a blank line.
func isRemark(lines []string, at int, by authors) bool {
	text := strings.TrimSpace(lines[at])
	if who := by.of(text); who != unknown {
		return who == person && !isCommand(text)
	}
	if text == "" || text[0] != '(' && (text[0] < 'A' || text[0] > 'Z') || strings.Count(text, " ") < 2 {
		return false
	}
	if parsed := logline.Parse(text); parsed.Framed || parsed.Level != logline.Unstated || isErrorChain(text) || ocError.MatchString(text) {
		return false
	}
	apart := at == 0 || at+1 == len(lines) || lines[at-1] == "" || lines[at+1] == ""
	return isProse(text) || apart && strings.ContainsAny(text[len(text)-1:], ".:)")
}
