package citest

import (
	"math/rand/v2"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// The streams of the demo.
const (
	NightlyStream = "4.22.0-0.nightly"
	CIStream      = "4.22.0-0.ci"
	SourceStream  = "4.21.0-0.ci" // what the 4.22 minor upgrades start from
	HAStream      = "4.20.0-0.nightly"
	ZStream       = "4.16.0-0.nightly"
	S390xStream   = "4.16.0-0.nightly-s390x"
)

// DemoCI is sixteen days of a simulated CI, with the right answer to each of its incidents.
type DemoCI struct {
	*CI
	Since time.Time // before its first payload
	Bugs  []ci.Bug  // what its simulated trackers hold

	// MasterDegraded fails three runs in five in both 4.22 streams until it is fixed. The culprit's
	// presubmit showed it a day earlier, the OS changed with it, and its bug is a duplicate.
	MasterDegraded *Incident
	// OVSCascade is a failed unit that drags seven operators down, on s390x with OVN only. Its
	// Payload was built after the fix merged, and lacks it.
	OVSCascade *Incident
	// HANodeTimeout fails every HA run of HAStream, which is one run in four, from its first payload on.
	HANodeTimeout *Incident
	// ControllersRace fails 10 of SourceStream's first 100 runs, three in a row on its Payload.
	// The newest payload holds a fix, and has one clean run.
	ControllersRace *Incident
	// SDNNotRestarted times deployments out; only a journal says why, and some runs gathered none.
	SDNNotRestarted *Incident
	// Outage is an outside service that was down for 16 hours, just after an innocent pull request.
	Outage *Incident
	// SourceVersion fails the minor upgrades that start from three payloads of SourceStream.
	SourceVersion *Incident
	// OpenRegression rejects the newest nightlies, the last of which is its Payload. Nobody has linked OpenBug yet.
	OpenRegression *Incident
	// StepChange is a change to CI, which breaks a step in two releases at once. StepChanges are what GitHub lists, by step.
	StepChange  *Incident
	StepChanges map[string][]ci.StepChange
	// Diffs are those of its pull requests, by URL.
	Diffs map[string]string
}

// OpenBug is the bug of the open regression, for whoever tries the demo to link.
const OpenBug = "OCPBUGS-90777"

// Incident is one planted fault.
type Incident struct {
	Name string
	Jobs string      // a pattern for the jobs that its analysis needs, for a test that syncs no more
	Runs []ci.RunKey // those that it failed, presubmits last
	// Bug is linked to the leading cause of Runs[0] when the demo starts. It may be empty.
	Bug string

	Culprit, Fix      string            // URLs of pull requests; either may be empty
	FirstBad, FixedIn map[string]string // the first payload that holds each, by stream
	Payload           string            // the one that its story is about, if there is one

	culprit, fix *merge
	percent      int            // of the exposed runs that it fails
	owed         map[string]int // by stream, towards the next failure
}

// Incidents lists them all.
func (d *DemoCI) Incidents() []*Incident {
	return []*Incident{
		d.MasterDegraded, d.OVSCascade, d.HANodeTimeout, d.ControllersRace,
		d.SDNNotRestarted, d.Outage, d.SourceVersion, d.OpenRegression, d.StepChange,
	}
}

// Demo builds the demo's CI so that it ends in the hour of now. The story is
// always the same; only its times, and so its tags and build ids, follow now.
func Demo(now time.Time) *DemoCI {
	p := &planner{
		DemoCI: &DemoCI{CI: New(), Bugs: demoBugs()},
		end:    now.UTC().Truncate(time.Hour),
		dice:   rand.New(rand.NewPCG(4, 22)),
		built:  map[string][]ci.Tag{},
	}
	p.Since = p.ago(16*24 + 12)
	p.planIncidents()
	p.planBystanders()

	p.build(SourceStream, 26, 15, 5)
	p.build(NightlyStream, 32, 12, 11)
	p.build(CIStream, 48, 8, 1.5)
	p.build(HAStream, 12, 24, 7)
	p.build(ZStream, 14, 24, 9)
	p.build(S390xStream, 14, 24, 14)

	p.runNightlies()
	p.runCIPayloads()
	p.runSourcePayloads()
	p.runHAPayloads()
	p.runZStreams()
	p.runPresubmits()
	p.planStepChange()
	p.recordAnswers()
	p.planDiffs()
	return p.DemoCI
}

// planner holds what only building the demo needs.
type planner struct {
	*DemoCI
	end    time.Time
	dice   *rand.Rand
	merges []*merge
	built  map[string][]ci.Tag // by stream, oldest first
}

func (p *planner) ago(hours float64) time.Time {
	return p.end.Add(-time.Duration(hours * float64(time.Hour)))
}

// merge is a change as it reaches the payloads of one release.
type merge struct {
	ci.Change
	release string
	at      time.Time
	lateIn  string // a stream whose builds pick it up a day later
}

func (p *planner) merge(release string, hoursAgo float64, change ci.Change) *merge {
	m := &merge{Change: change, release: release, at: p.ago(hoursAgo)}
	p.merges = append(p.merges, m)
	return m
}

// in reports whether a payload holds the change, which may be nil.
func (m *merge) in(payload ci.Tag) bool {
	if m == nil || payload.Release != m.release {
		return false
	}
	if payload.Stream == m.lateIn {
		return payload.BuiltAt.After(m.at.Add(24 * time.Hour))
	}
	return payload.BuiltAt.After(m.at)
}

// build adds a stream's payloads, each with the changes that the one before lacks.
func (p *planner) build(stream string, count int, hoursApart, newestHoursAgo float64) {
	var previous ci.Tag
	for i := range count {
		at := p.ago(newestHoursAgo + hoursApart*float64(count-1-i) + p.dice.Float64()/2)
		tag := ci.TagOf(Tag(stream, at))
		payload := Payload{Tag: tag.Name}
		for _, m := range p.merges {
			if i > 0 && m.in(tag) && !m.in(previous) {
				payload.Changes = append(payload.Changes, m.Change)
			}
		}
		p.AddPayload(payload)
		p.built[stream], previous = append(p.built[stream], tag), tag
	}
}

// afflicts reports whether a payload holds the culprit and not the fix.
func (i *Incident) afflicts(payload ci.Tag) bool { return i.culprit.in(payload) && !i.fix.in(payload) }

// strikes spreads failures evenly, the first run included, so that a shape does not depend on luck.
func (i *Incident) strikes(stream string) bool {
	if i.owed == nil {
		i.owed = map[string]int{}
	}
	struck := i.owed[stream] >= 0
	if i.owed[stream] += i.percent; struck {
		i.owed[stream] -= 100
	}
	return struck
}

func (p *planner) recordAnswers() {
	first := func(m *merge) (url string, payloads map[string]string) {
		payloads = map[string]string{}
		for stream, tags := range p.built {
			for _, tag := range tags {
				if m.in(tag) {
					url, payloads[stream] = m.URL, tag.Name
					break
				}
			}
		}
		return url, payloads
	}
	for _, incident := range p.Incidents() {
		if incident == p.StepChange {
			continue // no payload holds its culprit
		}
		incident.Culprit, incident.FirstBad = first(incident.culprit)
		incident.Fix, incident.FixedIn = first(incident.fix)
	}
	delete(p.OVSCascade.FirstBad, ZStream) // it holds the culprit, and never fails
	for _, tag := range p.built[S390xStream] {
		if p.OVSCascade.afflicts(tag) {
			p.OVSCascade.Payload = tag.Name
		}
	}
	p.MasterDegraded.Payload = p.MasterDegraded.FirstBad[NightlyStream]
	p.OpenRegression.Payload = p.built[NightlyStream][len(p.built[NightlyStream])-1].Name
}
