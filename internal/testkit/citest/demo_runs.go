package citest

import (
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	periodic  = "periodic-ci-openshift-release-main-"
	multiarch = "periodic-ci-openshift-multiarch-main-"

	gcpJob    = periodic + "ci-4.22-e2e-gcp-ovn-upgrade"
	azureJob  = periodic + "ci-4.22-upgrade-from-stable-4.21-e2e-azure-ovn-upgrade"
	sourceJob = periodic + "ci-4.21-e2e-aws-ovn-upgrade"

	maxAttempts = 3
	racePayload = 15 // of SourceStream: the one whose blocking job meets the race three times
)

// result is a run as it was added.
type result struct {
	Run
	at ci.Location
}

// soon is when the release controller starts a payload's jobs, and later is when Prow's own timer does.
func (p *planner) soon(tag ci.Tag) time.Time {
	return tag.BuiltAt.Add(time.Duration(600+p.dice.IntN(300)) * time.Second)
}

func (p *planner) later(tag ci.Tag) time.Time {
	return tag.BuiltAt.Add(time.Duration(4*3600+p.dice.IntN(16*3600)) * time.Second)
}

// sourceOf picks among the newest three earlier payloads, so that source and target do not move as one.
func (p *planner) sourceOf(job string, tag ci.Tag) string {
	stream, fallback := tag.Stream, tag.Release+".0-ec.3"
	if strings.Contains(job, "from-stable-4.21") {
		stream, fallback = SourceStream, "4.21.6"
	}
	earlier := slices.DeleteFunc(slices.Clone(p.built[stream]), func(t ci.Tag) bool { return !t.BuiltAt.Before(tag.BuiltAt) })
	if len(earlier) == 0 {
		return fallback
	}
	return earlier[len(earlier)-1-p.dice.IntN(min(len(earlier), 3))].Name
}

// run adds a run with whatever strikes it, unless it would start after the demo's end.
func (p *planner) run(r Run, tag ci.Tag) result {
	r.Payload = tag.Name
	if r.From == "" {
		r.From = p.sourceOf(r.Job, tag)
	}
	if r.Start.After(p.end) {
		return result{Run: Run{Outcome: ci.Running}}
	}
	var incident *Incident
	if r.Fault == nil && r.Outcome == "" && !p.disturb(&r, tag) {
		incident, r.Fault = p.strike(r, tag)
	}
	p.addFlakes(&r)
	if r.fillDefaults(); r.end().After(p.end) {
		r.Outcome, incident = ci.Running, nil
	}
	r.NoJournal = incident == p.SDNNotRestarted && len(incident.Runs)%4 == 3
	added := result{r, p.AddRun(r)}
	if incident != nil {
		incident.Runs = append(incident.Runs, added.at.RunKey)
	}
	return added
}

// strike returns the incident that fails a run, if any does.
func (p *planner) strike(r Run, tag ci.Tag) (*Incident, *Fault) {
	named := func(part string) bool { return strings.Contains(r.Job, part) }
	from := ci.TagOf(r.From)
	tested := r.Start.Add(2 * time.Hour)
	candidates := []struct {
		incident *Incident
		exposed  bool
		fault    func() *Fault
	}{
		{p.SourceVersion, p.SourceVersion.afflicts(from), p.oldSchema},
		{p.MasterDegraded, p.MasterDegraded.afflicts(tag), p.masterDegraded},
		{p.OpenRegression, p.OpenRegression.afflicts(tag), p.ingressCanary},
		{p.OVSCascade, p.OVSCascade.afflicts(tag) && named("-ovn") && named("-s390x"), ovsCascade},
		{p.SDNNotRestarted, p.SDNNotRestarted.afflicts(tag) && named("-sdn"), sdnNotRestarted},
		{p.Outage, tested.After(p.ago(outageBegan)) && tested.Before(p.ago(outageEnded)), gatewayDown},
	}
	for _, c := range candidates {
		if c.exposed && c.incident.strikes(tag.Stream) {
			return c.incident, c.fault()
		}
	}
	return nil, nil
}

// fail adds a run that an incident fails by plan.
func (p *planner) fail(incident *Incident, fault *Fault, r Run, tag ci.Tag) result {
	r.Fault = fault
	added := p.run(r, tag)
	incident.Runs = append(incident.Runs, added.at.RunKey)
	return added
}

// block runs a blocking job until it passes or its retries are spent.
func (p *planner) block(job string, tag ci.Tag) {
	r := Run{Job: job, Gate: Blocking, Start: p.soon(tag), From: p.sourceOf(job, tag)}
	for range maxAttempts {
		attempt := p.run(r, tag)
		if attempt.Outcome == ci.Success || attempt.Outcome == ci.Running {
			return
		}
		r.Start = attempt.end().Add(2 * time.Minute)
	}
}

// aggregate runs a job four times and judges the payload by the tests that failed in two or more.
func (p *planner) aggregate(tag ci.Tag) {
	var members []result
	for range 4 {
		members = append(members, p.run(Run{Job: MicroJob, Start: p.soon(tag)}, tag))
	}
	aggregator := Run{Job: AggregatorJob, Payload: tag.Name, Gate: Blocking, Start: p.soon(tag)}
	for _, member := range members {
		j := Judgement{Test: member.failedTest()}
		for _, other := range members {
			if other.failedTest() == j.Test {
				j.Failed = append(j.Failed, other.at)
			} else if other.Outcome == ci.Success || other.failedTest() != "" {
				j.Passed = append(j.Passed, other.at)
			}
		}
		if j.Test != "" && len(j.Failed) > 1 && j.Failed[0] == member.at {
			aggregator.Judged = append(aggregator.Judged, j)
		}
	}
	p.AddRun(aggregator)
}

func (r *Run) failedTest() string {
	if operator := r.fault().Operator; operator != "" {
		return DegradedTest(operator)
	}
	return r.fault().Test
}

func (p *planner) runNightlies() {
	for i, tag := range p.built[NightlyStream] {
		p.aggregate(tag)
		p.block(MinorJob, tag)
		p.run(Run{Job: SingleNodeJob, Gate: Informing, Start: p.soon(tag)}, tag)
		p.run(Run{Job: azureJob, Gate: Informing, Start: p.soon(tag)}, tag)
		timed := Run{Job: []string{gcpJob, MinorJob}[i%2], NoAnnotations: true, Start: p.later(tag)}
		if i == 3 {
			timed.Outcome = ci.Lost
		}
		p.run(timed, tag)
	}
}

func (p *planner) runCIPayloads() {
	for _, tag := range p.built[CIStream] {
		p.block(gcpJob, tag)
		p.block(MinorJob, tag)
		p.run(Run{Job: MicroJob, NoAnnotations: true, Start: p.later(tag)}, tag)
	}
}

// runSourcePayloads makes exactly 100 runs before the fix of the race, and one after it.
func (p *planner) runSourcePayloads() {
	unlucky := []int{1, 4, 7, 10, 18, 21, 23}
	for i, tag := range p.built[SourceStream] {
		r := Run{Job: sourceJob, From: "4.21.6", Steps: []string{controllersStep}, Gate: Blocking, Start: p.soon(tag)}
		if i == racePayload {
			p.ControllersRace.Payload = tag.Name
			for range maxAttempts {
				attempt := p.fail(p.ControllersRace, controllersRace(), r, tag)
				r.Start = attempt.end().Add(2 * time.Minute)
			}
		} else {
			p.run(r, tag)
		}
		timed := 3
		switch {
		case p.ControllersRace.fix.in(tag):
			timed = 0
		case i == 0:
			timed = 1
		}
		for n := range timed {
			r.Gate, r.Start = "", tag.BuiltAt.Add(time.Duration(9+2*n)*time.Hour)
			if n == i%3 && slices.Contains(unlucky, i) {
				p.fail(p.ControllersRace, controllersRace(), r, tag)
			} else {
				p.run(r, tag)
			}
		}
	}
}

func (p *planner) runHAPayloads() {
	const job = periodic + "nightly-4.20-e2e-aws-ovn-upgrade"
	for _, tag := range p.built[HAStream] {
		r := func(job string, gate Gate) Run {
			return Run{Job: job, Gate: gate, From: "4.20.14", Steps: []string{nodeStep}, Start: p.soon(tag)}
		}
		p.fail(p.HANodeTimeout, haNodeTimeout(), r(job, Informing), tag)
		p.run(r(job+"-single-node", Blocking), tag)
		p.run(r(job+"-single-node", ""), tag)
		p.run(r(job+"-compact", Informing), tag)
	}
}

func (p *planner) runZStreams() {
	for _, job := range []struct {
		stream, name string
		runs         int
	}{
		{ZStream, periodic + "nightly-4.16-e2e-aws-ovn-upgrade", 2},
		{ZStream, periodic + "nightly-4.16-e2e-aws-sdn-upgrade", 3},
		{S390xStream, multiarch + "nightly-4.16-ocp-e2e-ovn-upgrade-libvirt-s390x", 3},
		{S390xStream, multiarch + "nightly-4.16-ocp-e2e-sdn-upgrade-libvirt-s390x", 2},
	} {
		for _, tag := range p.built[job.stream] {
			gate := Informing
			if strings.Contains(job.name, "-ovn") {
				gate = Blocking
			}
			for range job.runs {
				p.run(Run{Job: job.name, Gate: gate, From: "4.16.38", Start: p.soon(tag)}, tag)
				gate = ""
			}
		}
	}
}

func (p *planner) runPresubmits() {
	presubmit := func(m *merge, before time.Duration, fault *Fault) ci.RunKey {
		r := Run{
			Job:  "pull-ci-" + strings.Replace(m.Repo, "/", "-", 1) + "-main-e2e-aws-ovn-upgrade",
			Pull: ci.Pull{Repo: m.Repo, Number: m.Number, Title: m.Subject}, Start: m.at.Add(-before), Fault: fault,
		}
		p.addFlakes(&r)
		return p.AddRun(r).RunKey
	}
	// It failed once, was retested, passed and merged.
	p.MasterDegraded.Runs = append(p.MasterDegraded.Runs, presubmit(p.MasterDegraded.culprit, 26*time.Hour, p.masterDegraded()))
	for _, m := range p.merges {
		if m.release == "4.22" && m.Kind == ci.PullRequest && m.Repo == "openshift/"+mco && m.at.After(p.ago(370)) {
			presubmit(m, 5*time.Hour, nil)
		}
	}
}
