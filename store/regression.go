package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// RegressionFilter narrows a list of regressions. The zero filter matches all but the minor ones.
type RegressionFilter = analysis.RegressionFilter

// Regressions lists regressions, the latest to begin first, as people's conclusions leave them.
func (s *Store) Regressions(ctx context.Context, f RegressionFilter) ([]ci.Regression, error) {
	found, err := s.storedRegressions(ctx, f)
	if err != nil {
		return nil, err
	}
	return found, s.Analyst().Heed(ctx, found)
}

func (s *Store) storedRegressions(ctx context.Context, f RegressionFilter) ([]ci.Regression, error) {
	found, err := queryWith(ctx, s.pool, scanRegression, `
		SELECT r.id, s.id, s.title, s.component, r.verdict, r.summary, r.began_at, r.ended_at,
		       r.runs_lost, r.streams, r.ranges, r.confined_to, r.suspects,
		       r.minor, r.untested, coalesce(former.id, ''), coalesce(former.title, ''), coalesce(former.component, ''),
		       (SELECT jsonb_agg(jsonb_build_object('ID', e.id, 'Title', e.title, 'Component', e.component) ORDER BY u.n)
		        FROM unnest(r.effects) WITH ORDINALITY u (id, n) JOIN signatures e USING (id))
		FROM regressions r JOIN signatures s ON s.id = r.signature_id LEFT JOIN signatures former ON former.id = r.shift_from
		WHERE ($1::text[] IS NULL OR r.signature_id = ANY ($1) OR $2 AND r.effects && $1)
		  AND ($3 = '' OR $3 = ANY (r.streams))
		  AND ($4 = '' OR r.verdict = $4)
		  AND ($11 OR r.minor = '')
		  AND (NOT $5 OR r.ended_at IS NULL)
		  AND (r.ended_at IS NULL OR r.ended_at >= $6)
		  AND ($7::timestamptz IS NULL OR r.began_at <= $7)
		  AND ($9::bigint = 0 OR (r.began_at, r.id) < ($8, $9))
		ORDER BY r.began_at DESC, r.id DESC
		LIMIT nullif($10, 0)`,
		f.Signatures, f.WithEffects, storable(f.Stream), storable(string(f.Verdict)), f.Open, f.Since, orNull(f.Until),
		f.BeganBefore, f.BeforeID, f.Limit, f.Minor)
	return found, wrap(err, "list regressions")
}

func scanRegression(row pgx.CollectableRow) (r ci.Regression, err error) {
	err = row.Scan(&r.ID, &r.Signature.ID, &r.Signature.Title, &r.Signature.Component, &r.Verdict, &r.Summary,
		&r.BeganAt, (*zeronull.Timestamptz)(&r.EndedAt), &r.RunsLost, &r.Streams, &r.Ranges, &r.ConfinedTo, &r.Suspects,
		&r.Minor, &r.Untested, &r.ShiftFrom.ID, &r.ShiftFrom.Title, &r.ShiftFrom.Component, &r.Effects)
	r.BeganAt, r.EndedAt = r.BeganAt.UTC(), r.EndedAt.UTC()
	return r, err
}
