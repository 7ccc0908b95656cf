package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// RunSummary is what a list shows of a run. What is not known is zero.
type RunSummary struct {
	ID int64
	ci.Location
	Kind        ci.RunKind
	Outcome     ci.Outcome
	Aggregator  bool
	Counts      bool
	StartedAt   time.Time
	FinishedAt  *time.Time
	Stream      string
	Payload     string
	FromPayload string
	Phase       ci.Phase
	CauseID     string
	CauseTitle  string
	HasTests    bool
	Passed      int
	Failed      int
	Flaked      int
}

// runSummaryColumns fills a RunSummary from runs r and runSummaryJoins.
const (
	runSummaryColumns = `r.id, j.name, r.build_id, r.bucket, r.path, r.kind, r.outcome, r.aggregator, r.counts,
		r.started_at, r.finished_at, coalesce(r.stream, ''), coalesce(r.payload, ''), coalesce(r.from_payload, ''),
		coalesce(r.phase, ''), coalesce(r.cause_id, ''), coalesce(c.title, ''),
		r.test_set_id IS NOT NULL, r.tests_passed, cardinality(r.failed_tests), cardinality(r.flaked_tests)`
	runSummaryJoins = ` JOIN jobs j ON j.id = r.job_id LEFT JOIN signatures c ON c.id = r.cause_id `
)

// RunSelection narrows a scope further. An empty field narrows nothing.
type RunSelection struct {
	Scope
	Payload string
	// FirstPayload and LastPayload select the payloads of one stream from one to the other. Give both or neither.
	FirstPayload, LastPayload string
	FromPayload               string
	Signature                 string
	Showing                   []string // unless nil, only the runs that show one of these signatures
	Reached                   ci.Phase // only runs that got at least this far
	Role                      ci.Role  // in which Signature was shown
	Test                      string   // failed or flaked
	Outcome                   ci.Outcome
	Phase                     ci.Phase
	Counted                   bool     // only runs that count in a payload's rates
	LostTo                    []string // unless nil, only the runs that these signatures cost
	Unexplained               bool     // only failed runs without a cause
	// WithoutInfrastructure leaves out the runs that died in infrastructure.
	WithoutInfrastructure bool
}

func (q RunSelection) where(p *params) string {
	where := q.Scope.where("r", p)
	for _, equal := range [][2]string{{"payload", q.Payload}, {"from_payload", q.FromPayload}, {"outcome", string(q.Outcome)}, {"phase", string(q.Phase)}} {
		if equal[1] != "" {
			where += " AND r." + equal[0] + " = " + p.add(equal[1])
		}
	}
	if q.FirstPayload != "" {
		where += ` AND r.payload IN (SELECT p.tag FROM payloads first JOIN payloads last USING (stream) JOIN payloads p USING (stream)
			WHERE first.tag = ` + p.add(q.FirstPayload) + ` AND last.tag = ` + p.add(q.LastPayload) + ` AND p.position BETWEEN first.position AND last.position)`
	}
	if q.Reached != "" {
		where += " AND (r.outcome = 'success' OR r.phase = ANY(" + p.add(ci.Phases[max(0, slices.Index(ci.Phases, q.Reached)):]) + "))"
	}
	shows := func(signatures ...string) string {
		span := Scope{Since: q.Since, Until: q.Until}
		return " AND r.id IN (SELECT run_id FROM failures f WHERE signature_id = ANY(" + p.add(signatures) +
			") AND " + p.add(q.Role) + " IN ('', role) AND " + span.where("f", p) + ")"
	}
	if q.Signature != "" {
		where += shows(q.Signature)
	}
	if q.Showing != nil {
		where += shows(q.Showing...)
	}
	if q.LostTo != nil {
		where += " AND " + lostRun + " AND r.cause_id = ANY(" + p.add(q.LostTo) + ")"
	}
	if q.Test != "" {
		where += " AND (r.failed_tests || r.flaked_tests) && ARRAY(SELECT id FROM tests WHERE name = " + p.add(q.Test) + ")"
	}
	if q.Counted {
		where += " AND r.counts"
	}
	if q.WithoutInfrastructure {
		where += " AND r.phase IS DISTINCT FROM " + p.add(ci.PhaseInfrastructure)
	}
	if q.Unexplained {
		where += " AND r.outcome = 'failure' AND r.cause_id IS NULL"
	}
	return where
}

// RunPart asks for part of a list of runs, by default the newest first.
type RunPart struct {
	// Sort is a key of runOrders, after a minus sign for descending order.
	Sort   string
	Offset int
	Limit  int
	// After continues the default order after a run. Unlike an offset it costs the
	// same anywhere in the list, and runs stored meanwhile do not shift it.
	AfterStart time.Time
	AfterID    int64
}

var runOrders = map[string]string{
	"started": "r.started_at", "outcome": "r.outcome", "job": "j.name", "payload": "r.payload", "from": "r.from_payload",
	"phase": "r.phase", "cause": "c.title", "minutes": "r.finished_at - r.started_at",
}

func (part RunPart) order() (string, error) {
	const newest = "r.started_at DESC, r.id DESC"
	if part.Sort == "" {
		return newest, nil
	}
	key, descending := strings.CutPrefix(part.Sort, "-")
	column, ok := runOrders[key]
	if !ok {
		return "", ci.Errorf(ci.ErrInvalid, "runs cannot be sorted by %q", key)
	}
	if descending {
		column += " DESC NULLS LAST"
	}
	return column + ", " + newest, nil
}

// Runs returns part of the selected runs.
func (s *Store) Runs(ctx context.Context, q RunSelection, part RunPart) ([]RunSummary, error) {
	order, err := part.order()
	if err != nil {
		return nil, err
	}
	var p params
	where := q.where(&p)
	if part.AfterID != 0 {
		where += " AND (r.started_at, r.id) < (" + p.add(part.AfterStart) + ", " + p.add(part.AfterID) + ")"
	}
	query := `SELECT ` + runSummaryColumns + ` FROM runs r` + runSummaryJoins + `WHERE ` + where +
		` ORDER BY ` + order + ` LIMIT ` + p.add(part.Limit) + ` OFFSET ` + p.add(part.Offset)
	runs, err := queryStructs[RunSummary](ctx, s.pool, query, p...)
	return runs, wrap(err, "list runs")
}

// CountRuns returns the number of selected runs.
func (s *Store) CountRuns(ctx context.Context, q RunSelection) (int, error) {
	var p params
	var n int
	query := `SELECT count(*) FROM runs r WHERE ` + q.where(&p)
	err := s.pool.QueryRow(ctx, query, p...).Scan(&n)
	return n, wrap(err, "count runs")
}
