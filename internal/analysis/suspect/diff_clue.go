package suspect

import (
	"fmt"
	"math"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/patch"
)

// diffClues weighs a pull request's diff. One that is unread is no evidence for or against.
func (m *matcher) diffClues(c *candidate) []clue {
	o, read := m.Overlaps[c.URL]
	if !read {
		return nil
	}
	found := []clue{o.words(), m.reach(c, o)}
	if o.wrote {
		found = append(found, clue{kind: wroteIt, strength: 1, reason: "No other diff that was read adds this text of the failure."})
	}
	return found
}

func (o Overlap) words() clue {
	found := clue{kind: diffWords, strength: math.Log1p(o.shared/2) - 0}
	if o.best < 2 {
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
	found.reason = fmt.Sprintf("Its diff %s “%s”, which the failure has too.", verb, q.Shared)
	switch {
	case o.best >= 7:
		found.tie = firm
	case o.best >= 4:
		found.tie = direct
	}
	return found
}

// reach weighs how much a diff changes that a job could run.
func (m *matcher) reach(c *candidate, o Overlap) clue {
	lines := float64(o.changed[patch.Shipped] + 10*o.modules)
	if strings.HasSuffix(c.Repo, "/"+testRepository) || o.wrote {
		lines += float64(o.changed[patch.SuiteTest])
	}
	if lines == 0 {
		return clue{kind: shipsNothing, strength: 1, reason: "Its diff changes only tests, documents or tools."}
	}
	return clue{kind: diffSize, strength: math.Log10(min(lines, 300) / 30)}
}
