package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// TrendSteps is the number of equal spans of time in a SignatureTally's trend.
const TrendSteps = analysis.TrendSteps

// SignatureSelection asks for the signatures that a scope's runs show.
type SignatureSelection struct {
	Scope
	Role ci.Role // empty for any
	Text string  // in the title or the component, in any case
	// NewAndUnlinked keeps those that led a lost run, were first seen within the scope's time, have no bug and are no shift.
	NewAndUnlinked bool
	Limit          int // zero for all
	Offset         int
}

// SignatureTally is a signature with the selected runs that show it.
type SignatureTally struct {
	ci.Signature
	Runs      int
	Led       int       // runs in which it is the leading cause
	FirstSeen time.Time // in any stored run
	LastSeen  time.Time
	Trend     []int // runs in each step of the scope's time, oldest first
}

// SignatureTallies lists signatures, those that led the most runs first.
func (s *Store) SignatureTallies(ctx context.Context, q SignatureSelection) ([]SignatureTally, error) {
	var p params
	runs, kept := q.where("r", &p), "true"
	if q.Role == ci.Cause || q.Role == ci.Effect {
		runs += " AND r.outcome <> 'success'"
	}
	if q.Text != "" {
		kept += " AND strpos(lower(s.title || ' ' || s.component), lower(" + p.add(q.Text) + ")) > 0"
	}
	if q.NewAndUnlinked {
		runs += " AND " + lostRun
		kept += " AND t.led > 0 AND first.at >= " + p.add(q.Since) + " AND NOT " + hasKnownBug +
			" AND NOT EXISTS (SELECT FROM regressions WHERE signature_id = s.id AND shift_from IS NOT NULL)"
	}
	// Failures are reached through their runs, so that the cost follows the window.
	query := `
		WITH steps AS (
			SELECT f.signature_id, count(*) AS runs, count(*) FILTER (WHERE r.cause_id = f.signature_id) AS led, max(r.started_at) AS last_seen,
				` + q.trendStep(&p) + ` AS step
			FROM runs r JOIN LATERAL (
				SELECT DISTINCT signature_id FROM failures WHERE run_id = r.id AND ` + p.add(q.Role) + ` IN ('', role)) f ON true
			WHERE ` + runs + ` GROUP BY f.signature_id, step
		), tallies AS (
			SELECT signature_id, sum(runs)::int AS runs, sum(led)::int AS led, max(last_seen) AS last_seen,
				array_agg(step) AS steps, array_agg(runs) AS counts
			FROM steps GROUP BY signature_id)
		SELECT s.id, s.title, s.component, t.runs, t.led, first.at, t.last_seen, t.steps, t.counts
		FROM tallies t JOIN LATERAL (SELECT * FROM signatures WHERE id = t.signature_id OFFSET 0) s ON true
		JOIN LATERAL (SELECT min(started_at) AS at FROM failures WHERE signature_id = s.id) first ON true
		WHERE ` + kept + ` ORDER BY t.led DESC, t.runs DESC, s.id LIMIT nullif(` + p.add(q.Limit) + `, 0) OFFSET ` + p.add(q.Offset)
	tallies, err := queryWith(ctx, s.pool, scanSignatureTally, query, p...)
	return tallies, wrap(err, "tally signatures")
}

func scanSignatureTally(row pgx.CollectableRow) (SignatureTally, error) {
	t := SignatureTally{Trend: make([]int, TrendSteps)}
	var steps, counts []int
	err := row.Scan(&t.ID, &t.Title, &t.Component, &t.Runs, &t.Led, &t.FirstSeen, &t.LastSeen, &steps, &counts)
	for i, runs := range counts {
		t.Trend[steps[i]] += runs
	}
	return t, err
}
