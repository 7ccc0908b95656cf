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

// Minor says why a rise needs nobody's attention. It is empty for one that does.
type Minor string

// The kinds of minor rise.
const (
	MinorShift    Minor = "shift"    // it took another signature's place in tests that fail no more than before
	MinorHarmless Minor = "harmless" // it costs no more runs and raises no test's rate
)

// Regression is a rise in a signature's rate.
type Regression struct {
	// ID stays the same while the range narrows. It is zero for a rise that is not stored.
	ID         int64
	Signature  Signature
	Verdict    Verdict
	Summary    string // the verdict in one sentence
	Ranges     []Range
	ConfinedTo VariantFilter
	Suspects   []Suspect
	Effects    []Signature // signatures that rose with it, in the same runs
	BeganAt    time.Time   // start of the first run that the rise explains
	EndedAt    time.Time   // zero while it is open
	RunsLost   int         // failed runs of the rise whose leading cause is Signature
	Streams    []string    // of its ranges and of the runs that showed it
	// Chance is zero for a rise that the runs establish. Otherwise it is the probability that the
	// failures are only chance, and the range says where the fault came in if they are not.
	Chance    float64
	Minor     Minor
	ShiftFrom Signature // the former wording of a shift
	// Untested says that it ended because no run could show it any more, which is no fix.
	Untested bool
}

// Open reports whether the rise has not been seen to end.
func (r Regression) Open() bool { return r.EndedAt.IsZero() }

// LastedInto reports whether the rise lasted into a span of time. A zero until leaves the span open.
func (r Regression) LastedInto(since, until time.Time) bool {
	return (r.Open() || !r.EndedAt.Before(since)) && (until.IsZero() || !r.BeganAt.After(until))
}

// Tentative reports whether too few runs show the rise to establish it. Such a regression is never stored.
func (r Regression) Tentative() bool { return r.Chance > 0 }

// Range is the payloads of one stream that may have introduced a regression:
// those after LastGood, up to and including FirstBad.
type Range struct {
	Stream   string `json:"stream"`
	LastGood string `json:"last_good"` // empty if no good payload is known
	FirstBad string `json:"first_bad"`
	FixedIn  string `json:"fixed_in"` // empty while it is open
	// Confidence is the probability that the range holds the culprit.
	Confidence float64 `json:"confidence"`
	// Onset is the probability, for each payload in and near the range, that it introduced the rise.
	Onset      []Onset `json:"onset"`
	RateBefore float64 `json:"rate_before"`
	RateDuring float64 `json:"rate_during"`
}

// Candidates returns those of the range's onsets that lie inside it.
func (r Range) Candidates() []Onset {
	good, bad := TagOrder(r.LastGood), TagOrder(r.FirstBad)
	var inside []Onset
	for _, onset := range r.Onset {
		if at := TagOrder(onset.Payload); good < at && at <= bad {
			inside = append(inside, onset)
		}
	}
	return inside
}

// Onset is the probability that one payload introduced a rise.
type Onset struct {
	Payload     string  `json:"payload"`
	Probability float64 `json:"probability"`
}

// Sighting is a run that showed a signature.
type Sighting struct {
	Location
	Kind      RunKind
	StartedAt time.Time
	Payload   string // empty when the run counts towards none
	Pulls     []Pull // the unmerged pull requests that it held
}

// Suspect is a change that may have caused a regression. The probabilities of
// a list of suspects leave a share for "none of these".
type Suspect struct {
	Change
	Payload     string   `json:"payload"` // the first payload known to hold it
	Probability float64  `json:"probability"`
	Reasons     []string `json:"reasons"`
	// Clues counts the firm, independent ties to the failure, beyond lying in its range.
	Clues int `json:"clues"`
	// Tied says that the failure itself points at it. Lying in the right area or on the right platform does not.
	Tied bool `json:"tied,omitempty"`
	// Wrote says that its diff, and no other in the range, adds the failing test or the failure's text.
	Wrote  bool    `json:"wrote,omitempty"`
	Quotes []Quote `json:"quotes,omitempty"` // the most telling first
	// ConfirmedBy is the person who concluded that it is the culprit, if one has.
	ConfirmedBy string `json:"confirmed_by,omitempty"`
	PullFacts
}

// namedProbability is how likely a suspect must be for a page or a message to name it.
const namedProbability = 0.1

// StandsOut reports whether a page or a message may name the suspect: a person confirmed it, or it has a real clue and is likely enough.
func (s Suspect) StandsOut() bool {
	return s.ConfirmedBy != "" || (s.Tied || s.Clues > 0) && s.Probability >= namedProbability
}

// FirstSuspect returns the first of some ranked suspects, and whether it stands out and so may be named.
func FirstSuspect(ranked []Suspect) (Suspect, bool) {
	if len(ranked) == 0 {
		return Suspect{}, false
	}
	return ranked[0], ranked[0].StandsOut()
}

// Advice is what to do about a payload.
type Advice string

// The pieces of advice.
const (
	Revert        Advice = "revert"
	Investigate   Advice = "investigate"
	RevertNothing Advice = "revert-nothing"
)
