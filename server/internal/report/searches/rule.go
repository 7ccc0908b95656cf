package searches

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/search/literal"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// RuleID reads a rule's id. No id at all is zero, which stands for a new rule.
func RuleID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if text != "" && (err != nil || id < 1) {
		return 0, ci.Errorf(ci.ErrNotFound, "no rule has the id %q", text)
	}
	return id, nil
}

// StoredRule is a rule as its list shows it.
func StoredRule(r store.Rule) view.StoredRule {
	return view.StoredRule{
		ID: strconv.FormatInt(r.ID, 10), Rule: r.Rule, SignatureID: r.Signature().ID, Revision: strconv.FormatInt(r.Revision, 10),
		ChangedBy: r.ChangedBy, ChangedAt: r.ChangedAt, LastSeen: view.OrNil(r.LastSeen),
	}
}

// Rules lists the rules in order.
func (r Views) Rules(ctx context.Context, q view.Paging) (view.List[view.StoredRule], error) {
	rules, err := r.Store.Rules(ctx)
	if err != nil {
		return view.List[view.StoredRule]{}, err
	}
	return view.Paginate(view.Map(rules, StoredRule), q)
}

// Rule returns one rule.
func (r Views) Rule(ctx context.Context, q view.RuleQuery) (view.StoredRule, error) {
	id, err := RuleID(q.ID)
	if err != nil {
		return view.StoredRule{}, err
	}
	stored, err := r.Store.Rule(ctx, id)
	return StoredRule(stored), err
}

// ExportRules returns all rules as a YAML file.
func (r Views) ExportRules(ctx context.Context) ([]byte, error) {
	rules, err := r.Store.Rules(ctx)
	if err != nil {
		return nil, err
	}
	return rule.Export(view.Map(rules, func(r store.Rule) rule.Rule { return r.Rule }))
}

// AddRules gives a signature's page the rules that make it, and suggests one.
func (r Views) AddRules(ctx context.Context, page *view.SignaturePage, _ store.Scope) error {
	rules, err := r.Store.Rules(ctx)
	if err != nil {
		return err
	}
	page.Rules = view.Map(slices.DeleteFunc(rules, func(r store.Rule) bool { return r.Signature().ID != page.ID }), StoredRule)
	suggested, err := r.Store.SuggestRule(ctx, ci.Signature{ID: page.ID, Title: page.Title, Component: view.Value(page.Component)})
	if errors.Is(err, ci.ErrNotFound) {
		return nil
	}
	page.Suggested = &suggested
	return err
}

// PreviewRule tells what saving a rule would do.
func (r Views) PreviewRule(ctx context.Context, q view.RulePreviewQuery) (view.RulePreview, error) {
	id, err := RuleID(q.Replaces)
	if err != nil {
		return view.RulePreview{}, err
	}
	draft := rule.Rule(q.RuleFields).Tidy()
	p, err := r.Store.PreviewRule(ctx, id, draft)
	if err != nil {
		return view.RulePreview{}, err
	}
	namesakes, err := r.Store.Namesakes(ctx, []string{draft.Title})
	if err != nil {
		return view.RulePreview{}, err
	}
	warnings := previewWarnings(p, draft)
	for _, other := range namesakes {
		if other.Taken = other.Total; !slices.Contains(p.Sources, other) {
			warnings = append(warnings, view.RuleWarning{Kind: "same-title", Text: SameTitle(other)})
		}
	}
	text, err := literal.CompileOptional(draft.Text)
	example := func(e store.RuleExample) view.RuleExample {
		line := view.SearchLine{Text: e.Line, Spans: [][]int{}}
		if text != nil {
			line.Spans = text.Spans(e.Line, maxSpans)
		}
		return view.RuleExample{Job: e.Run.Job, BuildID: e.Run.BuildID, StartedAt: e.StartedAt, Artifact: e.Artifact, Test: view.OrNil(e.Test), Line: line}
	}
	return view.RulePreview{
		Summary: previewSummary(p, draft), Warnings: warnings, Partial: p.Partial,
		Runs: p.Runs, Failures: p.Failures, Found: p.Found, Released: p.Released, PassingRuns: p.PassingRuns, Samples: p.Samples,
		Sources: view.Map(p.Sources, func(s store.RuleSource) view.RuleSource {
			return view.RuleSource{SignatureID: s.Signature.ID, Title: s.Signature.Title, Taken: s.Taken, Total: s.Total}
		}),
		Examples: view.Map(p.Examples, example), PassingExamples: view.Map(p.PassingExamples, example),
	}, err
}

// SameTitle warns of a signature that a rule's title does not merge with.
func SameTitle(other store.RuleSource) string {
	return fmt.Sprintf("Signature %s has the same title and stays apart. To merge the two, match its failures too, or add a second rule of this title.", other.Signature.ID)
}

func previewSummary(p store.RulePreview, draft rule.Rule) string {
	failures := phrase.Count(p.Failures, "failure")
	var summary string
	switch {
	case p.Runs == 0:
		summary = "It takes nothing that is stored, and waits for new runs."
	case p.Failures == 0:
		summary = "It takes no stored failure."
	case p.SourceCount > 1:
		summary = fmt.Sprintf("It merges %s from %d signatures.", failures, p.SourceCount)
	case p.Sources[0].Signature.ID == draft.Signature().ID:
		summary = fmt.Sprintf("It holds %s.", failures)
	case p.Sources[0].Taken < p.Sources[0].Total && !p.Partial:
		summary = fmt.Sprintf("It splits %s off a signature that has %s.", failures, phrase.Number(p.Sources[0].Total))
	default:
		summary = fmt.Sprintf("It names one signature, with %s.", failures)
	}
	if p.Found > 0 {
		summary += fmt.Sprintf(" It finds a cause in the logs of %s.", phrase.Count(p.Found, "run"))
	}
	if p.Explained > 0 {
		summary += fmt.Sprintf(" That explains %s.", phrase.Count(p.Explained, "unexplained run"))
	}
	if p.Released > 0 {
		summary += fmt.Sprintf(" It gives up %s.", phrase.Count(p.Released, "failure"))
	}
	return summary
}

func previewWarnings(p store.RulePreview, draft rule.Rule) []view.RuleWarning {
	warnings := []view.RuleWarning{}
	warn := func(applies bool, kind, format string, args ...any) {
		if applies {
			warnings = append(warnings, view.RuleWarning{Kind: kind, Text: fmt.Sprintf(format, args...)})
		}
	}
	warn(p.SampledMatches > 0, "passing-runs",
		"It also matches the logs of %s of the %s, so the text may be no sign of a fault. A \\b keeps a word from matching within another.",
		phrase.Number(p.SampledMatches), phrase.Count(p.Samples, "sampled passing run"))
	warn(p.PassingRuns > p.SampledMatches, "passing-runs",
		"It also matches a flake or an informing failure in %s.", phrase.Count(p.PassingRuns-p.SampledMatches, "passing run"))
	warn(p.Samples == 0 && draft.Test == "", "no-samples", "No passing run of its jobs has kept logs, so it could not be tried on healthy ones.")
	warn(p.Unfiltered, "no-literal",
		"It has no literal to filter on, so it is tried on every line of every run. Add four or more fixed characters that every match holds.")
	warn(p.Displaced > 0, "displaces", "It replaces another leading cause in %s.", phrase.Count(p.Displaced, "run"))
	warn(p.Overruled > 0, "overruled", "A later rule keeps %s that this one matches.", phrase.Count(p.Overruled, "failure"))
	warn(p.Partial, "partial", "Time ran out, so these figures cover the newest runs only. Saving covers all of them.")
	return warnings
}
