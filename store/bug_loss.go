package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/exposure"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// lostRun is exposure.Lost as a condition on runs r. Such a run is lost to r.cause_id.
var lostRun = func() string {
	lost := exposure.Lost()
	var kinds []string
	for _, kind := range lost.Kinds {
		kinds = append(kinds, string(kind))
	}
	return fmt.Sprintf("r.outcome = '%s' AND r.aggregator = %t AND r.kind IN ('%s')", lost.Outcome, lost.Aggregator, strings.Join(kinds, "', '"))
}()

// LinkedSignature is a signature that a bug is linked to.
type LinkedSignature struct {
	ci.Signature
	Key      string     // of the bug
	LastSeen *time.Time // in any stored run
	// Withdrawn says that its rule was deleted, so that its silence tells nothing. Only a link that the first release made can be on such a signature.
	Withdrawn bool
}

const linkedSignatures = `
	SELECT s.id, s.title, s.component, l.target, (SELECT max(started_at) FROM failures WHERE signature_id = s.id),
		` + madeByRule + ` AND NOT EXISTS (SELECT FROM rules WHERE signature_id = s.id)
	FROM ` + liveBugLinks + ` l JOIN signatures s ON s.id = l.signature_id`

// LinkedSignatures returns the links, by bug. Unless since is zero it leaves out the
// closed bugs whose signatures have not been seen since then, which pile up over the years.
func (s *Store) LinkedSignatures(ctx context.Context, since time.Time) ([]LinkedSignature, error) {
	links, err := queryStructs[LinkedSignature](ctx, s.pool, linkedSignatures+`
		WHERE $1::timestamptz IS NULL OR l.target = ANY (ARRAY (
			SELECT key FROM bugs JOIN links ON target = key AND kind = 'bug' WHERE NOT closed OR duplicate_of <> ''
				OR EXISTS (SELECT FROM failures WHERE signature_id = links.signature_id AND started_at >= $1 OFFSET 0)))
		ORDER BY l.target, s.id`, orNull(since))
	return links, wrap(err, "list the links of bugs")
}

// SignaturesOfBug returns the signatures that are linked to a bug or to any of its duplicates, each once.
func (s *Store) SignaturesOfBug(ctx context.Context, key string) ([]LinkedSignature, error) {
	links, err := queryStructs[LinkedSignature](ctx, s.pool, `
		WITH RECURSIVE copies (key) AS (
			SELECT $1::text UNION SELECT b.key FROM bugs b JOIN copies ON b.duplicate_of = copies.key AND b.duplicate_of <> '')
		SELECT DISTINCT ON (id) * FROM (`+linkedSignatures+` WHERE l.target IN (SELECT key FROM copies)) linked ORDER BY id, target <> $1, target`, key)
	return links, wrap(err, "list the signatures of bug %s", key)
}

// Toll counts the runs in a scope that show some signatures, and those lost to them.
// A run counts once, however many of them it shows.
type Toll struct {
	Runs     int // that show one, in any role
	RunsLost int
}

// Tolls counts the runs of each named group of signatures. A group that no run shows is left out.
func (s *Store) Tolls(ctx context.Context, groups map[string][]string, scope Scope) (map[string]Toll, error) {
	var names, ids []string
	for name, group := range groups {
		for _, id := range group {
			names, ids = append(names, name), append(ids, id)
		}
	}
	var p params
	query := `
		SELECT g.name, count(DISTINCT r.id), count(DISTINCT r.id) FILTER (WHERE r.cause_id = g.id AND ` + lostRun + `)
		FROM unnest(` + p.add(names) + `::text[], ` + p.add(ids) + `::text[]) AS g (name, id)
		JOIN failures f ON f.signature_id = g.id JOIN runs r ON r.id = f.run_id
		WHERE ` + scope.where("f", &p) + ` GROUP BY g.name`
	rows, _ := s.pool.Query(ctx, query, p...)
	counts := map[string]Toll{}
	var name string
	var count Toll
	err := eachRow(rows, []any{&name, &count.Runs, &count.RunsLost}, func() { counts[name] = count })
	return counts, wrap(err, "count the runs that bugs cost")
}

// UnlinkedCause is a signature that led lost runs and has no bug.
type UnlinkedCause struct {
	ci.Signature
	RunsLost int
	LastSeen time.Time
	Verdict  ci.Verdict // of its latest regression; empty if it has none
	Ended    bool       // that regression has
}

// UnlinkedCauses returns the causes with no bug that a tracker knows, those that lost the most runs first.
func (s *Store) UnlinkedCauses(ctx context.Context, scope Scope) ([]UnlinkedCause, error) {
	var p params
	query := `
		SELECT s.id, s.title, s.component, lost.runs, lost.last, coalesce(g.verdict, ''), g.ended_at IS NOT NULL
		FROM (SELECT cause_id, count(*) AS runs, max(started_at) AS last FROM runs r
			WHERE ` + lostRun + ` AND ` + scope.where("r", &p) + ` GROUP BY cause_id) lost
		CROSS JOIN LATERAL (SELECT * FROM signatures WHERE id = lost.cause_id OFFSET 0) s
		LEFT JOIN LATERAL (SELECT verdict, ended_at FROM regressions WHERE signature_id = s.id AND minor = '' ORDER BY began_at DESC LIMIT 1) g ON true
		WHERE NOT ` + hasKnownBug + `
		ORDER BY lost.runs DESC, lost.last DESC, s.id`
	causes, err := queryStructs[UnlinkedCause](ctx, s.pool, query, p...)
	return causes, wrap(err, "list the causes with no bug")
}
