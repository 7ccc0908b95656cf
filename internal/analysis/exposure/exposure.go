// Package exposure decides whether a run could have shown a signature. Every rate
// of a signature is counted by this one rule, which docs/counting.md describes.
package exposure

import (
	"iter"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Run is all that the rule knows of a run that counts in its payload's rates.
type Run struct {
	Phase   ci.Phase // how far it got
	TestSet int32    // identifies the tests that it executed; zero without test results
	Failed  bool
	// Cause is the id of its leading signature, and Family that of its job. Only those of a failed run matter.
	Cause, Family Name
}

// Subject is what the sightings of a signature say about where it can show.
type Subject struct {
	// Phase is the earliest in which it showed. If it is empty, any run got far enough.
	Phase ci.Phase
	// LastPhase is the latest in which it showed. If it is empty, no fault hides it.
	LastPhase ci.Phase
	// Tests are those that reported it, in ascending order. It is empty if anything but a test did too.
	Tests []int32
	// Harmless says that it showed in some run only as a flake or an informing failure.
	Harmless bool
	// Fails says that it had a part in failing some run.
	Fails bool

	outsideTests bool
}

// Add takes in one sighting: the signature's gravest role in a run, the phase in
// which it showed, and the tests that reported it. Test zero is anything but a test.
func (s *Subject) Add(role ci.Role, phase ci.Phase, tests ...int32) {
	s.Harmless, s.Fails = s.Harmless || !role.Fails(), s.Fails || role.Fails()
	if phase.Order() < 0 {
		phase = ci.PhaseInfrastructure
	}
	if s.Phase == "" || s.Phase.Reached(phase) {
		s.Phase = phase
	}
	if phase.Reached(s.LastPhase) {
		s.LastPhase = phase
	}
	if s.outsideTests = s.outsideTests || slices.Contains(tests, 0); s.outsideTests {
		s.Tests = nil
		return
	}
	for _, test := range tests {
		if at, found := slices.BinarySearch(s.Tests, test); !found {
			s.Tests = slices.Insert(s.Tests, at, test)
		}
	}
}

// Rule tells which runs could have shown one subject.
type Rule struct {
	phase, lastPhase int
	harmless, fails  bool
	hiddenBy         map[ending]bool          // set by Learn
	needsTests       bool                     // only tests report it
	executed         func(testSet int32) bool // nil if any test results will do
}

// Rule returns the subject's rule. Executed tells whether a test set holds one of
// its tests, and is nil if it has none. Others are the runs that did not show it.
func (s Subject) Rule(executed func(testSet int32) bool, others iter.Seq[Run]) Rule {
	rule := Rule{phase: s.Phase.Order(), lastPhase: s.LastPhase.Order(), harmless: s.Harmless, fails: s.Fails, needsTests: executed != nil}
	if executed == nil {
		return rule
	}
	// Some tests are reported only when they fail, so that their absence is a pass.
	// A run must list the test only if some passing run lists it without the subject.
	for run := range others {
		if !run.Failed && executed(run.TestSet) {
			rule.executed = executed
			break
		}
	}
	return rule
}

// Clean reports whether a run that did not show the subject could have shown it.
// A run that did show it always counts.
func (r Rule) Clean(run Run) bool {
	switch {
	case run.Phase.Order() < r.phase, r.hidden(run):
		return false
	case !r.needsTests:
		return true
	case run.TestSet == 0:
		// Without test results only a pass tells anything, and only about what would have failed the run.
		return !run.Failed && !r.harmless
	}
	return r.executed == nil || r.executed(run.TestSet)
}
