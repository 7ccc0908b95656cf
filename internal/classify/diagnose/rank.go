package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
)

const (
	maxFailures = 1000
	// massFailure is openshift-tests' own threshold.
	massFailure = 10
)

// kind says how near a failure is to the root of a cascade. Within a stage, the lowest is the leading cause.
type kind uint8

const (
	infrastructure  kind = iota // the CI system failed
	unitFailure                 // a systemd unit on a troubled node
	daemonError                 // a node's machine-config daemon
	poolError                   // a MachineConfigPool
	crash                       // why a container that a lasting trouble points to keeps failing
	nodeEvent                   // a node went away while tests ran
	operatorTrouble             // an operator degraded or not available, or a node not ready
	loggedError                 // from the log of the version operator, or of an operator that it waits for
	blame                       // what an umbrella test says that the upgrade is stuck on
	ownTest                     // a test whose text states its own error
	symptom                     // an alert, a disruption, a repeating event
	interrupted                 // a test that ran out of time, and says no more
	umbrella                    // a test that fails whenever another does
	stepError                   // the error that a step ended with
	stageVerdict                // only names the part that failed
	stepHint                    // the last sign of trouble in a step's output
	summary                     // says nothing of why, and never leads
)

// finding is a failure that has yet to be given its place. Its Role is empty
// unless it is a flake or informing.
type finding struct {
	ci.Failure
	stage stage
	kind  kind

	operator string
	since    time.Time // when the trouble began; zero if unknown
	final    bool      // it describes the cluster at the end of the run
	follows  bool      // the operator only lacks a node's pods

	explains  ci.Failure // the failure that this one, from a pod, is behind
	explained bool
}

// rank orders findings, the leading cause first, and gives each its signature and role.
func rank(findings []finding, c progress) []finding {
	explained := map[ci.Failure]bool{}
	for _, f := range findings {
		explained[f.explains] = f.explains != ci.Failure{}
	}
	findings = c.first(maxFailures, findings)

	alike := map[string]int{}
	for i := range findings {
		f := &findings[i]
		f.explained = explained[f.Failure]
		var found signature.Finding
		f.Excerpt, found = quote(f.Failure)
		f.Signature = found.Signature
		if found.Kind == signature.Summary && f.kind == ownTest {
			f.kind = umbrella // its text only points at another failure
		}
		if f.Role == "" && f.kind == ownTest {
			alike[f.Signature.ID]++
		}
	}
	// Among equals, the error that failed the most tests leads.
	slices.SortStableFunc(findings, func(a, b finding) int {
		return cmp.Or(compare(a, b), cmp.Compare(alike[b.Signature.ID], alike[a.Signature.ID]))
	})
	findings = dropRepeats(findings)
	c.assignRoles(findings)
	claimFlakes(findings)
	return findings
}

// first places findings, and returns the n that are nearest to the root, in order.
func (c progress) first(n int, findings []finding) []finding {
	for i := range findings {
		c.place(&findings[i])
	}
	shareOnsets(findings)
	slices.SortStableFunc(findings, compare)
	return findings[:min(len(findings), n)]
}

// dropRepeats leaves out an object or a step that only says again what stands
// before it. Every failed test stays.
func dropRepeats(findings []finding) []finding {
	seen := map[string]bool{}
	return slices.DeleteFunc(findings, func(f finding) bool {
		repeated := seen[f.Signature.ID] && f.Test == ci.TestKey{}
		seen[f.Signature.ID] = true
		return repeated
	})
}

// place moves a finding to the stage that it explains, given how the run went.
func (c progress) place(f *finding) {
	if f.final && f.Role == "" && c.stuck < gathering {
		f.stage = c.stuck
	}
	if f.stage != c.stuck || c.stuck == gathering {
		return
	}
	switch {
	case f.kind == umbrella && c.stuck == upgrading:
		f.kind = blame
	case f.kind == nodeEvent, f.kind == operatorTrouble && !f.final && slices.Contains(c.settled, f.operator):
		f.kind = symptom // it recovered, so it is not what the cluster is stuck on
	}
}

// shareOnsets gives all findings on one operator in one stage the same time:
// that of its lasting trouble if known, else that of the first that a monitor saw.
func shareOnsets(findings []finding) {
	type key struct {
		operator string
		stage    stage
	}
	onsets := map[key]finding{}
	eligible := func(f finding) bool { return f.kind == operatorTrouble && f.operator != "" && f.Role == "" }
	for _, f := range findings {
		if !eligible(f) || f.since.IsZero() {
			continue
		}
		old, seen := onsets[key{f.operator, f.stage}]
		if !seen || cmp.Or(ci.CompareBool(old.final, f.final), ci.CompareBool(f.follows, old.follows), f.since.Compare(old.since)) < 0 {
			onsets[key{f.operator, f.stage}] = f
		}
	}
	for i, f := range findings {
		if onset, ok := onsets[key{f.operator, f.stage}]; ok && eligible(f) {
			findings[i].since, findings[i].follows = onset.since, onset.follows
		}
	}
}

func compare(a, b finding) int {
	return cmp.Or(
		ci.CompareBool(a.Role == ci.Flake, b.Role == ci.Flake),
		ci.CompareBool(a.Role == ci.Informing, b.Role == ci.Informing),
		ci.CompareBool(a.kind == summary, b.kind == summary),
		cmp.Compare(a.stage, b.stage),
		cmp.Compare(a.kind, b.kind),
		ci.CompareBool(a.follows, b.follows),
		ci.CompareBool(a.since.IsZero(), b.since.IsZero()),
		a.since.Compare(b.since),
		cmp.Compare(depth(a.operator), depth(b.operator)),
		ci.CompareBool(a.explains == ci.Failure{}, b.explains == ci.Failure{}),
		ci.CompareBool(a.Excerpt == a.Test.Name, b.Excerpt == b.Test.Name),
		// A monitor's finding goes before the final state's, since runs that gathered no state have it too.
		ci.CompareBool(a.final, b.final),
	)
}

// assignRoles gives a role to each of the ordered findings that has none.
func (c progress) assignRoles(findings []finding) {
	var tests int
	for _, f := range findings {
		if f.Role == "" && f.kind == ownTest {
			tests++
		}
	}
	var upset bool // a cause in the cluster itself explains what follows
	for i := range findings {
		f := &findings[i]
		switch {
		case f.Role != "":
		case c.outcome == ci.Success:
			f.Role = ci.Informing
		case c.outcome != ci.Failed && c.outcome != ci.Errored:
			f.Role = ci.Effect // the run was aborted or lost
		case i == 0 && c.mayBeCause(*f):
			f.Role = ci.Cause
		case f.explained, findings[0].Role != ci.Cause, f.stage >= c.stuck || f.stage == gathering, findings[0].stage < upgrading:
			f.Role = ci.Effect
		case f.kind == ownTest && (!upset || tests <= massFailure), f.kind <= symptom && !upset:
			f.Role = ci.Cause
		default:
			f.Role = ci.Effect
		}
		upset = upset || f.Role == ci.Cause && f.kind <= operatorTrouble
	}
}

// claimFlakes makes an effect of a flake that shows a cause's own error. A monitor
// excuses an operator's trouble as a flake even when the upgrade then hangs on it.
func claimFlakes(findings []finding) {
	causes := map[string]bool{}
	for i, f := range findings {
		switch {
		case f.Role == ci.Cause, f.explained:
			causes[f.Signature.ID] = true
		case f.Role == ci.Flake && causes[f.Signature.ID]:
			findings[i].Role = ci.Effect
		}
	}
}

// mayBeCause keeps a run unexplained rather than blame what went wrong after it had failed.
func (c progress) mayBeCause(f finding) bool {
	brokenCluster := f.final && f.kind <= operatorTrouble && c.stopped == verifying
	return f.kind != summary && (f.stage <= c.stopped || brokenCluster)
}

// failures returns the findings of a run that got as far as reached.
func failures(ranked []finding, reached ci.Phase) (list []ci.Failure) {
	for _, f := range ranked {
		f.Phase = f.stage.phase()
		if f.kind == infrastructure {
			f.Phase = ci.PhaseInfrastructure
		}
		if reached != "" && !reached.Reached(f.Phase) {
			f.Phase = reached
		}
		list = append(list, f.Failure)
	}
	return list
}
