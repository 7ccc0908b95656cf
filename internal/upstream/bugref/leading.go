package bugref

import (
	"regexp"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// linkMarkup is a link in Markdown, Slack or Jira. Each form has one group, for the address.
var linkMarkup = regexp.MustCompile(`\[[^\]]*\]\((https?://[^\s)]+)\)` +
	`|<(https?://[^\s|>]+)(?:\|[^>]*)?>` +
	`|\[(?:[^\]|]*\|)?(https?://[^\s|\]]+)(?:\|[^\]]*)?\]`)

// withoutMarkup leaves of each link its address, which says more surely than its label what it names.
func withoutMarkup(text string) string { return linkMarkup.ReplaceAllString(text, "$1$2$3") }

var (
	between     = regexp.MustCompile(`^(?:[\s,;&+]|/\s|and\s|WIP\b:?)+`)
	bracketed   = regexp.MustCompile(`^\[([^\]]*)\]`)
	leadingWord = regexp.MustCompile(`(?i)^(?:(?:rhbz|bz|bugzilla|bugs?)[\s:#-]*\d+(?:(?:\s*,\s*|\s+and\s+)\d+)*\b|[^\s,;\[]+)`)
)

// leading returns the bugs with which a text starts, in brackets or not, and the text after them.
// It passes over tags such as [release-4.10]. A colon ends the list, and is left in the rest.
func leading(text string) (bugs []ci.BugRef, rest string) {
	for {
		rest = text
		text = between.ReplaceAllString(text, "")
		var found []ci.BugRef
		length := 0
		if m := bracketed.FindStringSubmatch(text); m != nil {
			if inside, after := leading(m[1]); strings.TrimSpace(after) == "" {
				found = inside
			}
			length = len(m[0])
		} else {
			word := strings.TrimRight(leadingWord.FindString(text), ":.")
			if found, length = surely(strings.Trim(word, "()*_`")), len(word); found == nil {
				return bugs, rest
			}
		}
		bugs, text = distinct(append(bugs, found...)), text[length:]
	}
}

// surely is parseList for a word among others, where etcd-1 is a member's name and only ETCD-1 a key.
func surely(word string) []ci.BugRef {
	bugs := parseList(word)
	looksLikeKey := wholeJiraKey.MatchString(word) && word != strings.ToUpper(word)
	if len(bugs) == 1 && bugs[0].Tracker == ci.Jira && looksLikeKey && len(Find(word)) == 0 {
		return nil
	}
	return bugs
}
