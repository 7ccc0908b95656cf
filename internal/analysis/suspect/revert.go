package suspect

import (
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

var (
	// revertWord begins a revert's subject, after any tickets and any branch in brackets.
	revertWord = regexp.MustCompile(`(?i)^(?:(?:\[[^\]]*\]|[\w-]+(?:, *[\w-]+)*:|bug \d+:) *)*reverts?\b`)
	pullNumber = regexp.MustCompile(`(?:#|/pull/|\bPR ?)(\d+)`)
	// ticket is what a changelog strips from the start of a subject, and a revert's quotation keeps.
	ticket = regexp.MustCompile(`(?i)^(?:(?:[a-z]+-(?:\d+|jira|issue)|bug \d+)[,: ]+)+`)
)

// IsRevert reports whether a change says that it reverts something. A subject that only mentions a revert does not.
func IsRevert(c ci.Change) bool { return c.Kind == ci.PullRequest && revertWord.MatchString(c.Subject) }

// OwnWords returns a change's subject without what a revert quotes of the change that it
// undoes. The revert of a revert brings that change back, and so keeps the quotation.
func OwnWords(c ci.Change) string {
	start := revertWord.FindString(c.Subject)
	if revertWord.MatchString(strings.TrimLeft(c.Subject[len(start):], `: "`)) || start == "" {
		return c.Subject
	}
	return start
}

func namesItsTarget(revert ci.Change) bool {
	return strings.Contains(revert.Subject, `"`) || len(numbersIn(revert)) > 0
}

// numbersIn returns the other pull requests that a subject names.
func numbersIn(c ci.Change) (numbers []int) {
	for _, m := range pullNumber.FindAllStringSubmatch(c.Subject, -1) {
		if n, err := strconv.Atoi(m[1]); err == nil && n != c.Number {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// Reverts reports whether one pull request says that it reverts another, by its number or its subject.
func Reverts(revert, c ci.Change) bool {
	if revert.Repo != c.Repo || revert.URL == c.URL || c.Kind != ci.PullRequest || !IsRevert(revert) {
		return false
	}
	target := revert.Subject[len(revertWord.FindString(revert.Subject)):]
	before, quoted, found := strings.Cut(target, `"`)
	if found {
		// A number inside the quotation belongs to the quoted subject, which may be a revert itself.
		end := strings.LastIndexByte(quoted, '"')
		if end < 0 {
			end = len(quoted)
		}
		target, revert.Subject = quoted[:end], before+quoted[end:]
	}
	bare := func(subject string) string {
		return ticket.ReplaceAllString(strings.Trim(html.UnescapeString(subject), ": "), "")
	}
	return slices.Contains(numbersIn(revert), c.Number) || bare(target) != "" && strings.EqualFold(bare(target), bare(c.Subject))
}

// undone reports whether a payload holds both a change and its revert, of which c is either.
func undone(c ci.Change, payload []ci.Change) bool {
	return slices.ContainsFunc(payload, func(other ci.Change) bool { return Reverts(other, c) || Reverts(c, other) })
}

// revertProbability is how likely a suspect must be for a revert.
const revertProbability = 0.75

// Convicts reports whether the evidence against a new failure's first suspect carries a revert. One payload
// cannot tell a change from an outage that came with it, so that takes two firm clues, or that the change
// wrote what failed. A rise that lasted over several payloads takes one.
func Convicts(s ci.Suspect, lasted bool) bool {
	enough := s.Wrote || s.Clues >= 2 || s.Clues == 1 && lasted
	return s.Kind == ci.PullRequest && s.Probability >= revertProbability && enough
}
