package ci

import "time"

// Verdict is the explanation that fits a rise best.
type Verdict string

// The verdicts. A standing flake has none.
const (
	VerdictRegression    Verdict = "regression"
	VerdictSourceVersion Verdict = "source-version"
	VerdictOutage        Verdict = "outage"
)

// Regression is a rise in a signature's rate.
type Regression struct {
	Signature  Signature
	Verdict    Verdict
	Summary    string // the verdict in one sentence
	Ranges     []Range
	ConfinedTo VariantFilter
	Suspects   []Suspect
	Effects    []Signature // signatures that rose with it, in the same runs
	BeganAt    time.Time   // start of the first run that the rise explains
	EndedAt    time.Time   // zero while it is open
	RunsLost   int
}

// Range is the payloads of one stream that may have introduced a regression:
// those after LastGood, up to and including FirstBad.
type Range struct {
	Stream   string
	LastGood string // empty if no good payload is known
	FirstBad string
	FixedIn  string // empty while it is open
	// Confidence is the probability that the range holds the culprit.
	Confidence float64
	// Onset is the probability, for each payload in the range, that it introduced the rise.
	Onset      []Onset
	RateBefore float64
	RateDuring float64
}

// Onset is the probability that one payload introduced a rise.
type Onset struct {
	Payload     string
	Probability float64
}

// Suspect is a change that may have caused a regression. The probabilities of
// a list of suspects leave a share for "none of these".
type Suspect struct {
	Change
	Payload     string // the first payload known to hold it
	Probability float64
	Reasons     []string
}

// Advice is what to do about a payload.
type Advice string

// The pieces of advice.
const (
	Revert        Advice = "revert"
	Investigate   Advice = "investigate"
	RevertNothing Advice = "revert-nothing"
)
