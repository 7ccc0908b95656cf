package advice

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// Standing says whether a cause is new, and if it is not the payload's, what it is.
type Standing string

// The standings. A change in the stream may be behind the first three.
const (
	New            Standing = "new"
	Ongoing        Standing = "ongoing" // it came with an earlier payload
	Unclear        Standing = "unclear" // too little history tells
	Flake          Standing = "flake"
	Infrastructure Standing = "infrastructure"
	Outside        Standing = "outside" // its error is another service's, and no change is tied to it
	Outage         Standing = "outage"
	SourceVersion  Standing = "source-version"
)

// A flake has failed this many other payloads, the first of them this long before.
const (
	flakePayloads = 3
	flakeAge      = 3 * 24 * time.Hour
)

// widespread is how many blocking jobs a new failure of the CI system must strike to put the payload in doubt.
const widespread = 3

// Cause is a fault, with what its history says.
type Cause struct {
	Fault
	Standing Standing
	Why      string // the standing's reason
	// Regression is the stored one that covers this payload, of which it may be an effect.
	Regression *ci.Regression
	Ranges     []ci.Range // this stream's first
	FixedIn    string     // a later payload of this stream
	Suspects   []ci.Suspect
	Effects    []ci.Signature
	// Beside is the id of a weightier cause that tells the same story, if one does.
	Beside string

	established bool // the analysis found the rise, and its beginning
	payloads    int  // of this stream that showed it
	external    bool // its error names an outside service
}

// Open reports whether a change in the stream may be behind the cause, and it is not known to be fixed.
func (c Cause) Open() bool {
	return c.FixedIn == "" && (c.Standing == New || c.Standing == Ongoing || c.Standing == Unclear)
}

func (e Evidence) assess(f Fault) Cause {
	record, h := e.Records[f.Signature.ID], e.history(f)
	c := Cause{Fault: f, Regression: e.regressionOf(f), payloads: h.payloadsShown()}
	c.external = blamesOutside(f.Signature.Title + "\n" + record.Excerpt)
	// What struck only this payload, and has not ended, may be the payload's fault however it looks.
	onlyHere := record.Payloads == 0 && c.payloads <= 1
	if g := c.Regression; g != nil && g.Verdict == ci.VerdictOutage && onlyHere && g.Open() && len(g.Streams) == 1 {
		c.Regression = nil
	}
	if g := c.Regression; g != nil {
		c.Why, c.Suspects, c.Ranges = g.Summary, slices.Clone(g.Suspects), slices.Clone(g.Ranges)
		if at := slices.IndexFunc(c.Ranges, func(r ci.Range) bool { return r.Stream == e.Payload.Stream }); at >= 0 {
			c.Ranges[0], c.Ranges[at] = c.Ranges[at], c.Ranges[0]
		}
	}
	switch g := c.Regression; {
	case g != nil && g.Verdict == ci.VerdictOutage:
		c.Standing = Outage
	case g != nil && g.Verdict == ci.VerdictSourceVersion:
		c.Standing = SourceVersion
	case f.phase == ci.PhaseInfrastructure && (!onlyHere || len(f.Blocked) < widespread):
		c.Standing, c.Why = Infrastructure, "The CI system failed before the payload was tested."
		c.Suspects, c.Ranges = nil, nil
	case g != nil && slices.ContainsFunc(g.Ranges, func(r ci.Range) bool { return r.LastGood != "" }):
		c.Standing, c.established = New, true
		if h.shownSince(c.Ranges[0].LastGood) {
			c.Standing = Ongoing
		}
	case g == nil && len(f.Runs) > 0 && record.Payloads >= flakePayloads && f.Runs[0].StartedAt.Sub(record.FirstSeen) >= flakeAge && h.steady():
		c.Standing = Flake
		c.Why = fmt.Sprintf("It failed %s in the two weeks before, and its rate has not risen.", phrase.Count(record.Payloads, "other payload"))
	default:
		e.locate(&c, h, record)
	}
	if g := c.Regression; g != nil && g.Verdict == ci.VerdictRegression && len(c.Ranges) > 0 && c.Ranges[0].Stream == e.Payload.Stream {
		c.FixedIn = c.Ranges[0].FixedIn
	}
	c.Suspects = slices.DeleteFunc(c.Suspects, func(s ci.Suspect) bool { return e.cameLater(s.Change) })

	tied := slices.ContainsFunc(c.Suspects, func(s ci.Suspect) bool { return s.Clues > 0 })
	if c.Open() && c.external && !tied && c.payloads < flakePayloads {
		c.Standing, c.Why = Outside, "The error is that of a service outside the cluster, and no change in the range is tied to it."
		c.Suspects = nil
	}
	return c
}

// locate assesses a cause from the stream's recent runs and job results alone.
func (e Evidence) locate(c *Cause, h history, record Record) {
	previous, failedUnread := h.previous()
	switch {
	case c.Regression != nil && h.shownSince(""):
		c.Standing = Ongoing
	case h.shownSince("") && !h.steady():
		c.Standing, c.Why = Ongoing, "Earlier payloads of this stream showed it too, and its rate has risen."
	case record.Payloads > 0 || h.shownSince(""):
		c.Standing = Unclear
		c.Why = fmt.Sprintf("It failed %s shortly before: too few, or too recently, to call it a flake.", phrase.Count(max(record.Payloads, 1), "other payload"))
	case previous == "":
		c.Standing, c.Why = Unclear, "No earlier result of its jobs is stored, so nothing says whether it is new."
	case failedUnread:
		c.Standing, c.Why = Unclear, fmt.Sprintf("Its jobs failed on %s too, and nothing stored says why.", previous)
	default:
		c.Standing, c.Why = New, fmt.Sprintf("Its jobs did not show it on %s, and no stored run did in the two weeks before.", previous)
	}

	rng, stream := h.onset()
	if c.Regression == nil {
		c.Ranges = []ci.Range{rng}
	}
	c.Suspects = suspect.Rank(suspect.Evidence{
		Signature: c.Signature, Excerpt: record.Excerpt, Tests: c.tests, Jobs: c.jobs,
		Streams: []suspect.Stream{stream}, Sightings: record.Sightings,
	})
	// Half of the failures that one run shows are chance. An aggregator speaks for several runs.
	runs := 0
	for _, run := range c.Runs {
		if runs++; run.Aggregator {
			runs += 2
		}
	}
	for i := range c.Suspects {
		c.Suspects[i].Probability *= 1 - math.Pow(0.5, float64(max(runs, 1)))
	}
	c.Suspects = suspect.Shortlist(c.Suspects)
}

// regressionOf returns the stored regression that explains a fault here: its own, or else one of which it is an effect.
func (e Evidence) regressionOf(f Fault) (found *ci.Regression) {
	for i, g := range e.Regressions {
		own := g.Signature.ID == f.Signature.ID
		// An effect has many causes, so this one must be among those that lead its runs.
		effect := slices.Contains(g.Effects, f.Signature) && slices.Contains(f.leads, g.Signature.ID)
		if (own || effect && found == nil) && e.covers(g, f) {
			found = &e.Regressions[i]
		}
	}
	return found
}

func (e Evidence) covers(g ci.Regression, f Fault) bool {
	self, _ := ci.ParseTag(e.Payload.Tag)
	sameRelease := false
	for _, r := range g.Ranges {
		if g.Verdict == ci.VerdictRegression && r.Stream == self.Stream {
			return order(r.LastGood) < self.Order && (r.FixedIn == "" || self.Order < order(r.FixedIn))
		}
		sameRelease = sameRelease || strings.HasPrefix(r.FirstBad, self.Release+".")
	}
	if g.Verdict == ci.VerdictRegression && !sameRelease || g.Verdict != ci.VerdictRegression && !slices.Contains(g.Streams, self.Stream) {
		return false
	}
	return slices.ContainsFunc(f.Runs, func(r Run) bool {
		return !r.StartedAt.Before(g.BeganAt) && (g.Open() || !r.StartedAt.After(g.EndedAt))
	})
}

// later returns the first payload after this one that has a change which passes the test.
func (e Evidence) later(test func(ci.Change) bool) string {
	self := order(e.Payload.Tag)
	for _, n := range e.Stream {
		if order(n.Tag) > self && slices.ContainsFunc(n.Changes, test) {
			return n.Tag
		}
	}
	return ""
}

func (e Evidence) cameLater(c ci.Change) bool {
	return c.Kind == ci.PullRequest && e.later(func(other ci.Change) bool { return other.URL == c.URL }) != ""
}
