package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Scope selects runs. The zero value selects all of them.
type Scope analysis.Scope

// params collects the arguments of a statement that is put together from conditions.
type params []any

// add returns the placeholder of a new argument.
func (p *params) add(value any) string {
	*p = append(*p, value)
	return "$" + strconv.Itoa(len(*p))
}

// where is the scope as a condition on the table with the given alias, runs or failures.
func (sc Scope) where(alias string, p *params) string {
	conditions := []string{"true"}
	if sc.Stream != "" {
		conditions = append(conditions, alias+".stream = "+p.add(sc.Stream))
	}
	if !sc.Since.IsZero() {
		conditions = append(conditions, alias+".started_at >= "+p.add(sc.Since))
	}
	if !sc.Until.IsZero() {
		conditions = append(conditions, alias+".started_at < "+p.add(sc.Until))
	}
	if jobs := sc.jobConditions(p); len(jobs) > 0 {
		conditions = append(conditions, alias+".job_id IN (SELECT id FROM jobs WHERE "+strings.Join(jobs, " AND ")+")")
	}
	return strings.Join(conditions, " AND ")
}

func (sc Scope) jobConditions(p *params) []string {
	var conditions []string
	if sc.Release != "" {
		conditions = append(conditions, "release = "+p.add(sc.Release))
	}
	if sc.Job != "" {
		conditions = append(conditions, fmt.Sprintf(`coalesce(
			family = (SELECT family FROM jobs WHERE %[1]s IN (name, family) LIMIT 1), strpos(name, %[1]s) > 0)`, p.add(sc.Job)))
	}
	if sc.Families != nil {
		conditions = append(conditions, "family = ANY ("+p.add(sc.Families)+")")
	}
	// Only the known dimensions become column names.
	for _, d := range ci.Dimensions {
		if value, ok := sc.Variant[d]; ok {
			conditions = append(conditions, string(d)+" = "+p.add(value))
		}
	}
	return conditions
}

// newestStart is an SQL expression for the start of the newest of the runs r that meet a condition.
// It passes over runs that claim to start more than an hour from now: their clock was wrong, and
// every window that counted back from one would hold nothing else.
func newestStart(condition string) string {
	return `(SELECT max(started_at) FROM runs r WHERE started_at < now() + interval '1 hour' AND ` + condition + `)`
}

// NewestRun returns when the newest run in a scope started, or the zero time if it has none.
// A start in the future does not count.
func (s *Store) NewestRun(ctx context.Context, scope Scope) (time.Time, error) {
	var p params
	var query string
	if jobs := scope.jobConditions(&p); len(jobs) > 0 && scope.Stream == "" {
		// One index lookup for each job. Otherwise finding an old release's newest run reads every later run.
		span := Scope{Since: scope.Since, Until: scope.Until}.where("r", &p)
		query = `SELECT max(` + newestStart("r.job_id = jobs.id AND "+span) + `) FROM jobs WHERE ` + strings.Join(jobs, " AND ")
	} else {
		p = nil
		query = `SELECT ` + newestStart(scope.where("r", &p))
	}
	var newest zeronull.Timestamptz
	err := s.pool.QueryRow(ctx, query, p...).Scan(&newest)
	return time.Time(newest).UTC(), wrap(err, "find the newest run")
}

// streamNames steps from stream to stream in an index, without reading every payload.
const streamNames = `
	WITH RECURSIVE names (stream) AS (
		SELECT min(stream) FROM payloads
		UNION ALL
		SELECT (SELECT min(stream) FROM payloads WHERE stream > names.stream) FROM names WHERE stream IS NOT NULL
	) SELECT stream FROM names WHERE stream IS NOT NULL`

// ScopeChoices are the values that a Scope can usefully have.
type ScopeChoices struct {
	Releases []string
	Streams  []string // those with runs
	Variants map[ci.Dimension][]string
}

// rememberedChoices hold until a run is added or the oldest are dropped.
type rememberedChoices struct {
	ScopeChoices
	runs string
}

// ScopeChoices returns the releases, streams and variants of what is stored, each in
// text order. Every page asks, so callers share one answer and must not change it.
func (s *Store) ScopeChoices(ctx context.Context) (ScopeChoices, error) {
	var runs string
	if err := s.pool.QueryRow(ctx, `SELECT concat(max(id), ' ', min(started_at)) FROM runs`).Scan(&runs); err != nil {
		return ScopeChoices{}, fmt.Errorf("look for new runs: %w", err)
	}
	if known := s.choices.Load(); known != nil && known.runs == runs {
		return known.ScopeChoices, nil
	}
	choices, err := s.readScopeChoices(ctx)
	if err == nil {
		s.choices.Store(&rememberedChoices{choices, runs})
	}
	return choices, err
}

func (s *Store) readScopeChoices(ctx context.Context) (ScopeChoices, error) {
	choices := ScopeChoices{Variants: map[ci.Dimension][]string{}}
	variants := make([][]string, len(ci.Dimensions))
	const distinct = `, ARRAY(SELECT DISTINCT %[1]s FROM jobs WHERE %[1]s <> '' ORDER BY 1)`
	query := `SELECT ARRAY(SELECT stream FROM (` + streamNames + `) n WHERE (SELECT max(started_at) FROM runs WHERE stream = n.stream) IS NOT NULL)` +
		fmt.Sprintf(distinct, "release")
	into := []any{&choices.Streams, &choices.Releases}
	for i, d := range ci.Dimensions {
		query += fmt.Sprintf(distinct, d)
		into = append(into, &variants[i])
	}
	if err := s.pool.QueryRow(ctx, query).Scan(into...); err != nil {
		return choices, fmt.Errorf("list the choices of the filters: %w", err)
	}
	for i, d := range ci.Dimensions {
		choices.Variants[d] = variants[i]
	}
	return choices, nil
}

// payloadRow is a FROM item p with the payload that an SQL expression names. OFFSET 0
// makes it a lookup by key: given a plain join, the planner reads every payload ever stored.
func payloadRow(tag string) string {
	return `LATERAL (SELECT * FROM payloads WHERE tag = ` + tag + ` OFFSET 0) p`
}
