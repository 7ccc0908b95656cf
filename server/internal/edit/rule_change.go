package edit

import (
	"context"
	"io"
	"log/slog"

	"github.com/flaketrail/flaketrail/internal/access"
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

// Save adds a rule, or replaces the one with the given id.
func (e RuleEditor) Save(ctx context.Context, replaces string, r rule.Rule) (view.RuleChange, error) {
	id, err := searches.RuleID(replaces)
	if err != nil {
		return view.RuleChange{}, err
	}
	outcome, err := e.Store.SaveRule(ctx, id, r, access.From(ctx).Name)
	if err != nil {
		return view.RuleChange{}, err
	}
	change := e.changed(ctx, outcome)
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
	return e.changed(ctx, outcome), err
}

// Import saves the rules of a YAML file.
func (e RuleEditor) Import(ctx context.Context, file io.Reader) (view.RuleChange, error) {
	rules, err := rule.Import(file)
	if err != nil {
		return view.RuleChange{}, err
	}
	outcome, err := e.Store.ImportRules(ctx, rules, access.From(ctx).Name)
	return e.changed(ctx, outcome), err
}

func (e RuleEditor) changed(ctx context.Context, o store.RuleOutcome) view.RuleChange {
	if o.Runs+o.Changed > 0 {
		// Only log the error: the change is stored, and the next sync analyses it.
		if err := e.Reanalyse(ctx); err != nil {
			e.Logger.WarnContext(ctx, "rules changed, and the analysis must wait for the next sync", "error", err)
		}
	}
	return view.RuleChange{Added: o.Added, Changed: o.Changed, Unchanged: o.Unchanged, Runs: o.Runs}
}
