package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

type rulesCmd struct {
	List    rulesListCmd    `cmd:"" default:"withargs" help:"List the rules; of several that match a failure, the last wins." example:"rules list --server=http://localhost:8080"`
	Suggest rulesSuggestCmd `cmd:"" help:"Print, as YAML, a rule that matches a signature's newest failure." example:"rules suggest 3f9c1a7be204 > rule.yaml"`
	Preview rulesPreviewCmd `cmd:"" help:"Tell what a rule would do to all history, and change nothing." example:"rules preview --title='Kernel oops' --text='kernel: Oops' --logs"`
	Add     rulesAddCmd     `cmd:"" help:"Save a rule and apply it to all history." example:"rules add --title='Azure disk attach times out' --text='AttachVolume.* timed out' --job=azure"`
	Delete  rulesDeleteCmd  `cmd:"" help:"Delete a rule and undo it." example:"rules delete 7"`
	Export  rulesExportCmd  `cmd:"" help:"Print all rules as YAML." example:"rules export > rules.yaml"`
	Import  rulesImportCmd  `cmd:"" help:"Add and update rules from a YAML file: all of them or none." example:"rules import rules.yaml"`
}

type rulesListCmd struct{ answering }

func (c *rulesListCmd) Run(ctx context.Context, proc Process) error {
	return answerWith(ctx, proc, &c.answering, allRules, func(w io.Writer, list view.List[view.StoredRule]) {
		for _, r := range list.Items {
			seen := "never seen"
			if r.LastSeen != nil {
				seen = "last seen " + r.LastSeen.Format(time.DateOnly)
			}
			say(w, "%s  %s\n   signature %s, %s", r.ID, r.Rule, r.SignatureID, seen)
		}
		if len(list.Items) == 0 {
			say(proc.Stderr, "There are no rules.")
		}
	})
}

func allRules(ctx context.Context, api *client) (view.List[view.StoredRule], error) {
	type list = view.List[view.StoredRule]
	return getPages(ctx, api, "/rules", url.Values{}, 0, func(l *list) *list { return l })
}

type rulesSuggestCmd struct {
	Signature string `arg:"" help:"A signature's id."`
	answering
}

func (c *rulesSuggestCmd) Run(ctx context.Context, proc Process) error {
	var file []byte
	return answerWith(ctx, proc, &c.answering, func(ctx context.Context, api *client) (view.SignatureRules, error) {
		v, err := decode[view.SignatureRules](ctx, api, get(web.SignatureURL(c.Signature), url.Values{"window": {"1h"}}))
		switch {
		case err != nil || c.JSON:
		case v.Suggested == nil:
			err = fmt.Errorf("signature %s has no stored failure to suggest a rule from", c.Signature)
		default:
			file, err = rule.Export([]rule.Rule{*v.Suggested})
		}
		return v, err
	}, func(w io.Writer, _ view.SignatureRules) { _, _ = w.Write(file) })
}

// ruleFlags converts to rule.Rule.
type ruleFlags struct {
	Title      string `required:"" help:"Names the signature. Rules with one title share a signature."`
	Component  string `help:"The operator or unit at fault."`
	Text       string `placeholder:"REGEX" help:"On a line of the failure's text."`
	Test       string `placeholder:"REGEX" help:"On the test's name."`
	Job        string `placeholder:"REGEX" help:"On the job's name."`
	ExcludeJob string `placeholder:"REGEX" help:"On the names of jobs to leave out."`
	Logs       bool   `help:"Also find the text in failed runs' kept logs and journals."`
	Leads      bool   `help:"What is found in logs leads, even if the run has another cause."`
	Note       string `help:"Why the rule exists."`
}

type ruleDraft struct {
	ruleFlags
	Replace string `placeholder:"ID" help:"In place of this rule."`
	answering
}

func (c *ruleDraft) preview(ctx context.Context, api *client) (view.RulePreview, error) {
	query := web.RuleValues(view.RuleFields(c.ruleFlags))
	query.Set("replaces", c.Replace)
	return decode[view.RulePreview](ctx, api, get("/rules/preview", query))
}

type rulesPreviewCmd struct{ ruleDraft }

func (c *rulesPreviewCmd) Run(ctx context.Context, proc Process) error {
	return answerWith(ctx, proc, &c.answering, c.preview, func(w io.Writer, v view.RulePreview) {
		say(w, "%s", v.Summary)
		for _, source := range v.Sources {
			say(w, "%5d of %-5d %s  %s", source.Taken, source.Total, source.SignatureID, source.Title)
		}
		printRuleExamples(w, "Newest matches", v.Examples)
		printRuleExamples(w, "In passing runs", v.PassingExamples)
		printRuleWarnings(w, v)
	})
}

func printRuleExamples(w io.Writer, title string, examples []view.RuleExample) {
	if len(examples) > 0 {
		say(w, "\n%s:", title)
	}
	for _, e := range examples {
		say(w, "  %s/%s\n  > %s", e.Job, e.BuildID, phrase.Clip(e.Line.Text, 300))
	}
}

func printRuleWarnings(w io.Writer, v view.RulePreview) {
	for _, warning := range v.Warnings {
		say(w, "warning: %s", warning.Text)
	}
}

func printChangeWarning(w io.Writer, v view.RuleChange) {
	if v.Warning != nil {
		say(w, "warning: %s", *v.Warning)
	}
}

type rulesAddCmd struct {
	ruleDraft
	Revision string `help:"With --replace, refuse if the rule is no longer at this revision, as list --json shows it."`
}

func (c *rulesAddCmd) Run(ctx context.Context, proc Process) error {
	return answerWith(ctx, proc, &c.answering, func(ctx context.Context, api *client) (view.RuleChange, error) {
		preview, err := c.preview(ctx, api)
		if err != nil {
			return view.RuleChange{}, err
		}
		printRuleWarnings(proc.Stderr, preview)
		if c.Replace != "" {
			return decode[view.RuleChange](ctx, api, withJSON(http.MethodPut, web.URL(web.RuleURL(c.Replace), "revision", c.Revision), rule.Rule(c.ruleFlags)))
		}
		return decode[view.RuleChange](ctx, api, withJSON(http.MethodPost, "/rules", rule.Rule(c.ruleFlags)))
	}, func(w io.Writer, v view.RuleChange) {
		saved := view.Value(v.Rule)
		say(w, "Saved rule %s, with signature %s. It changed %s.", saved.ID, saved.SignatureID, phrase.Count(v.Runs, "stored run"))
	})
}

type rulesDeleteCmd struct {
	ID string `arg:"" help:"A rule's id, as the list shows it."`
	answering
}

func (c *rulesDeleteCmd) Run(ctx context.Context, proc Process) error {
	return answer(ctx, proc, &c.answering, request{method: http.MethodDelete, path: web.RuleURL(c.ID)}, func(w io.Writer, v view.RuleChange) {
		say(w, "Deleted rule %s, and undid it in %s.", c.ID, phrase.Count(v.Runs, "run"))
		printChangeWarning(proc.Stderr, v)
	})
}

type rulesExportCmd struct{ remote }

func (c *rulesExportCmd) Run(ctx context.Context, proc Process) error {
	return c.withClient(ctx, proc, func(ctx context.Context, api *client) error {
		return api.download(ctx, "/rules/export", proc.Stdout)
	})
}

type rulesImportCmd struct {
	File string `arg:"" help:"A YAML file, or - for standard input."`
	answering
}

func (*rulesImportCmd) Help() string {
	return "A rule replaces the stored one with the same text, test and job. Other stored rules stay."
}

func (c *rulesImportCmd) Run(ctx context.Context, proc Process) error {
	// The file is checked here too, so that an error comes with its name and before any database starts.
	var text string
	err := readInput(ctx, proc, c.File, func(_ string, in io.Reader) (err error) {
		if text, err = textfile.Read(in, rule.MaxFile); err == nil {
			_, err = rule.Import(strings.NewReader(text))
		}
		return err
	})
	if err != nil {
		return err
	}
	return answer(ctx, proc, &c.answering, request{method: http.MethodPost, path: "/rules/import", contentType: "application/yaml", body: []byte(text)}, func(w io.Writer, v view.RuleChange) {
		say(w, "%d added, %d changed, %d as they were. That changed %s.", v.Added, v.Changed, v.Unchanged, phrase.Count(v.Runs, "stored run"))
		printChangeWarning(proc.Stderr, v)
	})
}
