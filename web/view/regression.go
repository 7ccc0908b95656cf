package view

import (
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
)

// RegressionsQuery asks for stored regressions.
type RegressionsQuery struct {
	Stream    string     `query:"stream" doc:"Only those with a range or a run in this stream"`
	Signature string     `query:"signature" doc:"Only those that have this signature as their cause or as an effect"`
	Verdict   ci.Verdict `query:"verdict" enum:"regression,source-version,outage"`
	Open      bool       `query:"open" doc:"Only those that have not been seen to end"`
	Minor     bool       `query:"minor" doc:"Also shifts of wording, and rises that cost no more runs and raise no test's rate"`
	Window    string     `query:"window" page:"30d" doc:"Only those that lasted into this window: 14d, 2026-07-01..2026-07-13, or all, the default"`
	Paging
}

// RunFilter holds the two filters that apply to regressions.
func (q RegressionsQuery) RunFilter() Filter { return Filter{Stream: q.Stream, Window: q.Window} }

// Regression is a rise in a signature's rate, with its explanation.
type Regression struct {
	ID          *string    `json:"id" doc:"Stays the same while the range narrows. Null for one that is not listed."`
	SignatureID *string    `json:"signature_id" doc:"Of the cause. Null when a test, a job or a search was bisected."`
	Title       string     `json:"title"`
	Verdict     ci.Verdict `json:"verdict" enum:"regression,source-version,outage"`
	Summary     string     `json:"summary" doc:"The verdict in one sentence"`
	Tentative   bool       `json:"tentative" doc:"Too few runs show it to establish a rise, so it is not listed. The range holds if it is more than chance."`
	BeganAt     time.Time  `json:"began_at" doc:"Start of the first run that it explains"`
	EndedAt     *time.Time `json:"ended_at" doc:"Start of the last run that it explains; null while it is open"`
	RunsLost    int        `json:"runs_lost" doc:"Failed runs of the rise whose leading cause it is"`
	Streams     []string   `json:"streams" doc:"Of its ranges and of the runs that showed it"`
	Ranges      []Range    `json:"ranges" doc:"For source-version, in the stream upgraded from. An outage has none."`
	// ConfinedTo maps dimensions to values.
	ConfinedTo *ci.VariantFilter  `json:"confined_to" doc:"Null unless the runs show that it keeps to a variant"`
	Suspects   []Suspect          `json:"suspects" doc:"Likeliest first. What their probabilities leave is for none of these."`
	Effects    []RelatedSignature `json:"effects" doc:"Signatures that rose with it, in the same runs"`
	Bugs       []Bug              `json:"bugs"`
	Untested   bool               `json:"untested" doc:"It ended because no run could show it any more, and is not known to be fixed"`
	Minor      *ci.Minor          `json:"minor" enum:"shift,harmless" doc:"Why it needs no attention; null if it does"`
	Shift      *Shift             `json:"shift" doc:"Null unless it is a shift of wording"`
}

// Shift says whose place a signature took.
type Shift struct {
	From RelatedSignature `json:"from"`
	Rule *rule.Rule       `json:"rule" doc:"One that merges the two; null if the failures of one are no longer stored"`
}

// Unlisted returns the probability that none of the suspects is the culprit.
func Unlisted(suspects []Suspect) float64 {
	rest := 1.0
	for _, s := range suspects {
		rest -= s.Probability
	}
	return max(rest, 0)
}

// RelatedSignature is an effect of a regression, or an effect's cause.
type RelatedSignature struct {
	SignatureID string `json:"signature_id"`
	Title       string `json:"title"`
}

// Range is the payloads of one stream that may have introduced a regression.
type Range struct {
	Stream     string     `json:"stream"`
	LastGood   *string    `json:"last_good" doc:"The culprit came after it. Null if no good payload is known."`
	FirstBad   string     `json:"first_bad" doc:"The culprit came no later than this"`
	FixedIn    *string    `json:"fixed_in" doc:"Null while it is open"`
	Confidence float64    `json:"confidence" doc:"The probability that the range holds the culprit; at least 0.9"`
	Candidates []ci.Onset `json:"candidates" doc:"The range's payloads, oldest first, each with the probability that it introduced the rise"`
	RateBefore *float64   `json:"rate_before" doc:"Null when the range is open on the left"`
	RateDuring float64    `json:"rate_during"`
	URL        string     `json:"url" doc:"The release controller's page of the range"`
}

// Likeliest returns the candidate with the highest probability.
func (r Range) Likeliest() ci.Onset {
	best := ci.Onset{Payload: r.FirstBad}
	for _, c := range r.Candidates {
		if c.Probability > best.Probability {
			best = c
		}
	}
	return best
}

// Suspect is a change that may have caused a regression.
type Suspect struct {
	URL         string        `json:"url"`
	Probability float64       `json:"probability"`
	Reasons     []string      `json:"reasons"`
	Name        string        `json:"name" doc:"org/repo#12 for a pull request, and otherwise the image"`
	Kind        ci.ChangeKind `json:"kind" enum:"pull-request,rebuilt-image,os-image"`
	Subject     string        `json:"subject"`
	Payload     *string       `json:"payload" doc:"The first payload known to hold it"`
	StandsOut   bool          `json:"stands_out" doc:"The failure points at it, and it is at least 10% likely. Pages and text name no other suspect."`
	ConfirmedBy *string       `json:"confirmed_by" doc:"Who concluded that it is the culprit"`
	Evidence    []DiffLine    `json:"evidence" doc:"Lines of its diff that share rare words with the failure, the most telling first"`
	Author      *string       `json:"author" doc:"A GitHub login; null until it is read"`
	RevertOpen  *bool         `json:"revert_open" doc:"Whether an open pull request reverts it; null if none was sought"`
	RevertURL   *string       `json:"revert_url" doc:"That pull request"`
}

// Named returns the suspects that a page or a text may name.
func Named(suspects []Suspect) []Suspect {
	return slices.DeleteFunc(slices.Clone(suspects), func(s Suspect) bool { return !s.StandsOut })
}

// DiffLine is a line of a suspect's diff, with the line of the failure that it matches.
type DiffLine struct {
	Path    string `json:"path"`
	Text    string `json:"text" doc:"The path again, if that is what matches"`
	Change  string `json:"change" enum:"added,removed,context,path"`
	URL     string `json:"url" doc:"Of the file in the pull request"`
	Failure string `json:"failure"`
	Shared  string `json:"shared" doc:"The part of failure that the line has too"`
}

// UnreadDiffs says how many pull requests were ranked without their diffs.
type UnreadDiffs struct {
	Pulls  int     `json:"pulls" doc:"In the ranges"`
	Unread int     `json:"unread"`
	Note   *string `json:"note" doc:"The count and the commonest reason in words; null if all are read"`
}
