// Package rule holds people's rules, which name, merge and split signatures.
//
// All three are one mechanism: the failures that a rule matches move to the
// signature that its title names. A rule that takes all of one signature names
// it, one that takes from several merges them, and one that takes a part splits it.
package rule

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/literal"
)

// The limits on rules. Those on a pattern are in package literal.
const (
	MaxRules     = 2000
	maxTitle     = 200 // characters, as are the next two
	maxComponent = 100
	maxNote      = 2000
)

// Rule moves the failures that meet all its conditions to a signature of its own.
type Rule struct {
	Title      string `json:"title" yaml:"title" doc:"Names the signature. Rules with one title share a signature."`
	Component  string `json:"component" yaml:"component,omitempty" required:"false" doc:"The operator or unit at fault."`
	Text       string `json:"text" yaml:"text,omitempty" required:"false" doc:"A regex on a line of the failure's text."`
	Test       string `json:"test" yaml:"test,omitempty" required:"false" doc:"A regex on the test's name."`
	Job        string `json:"job" yaml:"job,omitempty" required:"false" doc:"A regex on the job's name."`
	ExcludeJob string `json:"exclude_job,omitempty" yaml:"exclude_job,omitempty" required:"false" doc:"A regex on the names of jobs to leave out."`
	Logs       bool   `json:"logs" yaml:"logs,omitempty" required:"false" doc:"Also look for the text in a failed run's kept logs and journals."`
	Leads      bool   `json:"leads" yaml:"leads,omitempty" required:"false" doc:"What is found in the logs becomes the run's leading cause even if it has another."`
	Note       string `json:"note" yaml:"note,omitempty" required:"false"`
}

// Signature returns the signature that the rule's failures get. Its id follows
// from the title alone, so an imported rule has the same one on every machine.
func (r Rule) Signature() ci.Signature {
	sum := sha256.Sum256([]byte("rule\x00" + r.Title))
	return ci.Signature{ID: hex.EncodeToString(sum[:6]), Title: r.Title, Component: r.Component}
}

// String says, on one line, enough to write the rule again.
func (r Rule) String() string {
	var parts []string
	for _, field := range [][2]string{{"text", r.Text}, {"test", r.Test}, {"job", r.Job}, {"exclude_job", r.ExcludeJob}, {"component", r.Component}, {"note", r.Note}} {
		if field[1] != "" {
			parts = append(parts, field[0]+": "+strings.ReplaceAll(field[1], "\n", " "))
		}
	}
	if r.Logs {
		parts = append(parts, "logs")
	}
	if r.Leads {
		parts = append(parts, "leads")
	}
	return r.Title + " (" + strings.Join(parts, ", ") + ")"
}

// SameConditions reports whether two rules match the same failures, so that one would hide the other.
func (r Rule) SameConditions(other Rule) bool {
	return r.Text == other.Text && r.Test == other.Test && r.Job == other.Job && r.ExcludeJob == other.ExcludeJob
}

// Tidy returns the rule without the stray white space that forms and editors
// add. A space at the end of a pattern may be meant, and stays.
func (r Rule) Tidy() Rule {
	r.Title = strings.Join(strings.Fields(norm.NFC.String(textfile.Clean(r.Title))), " ")
	r.Component = strings.Join(strings.Fields(textfile.Clean(r.Component)), " ")
	r.Note = strings.TrimSpace(textfile.Clean(r.Note))
	for _, pattern := range []*string{&r.Text, &r.Test, &r.Job, &r.ExcludeJob} {
		if *pattern = strings.Trim(*pattern, "\r\n"); strings.TrimSpace(*pattern) == "" {
			*pattern = ""
		}
	}
	return r
}

// FieldError is a fault in one field of a rule. It is a ci.ErrInvalid.
type FieldError struct {
	Field string // its name in YAML, JSON and the form
	Err   error
}

func (e *FieldError) Error() string   { return e.Field + ": " + e.Err.Error() }
func (e *FieldError) Unwrap() []error { return []error{ci.ErrInvalid, e.Err} }

func fieldErrorf(field, format string, args ...any) error {
	return &FieldError{Field: field, Err: fmt.Errorf(format, args...)}
}

// Compiled is a valid rule with its patterns. A nil pattern matches everything.
type Compiled struct {
	Rule
	text, test, job, excludeJob *literal.Pattern
}

// Compile tidies and checks a rule. Its error is a *FieldError.
func Compile(r Rule) (*Compiled, error) {
	r = r.Tidy()
	switch {
	case r.Title == "":
		return nil, fieldErrorf("title", "a rule needs a title, which names its signature")
	case utf8.RuneCountInString(r.Title) > maxTitle:
		return nil, fieldErrorf("title", "longer than %d characters", maxTitle)
	case utf8.RuneCountInString(r.Component) > maxComponent:
		return nil, fieldErrorf("component", "longer than %d characters", maxComponent)
	case utf8.RuneCountInString(r.Note) > maxNote:
		return nil, fieldErrorf("note", "longer than %d characters", maxNote)
	case r.Text == "" && r.Test == "":
		return nil, fieldErrorf("text", "a rule needs a pattern for the text or for the test")
	case r.Logs && r.Text == "":
		return nil, fieldErrorf("logs", "looking in logs needs a pattern for the text")
	case r.Logs && r.Test != "":
		return nil, fieldErrorf("logs", "a log belongs to no test, so a rule with a test pattern cannot look in logs")
	case r.Leads && !r.Logs:
		return nil, fieldErrorf("leads", "only what is found in logs can be made to lead; turn logs on too")
	}
	c := &Compiled{Rule: r}
	for _, field := range []struct {
		name, source string
		pattern      **literal.Pattern
	}{{"text", r.Text, &c.text}, {"test", r.Test, &c.test}, {"job", r.Job, &c.job}, {"exclude_job", r.ExcludeJob, &c.excludeJob}} {
		if i := strings.IndexByte(field.source, 0); i >= 0 {
			return nil, fieldErrorf(field.name, "a NUL at byte %d, which no stored text holds", i+1)
		}
		var err error
		if *field.pattern, err = literal.CompileOptional(field.source); err != nil {
			return nil, &FieldError{Field: field.name, Err: err}
		}
	}
	return c, nil
}

// Within returns the rule for work that ends with ctx. From then on its patterns
// match nothing, so the caller must check ctx before it trusts a result.
func (c *Compiled) Within(ctx context.Context) *Compiled {
	bound := *c
	bound.text, bound.test, bound.job, bound.excludeJob = c.text.Within(ctx), c.test.Within(ctx), c.job.Within(ctx), c.excludeJob.Within(ctx)
	return &bound
}

func selective(p *literal.Pattern) bool { return p != nil && len(p.Selective()) > 0 }

// Filter returns a pattern of the rule that has a literal to filter on, or nil if
// the rule has to be tried on every failure.
func (c *Compiled) Filter() *literal.Pattern {
	switch {
	case selective(c.text):
		return c.text
	case selective(c.test):
		return c.test
	}
	return nil
}

// Covers reports whether the rule applies to runs of a job.
func (c *Compiled) Covers(job string) bool {
	return (c.job == nil || c.job.MatchLine(job)) && (c.excludeJob == nil || !c.excludeJob.MatchLine(job))
}

func (c *Compiled) coversTest(name string) bool {
	return c.test == nil || name != "" && c.test.Match(name)
}

// Line returns the first line of text that the rule's text pattern matches. With
// no such pattern that is the first line.
func (c *Compiled) Line(text string) (string, bool) {
	if c.text == nil {
		line, _, _ := strings.Cut(text, "\n")
		return line, true
	}
	for _, line := range c.text.Lines(text) {
		return line, true
	}
	return "", false
}

// Matches reports whether a failure in a run of job meets the rule's conditions.
func (c *Compiled) Matches(job string, f ci.Failure) bool {
	return c.Covers(job) && c.coversTest(f.Test.Name) && (c.text == nil || c.text.Match(f.Excerpt))
}
