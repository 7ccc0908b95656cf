package signatures

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	suggestionsPerKind = 3
	// minLikeness is the share of their words that two similar titles have in common.
	minLikeness = 0.5
)

// A candidate is a bug to suggest. Its details are zero unless a search gave them.
type candidate struct {
	ci.Bug
	reason string
}

// suggest adds the bugs that a person may want to link, the likeliest kind first.
func (r Views) suggest(ctx context.Context, sig ci.Signature, search bool, out *view.SignatureBugs) error {
	links, err := r.Store.LinkedSignatures(ctx, time.Time{})
	if err != nil {
		return err
	}
	regressions, err := r.Store.Regressions(ctx, store.RegressionFilter{Signatures: []string{sig.ID}, WithEffects: true, Limit: 1})
	if err != nil {
		return err
	}
	candidates := slices.Concat(similarCandidates(sig, links, regressions), suspectCandidates(regressions))
	if search && r.Trackers != nil {
		bounded, cancel := context.WithTimeout(ctx, base.TrackerPatience)
		defer cancel()
		for _, hits := range r.Trackers.Search(bounded, tracker.Query{Text: sig.Title}) {
			if hits.Problem != "" {
				out.Unsearched = append(out.Unsearched, hits.Problem)
			}
			for _, bug := range hits.Bugs {
				candidates = append(candidates, candidate{bug, "Found by searching " + hits.Tracker.Name() + "."})
			}
		}
	}

	seen := map[string]bool{}
	for _, bug := range out.Bugs {
		seen[bug.Key], seen[bug.End().Key] = true, true
	}
	stored, err := r.Store.Bugs(ctx, view.Map(candidates, func(c candidate) string { return c.Key }))
	for _, c := range candidates {
		if bug, ok := stored[c.Key]; ok && c.Lookup != ci.LookupFound {
			c.Bug = bug.End()
		}
		if !seen[c.Key] {
			seen[c.Key] = true
			out.Suggestions = append(out.Suggestions, view.BugSuggestion{Bug: r.BugView(c.Bug), Reason: c.reason})
		}
	}
	return err
}

func candidateFor(key, reason string) (candidate, bool) {
	ref, ok := bugref.FromKey(key)
	return candidate{ci.Bug{BugRef: ref, Lookup: ci.LookupPending}, reason}, ok
}

// similarCandidates are the bugs of signatures that rose with this one, or that read like it.
func similarCandidates(sig ci.Signature, links []store.LinkedSignature, regressions []ci.Regression) []candidate {
	together := map[string]bool{}
	for _, r := range regressions {
		together[r.Signature.ID] = true
		for _, effect := range r.Effects {
			together[effect.ID] = true
		}
	}
	words, scores := titleWords(sig.Title), map[string]float64{}
	for _, link := range links {
		if scores[link.ID] = likeness(words, titleWords(link.Title)); together[link.ID] {
			scores[link.ID]++
		}
	}
	links = slices.DeleteFunc(slices.Clone(links), func(l store.LinkedSignature) bool { return l.ID == sig.ID || scores[l.ID] < minLikeness })
	slices.SortStableFunc(links, func(a, b store.LinkedSignature) int { return cmp.Compare(scores[b.ID], scores[a.ID]) })

	var candidates []candidate
	for _, link := range links[:min(len(links), suggestionsPerKind)] {
		reason := "Linked to a similar signature: "
		if together[link.ID] {
			reason = "Linked to a signature that rose with this one: "
		}
		if c, ok := candidateFor(link.Key, reason+phrase.Clip(link.Title, 120)); ok {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

var titleWord = regexp.MustCompile(`<\w+>|\pL{3,}`)

// titleWords returns the distinct words of a title, without the placeholders for masked values.
func titleWords(title string) []string {
	words := slices.DeleteFunc(titleWord.FindAllString(strings.ToLower(title), -1), func(w string) bool { return w[0] == '<' })
	slices.Sort(words)
	return slices.Compact(words)
}

// likeness is the Jaccard index of two sorted sets.
func likeness(a, b []string) float64 {
	common := 0
	for _, word := range a {
		if _, found := slices.BinarySearch(b, word); found {
			common++
		}
	}
	return float64(common) / float64(max(1, len(a)+len(b)-common))
}

// suspectCandidates are the bugs named by the suspects that stand out.
func suspectCandidates(regressions []ci.Regression) []candidate {
	var candidates []candidate
	for _, r := range regressions {
		for _, suspect := range r.Suspects {
			if !suspect.StandsOut() {
				continue
			}
			reason := fmt.Sprintf("Named by the suspect %s (%s): %s", suspect.Name(), phrase.Probability(suspect.Probability), phrase.Clip(suspect.Subject, 120))
			for _, key := range suspect.Bugs {
				if c, ok := candidateFor(key, reason); ok {
					candidates = append(candidates, c)
				}
			}
		}
	}
	return candidates[:min(len(candidates), suggestionsPerKind)]
}
