package view

import (
	"time"

	"github.com/flaketrail/flaketrail/internal/classify/rule"
)

// RuleFields is a rule as parameters. It converts to and from rule.Rule.
type RuleFields struct {
	Title      string `query:"title"`
	Component  string `query:"component"`
	Text       string `query:"text"`
	Test       string `query:"test"`
	Job        string `query:"job"`
	ExcludeJob string `query:"exclude_job"`
	Logs       bool   `query:"logs"`
	Leads      bool   `query:"leads"`
	Note       string `query:"note"`
}

// RuleQuery asks about one rule.
type RuleQuery struct {
	ID string `path:"id" doc:"A rule's id"`
}

// RulePreviewQuery asks what saving a rule would do.
type RulePreviewQuery struct {
	RuleFields
	Replaces string `query:"replaces" doc:"The id of the rule that it would take the place of"`
}

// StoredRule is a saved rule.
type StoredRule struct {
	ID string `json:"id"`
	rule.Rule
	SignatureID string     `json:"signature_id"`
	Revision    string     `json:"revision" doc:"Changes whenever the rule does"`
	ChangedBy   string     `json:"changed_by"`
	ChangedAt   time.Time  `json:"changed_at"`
	LastSeen    *time.Time `json:"last_seen" doc:"The start of the newest run with its signature; null if none has it"`
}

// RuleChange says what a change of the rules did.
type RuleChange struct {
	Rule      *StoredRule `json:"rule,omitempty" doc:"The rule that was saved, if it was a single one"`
	Added     int         `json:"added"`
	Changed   int         `json:"changed"`
	Unchanged int         `json:"unchanged"`
	Runs      int         `json:"runs" doc:"Stored runs whose failures or cause changed"`
	Warning   *string     `json:"warning" doc:"What the change did that may not have been meant"`
}

// RulePreview is what saving a rule would do to all history.
type RulePreview struct {
	Summary         string        `json:"summary" doc:"The effect in a sentence"`
	Warnings        []RuleWarning `json:"warnings"`
	Partial         bool          `json:"partial" doc:"Time ran out, so the figures cover the newest runs only"`
	Runs            int           `json:"runs" doc:"In which it would take or find a failure"`
	Failures        int           `json:"failures" doc:"That it would take"`
	Found           int           `json:"found" doc:"Causes that it would find in logs"`
	Released        int           `json:"released" doc:"Failures that the rule it replaces holds, and it would not"`
	PassingRuns     int           `json:"passing_runs" doc:"In which it matches a flake or a sampled log"`
	Samples         int           `json:"samples" doc:"Passing runs of its jobs whose logs are kept"`
	Sources         []RuleSource  `json:"sources" doc:"The largest of the signatures that it would take failures from"`
	Examples        []RuleExample `json:"examples"`
	PassingExamples []RuleExample `json:"passing_examples"`
}

// RuleWarning is a reason to think again before saving a rule.
type RuleWarning struct {
	Kind string `json:"kind" enum:"passing-runs,no-literal,no-samples,displaces,overruled,same-title,partial"`
	Text string `json:"text"`
}

// RuleSource is a signature that a rule would take failures from.
type RuleSource struct {
	SignatureID string `json:"signature_id"`
	Title       string `json:"title"`
	Taken       int    `json:"taken"`
	Total       int    `json:"total"`
}

// RuleExample is a line that a rule matches.
type RuleExample struct {
	Job       string     `json:"job"`
	BuildID   string     `json:"build_id"`
	StartedAt time.Time  `json:"started_at"`
	Artifact  string     `json:"artifact"`
	Test      *string    `json:"test"`
	Line      SearchLine `json:"line"`
}

// SignatureRules are the rules of a signature's page.
type SignatureRules struct {
	Rules     []StoredRule `json:"rules" doc:"Those that make this signature"`
	Suggested *rule.Rule   `json:"suggested_rule" doc:"A rule that matches its newest failure; null if it has none"`
}
