package fix

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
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
	// NotBefore is a time before which no payload can have held it; zero if none is known.
	NotBefore time.Time
	// PartlyIn is an earlier payload of the stream from which it may have been there already.
	PartlyIn string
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
		inStream := func(f Fix) bool {
			return ci.TagOf(f.Payload).Stream == ci.TagOf(c.Payload).Stream && f.RevertedIn == ""
		}
		if slices.ContainsFunc(fixes, func(f Fix) bool { return inStream(f) && f.URL == c.URL }) {
			continue // changelogs can overlap
		}
		named := slices.ContainsFunc(clues.Named, func(url string) bool { return strings.EqualFold(url, c.URL) })
		undone := slices.IndexFunc(fixes, func(f Fix) bool { return inStream(f) && suspect.Reverts(c.Change, f.Change) })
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
	for _, s := range clues.Suspects {
		if suspect.Reverts(c, s) {
			return "it reverts the suspect " + s.Name()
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

var closes = regexp.MustCompile(`(?i)\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):? #(\d+)\b`)

// bugsNamedBy leaves out what a revert only quotes from the title that it undoes.
func bugsNamedBy(c ci.Change) []string {
	subject := suspect.OwnWords(c)
	keys := slices.Clone(c.Bugs)
	for _, ref := range bugref.Find(subject) {
		keys = append(keys, ref.Key)
	}
	for _, m := range closes.FindAllStringSubmatch(subject, -1) {
		keys = append(keys, strings.ToLower(c.Repo)+"#"+m[1])
	}
	return keys
}
