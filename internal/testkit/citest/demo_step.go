package citest

import (
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	mirrorStep  = "mirror-catalog-check"
	mirrorError = "no catalog digest is pinned for this release"
)

// planStepChange breaks one step in two releases of their own, whose payloads hold nothing that could explain it.
// It throws no dice and merges nothing into a release, so the other incidents stay as they are.
func (p *planner) planStepChange() {
	culprit := ci.StepChange{Change: PullRequest("release", 90871, "Pin the catalog that the mirror check pulls"), MergedAt: p.ago(60)}
	innocent := ci.StepChange{Change: PullRequest("release", 90850, "Quote the mirror's host name"), MergedAt: p.ago(80)}
	p.StepChanges = map[string][]ci.StepChange{mirrorStep: {culprit, innocent}}
	p.StepChange = &Incident{Name: "step-change", Jobs: `.*-4\.1[89]-.*`, Culprit: culprit.URL}
	for i, release := range []string{"4.18", "4.19"} {
		for n := range 8 {
			built := p.ago(float64(18*(8-n) + 5*i))
			tag := Tag(release+".0-0.nightly", built)
			p.AddPayload(Payload{Tag: tag, Changes: []ci.Change{PullRequest("console", 91000+100*i+n, "Update the translations")}})
			for k, gate := range []Gate{Blocking, "", ""} {
				r := Run{
					Job: periodic + "nightly-" + release + "-e2e-aws-ovn-upgrade", Payload: tag, From: release + ".20",
					Gate: gate, Steps: []string{mirrorStep}, Start: built.Add(time.Duration(1+6*k) * time.Hour),
				}
				if r.Start.After(culprit.MergedAt) {
					r.Fault = &Fault{Phase: ci.PhaseTest, Step: mirrorStep, Message: "ERROR: " + mirrorError}
				}
				if at := p.AddRun(r); r.Fault != nil {
					p.StepChange.Runs, p.StepChange.Payload = append(p.StepChange.Runs, at.RunKey), tag
				}
			}
		}
	}
}
