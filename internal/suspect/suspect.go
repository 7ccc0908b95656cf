// Package suspect ranks the changes that may have caused a regression. It is
// pure: evidence in, suspects out.
package suspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Evidence is what is known about one regression.
type Evidence struct {
	Signature ci.Signature
	Excerpt   string   // of one of its failures
	Tests     []string // the names of the tests that it failed
	Streams   []Stream
	// Sightings are the presubmits that showed the signature before the rise.
	Sightings []ci.Sighting
}

// Stream is a regression's range in one stream.
type Stream struct {
	Name string
	// Payloads may have introduced it, oldest first. They reach a little beyond the stated range.
	Payloads []Payload
	// Fix holds the changes of the payload that fixed it, and of that payload's neighbours.
	Fix []ci.Change
}

// Payload is one payload that may have introduced a regression.
type Payload struct {
	Tag         string
	BuiltAt     time.Time // zero if its tag has no time
	Probability float64   // that it introduced the rise
	Known       bool      // whether its changelog is stored
	Changes     []ci.Change
}

const (
	// The weights of a change, beside 1 for an unrelated pull request.
	componentWeight = 40
	imageWeight     = 0.3
	// unlistedWeight stands for what no changelog lists: CI configuration, the cloud, the tests' own images.
	unlistedWeight = 2
	// elsewhere is the factor for a change that another stream's range does not hold.
	elsewhere   = 0.02
	maxSuspects = 10
)

// Rank returns the likeliest culprits first. Their probabilities leave a share for "none of these".
func Rank(e Evidence) []ci.Suspect {
	type candidate struct {
		ci.Suspect
		onset map[string]float64 // by stream
	}
	var (
		candidates []*candidate
		byURL      = map[string]*candidate{}
		unlisted   = float64(unlistedWeight)
	)
	for _, stream := range e.Streams {
		for _, payload := range stream.Payloads {
			for _, change := range payload.Changes {
				c := byURL[change.URL]
				if c == nil {
					c = &candidate{ci.Suspect{Change: change, Payload: payload.Tag}, map[string]float64{}}
					byURL[change.URL] = c
					candidates = append(candidates, c)
				}
				c.onset[stream.Name] += payload.Probability
				c.Reasons = append(c.Reasons, fmt.Sprintf("It came with %s, which introduced the rise with probability %.0f%%.",
					payload.Tag, 100*payload.Probability))
			}
		}
	}

	total := unlisted
	suspects := make([]ci.Suspect, 0, len(candidates))
	for _, c := range candidates {
		c.Probability = 1
		if c.Kind != ci.PullRequest {
			c.Probability = imageWeight
		}
		for _, stream := range e.Streams {
			c.Probability *= max(c.onset[stream.Name], elsewhere)
		}
		if builds(c.Change, e.Signature.Component) {
			c.Probability *= componentWeight
			c.Reasons = append(c.Reasons, fmt.Sprintf("It changes %s, the component that failed.", e.Signature.Component))
		}
		total += c.Probability
		suspects = append(suspects, c.Suspect)
	}
	for i := range suspects {
		suspects[i].Probability /= total
	}
	slices.SortStableFunc(suspects, func(a, b ci.Suspect) int { return cmp.Compare(b.Probability, a.Probability) })
	return suspects[:min(len(suspects), maxSuspects)]
}

// builds reports whether the change's repository or one of its images is named after the component.
func builds(c ci.Change, component string) bool {
	return component != "" && slices.ContainsFunc(append([]string{c.Repo}, c.Images...), func(name string) bool {
		return strings.Contains(name, component)
	})
}
