package store

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/whole"
)

// A textColumn holds text that came from CI. Its rows are those that meet the condition, or all.
type textColumn struct{ table, name, sqlType, condition string }

var (
	runColumns = []textColumn{
		{"run_details", "description", "text", "run_id = ANY($1)"},
		{"run_details", "timeline", "jsonb", "run_id = ANY($1)"},
		{"run_details", "gaps", "jsonb", "run_id = ANY($1)"},
		{"run_details", "members", "jsonb", "run_id = ANY($1)"},
	}
	// What people wrote is left as it is, the titles of their rules included.
	sharedColumns = []textColumn{
		{"signatures", "title", "text", "id NOT IN (SELECT signature_id FROM rules)"},
		{"tests", "name", "text", "true"},
		{"events", "title", "text", "true"},
		{"events", "body", "text", "true"},
		{"findings", "rises", "jsonb", "rises IS NOT NULL"},
		{"regressions", "summary", "text", "true"},
		{"regressions", "suspects", "jsonb", "true"},
		{"pulls", "diff", "jsonb", "diff IS NOT NULL"},
		{"step_changes", "change", "jsonb", "true"},
		{"kept_advice", "advice", "jsonb", "true"},
		{"conclusions", "suspect", "jsonb", "suspect IS NOT NULL"},
	}
)

// redactRuns redacts the text of those runs that an older redactor saw, and returns the ones whose searchable text changed.
func redactRuns(ctx context.Context, tx pgx.Tx, runs []int64) ([]int64, error) {
	stale, err := queryColumn[int64](ctx, tx, `UPDATE runs SET redactor = $2 WHERE id = ANY($1) AND redactor < $2 RETURNING id`, runs, redact.Version)
	if err != nil || len(stale) == 0 {
		return nil, err
	}
	// During a rolling upgrade, an older binary may store titles after they were last redacted.
	if _, err := tx.Exec(ctx, `UPDATE shared_redaction SET version = 0 WHERE version > 0`); err != nil {
		return nil, err
	}
	for _, column := range runColumns {
		if err := column.redact(ctx, tx, stale); err != nil {
			return nil, err
		}
	}
	var changed []int64
	freed := freedSlots{}
	for _, run := range stale {
		if differs, err := redactRun(ctx, tx, run, freed); err != nil {
			return nil, fmt.Errorf("redact run %d again: %w", run, err)
		} else if differs {
			changed = append(changed, run)
		}
	}
	return changed, freed.erase(ctx, tx)
}

// redactRun redacts a run's failures, logs and whole text. If any changes, it indexes the run afresh.
func redactRun(ctx context.Context, tx pgx.Tx, run int64, freed freedSlots) (changed bool, err error) {
	again := func(text string) string {
		safe := redact.Text(text)
		changed = changed || safe != text
		return safe
	}
	var report ci.Report
	var isLog bool
	var excerpt int64
	var test, body string
	replaced := map[int64]string{}
	rows, _ := tx.Query(ctx, `
		SELECT u.is_log, e.id, coalesce(t.name, ''), e.body
		FROM (SELECT false AS is_log, position, excerpt_id, test_id FROM failures WHERE run_id = $1
			UNION ALL SELECT true, position, excerpt_id, NULL FROM run_logs WHERE run_id = $1) u
			JOIN excerpts e ON e.id = u.excerpt_id LEFT JOIN tests t ON t.id = u.test_id
		ORDER BY u.position`, run)
	err = eachRow(rows, []any{&isLog, &excerpt, &test, &body}, func() {
		safe := again(body)
		if safe != body {
			replaced[excerpt] = safe
		}
		if isLog {
			report.Logs = append(report.Logs, ci.Log{Text: safe})
		} else {
			report.Failures = append(report.Failures, ci.Failure{Test: ci.TestKey{Name: again(test)}, Excerpt: safe})
		}
	})
	if err == nil {
		report.Whole, err = rewriteWholeText(ctx, tx, run, again)
	}
	if err != nil || !changed {
		return false, err
	}

	// Other runs may share an excerpt, so this run moves to a new one, and the last to leave deletes the old.
	batch := &pgx.Batch{}
	for old, safe := range replaced {
		hash := hashOf([]byte(safe))
		batch.Queue(`INSERT INTO excerpts (hash, body) VALUES ($1, $2) ON CONFLICT DO NOTHING`, hash[:], safe)
		for _, table := range []string{"failures", "run_logs"} {
			batch.Queue(`UPDATE `+table+` SET excerpt_id = (SELECT id FROM excerpts WHERE hash = $3) WHERE run_id = $1 AND excerpt_id = $2`, run, old, hash[:])
		}
		batch.Queue(`DELETE FROM excerpts e WHERE id = $1 AND `+excerptUnused, old)
	}
	for position, block := range report.Whole.Blocks {
		batch.Queue(`UPDATE whole_blocks SET packed = $3 WHERE run_id = $1 AND position = $2 AND packed <> $3`, run, position, block.Packed)
	}
	var startedAt time.Time
	batch.Queue(`SELECT started_at FROM runs WHERE id = $1`, run).QueryRow(func(row pgx.Row) error { return row.Scan(&startedAt) })
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return false, err
	}
	if err := unindexRun(ctx, tx, run, startedAt, freed); err != nil {
		return false, err
	}
	return true, indexRun(ctx, tx, run, startedAt, report)
}

// rewriteWholeText returns the stored blocks of a run, with rewrite applied to each text.
func rewriteWholeText(ctx context.Context, tx pgx.Tx, run int64, rewrite func(string) string) (*ci.WholeText, error) {
	var rewritten ci.WholeText
	var logs bool
	var packed []byte
	rows, _ := tx.Query(ctx, `SELECT logs, packed FROM whole_blocks WHERE run_id = $1 ORDER BY position`, run)
	_, err := pgx.ForEachRow(rows, []any{&logs, &packed}, func() error {
		texts, err := whole.Unpack(packed)
		for i, t := range texts {
			texts[i].Test, texts[i].Body = rewrite(t.Test), rewrite(t.Body)
		}
		rewritten.Blocks = append(rewritten.Blocks, whole.Pack(logs, texts))
		return err
	})
	return &rewritten, err
}

// retitleEmptied gives the signatures that redaction has emptied the titles of their successors, in announcements
// too. A title may hold a part of a credential without the words around it, which redacting the title would miss.
func retitleEmptied(ctx context.Context, tx pgx.Tx, r reclassified, redacted []int64) error {
	titles := map[string]string{}
	for i, run := range r.runs {
		if r.formerly[i] != r.computed[i].ID && slices.Contains(redacted, run) {
			titles[r.formerly[i]] = storable(r.computed[i].Title)
		}
	}
	batch := &pgx.Batch{}
	for id, title := range titles {
		batch.Queue(`
			WITH old AS (SELECT title FROM signatures WHERE id = $1 AND successor IS NOT NULL AND title NOT IN ('', $2)),
			announced AS (
				UPDATE events e SET title = replace(e.title, old.title, $2), body = replace(e.body, old.title, $2) FROM old WHERE signature_id = $1)
			UPDATE signatures SET title = $2 FROM old WHERE id = $1`, id, title)
	}
	return wrap(tx.SendBatch(ctx, batch).Close(), "replace the titles of redacted signatures")
}

// redactShared redacts the text that belongs to no single run, once for each version, after all runs are done.
func redactShared(ctx context.Context, tx pgx.Tx) error {
	behind, err := tx.Exec(ctx, `
		UPDATE shared_redaction SET version = $1 WHERE version < $1 AND NOT EXISTS (SELECT FROM runs WHERE redactor < $1)`, redact.Version)
	if err != nil || behind.RowsAffected() == 0 {
		return err
	}
	for _, column := range sharedColumns {
		if err := column.redact(ctx, tx); err != nil {
			return err
		}
	}
	// A run that was read a second time has left its first excerpts behind.
	var id int64
	var body string
	var leaking []int64
	rows, _ := tx.Query(ctx, `SELECT id, body FROM excerpts e WHERE `+excerptUnused)
	err = eachRow(rows, []any{&id, &body}, func() {
		if redact.Text(body) != body {
			leaking = append(leaking, id)
		}
	})
	if err == nil {
		_, err = tx.Exec(ctx, `DELETE FROM excerpts e WHERE id = ANY($1) AND `+excerptUnused, leaking)
	}
	return wrap(err, "delete unused excerpts")
}

// redact rewrites the values of the column that hold a credential. The arguments are those of its condition.
func (c textColumn) redact(ctx context.Context, tx pgx.Tx, args ...any) error {
	safe := redact.Text
	if c.sqlType == "jsonb" {
		safe = redactJSON
	}
	var value string
	var before, after []string
	rows, _ := tx.Query(ctx, fmt.Sprintf(`SELECT DISTINCT %s::text FROM %s WHERE %s`, c.name, c.table, c.condition), args...)
	err := eachRow(rows, []any{&value}, func() {
		if redacted := safe(value); redacted != value {
			before, after = append(before, value), append(after, redacted)
		}
	})
	if err == nil && len(before) > 0 {
		_, err = tx.Exec(ctx, fmt.Sprintf(`
			UPDATE %[1]s SET %[2]s = n.after::%[3]s FROM unnest($%[5]d::text[], $%[6]d::text[]) AS n (before, after)
			WHERE %[2]s::text = n.before AND %[4]s`, c.table, c.name, c.sqlType, c.condition, len(args)+1, len(args)+2), append(args, before, after)...)
	}
	return wrap(err, "redact %s.%s again", c.table, c.name)
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// redactJSON redacts each string of a document by itself, so that the document stays well formed.
func redactJSON(document string) string {
	return jsonString.ReplaceAllStringFunc(document, func(quoted string) string {
		var text string
		if json.Unmarshal([]byte(quoted), &text) != nil || redact.Text(text) == text {
			return quoted
		}
		safe, _ := json.Marshal(redact.Text(text)) // any string can be encoded
		return string(safe)
	})
}
