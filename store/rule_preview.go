package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/internal/search"
)

const (
	previewExamples = 10
	previewSources  = 50
)

// RulePreview is what saving a rule would do to all history.
type RulePreview struct {
	Runs     int // in which the rule would take or find a failure
	Failures int // that it would take
	Found    int // causes that it would find in logs
	// Explained and Displaced count the runs that a found cause would lead: those
	// that have no cause, and those that have another.
	Explained, Displaced int
	Overruled            int // matching failures that a later rule takes
	Released             int // failures that the rule's signature would lose through the edit
	Sources              []RuleSource
	SourceCount          int // of which Sources are the largest
	Examples             []RuleExample

	// PassingRuns have a flake or, if they are samples, a line of a log that the rule matches.
	PassingRuns     int
	PassingExamples []RuleExample
	// SampledMatches of the Samples, the passing runs of its jobs whose logs are kept, match in a log.
	SampledMatches, Samples int

	Unfiltered bool // the rule has no literal to filter on
	Partial    bool // time ran out, and the figures are of the newest runs only
}

// RuleSource is a signature that a rule would take failures from.
type RuleSource struct {
	Signature    ci.Signature
	Taken, Total int
}

// RuleExample is a line that a rule matches.
type RuleExample struct {
	Run       ci.RunKey
	StartedAt time.Time
	Artifact  string
	Test      string
	Line      string
}

// PreviewRule tells what SaveRule would do with the same id and rule.
func (s *Store) PreviewRule(ctx context.Context, id int64, r rule.Rule) (RulePreview, error) {
	compiled, err := rule.Compile(r)
	if err != nil {
		return RulePreview{}, err
	}
	rules, err := s.Rules(ctx)
	if err != nil {
		return RulePreview{}, err
	}
	i, err := placeRule(rules, id, compiled.Rule)
	if err != nil {
		return RulePreview{}, err
	}
	p := &previewer{seen: map[int64]bool{}}
	if id == 0 {
		rules = append(rules, Rule{})
	} else {
		p.replaced = rules[i].Signature().ID
	}
	rules[i].Rule = compiled.Rule
	set, all, err := compileRules(rules)
	if err != nil {
		return RulePreview{}, err
	}
	p.set, p.rule, p.Unfiltered = set, all[i], compiled.Filter() == nil
	// Previews take only some of the turns, so that search always has the rest. The wait counts towards their time.
	p.Partial, err = withinTime(ctx, search.TimeLimit, func(ctx context.Context) error {
		if err := s.previews.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.previews.Release(1)
		return s.scanHistory(ctx, func(tx pgx.Tx) error { return p.scan(ctx, tx) })
	})
	taken := map[string]int{}
	for _, signature := range p.taken {
		taken[signature]++
	}
	if err == nil {
		p.Sources, err = s.ruleSources(ctx, taken)
	}
	if err != nil {
		return RulePreview{}, fmt.Errorf("preview the rule: %w", err)
	}
	p.SourceCount = len(taken)
	return p.RulePreview, nil
}

func countSamples(ctx context.Context, tx pgx.Tx, r *rule.Compiled) (n int, err error) {
	jobs, err := jobsWhere(ctx, tx, r.Covers)
	if err != nil {
		return 0, err
	}
	err = tx.QueryRow(ctx, `
		SELECT count(*) FROM runs WHERE sample AND job_id = ANY($1) AND EXISTS (SELECT FROM run_logs WHERE run_id = id)`, jobs).Scan(&n)
	return n, err
}

type previewer struct {
	RulePreview
	set      *rule.Set
	rule     *rule.Compiled
	replaced string   // the signature of the rule as it is stored
	taken    []string // for each failure, the signature that it has now
	seen     map[int64]bool
}

func (p *previewer) scan(ctx context.Context, tx pgx.Tx) (err error) {
	p.set, p.rule = p.set.Within(ctx), p.rule.Within(ctx)
	if p.Samples, err = countSamples(ctx, tx, p.rule); err != nil {
		return err
	}
	withLogs := logsReadBy(p.set)
	if p.rule.Test == "" {
		withLogs = append(withLogs, ci.Success)
	}
	visit := func(ids []int64) error {
		for chunk := range slices.Chunk(ids, ruleBatch) {
			runs, err := readRuledRuns(ctx, tx, chunk, withLogs)
			if err != nil {
				return err
			}
			for _, run := range runs {
				before := *p
				if p.add(run); ctx.Err() != nil {
					*p = before // the patterns gave up within this run, so its figures are wrong
					return ctx.Err()
				}
			}
		}
		return nil
	}
	if err := walkRuleCandidates(ctx, tx, p.rule, p.rule.Test == "", visit); err != nil {
		return err
	}
	held, err := queryColumn[int64](ctx, tx, `SELECT DISTINCT run_id FROM failures WHERE signature_id = $1`, p.replaced)
	if err != nil {
		return err
	}
	return visit(slices.DeleteFunc(held, func(id int64) bool { return p.seen[id] }))
}

func (p *previewer) add(run *ruledRun) {
	p.seen[run.id] = true
	result := p.set.Apply(run.Run)
	matches := append(p.takenFrom(run, result), p.foundIn(run, result)...)
	example := func(list []RuleExample) []RuleExample {
		if len(list) == previewExamples {
			return list
		}
		line, _ := p.rule.Line(matches[0].Excerpt)
		return append(list, RuleExample{
			Run: ci.RunKey{Job: run.Job, BuildID: run.buildID}, StartedAt: run.startedAt.UTC(),
			Artifact: matches[0].Artifact, Test: matches[0].Test.Name, Line: line,
		})
	}
	if len(matches) > 0 {
		p.Runs++
		p.Examples = example(p.Examples)
	}
	if run.Outcome != ci.Success {
		return
	}
	for _, log := range run.Logs {
		if f := (ci.Failure{Artifact: log.Artifact, Excerpt: log.Text}); p.rule.Matches(run.Job, f) {
			matches = []ci.Failure{f}
			p.SampledMatches++
			break
		}
	}
	if len(matches) > 0 {
		p.PassingRuns++
		p.PassingExamples = example(p.PassingExamples)
	}
}

// takenFrom counts and returns the run's own failures that would get the rule's signature.
func (p *previewer) takenFrom(run *ruledRun, result rule.Result) (taken []ci.Failure) {
	for i, f := range run.Failures {
		after := result.Signatures[i].ID
		switch matches := p.rule.Matches(run.Job, f); {
		case matches && after == p.rule.Signature().ID:
			taken = append(taken, f)
			p.Failures++
			p.taken = append(p.taken, run.current[i])
		case matches:
			p.Overruled++
		case run.current[i] == p.replaced && after != p.replaced:
			p.Released++
		}
	}
	return taken
}

// foundIn counts and returns the cause that the rule would find in the run's logs.
func (p *previewer) foundIn(run *ruledRun, result rule.Result) []ci.Failure {
	own := p.rule.Signature().ID
	found := slices.DeleteFunc(slices.Concat(result.Leading, result.Trailing), func(f ci.Failure) bool {
		return !p.rule.Logs || f.Signature.ID != own || !p.rule.Matches(run.Job, f)
	})
	if len(found) == 0 {
		holds := func(f ci.Failure) bool { return f.Signature.ID == p.replaced }
		if slices.ContainsFunc(slices.Concat(run.leading, run.trailing), holds) && !slices.ContainsFunc(slices.Concat(result.Leading, result.Trailing), holds) {
			p.Released++
		}
		return nil
	}
	p.Found++
	switch {
	case run.causeAfter(result) != own || run.cause == own || run.cause != "" && run.cause == p.replaced:
	case run.cause == "":
		p.Explained++
	default:
		p.Displaced++
	}
	return found
}

func (s *Store) ruleSources(ctx context.Context, taken map[string]int) ([]RuleSource, error) {
	ids := slices.Sorted(maps.Keys(taken))
	slices.SortStableFunc(ids, func(a, b string) int { return taken[b] - taken[a] })
	rows, _ := s.pool.Query(ctx, `
		SELECT id, title, component, (SELECT count(*) FROM failures WHERE signature_id = id)
		FROM unnest($1::text[]) WITH ORDINALITY AS wanted (id, n) JOIN signatures USING (id) ORDER BY n`, ids[:min(len(ids), previewSources)])
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (source RuleSource, err error) {
		source, err = scanRuleSource(row)
		source.Taken = taken[source.Signature.ID]
		return source, err
	})
}

// SuggestRule returns a rule that matches the newest failure of a signature.
func (s *Store) SuggestRule(ctx context.Context, signature ci.Signature) (rule.Rule, error) {
	f := ci.Failure{Signature: signature}
	err := s.pool.QueryRow(ctx, `
		SELECT coalesce((SELECT name FROM tests WHERE id = test_id), ''), (SELECT body FROM excerpts WHERE id = excerpt_id)
		FROM failures WHERE signature_id = $1 ORDER BY started_at DESC, position LIMIT 1`, signature.ID).Scan(&f.Test.Name, &f.Excerpt)
	if errors.Is(err, pgx.ErrNoRows) {
		return rule.Rule{}, ci.Errorf(ci.ErrNotFound, "signature %s has no stored failure to suggest a rule from", signature.ID)
	}
	if err != nil {
		return rule.Rule{}, fmt.Errorf("suggest a rule for %s: %w", signature.ID, err)
	}
	return rule.Suggest(f), nil
}
