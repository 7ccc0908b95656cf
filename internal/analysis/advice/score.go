package advice

import (
	"fmt"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Kept is the advice on a payload as it stood when the payload was accepted or rejected. It is stored as JSON.
type Kept struct {
	Payload string          `json:"payload"`
	Phase   ci.PayloadPhase `json:"phase"`
	At      time.Time       `json:"at"`
	Advice  ci.Advice       `json:"advice"`
	Summary string          `json:"summary"`
	// Named is the change to revert or to start with, if the advice has one. It is blamed for the signature NamedFor.
	Named    *ci.Suspect `json:"named,omitempty"`
	NamedFor string      `json:"named_for,omitempty"`
	// Aided says that the advice rested on a person's conclusion, and so tells nothing of the analysis.
	Aided  bool        `json:"aided,omitempty"`
	Causes []KeptCause `json:"causes,omitempty"` // the blocking ones, the weightiest first
	Cures  []Cure      `json:"-"`                // found later
}

// KeptCause is a blocking cause in kept advice. One without a signature stands for the unread jobs.
type KeptCause struct {
	Signature string `json:"signature"`
	// From is the earliest payload that may have brought it.
	From string `json:"from"`
	// Spared says that the advice knew of a change behind it, and saw no need for a revert.
	Spared bool `json:"spared,omitempty"`
}

// Cure is a revert with which a cause ended.
type Cure struct {
	Signature string     `json:"signature"`
	Culprit   ci.Suspect `json:"culprit"`
	Payload   string     `json:"payload"` // the first that held the revert
}

// SignatureFields points to each place that holds a signature's id, so that the ids can follow their failures.
func (k *Kept) SignatureFields() []*string {
	fields := []*string{&k.NamedFor}
	for i := range k.Causes {
		fields = append(fields, &k.Causes[i].Signature)
	}
	for i := range k.Cures {
		fields = append(fields, &k.Cures[i].Signature)
	}
	return fields
}

// Keep returns what must be remembered of an answer to score it later.
func (e Evidence) Keep(a Answer) Kept {
	k := Kept{Payload: e.Payload.Tag, Phase: e.Payload.Phase, At: e.Now, Advice: a.Advice, Summary: a.Summary, Aided: len(a.weighedConclusions()) > 0}
	if c, _, found := a.Blamed(); found {
		k.Named, k.NamedFor = &ci.Suspect{Change: c.Suspects[0].Change, Probability: c.Suspects[0].Probability}, c.Signature.ID
	}
	blocking, _ := a.Blocking()
	for _, c := range blocking {
		g, _ := e.Rise(c)
		k.Causes = append(k.Causes, KeptCause{
			Signature: c.Signature.ID, From: g.Ranges[0].Onset[0].Payload,
			Spared: c.FixedIn != "" || c.Standing == SourceVersion || c.Standing == Rebase,
		})
	}
	if len(a.Unread) > 0 {
		k.Causes = append(k.Causes, KeptCause{})
	}
	return k
}

// Rise returns a cause's regression with only its range in this stream, and what the payload's own
// runs say of the failure. A cause without such a range, as a flake is, gets that of the payload alone.
func (e Evidence) Rise(c Cause) (ci.Regression, suspect.Evidence) {
	g := ci.Regression{Signature: c.Signature, BeganAt: c.Runs[0].StartedAt, Chance: 0.5}
	rng := ci.Range{Stream: e.Payload.Stream, FirstBad: e.Payload.Tag, Onset: []ci.Onset{{Payload: e.Payload.Tag, Probability: 1}}}
	if rise := c.rise(); rise != nil {
		for _, own := range rise.Ranges {
			if own.Onset = own.Candidates(); own.Stream == e.Payload.Stream && len(own.Onset) > 0 {
				g, rng = *rise, own
			}
		}
	}
	g.Ranges = []ci.Range{rng}
	return g, suspect.Evidence{Excerpt: e.Records[c.Signature.ID].Excerpt, Tests: c.tests, Jobs: c.jobs}
}

// Mark says how kept advice turned out.
type Mark string

// The marks.
const (
	Right     Mark = "right"
	Wrong     Mark = "wrong"
	Unsettled Mark = "unsettled"
	Unscored  Mark = "unscored" // it rested on a conclusion, or nothing had failed
)

// Score is kept advice with its mark.
type Score struct {
	Kept
	Mark Mark
	Why  string
}

// A finding is what has since been learnt of a kept cause.
type finding struct {
	KeptCause
	ruling
	culprit *ci.Suspect
	why     string // empty if neither a culprit nor an outage is known
}

// Trivial reports whether nothing had failed the payload, so that its advice could not be wrong.
func (k Kept) Trivial() bool { return k.Phase == ci.Accepted && len(k.Causes) == 0 }

// DrawnOn returns those of some conclusions that were drawn on the payload itself, about one of its causes.
func (k Kept) DrawnOn(cause KeptCause, conclusions []ci.Conclusion) []ci.Conclusion {
	return slices.DeleteFunc(slices.Clone(conclusions), func(c ci.Conclusion) bool { return !drawnOn(c, k.Payload, cause.Signature, true) })
}

// find prefers a person's word to a revert.
func (k Kept) find(cause KeptCause, conclusions []ci.Conclusion) finding {
	f := finding{KeptCause: cause, ruling: rulingOf(conclusions)}
	at := slices.IndexFunc(k.Cures, func(c Cure) bool { return c.Signature == cause.Signature && f.clearing(c.Culprit.Change) == nil })
	switch {
	case f.decided != nil:
		f.culprit, f.why = f.decided.Suspect, f.decided.Sentence()
	case at >= 0:
		cure := k.Cures[at]
		f.culprit, f.why = &cure.Culprit, fmt.Sprintf("The failure ended when %s reverted %s.", cure.Payload, cure.Culprit.Name())
	}
	return f
}

// Culprit returns the change that a person or a revert has shown to be behind a cause. It is known and nil for a declared outage.
func (k Kept) Culprit(c Cause) (culprit *ci.Suspect, known bool) {
	f := k.find(KeptCause{Signature: c.Signature.ID}, c.Conclusions)
	return f.culprit, f.why != ""
}

// Score marks the advice by its cures, and by the conclusions that hold for each of its causes, by signature.
func (k Kept) Score(conclusions map[string][]ci.Conclusion) Score {
	findings := make([]finding, len(k.Causes))
	for i, cause := range k.Causes {
		findings[i] = k.find(cause, conclusions[cause.Signature])
	}
	s := Score{Kept: k}
	switch {
	case k.Trivial():
		s.Mark, s.Why = Unscored, "No blocking job had failed."
	case k.Aided:
		s.Mark, s.Why = Unscored, "It rested on a person's conclusion."
	case k.Named != nil:
		s.Mark, s.Why = k.markSuspect(findings)
	default:
		s.Mark, s.Why = k.markCall(findings)
	}
	if s.Mark == Unsettled {
		s.Why = "No conclusion or revert has settled it."
	}
	return s
}

// markSuspect marks advice that named a change.
func (k Kept) markSuspect(findings []finding) (Mark, string) {
	for _, f := range findings {
		if f.culprit != nil && same(f.culprit.Change, k.Named.Change) {
			return Right, f.why
		}
	}
	for _, f := range findings {
		switch cleared := f.clearing(k.Named.Change); {
		case f.Signature != k.NamedFor:
		case f.why != "":
			return Wrong, f.why
		case cleared != nil:
			return Wrong, cleared.Sentence()
		}
	}
	return Unsettled, ""
}

// markCall marks advice that named no change, by whether there was one to look for.
func (k Kept) markCall(findings []finding) (Mark, string) {
	ifCulprit, ifNone := Right, Wrong
	if k.Advice == ci.RevertNothing {
		ifCulprit, ifNone = Wrong, Right
	}
	if at := slices.IndexFunc(findings, func(f finding) bool { return f.culprit != nil && !f.Spared }); at >= 0 {
		return ifCulprit, findings[at].why
	}
	if len(findings) == 0 || slices.ContainsFunc(findings, func(f finding) bool { return f.why == "" }) {
		return Unsettled, ""
	}
	return ifNone, findings[0].why
}

// Tally counts the marks of one kind of advice.
type Tally struct {
	Advice ci.Advice
	Named  bool // the advice named a change
	Marks  map[Mark]int
}

// Tallies counts scores by their kind of advice. Advice that names a change can fail in more ways, so it is counted apart.
func Tallies(scores []Score) []Tally {
	tallies := []Tally{{Advice: ci.Revert, Named: true}, {Advice: ci.Investigate, Named: true}, {Advice: ci.Investigate}, {Advice: ci.RevertNothing}}
	for i, t := range tallies {
		tallies[i].Marks = map[Mark]int{}
		for _, s := range scores {
			if s.Advice == t.Advice && (s.Named != nil) == t.Named {
				tallies[i].Marks[s.Mark]++
			}
		}
	}
	return tallies
}
