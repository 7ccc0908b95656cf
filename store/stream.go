package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// StreamSummary is the state of a stream at its newest end.
type StreamSummary struct {
	Name         string
	Release      string
	Controller   string // empty if no release controller lists its newest payload
	HasRuns      bool
	NewestBuilt  *time.Time
	LastAccepted string // empty if none is known
	AcceptedAt   *time.Time
	// RejectedSince counts the rejected payloads after LastAccepted.
	RejectedSince int
}

// Streams returns every stream, or only the one named, in text order.
func (s *Store) Streams(ctx context.Context, name string) ([]StreamSummary, error) {
	streams, err := queryStructs[StreamSummary](ctx, s.pool, `
		SELECT n.stream, newest.release, newest.controller, (SELECT max(started_at) FROM runs WHERE stream = n.stream AND followed) IS NOT NULL,
			newest.built_at, coalesce(accepted.tag, ''), accepted.built_at,
			(SELECT count(*) FROM payloads WHERE stream = n.stream AND position > coalesce(accepted.position, '') AND phase = $2)
		FROM (`+streamNames+`) n
		JOIN LATERAL (SELECT * FROM payloads WHERE stream = n.stream ORDER BY position DESC LIMIT 1) newest ON true
		LEFT JOIN LATERAL (SELECT * FROM payloads WHERE stream = n.stream AND phase = $3 ORDER BY position DESC LIMIT 1) accepted ON true
		WHERE $1 IN ('', n.stream) ORDER BY n.stream`, name, ci.Rejected, ci.Accepted)
	return streams, wrap(err, "list the streams")
}

// PayloadTally is a payload with the runs that count towards it.
type PayloadTally struct {
	Tag       string
	Phase     ci.PayloadPhase
	BuiltAt   *time.Time
	PullCount *int     // nil when its changes are unknown
	Blocking  []string // the blocking jobs that the release controller says failed
	Runs      int
	Failures  int
	// FailedIn has the failures of each of ci.Phases. The rest left nothing that tells.
	FailedIn []int
	// The leading cause of most of its failed runs; empty if none has one.
	CauseID    string
	CauseTitle string
	CauseRuns  int
}

// TallyQuery asks for a stream's payloads. The scope's times select payloads, by
// when they were built or ran, and each payload then has all its runs.
type TallyQuery struct {
	Scope                 // its Stream is required
	Offset                int
	Limit                 int // zero for all
	WithoutInfrastructure bool
}

// counted is the condition on the runs r that are tallied.
func (q TallyQuery) counted(p *params) string {
	return RunSelection{Scope: q.jobsOnly(), Counted: true, WithoutInfrastructure: q.WithoutInfrastructure}.where(p)
}

// payloads selects the query's rows of the table payloads, newest first.
func (q TallyQuery) payloads(p *params) string {
	stream := p.add(q.Stream)
	within := "stream = " + stream
	if !q.Since.IsZero() {
		// Tags with a time sort by it. A stream of released versions starts at the oldest that ran in the window.
		within += ` AND position >= CASE WHEN (SELECT built_at IS NOT NULL FROM payloads WHERE stream = ` + stream + ` ORDER BY position DESC LIMIT 1)
			THEN ` + p.add(ci.OrderAt(q.Since)) + `::text
			ELSE (SELECT min(position) FROM runs JOIN payloads ON tag = payload WHERE runs.stream = ` + stream + ` AND started_at >= ` + p.add(q.Since) + `) END COLLATE "C"`
	}
	if !q.Until.IsZero() {
		within += " AND (built_at IS NULL OR built_at < " + p.add(q.Until) + ")"
	}
	return `SELECT * FROM payloads WHERE ` + within + ` ORDER BY position DESC LIMIT nullif(` + p.add(q.Limit) + `, 0) OFFSET ` + p.add(q.Offset)
}

// PayloadPhases is PayloadTallies with only each payload's Tag and Phase, and so reads no runs.
func (s *Store) PayloadPhases(ctx context.Context, q TallyQuery) ([]PayloadTally, error) {
	var p params
	query := `SELECT tag, phase FROM (` + q.payloads(&p) + `) p ORDER BY position DESC`
	payloads, err := queryWith(ctx, s.pool, pgx.RowToStructByNameLax[PayloadTally], query, p...)
	return payloads, wrap(err, "list the payloads of %s", q.Stream)
}

// PayloadTallies returns a stream's payloads, newest first.
func (s *Store) PayloadTallies(ctx context.Context, q TallyQuery) ([]PayloadTally, error) {
	var p params
	counted := q.counted(&p)
	query := `
		SELECT p.tag, p.phase, p.built_at, p.pull_count,
			ARRAY(SELECT result->>'name' FROM jsonb_array_elements(p.results) result WHERE result @> '{"blocking": true, "state": "Failed"}'),
			t.runs, t.failures, t.phases, coalesce(c.id, ''), coalesce(c.title, ''), coalesce(top.runs, 0)
		FROM (` + q.payloads(&p) + `) p
		JOIN LATERAL (
			SELECT count(*) AS runs, count(*) FILTER (WHERE outcome = 'failure') AS failures,
				array_agg(r.phase) FILTER (WHERE outcome = 'failure' AND r.phase IS NOT NULL) AS phases
			FROM runs r WHERE r.payload = p.tag AND ` + counted + `) t ON true
		LEFT JOIN LATERAL (
			SELECT cause_id, count(*) AS runs FROM runs r WHERE r.payload = p.tag AND cause_id IS NOT NULL AND ` + counted + `
			GROUP BY cause_id ORDER BY runs DESC, cause_id LIMIT 1) top ON true
		LEFT JOIN signatures c ON c.id = top.cause_id
		ORDER BY p.position DESC`
	tallies, err := queryWith(ctx, s.pool, scanPayloadTally, query, p...)
	return tallies, wrap(err, "tally the payloads of %s", q.Stream)
}

func scanPayloadTally(row pgx.CollectableRow) (PayloadTally, error) {
	t := PayloadTally{FailedIn: make([]int, len(ci.Phases))}
	var phases []ci.Phase
	err := row.Scan(&t.Tag, &t.Phase, &t.BuiltAt, &t.PullCount, &t.Blocking, &t.Runs, &t.Failures, &phases, &t.CauseID, &t.CauseTitle, &t.CauseRuns)
	for _, phase := range phases {
		if i := slices.Index(ci.Phases, phase); i >= 0 {
			t.FailedIn[i]++
		}
	}
	return t, err
}
