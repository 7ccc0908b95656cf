package advice

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// A ruling is what the conclusions on one cause come to.
type ruling struct {
	decided *ci.Conclusion // the latest confirmation or outage
	cleared []ci.Conclusion
}

// rulingOf reads conclusions, oldest first. Where two contradict each other, the later holds.
func rulingOf(conclusions []ci.Conclusion) (r ruling) {
	for _, c := range conclusions {
		if c.Suspect != nil {
			r.cleared = slices.DeleteFunc(r.cleared, func(earlier ci.Conclusion) bool { return same(earlier.Suspect.Change, c.Suspect.Change) })
		}
		switch c.Kind {
		case ci.ConfirmSuspect, ci.DeclareOutage:
			r.decided = &c
		case ci.ClearSuspect:
			if r.cleared = append(r.cleared, c); r.confirms() && same(r.decided.Suspect.Change, c.Suspect.Change) {
				r.decided = nil
			}
		}
	}
	return r
}

func same(a, b ci.Change) bool { return suspect.Key(a) == suspect.Key(b) }

func (r ruling) confirms() bool { return r.decided != nil && r.decided.Kind == ci.ConfirmSuspect }

func (r ruling) outage() bool { return r.decided != nil && r.decided.Kind == ci.DeclareOutage }

// clearing returns the conclusion that cleared a change, or nil.
func (r ruling) clearing(change ci.Change) *ci.Conclusion {
	if at := slices.IndexFunc(r.cleared, func(c ci.Conclusion) bool { return same(c.Suspect.Change, change) }); at >= 0 {
		return &r.cleared[at]
	}
	return nil
}

// suspects returns what is left of a ranking. Doing it again changes nothing.
func (r ruling) suspects(ranked []ci.Suspect) []ci.Suspect {
	if r.outage() {
		return nil
	}
	if r.confirms() {
		s := *r.decided.Suspect
		if at := slices.IndexFunc(ranked, func(other ci.Suspect) bool { return same(other.Change, s.Change) }); at >= 0 {
			s = ranked[at]
		}
		if s.ConfirmedBy == "" {
			s.Reasons = append([]string{r.decided.Sentence()}, s.Reasons...)
		}
		s.Probability, s.ConfirmedBy = 1, r.decided.Actor
		return []ci.Suspect{s}
	}
	var left []ci.Suspect
	share := 1.0
	for _, s := range ranked {
		if r.clearing(s.Change) != nil {
			share -= s.Probability
		} else {
			left = append(left, s)
		}
	}
	if len(left) == len(ranked) {
		return ranked
	}
	// A change without a clue gains nothing: clearing another is no evidence against it.
	for i, s := range left {
		if s.Tied {
			left[i].Probability = min(s.Probability/share, 1)
		}
	}
	return suspect.Shortlist(left)
}

// Heed returns a regression as the conclusions on the payloads that it failed leave it.
// Its verdict and its ranges stay those of the runs.
func Heed(g ci.Regression, conclusions []ci.Conclusion) ci.Regression {
	r := rulingOf(slices.DeleteFunc(slices.Clone(conclusions), func(c ci.Conclusion) bool { return !reaches(c, g) }))
	if g.Suspects = r.suspects(g.Suspects); r.outage() {
		g.Summary += " " + r.decided.Sentence()
	}
	return g
}

// reaches reports whether a conclusion was drawn on a payload that a regression failed. A range
// may have no last good payload, so the time keeps out a conclusion on a long-gone episode.
func reaches(c ci.Conclusion, g ci.Regression) bool {
	return slices.Contains(c.Signatures, g.Signature.ID) && covers(g, c.Payload, c.FailedAt) &&
		g.LastedInto(c.FailedAt.Add(-Reach), c.FailedAt.Add(Reach))
}

// drawnOn reports whether a conclusion was drawn on a payload itself, about a signature that failed it.
func drawnOn(c ci.Conclusion, tag, signature string, blocking bool) bool {
	return c.Payload == tag && (c.Whole && blocking || slices.Contains(c.Signatures, signature))
}

func (c Cause) rise() *ci.Regression { return cmp.Or(c.Regression, c.Tentative, c.StepOnset) }

func (c Cause) confirmed() bool { return rulingOf(c.Conclusions).confirms() }

// confirmedUnread returns the unread jobs for which a person has confirmed a culprit. They have no signature and no runs.
func (a Answer) confirmedUnread() []Cause {
	return slices.DeleteFunc(slices.Clone(a.unread), func(c Cause) bool { return !c.confirmed() })
}

// wholeOutage reports whether a person has declared an outage for all that failed the payload, known or not.
func (e Evidence) wholeOutage() bool {
	return rulingOf(slices.DeleteFunc(slices.Clone(e.Conclusions), func(c ci.Conclusion) bool { return !drawnOn(c, e.Payload.Tag, "", true) })).outage()
}

// heed lets the conclusions on this payload, and on the others of the same regression, overrule a cause's assessment.
func (e Evidence) heed(c *Cause, t trend) {
	g := c.rise()
	for _, said := range e.Conclusions {
		// A payload that failed before the culprit came failed for another reason.
		tooEarly := said.Kind == ci.ConfirmSuspect && e.cameLater(said.Suspect.Change)
		if drawnOn(said, e.Payload.Tag, c.Signature.ID, c.Weight > 0) || g != nil && reaches(said, *g) && !tooEarly {
			c.Conclusions = append(c.Conclusions, said)
		}
	}
	r := rulingOf(c.Conclusions)
	if c.Suspects = r.suspects(c.Suspects); c.Tentative != nil {
		*c.Tentative = Heed(*c.Tentative, e.Conclusions)
	}
	switch {
	case r.outage():
		c.Standing, c.Why, c.FixedIn = Outage, r.decided.Sentence(), ""
	case !r.confirms():
	case r.decided.Suspect.Repo == ci.StepRepo:
		c.Standing, c.Why = StepChange, r.decided.Sentence()
	case c.Standing == New || c.Standing == Ongoing:
	case t.shownSince(""):
		c.Standing, c.Why = Ongoing, r.decided.Sentence()
	default:
		c.Standing, c.Why = New, r.decided.Sentence()
	}
}

// weighedConclusions returns, oldest first, the conclusions other than notes that hold for the blocking failures.
func (a Answer) weighedConclusions() (weighed []ci.Conclusion) {
	for _, c := range slices.Concat(a.Causes, a.unread) {
		if r := rulingOf(c.Conclusions); c.Weight > 0 && r.decided != nil {
			weighed = append(weighed, *r.decided)
		} else if c.Weight > 0 {
			weighed = append(weighed, r.cleared...)
		}
	}
	return eachOnce(weighed)
}

// ConclusionRemark names the latest conclusion that the advice rests on. A confirmation is in the advice's own sentence.
func (a Answer) ConclusionRemark() string {
	for _, c := range slices.Backward(a.weighedConclusions()) {
		if c.Kind != ci.ConfirmSuspect {
			return " " + c.Sentence()
		}
	}
	return ""
}

// ConclusionsFor returns, oldest first, the conclusions drawn on a payload and those that its causes take from other payloads.
func (e Evidence) ConclusionsFor(a Answer) []ci.Conclusion {
	all := slices.DeleteFunc(slices.Clone(e.Conclusions), func(c ci.Conclusion) bool { return c.Payload != e.Payload.Tag })
	for _, c := range a.Causes {
		all = append(all, c.Conclusions...)
	}
	return eachOnce(all)
}

func eachOnce(conclusions []ci.Conclusion) []ci.Conclusion {
	slices.SortFunc(conclusions, func(a, b ci.Conclusion) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(conclusions, func(a, b ci.Conclusion) bool { return a.ID == b.ID })
}

// Draw completes a conclusion on the payload with the causes that it is about: the one with the given
// signature or, without one, all blocking causes. A confirmation then goes only to the causes that name
// its suspect, or else to the weightiest, since a flake may have failed the payload too.
func (e Evidence) Draw(c ci.Conclusion, a Answer, signature string) (ci.Conclusion, error) {
	causes := preferring(a.Causes, func(c Cause) bool { return c.Weight > 0 })
	switch {
	case signature != "":
		causes = slices.DeleteFunc(slices.Clone(a.Causes), func(c Cause) bool { return c.Signature.ID != signature })
		if len(causes) == 0 {
			return c, ci.Errorf(ci.ErrInvalid, "signature %.80q is not a cause of %s", signature, e.Payload.Tag)
		}
	case c.Kind == ci.ConfirmSuspect && len(causes) > 0:
		first := preferring(causes, Cause.Open)[0].Signature.ID
		naming := func(cause Cause) bool {
			return slices.ContainsFunc(cause.Suspects, func(s ci.Suspect) bool { return s.StandsOut() && same(s.Change, c.Suspect.Change) })
		}
		if !slices.ContainsFunc(causes, naming) {
			naming = func(cause Cause) bool { return cause.Signature.ID == first || cause.Beside == first }
		}
		causes = preferring(causes, naming)
	default:
		c.Whole = true
	}
	c.Payload, c.FailedAt = e.Payload.Tag, e.Now
	for _, cause := range causes {
		c.Signatures = with(c.Signatures, cause.Signature.ID)
		if cause.Regression != nil {
			c.Signatures = with(c.Signatures, cause.Regression.Signature.ID) // it may be an effect of that one
		}
		for _, run := range cause.Runs {
			if run.StartedAt.Before(c.FailedAt) {
				c.FailedAt = run.StartedAt
			}
		}
	}
	return c, nil
}

// preferring returns the causes that pass a test, or all if none does.
func preferring(causes []Cause, test func(Cause) bool) []Cause {
	if !slices.ContainsFunc(causes, test) {
		return causes
	}
	return slices.DeleteFunc(slices.Clone(causes), func(c Cause) bool { return !test(c) })
}

// charge says how firmly a suspect is tied to what it is said to have caused.
func charge(s ci.Suspect) string {
	if s.ConfirmedBy != "" {
		return s.ConfirmedBy + " confirmed that it caused"
	}
	return fmt.Sprintf("it is %s likely to have caused", phrase.Probability(s.Probability))
}
