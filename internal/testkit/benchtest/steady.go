package benchtest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
)

// Fortnight is the time in which a SteadyCI's incidents play out.
const Fortnight = 14 * day

// What a benchmark can ask a SteadyCI's history about.
const (
	Stream      = "4.22.0-0.nightly" // the busiest
	RareFailure = "the quorum guard lost its last voter"
)

const (
	day          = 24 * time.Hour
	payloadEvery = 8 * time.Hour
	testsARun    = 2000
	testSets     = 140
)

// The fortnight ends near the end of a period of the analysis, whose window is then at its fullest.
var steadyBegin = time.Date(2026, 5, 18, 0, 0, 0, 0, time.UTC)

var (
	steadyStreams = []string{Stream, "4.22.0-0.ci", "4.21.0-0.nightly", "4.21.0-0.ci", "4.20.0-0.nightly", "4.20.0-0.ci"}
	streamShares  = []int{0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 5}
	platforms     = []string{"aws", "aws", "aws", "gcp", "azure", "metal-ipi", "vsphere"}
	failingTests  = []string{citest.DeploymentTest, citest.InsightsTest, citest.VolumeTest, citest.WatchTest, citest.EventsTest}
)

// An incident fails a share of a release's runs from one payload until another.
type incident struct {
	release, operator, message string
	from, until                int // payloads of each stream; it is never fixed if until is zero
	percent                    int
	bug                        string
}

var incidents = []incident{
	{"4.22", "dns", "no resolver answers on {node}", 9, 21, 40, "OCPBUGS-900001"},
	{"4.21", "ingress", "the router lost its certificate on {node}", 15, 27, 50, "OCPBUGS-900002"},
	{"4.22", "storage", "the attacher crashed on {node}", 33, 0, 30, "OCPBUGS-900003"},
}

// SteadyCI is a made-up CI of six streams that makes runs at an even pace. A quarter of
// them fail and most have flakes, with a few common signatures and a long tail of rare ones.
type SteadyCI struct {
	*citest.CI
	pace     time.Duration
	runs     int
	payloads int // of each stream
	dice     *rand.Rand
	rank     *rand.Zipf
	passing  []string // JUnit files
}

// NewSteadyCI returns a CI with nothing in it yet.
func NewSteadyCI(runsAFortnight int) *SteadyCI {
	dice := rand.New(rand.NewPCG(10, 6))
	c := &SteadyCI{CI: citest.New(), pace: Fortnight / time.Duration(runsAFortnight), dice: dice, rank: rand.NewZipf(dice, 1.2, 3, 4000)}
	for set := range testSets {
		var file strings.Builder
		file.WriteString(`<testsuite name="openshift-tests">`)
		for n := range testsARun {
			if n != testsARun-1-set {
				fmt.Fprintf(&file, "<testcase name=%q/>\n", TestName(n))
			}
		}
		c.passing = append(c.passing, file.String()+"</testsuite>")
	}
	return c
}

// TestName names the nth test. The lower n is, the more a SteadyCI's test flakes.
func TestName(n int) string {
	return fmt.Sprintf("[sig-%s] A %s should outlast upgrade step %d [Suite:openshift/conformance/parallel]",
		Components[n%len(Components)], Nouns[n/len(Components)%len(Nouns)], n)
}

// Payload returns the tag of a stream's nth payload. The first lies before the first run.
func Payload(stream string, n int) string {
	return citest.Tag(stream, steadyBegin.Add(time.Duration(n)*payloadEvery))
}

// Bugs returns, by the component at fault, the bug of each incident. A fix names it.
func (c *SteadyCI) Bugs() map[string]string {
	bugs := map[string]string{}
	for _, in := range incidents {
		bugs[in.operator] = in.bug
	}
	return bugs
}

// Advance adds the next runs, and the payloads that are built meanwhile.
func (c *SteadyCI) Advance(runs int) {
	for range runs {
		elapsed := time.Duration(c.runs) * c.pace
		for ; c.payloads <= int(elapsed/payloadEvery); c.payloads++ {
			c.buildPayloads()
		}
		c.AddRun(c.nextRun(steadyBegin.Add(elapsed)))
		c.runs++
	}
}

func (c *SteadyCI) buildPayloads() {
	for s, stream := range steadyStreams {
		payload := citest.Payload{Tag: Payload(stream, c.payloads)}
		merge := func(component, subject string, bugs ...string) {
			number := 900_000 + 100*c.payloads + 30*(s/2) + len(payload.Changes)
			payload.Changes = append(payload.Changes, citest.PullRequest("cluster-"+component+"-operator", number, subject, bugs...))
		}
		// A release's two streams take the same changes.
		dice := rand.New(rand.NewPCG(uint64(c.payloads), uint64(s/2)))
		for range 2 + dice.IntN(20) {
			subject := "Rework the " + Pick(dice, Nouns)
			// Real titles mostly begin with a key.
			if key := fmt.Sprint("OCPBUGS-", 901_000+dice.IntN(4000)); dice.IntN(2) == 0 {
				merge(Pick(dice, Components), key+": "+subject, key)
			} else {
				merge(Pick(dice, Components), subject)
			}
		}
		for _, in := range incidents {
			switch {
			case !strings.HasPrefix(stream, in.release):
			case c.payloads == in.from:
				merge(in.operator, "Start sooner")
			case c.payloads == in.until && in.until > 0:
				merge(in.operator, in.bug+": Wait until it is ready", in.bug)
			}
		}
		c.AddPayload(payload)
	}
}

func (c *SteadyCI) nextRun(start time.Time) citest.Run {
	stream, newest := steadyStreams[streamShares[c.dice.IntN(len(streamShares))]], c.payloads-1
	release, kind, _ := strings.Cut(stream, ".0-0.")
	run := citest.Run{Start: start, Payload: Payload(stream, newest), From: Payload(stream, max(newest-1, 0))}
	target := "e2e-" + Pick(c.dice, platforms) + "-ovn-upgrade"
	if c.dice.IntN(2) == 0 {
		previous := map[string]string{"4.22": "4.21", "4.21": "4.20", "4.20": "4.19"}[release]
		target, run.From = "upgrade-from-stable-"+previous+"-"+target, Payload(previous+".0-0.ci", newest)
	}
	run.Job = fmt.Sprintf("periodic-ci-openshift-release-main-%s-%s-%s", kind, release, target)
	if strings.HasPrefix(target, "e2e-aws") {
		run.Gate = citest.Blocking
	}
	if run.Fault = c.nextFault(release, newest); run.Fault != nil && run.Fault.Phase != ci.PhaseTest {
		return run
	}
	for range c.dice.IntN(7) {
		n := int(c.rank.Uint64())
		run.Flakes = append(run.Flakes, citest.Test{Name: TestName(n % (testsARun - testSets)), Message: message(n)})
	}
	run.Files = map[string]string{"artifacts/conformance/openshift-e2e-test/artifacts/junit/junit_e2e_parallel.xml": c.passing[c.dice.IntN(testSets)]}
	return run
}

func (c *SteadyCI) nextFault(release string, payload int) *citest.Fault {
	if c.runs%1000 == 100 {
		return citest.OperatorFault("etcd", "NoQuorum", RareFailure)
	}
	for _, in := range incidents {
		if in.release == release && payload >= in.from && (payload < in.until || in.until == 0) && c.dice.IntN(100) < in.percent {
			return citest.OperatorFault(in.operator, "Broken", in.message, "console", "authentication")
		}
	}
	n := int(c.rank.Uint64())
	switch roll := c.dice.IntN(100); {
	case roll < 2:
		return citest.LeaseFault()
	case roll < 4:
		return citest.InstallFault(message(n))
	case roll < 9:
		return citest.OperatorFault(Components[n%len(Components)], "SyncFailed", message(n), "monitoring")
	case roll < 14:
		return citest.TestFault(failingTests[n%len(failingTests)], message(n+1))
	}
	return nil
}

// message words the nth of some thousand faults, with values that differ from run to run.
func message(n int) string {
	nouns := len(Nouns)
	return fmt.Sprintf("the %s of the %s was not %s on {node} after {n} tries", Nouns[n%nouns], Nouns[n/nouns%nouns], verbs[n/nouns/nouns%len(verbs)])
}
