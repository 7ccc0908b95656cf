package ci

import (
	"strings"
	"time"
)

// Phase is how far a run got. It is empty when the run left nothing that tells.
type Phase string

// The phases of a run.
const (
	PhaseInfrastructure Phase = "infrastructure"
	PhaseInstall        Phase = "install"
	PhaseUpgrade        Phase = "upgrade"
	PhaseTest           Phase = "test"
)

// Phases lists the phases in the order in which a run passes them.
var Phases = []Phase{PhaseInfrastructure, PhaseInstall, PhaseUpgrade, PhaseTest}

// Order returns the phase's index in Phases, or -1.
func (p Phase) Order() int {
	// A list of flakes asks this some hundred thousand times, and a switch is quicker than a search.
	switch p {
	case PhaseInfrastructure:
		return 0
	case PhaseInstall:
		return 1
	case PhaseUpgrade:
		return 2
	case PhaseTest:
		return 3
	}
	return -1
}

// Reached reports whether a run that got as far as p also entered other.
func (p Phase) Reached(other Phase) bool { return p != "" && p.Order() >= other.Order() }

// Role is a failure's part in its run.
type Role string

// The roles of a failure.
const (
	Cause     Role = "cause" // a fault of its own; a run's first cause leads
	Effect    Role = "effect"
	Flake     Role = "flake"     // it passed on retry
	Informing Role = "informing" // it cannot fail a run
)

// Fails reports whether a failure in this role has a part in failing its run.
func (r Role) Fails() bool { return r == Cause || r == Effect }

// Signature is what the failures of one fault share. The ID determines the other fields.
type Signature struct {
	ID        string
	Title     string
	Component string // the operator, unit, backend or the like; empty if none is named
}

// TestKey identifies a test. A pass in one suite never excuses a failure in another.
type TestKey struct {
	Suite string
	Name  string
}

// Failure is one thing that went wrong in a run.
type Failure struct {
	// Signature follows from Excerpt and Test.Name alone, so that it can be redone from what is stored.
	Signature Signature
	Role      Role
	Phase     Phase   // the phase that a run must reach to show it
	Test      TestKey // zero when it did not come from a test
	Source    string  // IMAGE/BINARY of the program that ran the test; empty if its results do not say
	Artifact  string  // relative to the run
	Excerpt   string  // redacted and bounded, but not masked
}

// Report is what a run's artifacts say.
type Report struct {
	Phase Phase // PhaseTest for a run that passed
	// Failures has the leading cause first. A failed run without a Cause is unexplained.
	Failures []Failure
	Tests    *TestResults // nil when the run has no test results
	Logs     []Log
	Timeline []Span
	Gaps     []Gap
	Members  []Member   // of an aggregator that failed
	Whole    *WholeText `json:"-"` // nil if only excerpts are kept
}

// WholeText is what search needs of a run's failures and logs beyond their excerpts.
type WholeText struct {
	Complete bool // otherwise a limit or a broken file left some text out
	Blocks   []TextBlock
}

// TextBlock is redacted text as package whole packs it.
type TextBlock struct {
	Logs     bool // otherwise it holds failures
	Packed   []byte
	Sketches [][]byte // for the search index
}

// TestResults are a run's tests, merged over its JUnit files, without step
// cases and skipped tests. Each test is in one list.
type TestResults struct {
	Passed, Failed, Flaked []TestKey
}

// LogKind says which kind of file a Log came from.
type LogKind string

// The kinds of log that are kept.
const (
	BuildLog LogKind = "build-log"
	StepLog  LogKind = "step-log"
	Journal  LogKind = "journal"
	PodLog   LogKind = "pod-log"
)

// Log is the redacted, bounded part of a log that is kept.
type Log struct {
	Kind     LogKind
	Artifact string
	Text     string
}

// SpanKind says what a Span describes.
type SpanKind string

// The kinds of span.
const (
	StepSpan     SpanKind = "step"
	OperatorSpan SpanKind = "operator"
)

// Span is one bar of a run's timeline.
type Span struct {
	Kind   SpanKind  `json:"kind"`
	Name   string    `json:"name"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"` // equal to Start when only the beginning is known
	Failed bool      `json:"failed"`
	Detail string    `json:"detail"`
}

// GapKind says why an artifact told nothing.
type GapKind string

// The kinds of gap.
const (
	NotGathered GapKind = "not-gathered"
	Unparsable  GapKind = "unparsable"
	Removed     GapKind = "removed" // by the leak scanner
	OverLimit   GapKind = "over-limit"
)

// Gap records an artifact that is missing or could not be read, and why.
type Gap struct {
	Artifact string  `json:"artifact"`
	Kind     GapKind `json:"kind"`
	Detail   string  `json:"detail"`
}

// OfResults reports whether the gap is in the run's test results.
func (g Gap) OfResults() bool { return strings.HasSuffix(g.Artifact, ".xml") }
