// Package suspect ranks the changes that may have caused a failure. It is pure:
// evidence in, suspects out.
//
// A change starts with a weight for its kind. That is multiplied by how well its
// place fits the onset in every stream, and by each clue that ties it to the
// failure. "None of these" competes with a weight of its own.
package suspect

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Stream is a fault's range in one stream.
type Stream struct {
	Name string
	// Payloads may have introduced it, oldest first. They reach a little beyond the stated range.
	Payloads []Payload
	// Fix holds the changes of the payload that fixed it, and of that payload's neighbours.
	Fix []ci.Change
}

// Payload is one payload that may have introduced a fault.
type Payload struct {
	Tag         string
	Probability float64 // that it introduced the rise
	// Known is false if its changelog is not stored, or if it stands for all earlier payloads too.
	Known   bool
	Changes []ci.Change
	// After is set if the changelog spans pruned payloads: its changes came in any payload after this tag, up to Tag.
	After string
}

// What a change weighs before any evidence.
var kindWeights = map[ci.ChangeKind]float64{ci.PullRequest: 1, ci.OSImage: 2, ci.RebuiltImage: 0.05}

const (
	// unlistedShare is kept for what no changelog lists, such as the cloud and squashed commits, however well a change fits.
	unlistedShare = 0.03
	// elsewhere is the least that a stream's onset leaves of a change, since ranges can be wrong.
	elsewhere = 0.01
	// unsynchronised is the same for an image, which each stream rebuilds at its own time.
	unsynchronised = 0.3

	// untiedProbability is what a change with only weak clues stays below, however many it has.
	untiedProbability = 0.1

	maxSuspects      = 10
	leastProbability = 0.001
)

// A candidate is a change in the range of at least one stream.
type candidate struct {
	ci.Suspect
	fits   map[string]float64 // by stream; 1 in the payload that fits the onset best
	place  float64            // the product over all streams
	words  []word             // of a pull request's subject
	clues  []clue
	undone bool // it came in one payload with its revert, or is that revert
	unread bool // it is a pull request whose diff has not been read
}

// A lineup is the candidates for one fault, with their clues.
type lineup struct {
	candidates []*candidate
	breadth    float64 // how many payloads fit the onset
	read       float64 // the share of the pull requests whose diffs are read
	listed     float64 // the probability that a stored changelog could list the culprit
}

func lineUp(e Evidence) lineup {
	candidates, breadth, unknown := gather(e.Streams)
	if len(candidates) == 0 {
		breadth, unknown = 1, 0 // only changes to CI can be suspects, and no changelog lists those
	}
	candidates = append(candidates, e.Step.candidates(e.Overlaps)...)
	matcher := newMatcher(e, candidates)
	for _, c := range candidates {
		_, read := e.Overlaps[c.URL]
		c.unread = c.Kind == ci.PullRequest && !read
		c.clues = matcher.clues(c)
	}
	return lineup{candidates, breadth, shareRead(candidates), (1 - e.Chance) * (1 - unknown) * (1 - unlistedShare)}
}

// probabilities returns each candidate's, under some weights.
func (l lineup) probabilities(w *weights) []float64 {
	odds, total := make([]float64, len(l.candidates)), 0.0
	for i, c := range l.candidates {
		odds[i] = kindWeights[c.Kind] * c.place
		for _, clue := range c.clues {
			odds[i] *= clue.factor(w)
		}
		total += odds[i]
	}
	for i, c := range l.candidates {
		none, tied := w[unlisted]*l.breadth, c.count(direct) > 0
		// That the other diffs match nothing is no evidence against a change which the failure points at, and whose own is unread.
		if !tied || !c.unread {
			none *= math.Pow(w[allDiffsRead], l.read)
		}
		odds[i] *= l.listed / (total + none)
		if !tied {
			odds[i] = untiedProbability * math.Tanh(odds[i]/untiedProbability)
		}
	}
	return odds
}

// count returns how many of a candidate's clues are at least as strong as a tie.
func (c *candidate) count(least tie) (n int) {
	for _, clue := range c.clues {
		if clue.tie >= least {
			n++
		}
	}
	return n
}

// Rank returns the likeliest culprits first. Their probabilities leave a share for "none of these".
func Rank(e Evidence) []ci.Suspect { return Shortlist(RankAll(e)) }

// RankAll returns every change in the ranges as a suspect, in no order.
func RankAll(e Evidence) []ci.Suspect { return lineUp(e).suspects(e, &used) }

func (l lineup) suspects(e Evidence, w *weights) (suspects []ci.Suspect) {
	for i, probability := range l.probabilities(w) {
		c := l.candidates[i]
		s := ci.Suspect{
			Change: c.Change, Payload: c.Payload, Probability: probability,
			Clues: c.count(firm), Tied: c.count(direct) > 0, PullFacts: e.Pulls[c.URL],
		}
		for _, clue := range c.clues {
			if clue.reason != "" {
				s.Reasons = append(s.Reasons, clue.reason)
			}
			if clue.kind == diffWords && clue.reason != "" {
				s.Quotes = e.Overlaps[c.URL].quotes
			}
			s.Wrote = s.Wrote || clue.kind == wroteIt
		}
		s.Reasons = append(s.Reasons, c.Reasons...)
		suspects = append(suspects, s)
	}
	return suspects
}

// Shortlist orders suspects, likeliest first, and keeps those worth a look.
func Shortlist(suspects []ci.Suspect) []ci.Suspect {
	slices.SortStableFunc(suspects, func(a, b ci.Suspect) int { return cmp.Compare(b.Probability, a.Probability) })
	suspects = slices.DeleteFunc(suspects, func(s ci.Suspect) bool { return s.Probability < leastProbability })
	suspects = suspects[:min(len(suspects), maxSuspects)]
	for i := range suspects {
		// Rounding down keeps the sum below 1, and the last digits from making a stored result look changed.
		suspects[i].Probability = math.Floor(suspects[i].Probability*1e4) / 1e4
	}
	return suspects
}

// Key is the same for one change in every stream.
func Key(c ci.Change) string {
	switch c.Kind {
	case ci.PullRequest:
		return c.URL
	case ci.OSImage:
		return string(c.Kind) + " " + c.URL
	}
	return c.URL + " " + strings.Join(c.Images, ",")
}

// gather intersects the streams' ranges. Breadth is how many payloads fit the
// onset, and unknown the probability of an onset whose changes nobody listed.
// Both are those of the stream that knows most.
func gather(streams []Stream) (candidates []*candidate, breadth, unknown float64) {
	byKey := map[string]*candidate{}
	unknownIn := make([]float64, len(streams))
	breadth, unknown = math.Inf(1), 1
	for i, stream := range streams {
		best, sum := 0.0, 0.0
		for _, payload := range stream.Payloads {
			best, sum = max(best, payload.likelihood()), sum+payload.likelihood()
			if !payload.Known {
				unknownIn[i] += payload.Probability
			}
		}
		if best == 0 {
			unknownIn[i] = 1
			continue
		}
		breadth, unknown = min(breadth, sum/best), min(unknown, unknownIn[i])
		for _, payload := range stream.Payloads {
			fit := payload.likelihood() / best
			if fit == 0 {
				continue
			}
			for _, change := range payload.Changes {
				c := byKey[Key(change)]
				if c == nil {
					c = &candidate{Suspect: ci.Suspect{Change: change, Payload: payload.Tag}, fits: map[string]float64{}}
					c.undone = undone(change, payload.Changes)
					byKey[Key(change)], candidates = c, append(candidates, c)
				}
				if _, again := c.fits[stream.Name]; !again {
					c.Reasons = append(c.Reasons, payload.reason())
				}
				c.fits[stream.Name] = max(c.fits[stream.Name], fit)
			}
		}
	}
	for _, c := range candidates {
		c.intersect(streams, unknownIn)
	}
	return candidates, breadth, unknown
}

func (p Payload) reason() string {
	if p.After != "" {
		return fmt.Sprintf("It came after %s and no later than %s. Payloads between them were pruned, so no changelog says with which.", p.After, p.Tag)
	}
	// In words, since a figure here would be taken for the suspect's own probability.
	brought := "may have brought"
	if p.Probability > 0.5 {
		brought = "most likely brought"
	}
	return fmt.Sprintf("It came with %s, which %s the failure.", p.Tag, brought)
}

// likelihood is how well one change in the payload fits the onset. The onset's
// probability already favours a payload with many pull requests.
func (p Payload) likelihood() float64 {
	if !p.Known {
		return 0
	}
	pulls := 0
	for _, c := range p.Changes {
		if c.Kind == ci.PullRequest {
			pulls++
		}
	}
	return p.Probability / float64(max(pulls, 1))
}

func (c *candidate) intersect(streams []Stream, unknownIn []float64) {
	c.place = 1
	for i, stream := range streams {
		fit, held := c.fits[stream.Name]
		switch {
		case held:
			c.place *= max(fit, elsewhere)
		case c.Kind != ci.PullRequest:
			c.place *= max(unsynchronised, unknownIn[i])
		default:
			c.place *= max(elsewhere, unknownIn[i])
			if unknownIn[i] < 0.5 {
				c.Reasons = append(c.Reasons, fmt.Sprintf("The range in %s lacks it, though one merge reaches both streams.", stream.Name))
			}
		}
	}
}
