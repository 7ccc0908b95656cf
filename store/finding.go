package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
)

// Findings are the rises of the signatures that one window tested.
type Findings = analysis.Findings

// TestedSignatures returns the signatures that a window has tested, each with whether its rate was flat.
func (s *Store) TestedSignatures(ctx context.Context, period int) (map[string]bool, error) {
	tested, err := queryMap[string, bool](ctx, s.pool, `SELECT signature_id, rises IS NULL FROM findings WHERE period = $1`, period)
	return tested, wrap(err, "read the findings of window %d", period)
}

// SaveFindings replaces all of a window's findings, and writes only those that
// changed. Nil findings say that the window has no runs of its own.
func (s *Store) SaveFindings(ctx context.Context, period int, findings Findings) error {
	ids, bodies := make([]string, 0, len(findings)), make([]*string, 0, len(findings))
	for id, rises := range findings {
		var body []byte
		if rises != nil {
			var err error
			if body, err = json.Marshal(rises); err != nil {
				return fmt.Errorf("encode the rises of %s: %w", id, err)
			}
		}
		ids, bodies = append(ids, id), append(bodies, orNull(string(body)))
	}
	batch := &pgx.Batch{}
	if findings == nil {
		batch.Queue(`DELETE FROM analysed_windows WHERE period = $1`, period)
	} else {
		batch.Queue(`INSERT INTO analysed_windows VALUES ($1) ON CONFLICT DO NOTHING`, period)
	}
	batch.Queue(`
		DELETE FROM findings WHERE period = $1 AND signature_id IN (
			SELECT signature_id FROM findings WHERE period = $1 EXCEPT SELECT unnest($2::text[]))`, period, ids)
	batch.Queue(`
		INSERT INTO findings (period, signature_id, rises)
		SELECT $1, * FROM (
			SELECT id, rises::jsonb FROM unnest($2::text[], $3::text[]) found (id, rises)
			EXCEPT SELECT signature_id, rises FROM findings WHERE period = $1) changed
		ON CONFLICT (period, signature_id) DO UPDATE SET rises = excluded.rises`, period, ids, bodies)
	return wrap(s.pool.SendBatch(ctx, batch).Close(), "save the findings of window %d", period)
}

// SignatureRises are one signature's rises in every window.
type SignatureRises = analysis.SignatureRises

// RisesNear returns the rises of each signature whose regressions may change with
// the given windows or with the time that has passed, in the order of their ids, and the windows that exist.
func (s *Store) RisesNear(ctx context.Context, periods []int) (near []SignatureRises, exist map[int]bool, err error) {
	rows, _ := s.pool.Query(ctx, `
		WITH near AS (
			SELECT period, to_timestamp((period - 2) * $2::float8) AS since, to_timestamp((period + 2) * $2::float8) AS until
			FROM unnest($1::int[]) period)
		SELECT s.id, s.title, s.component,
		       (SELECT jsonb_object_agg(period, rises) FROM findings WHERE signature_id = s.id AND rises <> '[]')
		FROM signatures s WHERE s.id = ANY (ARRAY (
			SELECT signature_id FROM near JOIN findings f ON f.period BETWEEN near.period - 1 AND near.period + 1
			WHERE f.rises @> '[{"listed": true}]' OR f.rises @> '[{"open_left": true}]'
			  AND EXISTS (SELECT FROM regressions WHERE signature_id = f.signature_id)
			UNION
			SELECT signature_id FROM near JOIN regressions ON began_at BETWEEN since AND until OR ended_at BETWEEN since AND until
			UNION
			SELECT signature_id FROM regressions WHERE ended_at IS NULL))
		ORDER BY s.id`, periods, verdict.PeriodLength.Seconds())
	near, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (r SignatureRises, err error) {
		err = row.Scan(&r.Signature.ID, &r.Signature.Title, &r.Signature.Component, &r.ByWindow)
		return r, err
	})
	if err != nil {
		return nil, nil, wrap(err, "read the rises of signatures")
	}
	exist, err = s.analysedWindows(ctx)
	return near, exist, err
}

func (s *Store) analysedWindows(ctx context.Context) (map[int]bool, error) {
	exist, err := queryMap[int, bool](ctx, s.pool, `SELECT period, true FROM analysed_windows`)
	return exist, wrap(err, "list the analysed windows")
}
