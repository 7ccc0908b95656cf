package web

import (
	"regexp"
	"strings"
)

var plainWords = regexp.MustCompile(`(?:^| )([\w-]+(?: [\w-]+)+)(?: |$|[:,])`)

// searchableWords returns the longest run of a title's words that has no masked value in it.
func searchableWords(title string) string {
	longest := ""
	for part := range strings.SplitSeq(title, ": ") {
		for _, m := range plainWords.FindAllStringSubmatch(part, -1) {
			if len(m[1]) > len(longest) {
				longest = m[1]
			}
		}
	}
	return longest
}
