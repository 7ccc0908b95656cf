package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// ResultQuery asks how a scope's runs ended, or with Test, how that test did in them.
// A run flaked if it passed and one of its tests needed a retry.
type ResultQuery struct {
	Scope
	Test *Test
}

// columns are the fields of Results, as aggregates over the runs r.
func (q ResultQuery) columns(p *params) string {
	could, failed, flaked := "true", "r.outcome = 'failure'", "cardinality(r.flaked_tests) > 0"
	if q.Test != nil {
		ids := p.add(q.Test.ids)
		could, failed, flaked = "r.test_set_id = ANY("+p.add(q.Test.sets)+")", "r.failed_tests && "+ids, "r.flaked_tests && "+ids
	}
	return fmt.Sprintf(`count(*) FILTER (WHERE r.counts AND %s), count(*) FILTER (WHERE r.counts AND %s AND NOT (%[3]s)),
		count(*) FILTER (WHERE r.counts AND %[3]s)`, could, flaked, failed)
}

// PayloadResults is the results on one payload.
type PayloadResults struct {
	Tag    string
	Stream string
	Phase  ci.PayloadPhase
	Results
}

// ResultsByPayload returns each payload that has a run that counts, newest first.
func (s *Store) ResultsByPayload(ctx context.Context, q ResultQuery) ([]PayloadResults, error) {
	var p params
	query := `
		SELECT t.*, p.stream, p.phase FROM (
			SELECT r.payload, ` + q.columns(&p) + ` FROM runs r WHERE r.counts AND ` + q.where("r", &p) + ` GROUP BY 1
		) t (tag, runs, flaked, failed) CROSS JOIN ` + payloadRow("t.tag") + ` ORDER BY p.built_at DESC NULLS LAST, p.position DESC, p.tag`
	payloads, err := queryWith(ctx, s.pool, pgx.RowToStructByNameLax[PayloadResults], query, p...)
	return payloads, wrap(err, "tally results by payload")
}

// jobColumns fills jobFields from jobs j.
const jobColumns = `j.name, j.family, j.release, j.platform, j.architecture, j.network, j.topology, j.upgrade, j.feature_set, j.from_release`

func jobFields(j *ci.Job, more ...any) []any {
	v := &j.Variant
	return append([]any{&j.Name, &j.Family, &j.Release, &v.Platform, &v.Architecture, &v.Network, &v.Topology, &v.Upgrade, &v.FeatureSet, &v.FromRelease}, more...)
}

// JobResults is the results under one name of a job.
type JobResults struct {
	ci.Job
	Trend     Trend
	Uncounted int // runs that count in no payload's rates
	LastRun   time.Time
}

// ResultsByJob returns each name under which a job ran in the scope, in text order.
func (s *Store) ResultsByJob(ctx context.Context, q ResultQuery) ([]JobResults, error) {
	var p params
	query := `
		SELECT ` + jobColumns + `, t.* FROM (
			SELECT r.job_id, ` + q.trendStep(&p) + `, ` + q.columns(&p) + `, count(*) FILTER (WHERE NOT r.counts), max(r.started_at)
			FROM runs r WHERE ` + q.where("r", &p) + ` GROUP BY 1, 2
		) t JOIN jobs j ON j.id = t.job_id ORDER BY j.name`
	var (
		jobs            []JobResults
		job             ci.Job
		step, uncounted int
		r               Results
		last            time.Time
	)
	rows, _ := s.pool.Query(ctx, query, p...)
	err := eachRow(rows, jobFields(&job, nil, &step, &r.Runs, &r.Flaked, &r.Failed, &uncounted, &last), func() {
		if len(jobs) == 0 || jobs[len(jobs)-1].Name != job.Name {
			jobs = append(jobs, JobResults{Job: job})
		}
		j := &jobs[len(jobs)-1]
		j.Trend[step], j.Uncounted = r, j.Uncounted+uncounted
		if last.After(j.LastRun) {
			j.LastRun = last.UTC()
		}
	})
	return jobs, wrap(err, "tally results by job")
}

// JobName is one of a job's names, with the span of all its stored runs.
type JobName struct {
	ci.Job
	FirstRun, LastRun time.Time
	Newest            ci.Location
}

// JobNames returns the names of the job that has or had the given one, the present name first.
func (s *Store) JobNames(ctx context.Context, name string) ([]JobName, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT `+jobColumns+`, (SELECT min(started_at) FROM runs WHERE job_id = j.id), r.started_at, r.build_id, r.bucket, r.path
		FROM jobs j JOIN LATERAL (SELECT * FROM runs WHERE job_id = j.id ORDER BY started_at DESC LIMIT 1) r ON true
		WHERE j.family = (SELECT family FROM jobs WHERE $1 IN (name, family) LIMIT 1) ORDER BY r.started_at DESC, j.name`, storable(name))
	names, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (n JobName, err error) {
		err = row.Scan(jobFields(&n.Job, &n.FirstRun, &n.LastRun, &n.Newest.BuildID, &n.Newest.Bucket, &n.Newest.Path)...)
		n.Newest.Job = n.Name
		return n, err
	})
	if err != nil {
		return nil, fmt.Errorf("list the names of job %s: %w", name, err)
	}
	if len(names) == 0 {
		return nil, ci.Errorf(ci.ErrNotFound, "no run of a job named %q is stored", name)
	}
	return names, nil
}

// Test is the tests of one name, as a scope's runs executed them.
type Test struct {
	Suites []string
	ids    []int32
	sets   []int32 // of the scope's runs, those that hold it
}

// Test finds a test by its whole name.
func (s *Store) Test(ctx context.Context, name string, scope Scope) (*Test, error) {
	var (
		test = Test{sets: []int32{}}
		sets []int32
		p    = params{storable(name)}
	)
	query := `
		SELECT array_agg(id), array_agg(suite ORDER BY suite),
			ARRAY(SELECT DISTINCT test_set_id FROM runs r WHERE r.counts AND test_set_id IS NOT NULL AND ` + scope.where("r", &p) + `)
		FROM tests WHERE name = $1 HAVING count(*) > 0`
	err := s.pool.QueryRow(ctx, query, p...).Scan(&test.ids, &test.Suites, &sets)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ci.Errorf(ci.ErrNotFound, "no stored run has a test named %q", name)
	}
	if err != nil {
		return nil, fmt.Errorf("find a test: %w", err)
	}
	return &test, reads{s}.EachExecuted(ctx, sets, [][]int32{test.ids}, func(set int32, _ int) { test.sets = append(test.sets, set) })
}

// TestsWithWords returns the names of tests that hold every word in any case, the shortest first.
func (s *Store) TestsWithWords(ctx context.Context, words []string, limit int) ([]string, error) {
	names, err := queryColumn[string](ctx, s.pool, `
		SELECT name FROM (SELECT name, lower(name) AS folded FROM tests OFFSET 0) t
		WHERE NOT EXISTS (SELECT FROM unnest($1::text[]) word WHERE strpos(folded, lower(word)) = 0)
		GROUP BY name ORDER BY length(name), name LIMIT $2`, words, limit)
	return names, wrap(err, "look up tests by words")
}

// TestSignature is one way in which a test failed or flaked.
type TestSignature struct {
	ID, Title string
	Role      ci.Role // its commonest
	Runs      int
	Lost      int // runs that it led
	LastSeen  time.Time
	Newest    Quotation
}

// TestSignatures returns the signatures of a test in a scope's runs that count, the commonest first.
func (s *Store) TestSignatures(ctx context.Context, test *Test, scope Scope) ([]TestSignature, error) {
	p := params{test.ids}
	query := `
		SELECT s.id, s.title, t.role, t.runs, t.lost, r.started_at, j.name, r.build_id, r.bucket, r.path, f.artifact, e.body FROM (
			SELECT f.signature_id, mode() WITHIN GROUP (ORDER BY f.role) AS role, count(DISTINCT r.id) AS runs,
				count(DISTINCT r.id) FILTER (WHERE ` + lostRun + ` AND r.cause_id = f.signature_id AND f.test_id = ANY(r.failed_tests)) AS lost,
				(array_agg(ARRAY[r.id, f.position] ORDER BY r.started_at DESC, f.position))[1:1] AS newest
			FROM runs r JOIN LATERAL (SELECT signature_id, role, test_id, position FROM failures WHERE run_id = r.id AND test_id = ANY($1) OFFSET 0) f ON true
			WHERE r.counts AND (r.failed_tests && $1 OR r.flaked_tests && $1) AND ` + scope.where("r", &p) + ` GROUP BY 1
		) t JOIN signatures s ON s.id = t.signature_id
		JOIN failures f ON f.run_id = t.newest[1][1] AND f.position = t.newest[1][2]
		JOIN runs r ON r.id = f.run_id JOIN jobs j ON j.id = r.job_id JOIN excerpts e ON e.id = f.excerpt_id
		ORDER BY t.runs DESC, s.id`
	rows, _ := s.pool.Query(ctx, query, p...)
	signatures, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (t TestSignature, err error) {
		q := &t.Newest
		err = row.Scan(&t.ID, &t.Title, &t.Role, &t.Runs, &t.Lost, &t.LastSeen, &q.Job, &q.BuildID, &q.Bucket, &q.Path, &q.Artifact, &q.Excerpt)
		return t, err
	})
	return signatures, wrap(err, "list the signatures of a test")
}
