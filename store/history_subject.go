package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/flaketrail/flaketrail/internal/analysis/exposure"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// roles are in order of gravity. A run that shows a signature in several roles counts in the gravest.
var roles = []ci.Role{ci.Cause, ci.Effect, ci.Informing, ci.Flake}

// SignatureSubjects calls visit for each of the signatures that the history shows,
// one at a time. The subjects lack Executed, which AddExecuted gives them.
func (s *Store) SignatureSubjects(ctx context.Context, h *History, ids []string, visit func(id string, subject verdict.Subject)) error {
	if len(h.Runs) == 0 {
		return nil
	}
	rows, _ := s.pool.Query(ctx, `
		SELECT wanted.id, f.* FROM unnest($1::text[]) wanted (id), LATERAL (
			SELECT array_agg(run_id) AS runs, array_agg(array_position($4::text[], role)::int2),
			       array_agg(coalesce(array_position($5::text[], phase), 1)::int2), array_agg(coalesce(test_id, 0))
			FROM failures WHERE signature_id = wanted.id AND counts AND started_at BETWEEN $2 AND $3) f
		WHERE f.runs IS NOT NULL`,
		ids, h.Runs[0].StartedAt, h.Runs[len(h.Runs)-1].StartedAt, roles, ci.Phases)
	var (
		id              string
		runs            []int64
		weights, phases []int16
		tests           []int32
	)
	_, err := pgx.ForEachRow(rows, []any{&id, &runs, &weights, &phases, &tests}, func() error {
		var subject verdict.Subject
		var sighted exposure.Subject
		for i, runID := range runs {
			if place, ok := h.Place[runID]; ok {
				role := roles[weights[i]-1]
				subject.Sightings = append(subject.Sightings, verdict.Sighting{Run: place, Role: role})
				sighted.Add(role, ci.Phases[phases[i]-1], tests[i])
			}
		}
		if len(subject.Sightings) == 0 {
			return nil
		}
		slices.SortFunc(subject.Sightings, func(a, b verdict.Sighting) int {
			return cmp.Or(a.Run-b.Run, slices.Index(roles, a.Role)-slices.Index(roles, b.Role))
		})
		subject.Sightings = slices.CompactFunc(subject.Sightings, func(a, b verdict.Sighting) bool { return a.Run == b.Run })
		subject.Signature, subject.Phase, subject.LastPhase, subject.Tests = id, sighted.Phase, sighted.LastPhase, sighted.Tests
		visit(id, subject)
		return nil
	})
	return wrap(err, "read the sightings of signatures")
}

// AddExecuted tells each subject that came from tests which of the history's runs executed one of them.
func (s *Store) AddExecuted(ctx context.Context, h *History, subjects ...*verdict.Subject) error {
	sets := map[int32]bool{}
	for _, run := range h.Runs {
		sets[run.TestSet] = true
	}
	return reads{s}.MarkExecuted(ctx, sets, subjects)
}

func (r reads) MarkExecuted(ctx context.Context, sets map[int32]bool, subjects []*verdict.Subject) error {
	tests := make([][]int32, len(subjects))
	for i, subject := range subjects {
		if len(subject.Tests) > 0 {
			tests[i], subject.Executed = subject.Tests, map[int32]bool{}
		}
	}
	delete(sets, 0) // the runs without test results
	return r.EachExecuted(ctx, slices.Collect(maps.Keys(sets)), tests, func(set int32, subject int) {
		subjects[subject].Executed[set] = true
	})
}

// TestSubject returns the failures of a test, in any suite. A flake is no failure.
func (s *Store) TestSubject(ctx context.Context, h *History, name string) (verdict.Subject, error) {
	var (
		subject verdict.Subject
		failed  []int64
		p       = params{storable(name)}
	)
	err := s.pool.QueryRow(ctx, `
		WITH named AS (SELECT ARRAY (SELECT id FROM tests WHERE name = $1) AS ids)
		SELECT ids, ARRAY (SELECT r.id FROM runs r WHERE r.failed_tests && ids AND `+Scope(h.Scope).where("r", &p)+`) FROM named`,
		p...).Scan(&subject.Tests, &failed)
	if err != nil {
		return subject, fmt.Errorf("read the failures of a test: %w", err)
	}
	if len(subject.Tests) == 0 {
		return subject, ci.Errorf(ci.ErrNotFound, "no stored run has a test named %q", name)
	}
	subject.Sightings = h.Sightings(failed)
	subject.SetPhases(h.Window)
	return subject, s.AddExecuted(ctx, h, &subject)
}

// LastSighting returns when the newest run that counts and that showed a signature started, or the zero time.
func (s *Store) LastSighting(ctx context.Context, signature string) (time.Time, error) {
	var last zeronull.Timestamptz
	err := s.pool.QueryRow(ctx, `SELECT max(started_at) FROM failures WHERE signature_id = $1 AND counts`, signature).Scan(&last)
	return time.Time(last).UTC(), wrap(err, "find the last sighting of %s", signature)
}
