package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
)

// claimBatch bounds the rows that one statement of the analysis keeps locked.
const claimBatch = 20_000

// windowsOf is a table of the two windows that hold a time, in the column period.
func windowsOf(column string) string {
	period := fmt.Sprintf("floor(extract(epoch FROM %s) / %.0f)::int", column, verdict.PeriodLength.Seconds())
	return fmt.Sprintf("LATERAL (VALUES (%[1]s), (%[1]s + 1)) windows (period)", period)
}

// claim returns a statement that marks a batch of rows as analysed and puts what they touch in the
// backlog. It is one statement, so whenever the process dies the work is recorded in one of the two.
// Rows that are being written are left to the analysis that follows their writer.
func claim(table, key, returning, columns, touched string) string {
	return fmt.Sprintf(`
		WITH claimed AS (
			UPDATE %[1]s SET analysed = true
			WHERE %[2]s = ANY (ARRAY (SELECT %[2]s FROM %[1]s WHERE NOT analysed LIMIT $1 FOR NO KEY UPDATE SKIP LOCKED))
			RETURNING %[3]s),
		queued AS (INSERT INTO analysis_backlog (%[4]s) SELECT DISTINCT %[4]s FROM %[5]s)
		SELECT count(*) FROM claimed`, table, key, returning, columns, touched)
}

var claims = []string{
	claim("runs", "id", "started_at, stream", "period, stream", "claimed, "+windowsOf("started_at")),
	claim("payloads", "tag", "tag, stream, built_at", "period, stream", `claimed, LATERAL (
		SELECT built_at AS at WHERE built_at IS NOT NULL
		UNION SELECT started_at FROM runs WHERE payload = claimed.tag
		UNION SELECT started_at FROM runs WHERE from_payload = claimed.tag) used, `+windowsOf("at")),
	claim("signatures", "id", "id AS signature_id", "period, signature_id", `claimed, LATERAL (
		SELECT period FROM findings f WHERE f.signature_id = claimed.signature_id
		UNION SELECT period FROM failures f, `+windowsOf("started_at")+` WHERE f.signature_id = claimed.signature_id) seen`),
}

// StaleWindow is a window that must be analysed again.
type StaleWindow = analysis.StaleWindow

// StaleWindows returns the windows that new runs, payloads and moved failures touch,
// oldest first. They stay stale until MarkAnalysed.
func (s *Store) StaleWindows(ctx context.Context) ([]StaleWindow, error) {
	for _, statement := range claims {
		for claimed := claimBatch; claimed == claimBatch; {
			if err := s.pool.QueryRow(ctx, statement, claimBatch).Scan(&claimed); err != nil {
				return nil, fmt.Errorf("find what is new to the analysis: %w", err)
			}
		}
	}
	stale, err := queryStructs[StaleWindow](ctx, s.pool, `
		SELECT period, array_remove(array_agg(DISTINCT stream), NULL), array_remove(array_agg(DISTINCT signature_id), NULL), array_agg(id)
		FROM analysis_backlog GROUP BY period ORDER BY period`)
	return stale, wrap(err, "read the backlog of the analysis")
}

// MarkAnalysed takes windows off the backlog. What touched them since they were read stays on it.
func (s *Store) MarkAnalysed(ctx context.Context, windows []StaleWindow) error {
	var entries []int64
	for _, w := range windows {
		entries = append(entries, w.Entries...)
	}
	_, err := s.pool.Exec(ctx, `DELETE FROM analysis_backlog WHERE id = ANY ($1)`, entries)
	return wrap(err, "clear the backlog of the analysis")
}

// HasRuns reports whether a run that counts in a payload's rates started in a period.
func (s *Store) HasRuns(ctx context.Context, period int) (found bool, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT (SELECT id FROM runs WHERE counts AND started_at >= $1 AND started_at < $2 ORDER BY started_at LIMIT 1) IS NOT NULL`,
		verdict.PeriodStart(period), verdict.PeriodStart(period+1)).Scan(&found)
	return found, wrap(err, "look for runs in period %d", period)
}

func (r reads) NthNewestStart(ctx context.Context, n int) (time.Time, error) {
	var at zeronull.Timestamptz
	err := r.pool.QueryRow(ctx, `
		SELECT (SELECT started_at FROM runs WHERE counts AND started_at <= `+newestStart("true")+` ORDER BY started_at DESC OFFSET $1 - 1 LIMIT 1)`, n).Scan(&at)
	return time.Time(at), wrap(err, "find the newest runs")
}

// SignaturesOf returns the signatures of the runs with the given ids.
func (s *Store) SignaturesOf(ctx context.Context, runs []int64) ([]string, error) {
	// OFFSET keeps this a look-up for each run, whatever the size of the table.
	ids, err := queryColumn[string](ctx, s.pool, `
		SELECT DISTINCT signature_id FROM unnest($1::bigint[]) r (id),
			LATERAL (SELECT signature_id FROM failures WHERE run_id = r.id OFFSET 0) f`, runs)
	return ids, wrap(err, "list the signatures of runs")
}
