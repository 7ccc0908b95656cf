package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// Standing says whether a cause is new, and if it is not the payload's, what it is.
type Standing string

// The standings. A change may be behind the first four.
const (
	New            Standing = "new"
	Ongoing        Standing = "ongoing"     // it came with an earlier payload
	Unclear        Standing = "unclear"     // too little history tells
	StepChange     Standing = "step-change" // it began with a change to the step of CI that fails
	Flake          Standing = "flake"
	Infrastructure Standing = "infrastructure"
	Outside        Standing = "outside" // its error is another service's, and no change is tied to it
	Outage         Standing = "outage"
	SourceVersion  Standing = "source-version"
	Rebase         Standing = "rebase" // the kubelet lags behind a Kubernetes rebase until the OS image is rebuilt
)

// A flake has failed this many other payloads within Reach, or passed on retry on them, over at least this long.
const (
	flakePayloads = 3
	flakeAge      = 3 * 24 * time.Hour
)

// widespread is how many blocking jobs a new failure must strike to be no mishap. One of the CI system then puts the payload in doubt.
const widespread = 3

// Cause is a fault, with what its history says.
type Cause struct {
	Fault
	Standing Standing
	Why      string // the standing's reason
	// Regression is the stored one that covers this payload, of which it may be an effect.
	Regression *ci.Regression
	// Tentative is set instead if the cause has a range that too few runs bear out.
	Tentative *ci.Regression
	// ClosedRange is the tentative range, if a result no later than its last good payload lacked the fault.
	// It stays when the cause is excused, and Tentative and Ranges are dropped.
	ClosedRange *ci.Range
	// StepOnset is the rise of a cause beyond the payload, which only a change to CI could explain.
	StepOnset *ci.Regression
	Ranges    []ci.Range // this stream's first
	FixedIn   string     // a later payload of this stream
	Suspects  []ci.Suspect
	Effects   []ci.Signature
	// Beside is the id of a weightier cause that tells the same story, if one does.
	Beside string
	// Conclusions are those that hold for it, oldest first.
	Conclusions []ci.Conclusion

	established bool // the analysis found the rise, and its beginning
	payloads    int  // of this stream that showed it
	external    bool // its error names an outside service
	lasting     bool // the two payloads before showed it too
	worsened    bool // it is an old fault that is more frequent here, by too little to be listed
}

// Recurring reports whether the stream has long had the cause, and no rise of it is listed.
func (c Cause) Recurring() bool { return c.Standing == Flake || c.worsened }

// Open reports whether a change may be behind the cause, and it is not known to be fixed.
func (c Cause) Open() bool {
	return c.FixedIn == "" && (c.Standing == New || c.Standing == Ongoing || c.Standing == Unclear || c.Standing == StepChange)
}

// Assess gives one of the faults that Weigh returns its standing, its range and its suspects.
func (e Evidence) Assess(f Fault, rank Ranker) (Cause, error) {
	record, t := e.Records[f.Signature.ID], e.trend(f)
	c := Cause{Fault: f, Regression: e.regressionOf(f), payloads: t.payloadsShown(), lasting: t.lasting()}
	text := f.Signature.Title + "\n" + record.Excerpt
	c.external = blamesOutside(text)
	// An open outage that struck only this payload cannot be told from a fault of the payload.
	onlyHere := record.Payloads == 0 && c.payloads <= 1
	if g := c.Regression; g != nil && g.Verdict == ci.VerdictOutage && onlyHere && g.Open() && len(g.Streams) == 1 {
		c.Regression = nil
	}
	g := c.Regression
	if g != nil {
		c.adopt(g, e.Payload.Stream)
		c.Why = g.Summary
	}
	newAndWidespread := onlyHere && len(f.Blocked) >= widespread && !c.external && !buildFarmError.MatchString(text)
	switch {
	case g != nil && g.Minor == ci.MinorShift:
		c.Standing, c.Ranges = Flake, nil
	case g != nil && g.Verdict == ci.VerdictOutage:
		c.Standing = Outage
	case g != nil && g.Verdict == ci.VerdictSourceVersion:
		c.Standing = SourceVersion
	case f.Sighted.Phase == ci.PhaseInfrastructure && !newAndWidespread:
		c.Standing, c.Why = Infrastructure, "The CI system failed before the payload was tested."
		c.Suspects, c.Ranges = nil, nil
	case g != nil:
		c.established = slices.ContainsFunc(g.Ranges, func(r ci.Range) bool { return r.LastGood != "" })
		switch {
		case t.shownSince(c.Ranges[0].LastGood), c.Ranges[0].Stream == e.Payload.Stream && ci.TagOrder(c.Ranges[0].FirstBad) < ci.TagOrder(e.Payload.Tag):
			c.Standing = Ongoing
		case c.established:
			c.Standing = New
		default:
			c.Standing = Unclear
		}
	case record.recurs(f) && t.Steady(t.self):
		c.Standing = Flake
		c.Why = fmt.Sprintf("It failed %s within two weeks of this one, and its rate has not risen.", phrase.Count(record.Payloads+record.Later, "other payload"))
	case record.flakes(f) && t.Results[t.self].Witnesses() <= 1 && t.Steady(t.self):
		// A test that often fails its first try will now and then fail its retry too.
		c.Standing = Flake
		c.Why = fmt.Sprintf("It passed on retry on %s in the two weeks before, and failed only one run here.", phrase.Count(record.Flaked, "payload"))
	default:
		if err := e.locate(&c, t, rank); err != nil {
			return c, err
		}
	}
	c.Suspects = slices.DeleteFunc(c.Suspects, func(s ci.Suspect) bool { return e.cameLater(s.Change) })
	if err := e.blameStep(&c, t, rank); err != nil {
		return c, err
	}
	e.excuse(&c, text)
	e.heed(&c, t)
	return c, nil
}

// excuse clears the payload's changes of a cause whose text, or whose onset in other releases, puts the blame elsewhere.
func (e Evidence) excuse(c *Cause, text string) {
	self := ci.TagOf(e.Payload.Tag)
	rebase, awaited := e.awaitedRebase()
	others := e.Records[c.Signature.ID].beganAlsoIn(self.Release)
	// A regression is stored without suspects if it is excused, so one that has some was judged otherwise.
	storedSuspects := c.Regression != nil && c.Regression.ID != 0 && len(c.Regression.Suspects) > 0
	switch {
	case c.Standing != New && c.Standing != Ongoing && c.Standing != Unclear:
		return
	case c.Open() && awaited && versionSkew.MatchString(text+"\n"+strings.Join(c.tests, "\n")):
		c.Standing, c.Why = Rebase, fmt.Sprintf("The kubelet lags behind the Kubernetes rebase, %s, until the OS image is rebuilt.", rebase.Name())
		return
	case c.tied() || storedSuspects:
		return
	case c.external && c.payloads < flakePayloads:
		c.Standing, c.Why = Outside, "The error is that of a service outside the cluster, and no recent change is tied to it."
	case c.Regression == nil && len(others) > 0:
		c.Standing = Outage
		c.Why = fmt.Sprintf("It began within hours in %s too, with no pull request in common, and no recent change is tied to it.", strings.Join(others, " and "))
	default:
		return
	}
	c.StepOnset = cmp.Or(c.Regression, c.Tentative)
	if c.Suspects, c.FixedIn = nil, ""; c.Tentative != nil {
		c.Tentative, c.Ranges = nil, nil
	}
}

// tied reports whether any change has a firm clue.
func (c Cause) tied() bool {
	return slices.ContainsFunc(c.Suspects, func(s ci.Suspect) bool { return s.Clues > 0 })
}

// adopt takes a regression's ranges and suspects, with the range in the given stream first.
func (c *Cause) adopt(g *ci.Regression, stream string) {
	c.Suspects, c.Ranges = slices.Clone(g.Suspects), slices.Clone(g.Ranges)
	at := slices.IndexFunc(c.Ranges, func(r ci.Range) bool { return r.Stream == stream })
	if at < 0 {
		return
	}
	c.Ranges[0], c.Ranges[at] = c.Ranges[at], c.Ranges[0]
	if g.Verdict == ci.VerdictRegression {
		c.FixedIn = c.Ranges[0].FixedIn
	}
}

// MayBeNew reports whether a signature failed other payloads, but none for long before a time.
func (r Record) MayBeNew(at time.Time) bool {
	return r.Payloads+r.Later > 0 && at.Sub(r.FirstSeen) < flakeAge
}

// recurs reports whether a fault failed enough other payloads, over long enough, to be a flake.
func (r Record) recurs(f Fault) bool {
	if len(f.Runs) == 0 || r.Payloads+r.Later < flakePayloads {
		return false
	}
	at := f.Runs[0].StartedAt
	return max(at.Sub(r.FirstSeen), r.LastSeen.Sub(at), r.LastSeen.Sub(r.FirstSeen)) >= flakeAge
}

// flakes reports whether a fault passed on retry on enough earlier payloads, over long enough, to be a flake.
func (r Record) flakes(f Fault) bool {
	return r.Flaked >= flakePayloads && f.Runs[0].StartedAt.Sub(r.FirstFlaked) >= flakeAge
}

// regressionOf returns the stored regression that explains a fault here: its own, or else one of which it is an effect.
func (e Evidence) regressionOf(f Fault) (found *ci.Regression) {
	for i, g := range e.Regressions {
		own := g.Signature.ID == f.Signature.ID
		// An effect has many causes, so this one must be among those that lead its runs.
		effect := slices.Contains(g.Effects, f.Signature) && slices.Contains(f.ledBy, g.Signature.ID)
		if (own || effect && found == nil) && covers(g, e.Payload.Tag, f.starts()...) {
			found = &e.Regressions[i]
		}
	}
	return found
}

func (f Fault) starts() (times []time.Time) {
	for _, run := range f.Runs {
		times = append(times, run.StartedAt)
	}
	return times
}

// covers reports whether a regression explains the failure of a payload's runs that started at some times.
func covers(g ci.Regression, tag string, starts ...time.Time) bool {
	self := ci.TagOf(tag)
	sameRelease := false
	for _, r := range g.Ranges {
		if g.Verdict == ci.VerdictRegression && r.Stream == self.Stream {
			return ci.TagOrder(r.LastGood) < self.Order && (r.FixedIn == "" || self.Order < ci.TagOrder(r.FixedIn))
		}
		sameRelease = sameRelease || strings.HasPrefix(r.FirstBad, self.Release+".")
	}
	if g.Verdict == ci.VerdictRegression && !sameRelease || g.Verdict != ci.VerdictRegression && !slices.Contains(g.Streams, self.Stream) {
		return false
	}
	return slices.ContainsFunc(starts, func(at time.Time) bool { return g.LastedInto(at, at) })
}

// later returns the first payload that surely brought, after this one, a change which passes the test.
// A changelog that starts before this payload may list this payload's own changes.
func (e Evidence) later(test func(ci.Change) bool) string {
	self := ci.TagOrder(e.Payload.Tag)
	for _, n := range e.Stream {
		if !slices.ContainsFunc(n.Changes, test) {
			continue
		}
		spansSelf := n.From != "" && ci.TagOrder(n.From) < self
		if ci.TagOrder(n.Tag) > self && !spansSelf {
			return n.Tag
		}
	}
	return ""
}

func (e Evidence) cameLater(c ci.Change) bool {
	return c.Kind == ci.PullRequest && e.later(func(other ci.Change) bool { return other.URL == c.URL }) != ""
}
