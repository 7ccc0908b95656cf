package suspect

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Evidence is what is known about one fault.
type Evidence struct {
	Signature ci.Signature
	Excerpt   string   // of one of its failures
	Tests     []string // the names of the tests that it failed
	Jobs      []string // the names of the jobs that showed it
	Source    string   // IMAGE/BINARY of the program that ran its tests, if their results say
	RunID     int64    // of the stored run that Excerpt is from, if there is one
	Streams   []Stream
	Step      Step
	// Sightings are the runs that showed the signature before the rise.
	Sightings []ci.Sighting
	// Overlaps say what each diff that has been read shares with Text, and Pulls what else is known. Both are by URL.
	Overlaps map[string]Overlap
	Pulls    map[string]ci.PullFacts
	// Chance is the probability that no change caused the failures at all.
	Chance float64
}

const (
	// A word of a subject counts as 1 in the failure's title or test, and as this in its excerpt.
	excerptWord     = 0.5
	maxSubjectWords = 2.5
)

// A tie says how far a clue can carry a suspect.
type tie int

const (
	weak   tie = iota // it only orders the list
	direct            // the failure points at the change, which may then be named
	firm              // it could carry a revert
)

// A clue is one piece of evidence for or against a change.
type clue struct {
	kind clueKind
	// strength is how many times its weight applies.
	strength float64
	// rivals is how many other changes share it.
	rivals float64
	tie    tie
	reason string // empty if it is too slight to mention
}

func (c clue) factor(w *weights) float64 {
	return 1 + (math.Pow(w[c.kind], c.strength)-1)/(1+c.rivals)
}

// A matcher holds the evidence in the form in which many changes are matched against it.
type matcher struct {
	Evidence
	hints        []hint
	words        map[string]float64 // the failure's, each with its strength
	usualOverlap float64
	harness      bool     // the program that runs the tests failed, rather than a test
	platforms    []string // of all its jobs; nil if one has none

	inRepo   map[string]float64 // how many candidates each repository has, by their fit
	withWord map[string]int     // how many candidates' subjects have each word
}

func newMatcher(e Evidence, candidates []*candidate) *matcher {
	m := &matcher{
		Evidence: e, hints: hintsOf(e), usualOverlap: usualOverlap(e.Overlaps), harness: e.failedHarness(), platforms: jobPlatforms(e.Jobs),
		words: map[string]float64{}, inRepo: map[string]float64{}, withWord: map[string]int{},
	}
	for _, w := range words(e.Excerpt) {
		m.words[w.stem] = excerptWord
	}
	for _, w := range words(e.Signature.Title + "\n" + strings.Join(e.Tests, "\n")) {
		m.words[w.stem] = 1
	}
	for _, c := range candidates {
		if c.Kind == ci.PullRequest {
			m.inRepo[c.Repo] += c.place
			c.words = wordsOfSubject(c.Subject)
			for _, w := range c.words {
				m.withWord[w.stem]++
			}
		}
	}
	return m
}

// clues returns what speaks for and against a change, the weightiest first.
func (m *matcher) clues(c *candidate) []clue {
	found := []clue{m.ownership(c), m.step(c), m.packages(c)}
	if c.Kind == ci.PullRequest {
		found = append(found, m.revert(c), m.presubmit(c), m.wording(c), m.platform(c), c.harmless())
		found = append(found, m.diffClues(c)...)
	}
	found = slices.DeleteFunc(found, func(c clue) bool { return c.kind == noClue })
	slices.SortStableFunc(found, func(a, b clue) int { return cmp.Compare(b.factor(&used), a.factor(&used)) })
	return found
}

// ownership weighs the best hint that names the change. The weight of the
// failing component is shared by its repository's pull requests.
func (m *matcher) ownership(c *candidate) clue {
	names := namesOf(c.Change)
	var best hint
	for _, h := range m.hints {
		if table[h.kind].judged > table[best.kind].judged && slices.Contains(names, h.name) {
			best = h
		}
	}
	found := clue{kind: best.kind, strength: 1, tie: hintTies[best.kind], reason: best.reason}
	if c.Kind == ci.PullRequest && found.tie == firm {
		found.rivals = max(0, m.inRepo[c.Repo]-1)
	}
	if found.tie == direct && m.Overlaps[c.URL].best >= firmSurprise {
		found.tie = firm // its diff bears the name out
	}
	return found
}

var hintTies = map[clueKind]tie{ownComponent: firm, partOfComponent: firm, testOwner: direct, named: direct}

// wording weighs the words that a subject shares with the failure. One that many subjects have says little.
func (m *matcher) wording(c *candidate) clue {
	if !slices.ContainsFunc(c.words, func(w word) bool { return m.words[w.stem] > 0 }) {
		return clue{}
	}
	own := words(c.Repo + " " + strings.Join(c.Images, " "))
	found := clue{kind: subjectWords}
	if !c.unread {
		found.kind = subjectBesideDiff // the diff has most of its words too
	}
	var shared []string
	for _, w := range c.words {
		// The repository's own name is ownership's clue, and must not count twice.
		if m.words[w.stem] > 0 && !slices.ContainsFunc(own, func(o word) bool { return o.stem == w.stem }) {
			found.strength += m.words[w.stem] / math.Sqrt(float64(m.withWord[w.stem]))
			shared = append(shared, "“"+w.text+"”")
		}
	}
	if shared == nil {
		return clue{}
	}
	// A subject that repeats what the diff matches is no second clue.
	if found.strength >= 1 && m.Overlaps[c.URL].best < directSurprise {
		found.tie = firm
	}
	found.strength = min(found.strength, maxSubjectWords)
	found.reason = "Its subject shares " + strings.Join(shared, ", ") + " with the failure."
	return found
}

// presubmit weighs the runs that showed the failure while they held the change unmerged.
// If runs without the change showed it then too, the branch already had it.
func (m *matcher) presubmit(c *candidate) clue {
	with, without := 0.0, 0.0
	var first ci.Sighting
	for _, seen := range m.Sightings {
		if !slices.ContainsFunc(seen.Pulls, func(p ci.Pull) bool { return p.Number == c.Number && strings.EqualFold(p.Repo, c.Repo) }) {
			without++
			continue
		}
		if with += 1 / float64(len(seen.Pulls)); first.Job == "" || seen.StartedAt.Before(first.StartedAt) {
			first = seen
		}
	}
	if with == 0 {
		return clue{}
	}
	share := with / (with + without)
	found := clue{
		kind: seenInPresubmit, strength: 1, rivals: 1/(min(with, 1)*share*share) - 1,
		reason: fmt.Sprintf("Before it merged, a run that held it showed the failure: %s.", first.RunKey),
	}
	if with >= 1 && share > 0.5 {
		found.tie = firm
	}
	return found
}

// revert looks for the change's revert where the failure ended.
func (m *matcher) revert(c *candidate) (found clue) {
	for _, stream := range m.Streams {
		for _, fix := range stream.Fix {
			switch {
			case Reverts(fix, c.Change):
				return clue{kind: revertedAtFix, strength: 1, tie: firm, reason: fmt.Sprintf("The failure ended when %s#%d reverted it.", fix.Repo, fix.Number)}
			case fix.Repo == c.Repo && fix.URL != c.URL && IsRevert(fix) && !namesItsTarget(fix):
				found = clue{kind: unnamedRevertAtFix, strength: 1, reason: fmt.Sprintf("The failure ended with a revert in its repository, %s#%d.", fix.Repo, fix.Number)}
			}
		}
	}
	return found
}

func (m *matcher) platform(c *candidate) clue {
	about := platformsIn(c.Repo + " " + c.Subject)
	switch {
	case len(about) == 0 || len(m.platforms) == 0:
		return clue{}
	case !slices.ContainsFunc(m.platforms, func(p string) bool { return slices.Contains(about, p) }):
		return clue{kind: otherPlatform, strength: 1, reason: fmt.Sprintf("It is about %s, where the failure was not seen.", about[0])}
	case len(m.platforms) == 1:
		return clue{kind: samePlatform, strength: 1, reason: fmt.Sprintf("It is about %s, the only platform that showed the failure.", m.platforms[0])}
	}
	return clue{}
}

// harmless weighs what makes a change unlikely to break anything, whatever failed.
func (c *candidate) harmless() clue {
	switch {
	case c.undone:
		return clue{kind: undoneAtOnce, strength: 1, reason: "A change and its revert came in the same payload, and this is one of them."}
	case c.unread && isChore(c.Change):
		return clue{kind: shipsNothing, strength: 1, reason: "Its subject suggests that it changes nothing that runs in a cluster."}
	}
	return clue{}
}
