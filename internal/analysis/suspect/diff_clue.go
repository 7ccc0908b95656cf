package suspect

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/patch"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// diffClues weighs a pull request's diff. One that is unread is no evidence for or against.
func (m *matcher) diffClues(c *candidate) []clue {
	if c.unread {
		return nil
	}
	o := m.Overlaps[c.URL]
	found := []clue{o.words(), m.reach(c, o)}
	found[0].strength -= m.usualOverlap
	if o.wrote {
		found = append(found, clue{kind: wroteIt, strength: 1, reason: "No other diff that was read adds this text of the failure."})
	}
	return found
}

// strength grows ever slower with what is shared, since matches come together.
func (o Overlap) strength() float64 { return math.Log1p(o.shared / 2) }

// usualOverlap is the strength of a bystander's overlap, which is greater the more a failure printed.
// Only what a diff has beyond it is a clue, so an unread diff ranks as an ordinary one.
func usualOverlap(overlaps map[string]Overlap) float64 {
	if len(overlaps) == 0 {
		return 0
	}
	var strengths []float64
	for _, o := range overlaps {
		strengths = append(strengths, o.strength())
	}
	slices.Sort(strengths) // so that the sum is the same every time
	sum := 0.0
	for _, s := range strengths[:len(strengths)-1] { // the greatest may be the culprit's
		sum += s
	}
	return sum / float64(len(strengths))
}

// words weighs all that a diff shares with the failure.
func (o Overlap) words() clue {
	found := clue{kind: diffWords, strength: o.strength()}
	if len(o.quotes) == 0 {
		return found
	}
	q, verb := o.quotes[0], "changes a line beside"
	switch {
	case q.Text == "":
		verb = "changes a path with"
	case strings.HasPrefix(q.Text, "+"):
		verb = "adds"
	case strings.HasPrefix(q.Text, "-"):
		verb = "removes or changes"
	}
	found.reason = fmt.Sprintf("Its diff %s “%s”, which the run printed.", verb, q.Shared)
	switch {
	case o.best >= firmSurprise:
		found.tie = firm
	case o.best >= directSurprise:
		found.tie = direct
	}
	return found
}

// A diff's size counts from typicalLines up to mostLines, and a vendored module as moduleLines.
const typicalLines, mostLines, moduleLines = 30, 300, 10

// reach weighs how much a diff changes that the failed job could have run.
func (m *matcher) reach(c *candidate, o Overlap) clue {
	holdsHarness := strings.HasSuffix(c.Repo, "/"+testRepository)
	lines, tests := o.changed[patch.Shipped]+moduleLines*o.modules, o.changed[patch.SuiteTest]
	switch {
	case m.harness && (o.extends || holdsHarness && lines+tests > 0):
		return clue{kind: harnessCode, strength: 1, reason: "The test harness failed, and its diff changes code that the harness loads."}
	case m.harness && tests > 0:
		return clue{kind: harnessCode, strength: 0.5, reason: "The test harness failed, and its diff changes tests."}
	case holdsHarness || o.best >= directSurprise || m.ownership(c).kind == testOwner:
		lines += tests // the failing test may be one of them
	}
	if lines == 0 {
		return clue{kind: shipsNothing, strength: 1, reason: "Its diff changes only tests, documents or tools."}
	}
	return clue{kind: diffSize, strength: math.Log10(float64(min(lines, mostLines)) / typicalLines)}
}

// shareRead returns the share of the pull requests whose diffs are read. The more are, the more
// a culprit among them would stand out, and so the likelier it is that none is to blame if none does.
func shareRead(candidates []*candidate) float64 {
	var read, all float64
	for _, c := range candidates {
		if c.Kind != ci.PullRequest {
			continue
		}
		if all += c.place; !c.unread {
			read += c.place
		}
	}
	return read / max(all, 1)
}
