package fix

import (
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
)

// Landed is a pull request in the changelog of a payload.
type Landed struct {
	ci.Change
	Payload string
}

// Clues are what makes a change the fix of one signature.
type Clues struct {
	// Bugs are the keys of its bugs, with all that they duplicate and their backports.
	Bugs []string
	// Named are the pull requests' URLs and the payloads' tags that people named.
	Named []string
	// Suspects are the changes whose revert is a fix.
	Suspects []ci.Change
	// Culprits are the URLs of the changes that may have first brought the fault.
	// One that names the bug is its cause, not its cure.
	Culprits []string
}

// Fix is the arrival of a fix in one stream.
type Fix struct {
	Landed     // without a Change if a person named the payload
	Reason     string
	RevertedIn string // the payload that took it out again, if any
}

// Find picks the fixes out of changes, which must be in their streams' order.
func Find(clues Clues, changes []Landed) []Fix {
	var fixes []Fix
	for _, name := range clues.Named {
		if _, ok := ci.ParseTag(name); ok {
			fixes = append(fixes, Fix{Landed: Landed{Payload: name}, Reason: "a person named this payload"})
		}
	}
	for _, c := range changes {
		inStream := func(f Fix) bool { return streamOf(f.Payload) == streamOf(c.Payload) && f.RevertedIn == "" }
		if slices.ContainsFunc(fixes, func(f Fix) bool { return inStream(f) && f.URL == c.URL }) {
			continue // changelogs can overlap
		}
		named := slices.ContainsFunc(clues.Named, func(url string) bool { return strings.EqualFold(url, c.URL) })
		undone := slices.IndexFunc(fixes, func(f Fix) bool { return inStream(f) && reverts(c.Change, f.Change) })
		switch {
		case named:
			fixes = append(fixes, Fix{Landed: c, Reason: "a person named this pull request"})
		case undone >= 0:
			fixes[undone].RevertedIn = c.Payload
		default:
			if reason := clues.reason(c.Change); reason != "" {
				fixes = append(fixes, Fix{Landed: c, Reason: reason})
			}
		}
	}
	return fixes
}

func (clues Clues) reason(c ci.Change) string {
	for _, suspect := range clues.Suspects {
		if reverts(c, suspect) {
			return "it reverts the suspect " + suspect.Name()
		}
	}
	if slices.Contains(clues.Culprits, c.URL) {
		return ""
	}
	if key := strings.ToLower(c.Name()); slices.Contains(clues.Bugs, key) {
		return "it is the linked pull request"
	}
	for _, key := range bugsNamedBy(c) {
		if slices.Contains(clues.Bugs, key) {
			return "it names " + key
		}
	}
	return ""
}

var (
	closes      = regexp.MustCompile(`(?i)\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):? #(\d+)\b`)
	revertWord  = regexp.MustCompile(`(?i)\brevert(?:s|ed|ing)?\b`)
	relandWord  = regexp.MustCompile(`(?i)\b(?:reapply|re-?land|unrevert)\b`)
	pullNumber  = regexp.MustCompile(`(?i)(?:#|\bPR[ -]?|/pull/)(\d+)\b`)
	nonWordRuns = regexp.MustCompile(`[^\pL\pN]+`)
)

// bugsNamedBy leaves out what a revert only quotes from the title that it undoes.
func bugsNamedBy(c ci.Change) []string {
	subject := c.Subject
	if words := revertWord.FindAllStringIndex(subject, -1); len(words)%2 == 1 {
		subject = subject[:words[0][0]]
	}
	keys := slices.Clone(c.Bugs)
	for _, ref := range bugref.Find(subject) {
		keys = append(keys, ref.Key)
	}
	for _, m := range closes.FindAllStringSubmatch(subject, -1) {
		keys = append(keys, strings.ToLower(c.Repo)+"#"+m[1])
	}
	return keys
}

// reverts reports whether c undoes earlier, which it may name by number or by title.
func reverts(c, earlier ci.Change) bool {
	if c.Repo == "" || !strings.EqualFold(c.Repo, earlier.Repo) || c.URL == earlier.URL {
		return false
	}
	// The revert of a revert quotes the same title, and brings the change back.
	depth := func(subject string) int {
		return len(revertWord.FindAllString(subject, -1)) + 2*len(relandWord.FindAllString(subject, -1))
	}
	if depth(c.Subject) != depth(earlier.Subject)+1 {
		return false
	}
	for _, m := range pullNumber.FindAllStringSubmatch(c.Subject, -1) {
		if m[1] == strconv.Itoa(earlier.Number) {
			return true
		}
	}
	title := words(revertWord.ReplaceAllString(earlier.Subject, ""))
	return strings.TrimSpace(title) != "" && strings.Contains(words(revertWord.ReplaceAllString(c.Subject, "")), title)
}

// words reduces a title to its words, with a space on either side of each.
func words(title string) string {
	return nonWordRuns.ReplaceAllString(" "+strings.ToLower(html.UnescapeString(title))+" ", " ")
}

func streamOf(payload string) string {
	tag, _ := ci.ParseTag(payload)
	return tag.Stream
}

// order sorts the payloads of one stream.
func order(payload string) string {
	tag, _ := ci.ParseTag(payload)
	return tag.Order
}
