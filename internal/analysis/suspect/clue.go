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
	Streams   []Stream
	// Sightings are the runs that showed the signature before the rise.
	Sightings []ci.Sighting
	// Chance is the probability that no change caused the failures at all.
	Chance float64
}

// Each factor is how much likelier its clue is for the culprit than for a bystander.
const (
	// A word of the subject that no other change has, in the failure's title or test, or only in its excerpt.
	headlineWordFactor = 4
	excerptWordFactor  = 2
	maxWordsFactor     = 40
	firmWordsFactor    = 4

	presubmitFactor     = 60
	revertFactor        = 200
	unnamedRevertFactor = 5
	undoneFactor        = 0.05
	samePlatformFactor  = 2
	otherPlatformFactor = 0.2
	// A subject is only a hint of what a change touches, so this stays mild.
	choreFactor = 0.5
)

// A clue is one piece of evidence for or against a change.
type clue struct {
	factor float64
	reason string
	firm   bool // it could carry a revert
}

// A matcher holds the evidence in the form in which many changes are matched against it.
type matcher struct {
	Evidence
	hints     []hint
	words     map[string]float64 // the failure's, each with its factor
	platforms []string           // of all its jobs; nil if one has none

	inRepo   map[string]float64 // how many candidates each repository has, by their fit
	withWord map[string]int     // how many candidates' subjects have each word
}

func newMatcher(e Evidence, candidates []*candidate) *matcher {
	m := &matcher{
		Evidence: e, hints: hintsOf(e), platforms: jobPlatforms(e.Jobs),
		words: map[string]float64{}, inRepo: map[string]float64{}, withWord: map[string]int{},
	}
	for _, w := range words(e.Excerpt) {
		m.words[w.stem] = excerptWordFactor
	}
	for _, w := range words(e.Signature.Title + "\n" + strings.Join(e.Tests, "\n")) {
		m.words[w.stem] = headlineWordFactor
	}
	for _, c := range candidates {
		if c.Kind == ci.PullRequest {
			m.inRepo[c.Repo] += c.place
			for _, w := range words(c.Subject) {
				m.withWord[w.stem]++
			}
		}
	}
	return m
}

// clues returns what speaks for and against a change, the weightiest first.
func (m *matcher) clues(c *candidate) []clue {
	found := []clue{m.ownership(c)}
	if c.Kind == ci.PullRequest {
		found = append(found, m.revert(c), m.presubmit(c), m.wording(c), m.platform(c), harmless(c))
	}
	found = slices.DeleteFunc(found, func(c clue) bool { return c.factor == 0 })
	slices.SortStableFunc(found, func(a, b clue) int { return cmp.Compare(b.factor, a.factor) })
	return found
}

// ownership weighs the best hint that names the change. A hint points at a repository,
// so the repository's pull requests share its weight.
func (m *matcher) ownership(c *candidate) clue {
	names := namesOf(c.Change)
	var best hint
	for _, h := range m.hints {
		if h.factor > best.factor && slices.Contains(names, h.name) {
			best = h
		}
	}
	if best.factor == 0 {
		return clue{}
	}
	rivals := 1.0
	if c.Kind == ci.PullRequest {
		rivals = max(1, m.inRepo[c.Repo])
	}
	return clue{1 + best.factor/rivals, best.reason, best.factor >= operandFactor}
}

// wording weighs the words that a subject shares with the failure. One that many subjects have says little.
func (m *matcher) wording(c *candidate) clue {
	own := words(c.Repo + " " + strings.Join(c.Images, " "))
	factor := 1.0
	var shared []string
	for _, w := range words(c.Subject) {
		// The repository's own name is ownership's clue, and must not count twice.
		if m.words[w.stem] > 0 && !slices.ContainsFunc(own, func(o word) bool { return o.stem == w.stem }) {
			factor *= 1 + (m.words[w.stem]-1)/math.Sqrt(float64(m.withWord[w.stem]))
			shared = append(shared, "“"+w.text+"”")
		}
	}
	if shared == nil {
		return clue{}
	}
	return clue{min(factor, maxWordsFactor), "Its subject shares " + strings.Join(shared, ", ") + " with the failure.", factor >= firmWordsFactor}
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
	return clue{
		1 + presubmitFactor*min(with, 1)*share*share,
		fmt.Sprintf("Before it merged, a run that held it showed the failure: %s.", first.RunKey),
		with >= 1 && share > 0.5,
	}
}

// revert looks for the change's revert where the failure ended.
func (m *matcher) revert(c *candidate) (found clue) {
	for _, stream := range m.Streams {
		for _, fix := range stream.Fix {
			switch {
			case Reverts(fix, c.Change):
				return clue{revertFactor, fmt.Sprintf("The failure ended when %s#%d reverted it.", fix.Repo, fix.Number), true}
			case fix.Repo == c.Repo && fix.URL != c.URL && IsRevert(fix) && !namesItsTarget(fix):
				found = clue{unnamedRevertFactor, fmt.Sprintf("The failure ended with a revert in its repository, %s#%d.", fix.Repo, fix.Number), false}
			}
		}
	}
	return found
}

func (m *matcher) platform(c *candidate) clue {
	named := platformsIn(c.Repo + " " + c.Subject)
	switch {
	case len(named) == 0 || len(m.platforms) == 0:
		return clue{}
	case !slices.ContainsFunc(m.platforms, func(p string) bool { return slices.Contains(named, p) }):
		return clue{factor: otherPlatformFactor, reason: fmt.Sprintf("It is about %s, where the failure was not seen.", named[0])}
	case len(m.platforms) == 1:
		return clue{factor: samePlatformFactor, reason: fmt.Sprintf("It is about %s, the only platform that showed the failure.", m.platforms[0])}
	}
	return clue{}
}

// harmless weighs what makes a change unlikely to break anything, whatever failed.
func harmless(c *candidate) clue {
	switch {
	case c.undone:
		return clue{factor: undoneFactor, reason: "A change and its revert came in the same payload, and this is one of them."}
	case isChore(c.Change):
		return clue{factor: choreFactor, reason: "Its subject suggests that it changes nothing that runs in a cluster."}
	}
	return clue{}
}
