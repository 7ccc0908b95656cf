package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// RunDetail is all that is stored of a run.
type RunDetail struct {
	RunSummary
	Description string
	Cluster     string
	Pulls       []ci.Pull
	Timeline    []ci.Span
	Gaps        []ci.Gap
	Members     []ci.Member
	ci.Variant
	Failures []StoredFailure `db:"-"` // the leading cause first
	Logs     []ci.Log        `db:"-"`
}

// StoredFailure is a failure of a run, with when its signature was first seen in any run.
type StoredFailure struct {
	ci.Signature
	Role      ci.Role
	Phase     ci.Phase
	Test      string
	Artifact  string
	Excerpt   string
	FirstSeen time.Time
}

// RunDetail returns one run. The error is ci.ErrNotFound if it is not stored.
func (s *Store) RunDetail(ctx context.Context, key ci.RunKey) (RunDetail, error) {
	var run RunDetail
	// One snapshot, since a run that is read again is replaced.
	err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) (err error) {
		rows, _ := tx.Query(ctx, `
			SELECT `+runSummaryColumns+`, d.description, d.cluster, d.pulls, d.timeline, d.gaps, d.members,
				j.platform, j.architecture, j.network, j.topology, j.upgrade, j.feature_set, j.from_release
			FROM runs r`+runSummaryJoins+`JOIN run_details d ON d.run_id = r.id
			WHERE j.name = $1 AND r.build_id = $2`, storable(key.Job), storable(key.BuildID))
		if run, err = pgx.CollectOneRow(rows, pgx.RowToStructByPos[RunDetail]); err != nil {
			return err
		}
		run.Failures, err = queryStructs[StoredFailure](ctx, tx, `
			SELECT s.id, s.title, s.component, f.role, f.phase, coalesce(t.name, ''), f.artifact, e.body,
				(SELECT min(started_at) FROM failures WHERE signature_id = s.id)
			FROM failures f JOIN signatures s ON s.id = f.signature_id JOIN excerpts e ON e.id = f.excerpt_id
			LEFT JOIN tests t ON t.id = f.test_id
			WHERE f.run_id = $1 ORDER BY f.position`, run.ID)
		if err != nil {
			return err
		}
		run.Logs, err = queryStructs[ci.Log](ctx, tx, `
			SELECT l.kind, l.artifact, e.body FROM run_logs l JOIN excerpts e ON e.id = l.excerpt_id
			WHERE l.run_id = $1 ORDER BY l.position`, run.ID)
		return err
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return run, ci.Errorf(ci.ErrNotFound, "run %s is not stored", key)
	}
	return run, wrap(err, "read run %s", key)
}
