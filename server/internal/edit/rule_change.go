package edit

import (
	"context"
	"io"
	"log/slog"
	"strconv"
	"strings"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/server/internal/report/searches"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// RuleEditor changes the rules in the visitor's name, for the forms and the API alike.
type RuleEditor struct {
	Store *store.Store
	// Reanalyse lets regressions catch up with the failures that moved.
	Reanalyse func(context.Context) error
	Logger    *slog.Logger
}

// Save adds a rule, or replaces the one with the given id. With a revision, it refuses to replace a newer one.
func (e RuleEditor) Save(ctx context.Context, replaces, revision string, r rule.Rule) (view.RuleChange, error) {
	id, err := searches.RuleID(replaces)
	if err != nil {
		return view.RuleChange{}, err
	}
	var outcome store.RuleOutcome
	if id == 0 || revision == "" {
		outcome, err = e.Store.SaveRule(ctx, id, r, access.From(ctx).Name)
	} else if from, badRevision := strconv.ParseInt(revision, 10, 64); badRevision == nil {
		outcome, err = e.Store.ReplaceRule(ctx, id, from, r, access.From(ctx).Name)
	} else {
		err = ci.Errorf(ci.ErrInvalid, "%.40q is not a rule's revision", revision)
	}
	if err != nil {
		return view.RuleChange{}, err
	}
	change, err := e.changed(ctx, outcome, r)
	if err != nil {
		return change, err
	}
	saved, err := e.Store.Rule(ctx, outcome.ID)
	change.Rule = new(searches.StoredRule(saved))
	return change, err
}

// Delete deletes a rule.
func (e RuleEditor) Delete(ctx context.Context, q view.RuleQuery) (view.RuleChange, error) {
	id, err := searches.RuleID(q.ID)
	if err != nil {
		return view.RuleChange{}, err
	}
	outcome, err := e.Store.DeleteRule(ctx, id, access.From(ctx).Name)
	if err != nil {
		return view.RuleChange{}, err
	}
	return e.changed(ctx, outcome)
}

// Import saves the rules of a YAML file.
func (e RuleEditor) Import(ctx context.Context, file io.Reader) (view.RuleChange, error) {
	rules, err := rule.Import(file)
	if err != nil {
		return view.RuleChange{}, err
	}
	outcome, err := e.Store.ImportRules(ctx, rules, access.From(ctx).Name)
	if err != nil {
		return view.RuleChange{}, err
	}
	return e.changed(ctx, outcome, rules...)
}

func (e RuleEditor) changed(ctx context.Context, o store.RuleOutcome, saved ...rule.Rule) (view.RuleChange, error) {
	if o.Runs+o.Changed > 0 {
		// Only log the error: the change is stored, and the next sync analyses it.
		if err := e.Reanalyse(ctx); err != nil {
			e.Logger.WarnContext(ctx, "rules changed, and the analysis must wait for the next sync", "error", err)
		}
	}
	namesakes, err := e.Store.Namesakes(ctx, view.Map(saved, func(r rule.Rule) string { return r.Tidy().Title }))
	notes := view.Map(namesakes, searches.SameTitle)
	if o.Unlinked != "" {
		notes = append(notes, "No signature is linked to "+o.Unlinked+" any more.")
	}
	return view.RuleChange{Added: o.Added, Changed: o.Changed, Unchanged: o.Unchanged, Runs: o.Runs, Warning: view.OrNil(strings.Join(notes, " "))}, err
}
