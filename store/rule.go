package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/internal/search"
)

// Rule is a stored rule.
type Rule struct {
	ID int64
	rule.Rule
	ChangedBy string
	ChangedAt time.Time
	// LastSeen is the start of the newest run that has the rule's signature; zero if none has.
	LastSeen time.Time
	// Revision changes whenever the rule does.
	Revision int64
}

func readRules(ctx context.Context, db querier) ([]Rule, error) {
	rows, _ := db.Query(ctx, `
		SELECT id, title, component, text_pattern, test_pattern, job_pattern, exclude_job_pattern, logs, leads, note, changed_by, changed_at, revision,
			(SELECT max(started_at) FROM failures WHERE signature_id = rules.signature_id)
		FROM rules ORDER BY position`)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (r Rule, err error) {
		err = row.Scan(&r.ID, &r.Title, &r.Component, &r.Text, &r.Test, &r.Job, &r.ExcludeJob, &r.Logs, &r.Leads, &r.Note,
			&r.ChangedBy, &r.ChangedAt, &r.Revision, (*zeronull.Timestamptz)(&r.LastSeen))
		r.ChangedAt, r.LastSeen = r.ChangedAt.UTC(), r.LastSeen.UTC()
		return r, err
	})
}

// Rules returns all rules in order. Of several that match a failure, the last wins.
func (s *Store) Rules(ctx context.Context) ([]Rule, error) {
	rules, err := readRules(ctx, s.pool)
	return rules, wrap(err, "read the rules")
}

// Rule returns one rule.
func (s *Store) Rule(ctx context.Context, id int64) (Rule, error) {
	rules, err := s.Rules(ctx)
	if err != nil {
		return Rule{}, err
	}
	i, err := ruleIndex(rules, id)
	if err != nil {
		return Rule{}, err
	}
	return rules[i], nil
}

func ruleIndex(rules []Rule, id int64) (int, error) {
	if i := slices.IndexFunc(rules, func(r Rule) bool { return r.ID == id }); i >= 0 {
		return i, nil
	}
	return 0, ci.Errorf(ci.ErrNotFound, "no rule has the id %d", id)
}

// RuleOutcome says what a change of the rules did.
type RuleOutcome struct {
	ID                        int64 // of the last rule that was saved
	Added, Changed, Unchanged int   // rules
	Runs                      int   // whose failures or cause changed
	// Unlinked names, joined by commas, the bugs and fixes that no signature has any more.
	Unlinked string
}

// SaveRule adds a rule, or replaces the one with the given id unless that is
// zero, and applies the rules to all history.
func (s *Store) SaveRule(ctx context.Context, id int64, r rule.Rule, actor string) (RuleOutcome, error) {
	return s.editRules(ctx, actor, func(e *ruleEdit) error { return e.save(ctx, id, r) })
}

// ReplaceRule is SaveRule for an edit that began from a revision. The error is ci.ErrConflict if the rule has changed since.
func (s *Store) ReplaceRule(ctx context.Context, id, revision int64, r rule.Rule, actor string) (RuleOutcome, error) {
	return s.editRules(ctx, actor, func(e *ruleEdit) error {
		i, err := ruleIndex(e.rules, id)
		if err != nil {
			return err
		}
		if newer := e.rules[i]; newer.Revision != revision && newer.Rule != r.Tidy() {
			return ci.Errorf(ci.ErrConflict, "nothing was saved, since %s changed the rule meanwhile, to %s", newer.ChangedBy, newer.Rule)
		}
		return e.save(ctx, id, r)
	})
}

// ImportRules saves all of rules or none, in their order. Each replaces the stored
// rule that has the same conditions, if there is one; other stored rules stay.
func (s *Store) ImportRules(ctx context.Context, rules []rule.Rule, actor string) (RuleOutcome, error) {
	return s.editRules(ctx, actor, func(e *ruleEdit) error {
		var stored, file []int64
		for _, r := range e.rules {
			stored = append(stored, r.ID)
		}
		for _, r := range rules {
			if err := e.save(ctx, twinOf(e.rules, r.Tidy()), r); err != nil {
				return err
			}
			if !slices.Contains(file, e.outcome.ID) {
				file = append(file, e.outcome.ID)
			}
		}
		return e.reorder(ctx, inFileOrder(stored, file), file)
	})
}

// DeleteRule deletes a rule, and leaves history as if it had never been saved.
func (s *Store) DeleteRule(ctx context.Context, id int64, actor string) (RuleOutcome, error) {
	return s.editRules(ctx, actor, func(e *ruleEdit) error {
		i, err := ruleIndex(e.rules, id)
		if err != nil {
			return err
		}
		old := e.rules[i]
		e.rules, e.withdrawn = slices.Delete(e.rules, i, i+1), append(e.withdrawn, old.Signature().ID)
		if _, err := e.tx.Exec(ctx, `DELETE FROM rules WHERE id = $1`, id); err != nil {
			return err
		}
		// A signature whose failures retention has dropped gets none back, and must stop leading to the rule's all the same.
		_, err = e.tx.Exec(ctx, `
			UPDATE signatures s SET successor = NULL
			WHERE successor = $1 AND NOT EXISTS (SELECT FROM rules WHERE signature_id = $1) AND NOT `+madeByRule, old.Signature().ID)
		if err != nil {
			return err
		}
		return e.audit(ctx, ci.RuleDeleted, old, old.String())
	})
}

// twinOf returns the id of the stored rule that has r's conditions, or zero.
func twinOf(rules []Rule, r rule.Rule) int64 {
	if i := slices.IndexFunc(rules, func(other Rule) bool { return r.SameConditions(other.Rule) }); i >= 0 {
		return rules[i].ID
	}
	return 0
}

// placeRule returns where r goes among rules: in place of the one with the given id, or at the end.
func placeRule(rules []Rule, id int64, r rule.Rule) (int, error) {
	if twin := twinOf(rules, r); twin != 0 && twin != id {
		return 0, ci.Errorf(ci.ErrInvalid, "rule %d has the same text, test and job; change that rule instead", twin)
	}
	if id != 0 {
		return ruleIndex(rules, id)
	}
	if len(rules) >= rule.MaxRules {
		return 0, ci.Errorf(ci.ErrTooLarge, "there are %d rules, which is the limit", len(rules))
	}
	return len(rules), nil
}

// ruleEdit is a change of the rules in progress.
type ruleEdit struct {
	tx      pgx.Tx
	actor   string
	rules   []Rule
	outcome RuleOutcome

	saved     []*rule.Compiled
	withdrawn []string    // the signatures of rules that were replaced or deleted
	renamed   [][2]string // old and new signatures
}

func (s *Store) editRules(ctx context.Context, actor string, edit func(*ruleEdit) error) (RuleOutcome, error) {
	if err := s.saves.Acquire(ctx, 1); err != nil {
		return RuleOutcome{}, err
	}
	defer s.saves.Release(1)
	var e *ruleEdit
	var refusal error
	change := func(tx pgx.Tx) (err error) {
		e = &ruleEdit{tx: tx, actor: actor}
		if _, err := tx.Exec(ctx, lockRulesExclusive); err != nil {
			return err
		}
		if e.rules, err = readRules(ctx, tx); err != nil {
			return err
		}
		if refusal = edit(e); refusal != nil {
			return refusal
		}
		return e.applyToHistory(ctx)
	}
	// The analysis updates the same runs and signatures in another order, so the two can deadlock.
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		if err = pgx.BeginFunc(ctx, s.pool, change); deadlocked(err) {
			return none, err
		}
		return none, backoff.Permanent(err)
	}, backoff.WithMaxTries(4), backoff.WithMaxElapsedTime(0))
	switch {
	case refusal != nil:
		return RuleOutcome{}, refusal
	case err != nil:
		return RuleOutcome{}, fmt.Errorf("change the rules: %w", err)
	}
	return e.outcome, nil
}

func deadlocked(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == "40P01"
}

func (e *ruleEdit) save(ctx context.Context, id int64, r rule.Rule) error {
	compiled, err := rule.Compile(r)
	if err != nil {
		return err
	}
	r = compiled.Rule
	i, err := placeRule(e.rules, id, r)
	if err != nil {
		return err
	}
	if e.outcome.ID = id; id != 0 && e.rules[i].Rule == r {
		e.outcome.Unchanged++
		return nil
	}
	signature := r.Signature()
	_, err = e.tx.Exec(ctx, `INSERT INTO signatures (id, title, component) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		signature.ID, signature.Title, signature.Component)
	if err != nil {
		return err
	}
	e.saved = append(e.saved, compiled)
	columns := []any{signature.ID, r.Title, r.Component, r.Text, r.Test, r.Job, r.ExcludeJob, r.Logs, r.Leads, r.Note, storable(e.actor)}
	if id == 0 {
		err := e.tx.QueryRow(ctx, `
			INSERT INTO rules (signature_id, title, component, text_pattern, test_pattern, job_pattern, exclude_job_pattern, logs, leads, note, changed_by, position)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, (SELECT coalesce(max(position), 0) + 1 FROM rules)) RETURNING id`, columns...).Scan(&e.outcome.ID)
		if err != nil {
			return err
		}
		e.rules = append(e.rules, Rule{ID: e.outcome.ID, Rule: r})
		e.outcome.Added++
		return e.audit(ctx, ci.RuleCreated, e.rules[i], r.String())
	}
	_, err = e.tx.Exec(ctx, `
		UPDATE rules SET (signature_id, title, component, text_pattern, test_pattern, job_pattern, exclude_job_pattern, logs, leads, note, changed_by, changed_at, revision)
			= ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, DEFAULT, DEFAULT) WHERE id = $12`, append(columns, id)...)
	if err != nil {
		return err
	}
	old := e.rules[i].Rule
	e.rules[i].Rule, e.withdrawn = r, append(e.withdrawn, old.Signature().ID)
	if old.Title != r.Title {
		e.renamed = append(e.renamed, [2]string{old.Signature().ID, signature.ID})
	}
	e.outcome.Changed++
	return e.audit(ctx, ci.RuleChanged, e.rules[i], r.String()+"; was "+old.String())
}

func (e *ruleEdit) audit(ctx context.Context, action ci.AuditAction, r Rule, detail string) error {
	return recordAudit(ctx, e.tx, ci.AuditEntry{
		Actor: e.actor, Action: action, SignatureID: r.Signature().ID, Subject: strconv.FormatInt(r.ID, 10), Detail: detail,
	})
}

func (e *ruleEdit) applyToHistory(ctx context.Context) error {
	runs, err := e.affectedRuns(ctx)
	if err != nil {
		return err
	}
	set, _, err := compileRules(e.rules)
	if err != nil {
		return err
	}
	w, err := rewriteRuns(ctx, e.tx, set, runs)
	if err != nil {
		return err
	}
	e.outcome.Runs = w.runs
	for _, ends := range e.renamed {
		// When a rule gets a new title, its old id and bug links move to the new signature even if no failure moves.
		if !slices.ContainsFunc(e.rules, func(r Rule) bool { return r.Signature().ID == ends[0] }) {
			w.moved[ends] += 0
		}
	}
	// A rule's signature takes the component from the last of its rules that names one.
	_, err = e.tx.Exec(ctx, `
		UPDATE signatures s SET component = r.component, analysed = false
		FROM (SELECT DISTINCT ON (signature_id) signature_id, component FROM rules ORDER BY signature_id, component = '', position DESC) r
		WHERE s.id = r.signature_id AND s.component <> r.component`)
	if err != nil {
		return err
	}
	for _, r := range e.saved {
		w.touched[r.Signature().ID] = true
	}
	if _, err := e.tx.Exec(ctx, `UPDATE signatures SET analysed = false, successor = NULL WHERE id = ANY($1)`, w.touchedIDs()); err != nil {
		return err
	}
	lost, err := followRuleEdit(ctx, e.tx, w.moved, append(w.touchedIDs(), e.withdrawn...))
	e.outcome.Unlinked = strings.Join(lost, ", ")
	return err
}

// affectedRuns returns the runs that the old rules held and those that the new ones may match.
func (e *ruleEdit) affectedRuns(ctx context.Context) ([]int64, error) {
	runs, err := queryColumn[int64](ctx, e.tx, `SELECT DISTINCT run_id FROM failures WHERE signature_id = ANY($1)`, e.withdrawn)
	if err != nil {
		return nil, err
	}
	for _, r := range e.saved {
		err := walkRuleCandidates(ctx, e.tx, r, r.Logs, func(ids []int64) error {
			runs = append(runs, ids...)
			return nil
		})
		if err != nil {
			return nil, err
		}
		slices.Sort(runs)
		runs = slices.Compact(runs)
	}
	return runs, nil
}

// walkRuleCandidates visits, newest first, the runs that a rule may match.
func walkRuleCandidates(ctx context.Context, tx pgx.Tx, r *rule.Compiled, logs bool, visit func(ids []int64) error) (err error) {
	scope := searchScope{failures: true, logs: logs}
	if r.Job != "" || r.ExcludeJob != "" {
		if scope.jobs, err = jobsWhere(ctx, tx, r.Covers); err != nil {
			return err
		}
	}
	return walkCandidates(ctx, tx, search.NewPlan(r.Filter()), scope, func(batch []candidate) error {
		ids := make([]int64, len(batch))
		for i, c := range batch {
			ids[i] = c.run
		}
		return visit(ids)
	})
}

// Namesakes returns the computed signatures that have failures and one of the titles, in any case.
// A rule of such a title does not take their failures, and makes a second signature that looks the same.
func (s *Store) Namesakes(ctx context.Context, titles []string) ([]RuleSource, error) {
	found, err := queryWith(ctx, s.pool, scanRuleSource, `
		SELECT id, title, component, (SELECT count(*) FROM failures WHERE signature_id = s.id) FROM signatures s
		WHERE lower(title) = ANY (ARRAY (SELECT lower(unnest($1::text[])))) AND NOT `+madeByRule+` AND EXISTS (SELECT FROM failures WHERE signature_id = s.id)
		ORDER BY id`, storableAll(titles))
	return found, wrap(err, "look for signatures of the same title")
}

func scanRuleSource(row pgx.CollectableRow) (source RuleSource, err error) {
	err = row.Scan(&source.Signature.ID, &source.Signature.Title, &source.Signature.Component, &source.Total)
	return source, err
}
