package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
)

// A transaction that writes failures takes the rules lock shared in its first statement,
// and one that edits rules takes it exclusively. So each run is either stored before an
// edit, which then rewrites it, or after it and under the new rules.
const (
	lockRulesShared    = `SELECT pg_advisory_xact_lock_shared(hashtextextended('rules', 0))`
	lockRulesExclusive = `SELECT pg_advisory_xact_lock(hashtextextended('rules', 0))`
)

// ruleBatch is how many runs, with their logs, are in memory at a time.
const ruleBatch = 50

type rulesVersion struct{ count, revision int64 }

// compiledRules are the rules as this process last read them.
type compiledRules struct {
	version rulesVersion
	set     *rule.Set
}

// currentRules compiles the rules again only if some process has changed them.
func (s *Store) currentRules(ctx context.Context, tx pgx.Tx) (*compiledRules, error) {
	var version rulesVersion
	if err := tx.QueryRow(ctx, `SELECT count(*), coalesce(max(revision), 0) FROM rules`).Scan(&version.count, &version.revision); err != nil {
		return nil, err
	}
	if known := s.rules.Load(); known != nil && known.version == version {
		return known, nil
	}
	stored, err := readRules(ctx, tx)
	if err != nil {
		return nil, err
	}
	set, _, err := compileRules(stored)
	if err != nil {
		return nil, err
	}
	current := &compiledRules{version: version, set: set}
	s.rules.Store(current)
	return current, nil
}

func compileRules(stored []Rule) (*rule.Set, []*rule.Compiled, error) {
	compiled := make([]*rule.Compiled, len(stored))
	for i, r := range stored {
		var err error
		if compiled[i], err = rule.Compile(r.Rule); err != nil {
			return nil, nil, fmt.Errorf("rule %d: %w", r.ID, err)
		}
	}
	set, err := rule.NewSet(compiled)
	return set, compiled, err
}

// RuleSet returns the current rules, for failures that are not stored.
func (s *Store) RuleSet(ctx context.Context) (*rule.Set, error) {
	var current *compiledRules
	err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) (err error) {
		current, err = s.currentRules(ctx, tx)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the rules: %w", err)
	}
	return current.set, nil
}

// applyRules sets the signatures and the cause of runs whose failures were just
// written or reclassified. The transaction must have begun with lockRulesShared.
func (s *Store) applyRules(ctx context.Context, tx pgx.Tx, runs []int64) error {
	current, err := s.currentRules(ctx, tx)
	if err == nil && current.version.count > 0 {
		_, err = rewriteRuns(ctx, tx, current.set, runs)
	}
	return wrap(err, "apply the rules")
}

// ruledRun is a stored run as rules see it, beside what they last made of it.
type ruledRun struct {
	rule.Run
	id        int64
	buildID   string
	startedAt time.Time
	cause     string
	positions []int32  // of Failures, as is the next
	current   []string // signatures
	// What rules found in its logs.
	leading, trailing []ci.Failure
}

// readRuledRuns returns runs newest first, with the logs of those whose outcome is listed.
func readRuledRuns(ctx context.Context, tx pgx.Tx, ids []int64, withLogs []ci.Outcome) ([]*ruledRun, error) {
	var runs []*ruledRun
	byID := map[int64]*ruledRun{}
	var id int64
	batch := &pgx.Batch{}
	batch.Queue(`
		SELECT r.id, j.name, r.build_id, r.started_at, r.outcome, coalesce(r.phase, ''), coalesce(r.cause_id, '')
		FROM runs r JOIN jobs j ON j.id = r.job_id WHERE r.id = ANY($1) ORDER BY r.started_at DESC, r.id DESC`, ids).Query(func(rows pgx.Rows) error {
		var r ruledRun
		return eachRow(rows, []any{&r.id, &r.Job, &r.buildID, &r.startedAt, &r.Outcome, &r.Phase, &r.cause}, func() {
			byID[r.id] = new(r)
			runs = append(runs, byID[r.id])
		})
	})
	batch.Queue(`
		SELECT run_id, position, signature_id, coalesce(computed_id, ''), role, artifact,
			coalesce((SELECT name FROM tests WHERE id = test_id), ''), (SELECT body FROM excerpts WHERE id = excerpt_id)
		FROM failures WHERE run_id = ANY($1) ORDER BY run_id, position`, ids).Query(func(rows pgx.Rows) error {
		var position int32
		var current string
		var f ci.Failure
		return eachRow(rows, []any{&id, &position, &current, &f.Signature.ID, &f.Role, &f.Artifact, &f.Test.Name, &f.Excerpt}, func() {
			byID[id].add(f, position, current)
		})
	})
	batch.Queue(`
		SELECT run_id, artifact, (SELECT body FROM excerpts WHERE id = excerpt_id) FROM run_logs
		WHERE run_id = ANY(ARRAY(SELECT id FROM runs WHERE id = ANY($1) AND outcome = ANY($2)))
		ORDER BY run_id, position`, ids, withLogs).Query(func(rows pgx.Rows) error {
		var log ci.Log
		return eachRow(rows, []any{&id, &log.Artifact, &log.Text}, func() {
			byID[id].Logs = append(byID[id].Logs, log)
		})
	})
	err := tx.SendBatch(ctx, batch).Close()
	return runs, err
}

func (r *ruledRun) add(f ci.Failure, position int32, current string) {
	if f.Signature.ID != "" {
		r.Failures, r.positions, r.current = append(r.Failures, f), append(r.positions, position), append(r.current, current)
		return
	}
	if f.Signature.ID = current; position < 0 {
		r.leading = append(r.leading, f)
	} else {
		r.trailing = append(r.trailing, f)
	}
}

// causeAfter returns the id of the signature that leads the run under a result, if any does.
func (r *ruledRun) causeAfter(result rule.Result) string {
	if len(result.Leading) > 0 {
		return result.Leading[0].Signature.ID
	}
	if i := slices.IndexFunc(r.Failures, func(f ci.Failure) bool { return f.Role == ci.Cause }); i >= 0 {
		return result.Signatures[i].ID
	}
	if len(result.Trailing) > 0 {
		return result.Trailing[0].Signature.ID
	}
	return ""
}

func logsReadBy(set *rule.Set) []ci.Outcome {
	if !set.ReadsLogs() {
		return nil
	}
	return []ci.Outcome{ci.Failed, ci.Errored}
}

// rewrite is what bringing runs into line with the rules changed.
type rewrite struct {
	runs    int
	moved   moveCounts
	touched map[string]bool // signatures that gained or lost a failure found in a log, or a place as a run's leading cause
}

func (w rewrite) touchedIDs() []string { return slices.Collect(maps.Keys(w.touched)) }

// rewriteRuns works from the computed signatures alone, so the result depends on
// the rules as they are and not on how they came about. That makes undoing exact.
func rewriteRuns(ctx context.Context, tx pgx.Tx, set *rule.Set, ids []int64) (rewrite, error) {
	w := rewrite{moved: moveCounts{}, touched: map[string]bool{}}
	for chunk := range slices.Chunk(ids, ruleBatch) {
		runs, err := readRuledRuns(ctx, tx, chunk, logsReadBy(set))
		if err != nil {
			return w, err
		}
		batch := &pgx.Batch{}
		for _, run := range runs {
			w.queue(batch, run, set.Apply(run.Run))
		}
		if err := tx.SendBatch(ctx, batch).Close(); err != nil {
			return w, err
		}
	}
	return w, nil
}

func (w *rewrite) queue(batch *pgx.Batch, run *ruledRun, result rule.Result) {
	before := batch.Len()
	for i, signature := range result.Signatures {
		if signature.ID != run.current[i] {
			batch.Queue(`UPDATE failures SET signature_id = $3 WHERE run_id = $1 AND position = $2`, run.id, run.positions[i], signature.ID)
			w.moved[[2]string{run.current[i], signature.ID}]++
		}
	}
	same := func(a, b ci.Failure) bool {
		return a.Signature.ID == b.Signature.ID && a.Artifact == b.Artifact && a.Excerpt == b.Excerpt
	}
	if !slices.EqualFunc(run.leading, result.Leading, same) || !slices.EqualFunc(run.trailing, result.Trailing, same) {
		batch.Queue(`DELETE FROM failures WHERE run_id = $1 AND computed_id IS NULL`, run.id)
		for i, f := range result.Leading {
			queueFound(batch, run.id, i-len(result.Leading), f)
		}
		for i, f := range result.Trailing {
			queueFound(batch, run.id, len(run.Failures)+i, f)
		}
		for _, f := range slices.Concat(run.leading, run.trailing, result.Leading, result.Trailing) {
			w.touched[f.Signature.ID] = true
		}
	}
	if cause := run.causeAfter(result); batch.Len() > before || cause != run.cause {
		batch.Queue(`UPDATE runs SET cause_id = $2, analysed = false WHERE id = $1`, run.id, orNull(cause))
		w.runs++
		if cause != run.cause {
			w.touched[cause], w.touched[run.cause] = true, true
		}
	}
}

func queueFound(batch *pgx.Batch, run int64, position int, f ci.Failure) {
	hash := hashOf([]byte(f.Excerpt))
	batch.Queue(`INSERT INTO excerpts (hash, body) VALUES ($1, $2) ON CONFLICT DO NOTHING`, hash[:], f.Excerpt)
	batch.Queue(`
		INSERT INTO failures (run_id, started_at, job_id, counts, stream, payload, position, excerpt_id, signature_id, role, phase, artifact)
		SELECT id, started_at, job_id, counts, stream, payload, $2, (SELECT id FROM excerpts WHERE hash = $3), $4, $5, $6, $7
		FROM runs WHERE id = $1`, run, position, hash[:], f.Signature.ID, f.Role, f.Phase, f.Artifact)
}
