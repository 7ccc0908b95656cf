package view

import (
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// BisectQuery names what to bisect: a signature, a test, a search, or with none of them the failures of the filter's job or stream.
type BisectQuery struct {
	Signature      string `query:"signature" doc:"A signature's id"`
	Test           string `query:"test" doc:"A test's whole name"`
	From           string `query:"from" doc:"The window's first payload. With from or to, window is ignored."`
	To             string `query:"to" doc:"The window's last payload"`
	Good           string `query:"good" doc:"A payload that is known not to have the fault"`
	Bad            string `query:"bad" doc:"A later payload of the same stream that is known to have it"`
	Infrastructure string `query:"infrastructure" enum:"in,out" default:"in" doc:"With out, the comparison of good and bad leaves out runs that died in infrastructure"`
	Payload        string `query:"payload" doc:"Put this payload's regression of the signature first, and list the runs that showed it there"`
	FromPayload    string `query:"from_payload" doc:"Also list the runs that showed it and upgraded from this payload"`
	SearchTerms
	Filter
}

// WithoutInfrastructure reports whether the comparison leaves out runs that died in infrastructure.
func (q BisectQuery) WithoutInfrastructure() bool { return q.Infrastructure == "out" }

// SubjectKind says what was bisected.
type SubjectKind string

// The kinds of subject.
const (
	SignatureSubject SubjectKind = "signature"
	TestSubject      SubjectKind = "test"
	JobSubject       SubjectKind = "job"
	SearchSubject    SubjectKind = "search"
	StreamSubject    SubjectKind = "stream"
)

// Pattern returns the query's patterns as one.
func (q BisectQuery) Pattern() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(q.Patterns), func(p string) bool { return p == "" }), "|")
}

// Subject returns the kind and the name of what the query asks about. Both are empty if it names nothing.
func (q BisectQuery) Subject() (SubjectKind, string) {
	switch {
	case q.Signature != "":
		return SignatureSubject, q.Signature
	case q.Test != "":
		return TestSubject, q.Test
	case q.Pattern() != "":
		return SearchSubject, q.Pattern()
	case q.Job != "":
		return JobSubject, q.Job
	case q.Stream != "":
		return StreamSubject, q.Stream
	}
	return "", ""
}

// BisectResult says what a bisection came to.
type BisectResult string

// The results of a bisection.
const (
	Rose       BisectResult = "rose"
	Steady     BisectResult = "steady"
	NotSeen    BisectResult = "not-seen"
	TooFewRuns BisectResult = "too-few-runs"
)

// Bisection is the history of a signature, a test, a job or a search, and what explains it.
type Bisection struct {
	Kind        SubjectKind        `json:"kind" enum:"signature,test,job,search,stream"`
	Title       string             `json:"title"`
	SignatureID *string            `json:"signature_id"`
	Window      Window             `json:"window"`
	Result      BisectResult       `json:"result" enum:"rose,steady,not-seen,too-few-runs"`
	Answer      string             `json:"answer" doc:"The result in one sentence. Of several rises, the first one's verdict."`
	Good        *string            `json:"good" doc:"The payload that was marked as good"`
	Bad         *string            `json:"bad" doc:"The payload that was marked as bad"`
	Conflicts   []string           `json:"conflicts" doc:"A sentence for each mark that the runs contradict, and that was therefore not applied"`
	Rate        Rate               `json:"rate" doc:"Over the runs that could have shown it"`
	Excluded    int                `json:"excluded" doc:"Runs that could not have shown it: they stopped too early, or lacked the test"`
	Uncounted   *Uncounted         `json:"uncounted" doc:"Null unless only runs that count in no rate show the signature"`
	Rises       []Rise             `json:"rises" doc:"Open ones first, then the latest"`
	OnPayload   *string            `json:"on_payload" doc:"What the page of the given payload says of the signature, if the answer for the whole window does not say that"`
	EffectOf    []RelatedSignature `json:"effect_of" doc:"The causes of the regressions in the window that list the signature as an effect"`
	Histories   []History          `json:"histories" doc:"Of each stream that showed it"`
	// Clean lists the streams that never showed it.
	Clean      []CleanStream `json:"clean_streams"`
	Edges      []UpgradeEdge `json:"edges" doc:"The upgrades that showed it most"`
	Runs       []RunSummary  `json:"runs" doc:"Those of its rate that showed it on payload, or from from_payload; null if neither was given"`
	Comparison *Comparison   `json:"comparison" doc:"Null unless both a good and a bad payload were given"`
	Text       string        `json:"text" doc:"All of it as plain text, for a bug or a terminal"`
}

// Rise is one regression of a bisection.
type Rise struct {
	Regression
	Diffs   UnreadDiffs `json:"diffs" doc:"Of the pull requests in its ranges"`
	Rival   *ci.Verdict `json:"rival" doc:"Another verdict that fits about as well"`
	Overall *string     `json:"overall" doc:"The verdict from all runs, in a sentence, if those of this bisection lead to another"`
	Reruns  []Rerun     `json:"reruns" doc:"What to run next, the most useful first"`
	Earlier []Sighting  `json:"seen_before" doc:"Runs that showed the signature in the two weeks before, presubmits first"`
}

// Rerun is a run that would teach something. flaketrail never starts it.
type Rerun struct {
	Job         string  `json:"job"`
	Payload     string  `json:"payload"`
	FromPayload *string `json:"from_payload"`
	Why         string  `json:"why"`
	Command     string  `json:"command" doc:"Starts it through Gangway; empty if it is unavailable"`
	Unavailable *string `json:"unavailable" doc:"Why it cannot be run, such as a pruned payload"`
}

// Sighting is a run that showed a signature.
type Sighting struct {
	Job       string     `json:"job"`
	BuildID   string     `json:"build_id"`
	URL       *string    `json:"url" doc:"Its page in Prow"`
	Kind      ci.RunKind `json:"kind"`
	StartedAt time.Time  `json:"started_at"`
	Payload   *string    `json:"payload"`
	Pulls     []ci.Pull  `json:"pulls" doc:"The unmerged pull requests that it held"`
}

// History is the runs of one stream's payloads, oldest first.
type History struct {
	Stream   string           `json:"stream"`
	BySource bool             `json:"by_source" doc:"Whether runs are counted under the payload that they upgraded from"`
	Payloads []HistoryPayload `json:"payloads"`
}

// HistoryPayload is one payload of a History.
type HistoryPayload struct {
	Tag   string          `json:"tag"`
	Phase ci.PayloadPhase `json:"phase"`
	Rate
	Probability float64 `json:"probability" doc:"That it introduced a rise"`
}

// CleanStream is a stream none of whose runs showed what was bisected.
type CleanStream struct {
	Stream string `json:"stream"`
	Runs   int    `json:"runs" doc:"That could have shown it"`
}

// UpgradeEdge is the runs that upgraded from one payload to another.
type UpgradeEdge struct {
	FromPayload string `json:"from_payload"`
	Payload     string `json:"payload"`
	Rate
	Bad bool `json:"bad" doc:"Whether a rise follows a payload, and at least two runs and most of the edge's runs showed it"`
}
