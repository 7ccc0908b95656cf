package advice

import (
	"fmt"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// locate assesses a cause that no stored regression covers.
func (e Evidence) locate(c *Cause, t trend, rank Ranker) (err error) {
	record, steady := e.Records[c.Signature.ID], t.Steady(t.self)
	g, alone := t.Locate(c.Signature, t.self)
	if record.predates(g, c.Fault) {
		c.standAsOld(record, t)
		return nil
	}
	// One failure among others that are scattered over the stream has no onset to find.
	scattered := steady && !alone && t.Results[t.self].Witnesses() <= 1
	previous, failedUnread := t.previous()
	unreadSince := t.unreadSince(g.Ranges[0])
	switch {
	case t.shownSince("") && !steady:
		c.Standing, c.Why = Ongoing, "Earlier payloads of this stream showed it too, in most runs of its jobs."
		if t.Raised(t.self) {
			c.Why = "Earlier payloads of this stream showed it too, and it has become more frequent in its jobs."
		}
	case scattered || record.Payloads > 0 || t.shownSince(""):
		c.Standing, c.Why = Unclear, record.whyNoFlake(*c)
	case previous == "":
		c.Standing, c.Why = Unclear, "No earlier result of its jobs that could have shown it is stored, so nothing says whether it is new."
	case failedUnread:
		c.Standing, c.Why = Unclear, fmt.Sprintf("Its jobs failed on %s too, and nothing stored says why.", previous)
	case unreadSince != "":
		c.Standing = Unclear
		c.Why = fmt.Sprintf("Its jobs did not show it on %s, but they failed on %s, and nothing stored says why. The range takes that for the same fault.", previous, unreadSince)
	default:
		c.Standing, c.Why = New, fmt.Sprintf("Its jobs did not show it on %s%s.", previous, e.unseenBefore(g.BeganAt))
		if record.OtherRuns > 0 {
			c.Why = fmt.Sprintf("It did not fail its jobs on %s. In the two weeks before, %s showed it without failing a payload.", previous, phrase.Count(record.OtherRuns, "run"))
		}
		if ci.TagOrder(g.Ranges[0].LastGood) < ci.TagOrder(previous) {
			c.Why += " A pass can be luck, so the range includes that payload."
		}
	}
	if scattered {
		return nil
	}
	g.Suspects, err = rank(g, suspect.Evidence{Excerpt: record.Excerpt, Tests: c.tests, Jobs: c.jobs})
	c.Tentative = &g
	if t.cleanBy(g.Ranges[0].LastGood) {
		c.ClosedRange = &g.Ranges[0]
	}
	c.adopt(&g, e.Payload.Stream)
	return err
}

// whyNoFlake says what a cause that failed other payloads too lacks of being a flake.
func (r Record) whyNoFlake(c Cause) string {
	others := max(r.Payloads+r.Later, c.payloads-1, 1)
	failed := "It failed " + phrase.Count(others, "other payload") + " too"
	switch {
	case r.recurs(c.Fault):
		return failed + ", but its jobs fail too often here to call it a flake."
	case others >= flakePayloads:
		return failed + ", but too close together to call it a flake."
	}
	return failed + ", which is too few to call it a flake."
}

// predates reports whether a fault is older than its tentative regression, and the stored analysis has found no rise in it.
// Some stretch of any flake looks like a rise among a few dozen payloads, so the analysis of all runs has the last word.
func (r Record) predates(g ci.Regression, f Fault) bool {
	if r.JudgedSince.IsZero() || !r.recurs(f) {
		return false
	}
	began := g.BeganAt
	if g.Ranges[0].LastGood == "" {
		began = f.Runs[0].StartedAt // the range has no beginning
	}
	return began.Sub(r.JudgedSince) >= flakeAge
}

// standAsOld gives no range to a fault that the stream has long had. One that is more
// frequent around this payload stays open, since a rise is listed only after several payloads.
func (c *Cause) standAsOld(record Record, t trend) {
	since := "It has failed runs of this stream since " + record.JudgedSince.UTC().Format("2 January")
	if c.worsened = t.Raised(t.self); c.worsened {
		c.Standing, c.Why = Unclear, since+", and more often around this payload. That may be chance: the analysis of all runs lists no rise here."
		return
	}
	c.Standing, c.Why = Flake, since+", and the analysis of all runs lists no rise here."
}

// unseenBefore says for how long before a time no run showed a fault, which is no longer than runs are stored.
func (e Evidence) unseenBefore(at time.Time) string {
	stored := at.Sub(e.StoredSince)
	span := phrase.Count(int(stored.Hours()), "hour")
	switch {
	case stored >= Reach:
		return ", and no stored run did in the two weeks before"
	case stored < time.Hour:
		return ", though no earlier run is stored"
	case stored >= 48*time.Hour:
		span = phrase.Count(int(stored.Hours()/24), "day")
	}
	return ", and no run did in the " + span + " before, which is all that is stored"
}
