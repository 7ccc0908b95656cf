package citest

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Job names for tests that do not care which.
const (
	MicroJob      = "periodic-ci-openshift-release-main-ci-4.22-e2e-aws-ovn-upgrade"
	MinorJob      = "periodic-ci-openshift-release-main-ci-4.22-upgrade-from-stable-4.21-e2e-aws-ovn-upgrade"
	SingleNodeJob = "periodic-ci-openshift-release-main-ci-4.22-e2e-aws-upgrade-ovn-single-node"
	AggregatorJob = "aggregated-aws-ovn-upgrade-4.22-micro-release-openshift-release-analysis-aggregator"
	PresubmitJob  = "pull-ci-openshift-machine-config-operator-main-e2e-aws-ovn-upgrade"
)

// Gate is a run's part in the release controller's decision.
type Gate string

// The gates. A run with neither is not reported. Of a job's runs on one payload the newest decides.
const (
	Blocking  Gate = "blockingJobs"
	Informing Gate = "informingJobs"
)

// Run describes a run, from which its files are made. Every field may be left out.
type Run struct {
	Job           string    // default MicroJob, or PresubmitJob with a Pull
	BuildID       string    // default a new id of its Start
	Start         time.Time // default a quarter of an hour after its payload was built, or 2026-06-01
	Payload, From string
	// Outcome is Failed with a Fault, otherwise Success. Failed without a Fault leaves no readable cause.
	Outcome ci.Outcome
	Fault   *Fault
	Gate    Gate
	Pull    ci.Pull // makes it a presubmit; Repo and Number suffice

	Flakes    []Test // they fail, then pass
	Informing []Test // they fail without failing the run
	Judged    []Judgement
	Steps     []string // further steps of the test phase

	NoAnnotations bool // only the build log names the payloads
	NoJournal     bool
	// Files are added, or replace those of the same name, relative to the run. Empty content removes one.
	Files map[string]string
}

// Test is a failure of one test.
type Test struct{ Name, Message string }

// Judgement is a test for which an aggregator fails its payload.
type Judgement struct {
	Test           string
	Passed, Failed []ci.Location
	Informing      bool // the test is reported, and rejects nothing
}

// Fault is what fails a run. In its text, {node}, {ip}, {pod}, {hash}, {uuid} and
// {n} take other values in each run, and {to} and {from} are the run's payloads.
type Fault struct {
	Phase   ci.Phase
	Message string
	// Reason is ci-operator's last word for infrastructure, and otherwise the reason of Operator's condition.
	Reason string

	Operator string   // degrades first, with Message
	Effects  []string // operators that degrade later
	Blamed   string   // the operator that the version operator names; default Operator
	Test     string   // fails with Message
	Step     string   // fails with Message as its log, after the tests passed

	Journal []string // lines in one node's journal, from the program's name on
}

// OperatorFault stops the upgrade with a degraded operator, which others may follow.
func OperatorFault(operator, reason, message string, effects ...string) *Fault {
	return &Fault{Phase: ci.PhaseUpgrade, Operator: operator, Reason: reason, Message: message, Effects: effects}
}

// TestFault fails one conformance test after the upgrade.
func TestFault(test, message string) *Fault {
	return &Fault{Phase: ci.PhaseTest, Test: test, Message: message}
}

// InstallFault fails the installation.
func InstallFault(message string) *Fault { return &Fault{Phase: ci.PhaseInstall, Message: message} }

// LeaseFault ends the run before it has a cloud account.
func LeaseFault() *Fault {
	return &Fault{
		Phase: ci.PhaseInfrastructure, Reason: "acquiring_lease",
		Message: `failed to acquire lease for "aws-quota-slice": resources not found`,
	}
}

func (r *Run) fillDefaults() {
	if r.Pull.Number != 0 {
		r.Job, r.Pull.Repo = cmp.Or(r.Job, PresubmitJob), cmp.Or(r.Pull.Repo, "openshift/machine-config-operator")
	}
	r.Job = cmp.Or(r.Job, MicroJob)
	if tag := ci.TagOf(r.Payload); r.Start.IsZero() && !tag.BuiltAt.IsZero() {
		r.Start = tag.BuiltAt.Add(15 * time.Minute)
	}
	r.Start = cmp.Or(r.Start, time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)).UTC().Truncate(time.Second)
	if r.Fault != nil || len(r.Judged) > 0 {
		r.Outcome = cmp.Or(r.Outcome, ci.Failed)
	}
	r.Outcome = cmp.Or(r.Outcome, ci.Success)
}

func (r *Run) key() ci.RunKey { return ci.RunKey{Job: r.Job, BuildID: r.BuildID} }

func (r *Run) path() string {
	switch {
	case r.Pull.Number == 0:
		return "logs/" + r.key().String()
	case r.Pull.Repo == "openshift/origin":
		return fmt.Sprintf("pr-logs/pull/%d/%s", r.Pull.Number, r.key())
	}
	return fmt.Sprintf("pr-logs/pull/%s/%d/%s", strings.Replace(r.Pull.Repo, "/", "_", 1), r.Pull.Number, r.key())
}

func (r *Run) ended() bool { return r.Outcome != ci.Running && r.Outcome != ci.Lost }

// end is the start of a run that has not ended.
func (r *Run) end() time.Time {
	if !r.ended() {
		return r.Start
	}
	if steps := r.steps(); len(steps) > 0 {
		return steps[len(steps)-1].end.Add(20 * time.Second)
	}
	return r.Start.Add(31 * time.Minute)
}

// fault is never nil.
func (r *Run) fault() *Fault { return cmp.Or(r.Fault, &Fault{}) }
