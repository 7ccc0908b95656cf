package advice

import (
	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// blameStep looks for a change to CI behind a cause. An outage or a failure of
// the CI system has no other suspects, and keeps none unless one stands out.
func (e Evidence) blameStep(c *Cause, t trend, rank Ranker) (err error) {
	record := e.Records[c.Signature.ID]
	noPayloads := c.Standing == Infrastructure || c.Standing == Outage
	switch {
	case !noPayloads:
	case c.Regression != nil:
		c.StepOnset, c.Suspects = c.Regression, c.Regression.Suspects
	case !record.recurs(c.Fault) || !t.Steady(t.self): // a standing flake has no onset
		g, _ := t.Locate(c.Signature, t.self)
		g.Ranges = nil
		c.StepOnset = &g
		if c.Suspects, err = rank(g, suspect.Evidence{Excerpt: record.Excerpt, Tests: c.tests, Jobs: c.jobs}); err != nil {
			return err
		}
	}
	// The refusal of a cloud ends a step too, so there the change must have more against it than its time.
	blamed := suspect.StepLeads(c.Suspects) && (!c.external || c.tied())
	switch {
	case !blamed && noPayloads:
		c.Suspects = nil
	case !blamed:
	case c.Regression != nil && !c.Regression.Open():
		c.Why += " A change to its step stands out, and the failures have ended since."
	case noPayloads || c.Open() && c.Standing != Unclear:
		c.Standing, c.established = StepChange, false
		c.Why = "A change to the step that fails, in " + ci.StepRepo + ", fits its onset. Such a change is in no payload, and reaches every release at once."
	}
	return nil
}
