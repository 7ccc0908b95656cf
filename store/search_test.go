package store_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

var searchEpoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// textRun is run n of a job, n hours after searchEpoch. Each of its failures is
// "signature: text"; the first leads. With none it passed.
func textRun(job string, n int, failures ...string) store.RunRecord {
	rec := store.RunRecord{
		Run: ci.Run{
			Location: ci.Location{RunKey: ci.RunKey{Job: job, BuildID: fmt.Sprint(n)}},
			Outcome:  ci.Success, StartedAt: searchEpoch.Add(time.Duration(n) * time.Hour), Settled: true,
		},
		Report: ci.Report{Phase: ci.PhaseUpgrade}, Classifier: 1,
	}
	role := ci.Cause
	for _, failure := range failures {
		id, text, _ := strings.Cut(failure, ": ")
		rec.Report.Failures = append(rec.Report.Failures, ci.Failure{
			Signature: ci.Signature{ID: id, Title: id}, Role: role, Phase: ci.PhaseUpgrade, Artifact: "junit.xml", Excerpt: text,
		})
		rec.Run.Outcome, role = ci.Failed, ci.Effect
	}
	return rec
}

func withJournal(rec store.RunRecord, text string) store.RunRecord {
	rec.Report.Logs = append(rec.Report.Logs, ci.Log{Kind: ci.Journal, Artifact: "journal", Text: text})
	rec.Sample = rec.Run.Outcome == ci.Success
	return rec
}

func saveTogether(tb testing.TB, s *store.Store, records ...store.RunRecord) {
	tb.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for _, rec := range records {
		group.Go(func() error { return s.SaveRun(tb.Context(), rec) })
	}
	if err := group.Wait(); err != nil {
		tb.Fatal(err)
	}
}

func compileSearch(tb testing.TB, terms search.Terms) search.Query {
	tb.Helper()
	q, err := search.Compile(terms)
	if err != nil {
		tb.Fatal(err)
	}
	q.TimeLimit = time.Hour
	return q
}

func randomLine(random *rand.Rand) string {
	words := []string{"etcd", "Lease", "release", "timed out", "DISK", "dis\u212a", "été", "ÉTÉ", "a.b*c", "\x00", "\xff", "日本語", "\t", "503"}
	var parts []string
	for range random.IntN(6) {
		switch random.IntN(6) {
		case 0:
			parts = append(parts, fmt.Sprintf("10.0.%d.%d", random.IntN(20), random.IntN(250)))
		case 1:
			parts = append(parts, fmt.Sprintf("pod-%05x", random.IntN(1<<20)))
		default:
			parts = append(parts, words[random.IntN(len(words))])
		}
	}
	return strings.Join(parts, " ")
}

// randomPattern disguises a piece of a stored line, so that it tends to match something.
func randomPattern(random *rand.Rand, lines []string, depth int) string {
	line := []rune(lines[random.IntN(len(lines))])
	start := random.IntN(len(line) + 1)
	var pattern strings.Builder
	for _, r := range line[start:min(start+2+random.IntN(20), len(line))] {
		quoted := regexp.QuoteMeta(string(r))
		disguises := []string{".", quoted + "?", quoted + "+", quoted + ".*", "(" + quoted + "|zz)", quoted + "{1,2}", `\b` + quoted,
			fmt.Sprintf(`[\x{%x}y]`, r), "(?i:" + strings.ToUpper(quoted) + ")"}
		if i := random.IntN(8 * len(disguises)); i < len(disguises) {
			quoted = disguises[i]
		}
		pattern.WriteString(quoted)
	}
	switch random.IntN(8 + 8*depth) {
	case 0, 1:
		return pattern.String() + "|" + randomPattern(random, lines, depth+1)
	case 2:
		return "(?i)" + pattern.String() + "$"
	}
	return "(?:" + pattern.String() + ")"
}

// storedText is one failure or log as a plain scan reads it from the database.
type storedText struct {
	Run       ci.RunKey
	StartedAt time.Time
	Kind      search.Kind
	Lines     []string
}

func readStoredTexts(t *testing.T, s *store.Store) (texts []storedText) {
	rows, _ := s.Pool().Query(t.Context(), `
		SELECT j.name, build_id, started_at, x.kind, coalesce(t.name || E'\n', '') || body FROM (
			SELECT run_id, 0 AS part, position, 'junit' AS kind, test_id, excerpt_id FROM failures
			UNION ALL SELECT run_id, 1, position, kind, NULL, excerpt_id FROM run_logs
		) x JOIN runs r ON r.id = run_id JOIN jobs j ON j.id = job_id JOIN excerpts e ON e.id = excerpt_id LEFT JOIN tests t ON t.id = test_id
		ORDER BY started_at DESC, part, position`)
	for rows.Next() {
		var text storedText
		var body string
		if err := rows.Scan(&text.Run.Job, &text.Run.BuildID, &text.StartedAt, &text.Kind, &body); err != nil {
			t.Fatal(err)
		}
		text.Lines = strings.Split(strings.TrimSuffix(body, "\n"), "\n")
		texts = append(texts, text)
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return texts
}

// fillForSearch stores runs out of order, in segments whose times overlap and a pending rest.
func fillForSearch(t *testing.T, s *store.Store, random *rand.Rand) {
	const runs, logs = 90, 8
	text := func(lines int) string {
		all := make([]string, lines)
		for i := range all {
			all[i] = randomLine(random)
		}
		return strings.Join(all, "\n")
	}
	build := func(n int) store.RunRecord {
		rec := textRun(fmt.Sprint("job-", n%3), n, "a: "+text(3), "b: "+text(1+n%2*n))
		rec.Report.Failures[1].Test.Name = "test " + randomLine(random)
		for range logs {
			rec = withJournal(rec, text(1))
		}
		if n%20 == 0 {
			rec.Report.Logs[0] = ci.Log{Kind: ci.BuildLog, Text: text(1200)} // several chunks
		}
		return rec
	}
	for i := range runs {
		n := (i/10*10 + i*7%10 + 85) % runs
		saveTogether(t, s, build(n))
		if i%25 == 24 {
			if err := s.SealPending(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
	}
	// Runs that are read again leave stale sketches behind.
	moved := build(7)
	moved.Run.StartedAt = searchEpoch.Add(runs * time.Hour)
	saveTogether(t, s, build(50), moved)
}

func TestConcurrentRunsFillASegment(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	const runs, logs = 100, search.SegmentSize / 80
	var records []store.RunRecord
	for n := range runs {
		rec := textRun("job", n, fmt.Sprintf("a: pod-%d-x failed", n))
		for range logs {
			rec = withJournal(rec, "booted")
		}
		records = append(records, rec)
	}
	saveTogether(t, s, records...)
	wantLines(t, s, `SELECT concat(count(DISTINCT segment), ' ', count(*) + (SELECT count(*) FROM search_pending)) FROM search_chunks`,
		fmt.Sprint(1, runs*(logs+1)))

	for pattern, want := range map[string]int{`pod-\d+-x failed`: runs, `pod-7-x`: 1, `^b..t`: runs} {
		result, err := s.Search(t.Context(), store.Scope{}, compileSearch(t, search.Terms{Patterns: []string{pattern}}))
		if err != nil || len(result.Runs) != want {
			t.Errorf("%s: found %d runs, want %d: %v", pattern, len(result.Runs), want, err)
		}
	}
}

func TestSearchFindsExactlyWhatRegexpFinds(t *testing.T) {
	t.Parallel()
	s, random := storetest.New(t), rand.New(rand.NewPCG(6, 3))
	fillForSearch(t, s, random)
	texts := readStoredTexts(t, s)
	var lines []string
	for _, text := range texts {
		lines = append(lines, text.Lines...)
	}

	indexed := 0
	for round := range 120 {
		terms := search.Terms{Patterns: []string{randomPattern(random, lines, 0)}, Type: []string{"all", "all", "junit", "build-log"}[round%4]}
		var scope store.Scope
		if round%5 == 0 {
			terms.Patterns, terms.ExcludeName = append(terms.Patterns, `pod-0\d`), "-1$"
			scope.Since = searchEpoch.Add(time.Duration(random.IntN(60)) * time.Hour)
			scope.Until = scope.Since.Add(30 * time.Hour)
		}
		q := compileSearch(t, terms)
		q.Context, q.MaxMatches = 0, len(lines)
		var patterns []*regexp.Regexp
		for _, p := range q.Patterns {
			patterns = append(patterns, regexp.MustCompile(p.Explicit()))
		}
		var want, got []string
		for _, text := range texts {
			if !q.Searches(text.Kind) || round%5 == 0 &&
				(text.Run.Job == "job-1" || text.StartedAt.Before(scope.Since) || !text.StartedAt.Before(scope.Until)) {
				continue
			}
			for _, re := range patterns {
				for _, line := range text.Lines {
					if re.MatchString(line) {
						want = append(want, fmt.Sprint(text.Run, text.Kind, line))
					}
				}
			}
		}
		result, err := s.Search(t.Context(), scope, q)
		if err != nil || result.Partial != "" {
			t.Fatalf("%q: partial %q, %v", terms.Patterns, result.Partial, err)
		}
		for _, run := range result.Runs {
			for _, text := range run.Texts {
				for _, line := range slices.Concat(text.Blocks...) {
					got = append(got, fmt.Sprint(run.RunKey, text.Kind, line.Text))
				}
			}
		}
		if !slices.Equal(want, got) {
			t.Fatalf("%+v in %+v (-want +got):\n%s", terms, scope, cmp.Diff(want, got))
		}
		if len(want) > 0 && len(search.NewPlan(q.Patterns...).Needs()) > 0 {
			indexed++
		}
	}
	if indexed < 30 {
		t.Errorf("only %d searches both used the index and found something", indexed)
	}
}

func TestSearchSaysWhenItIsPartial(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	for n := range 5 {
		saveTogether(t, s, textRun("job", n, "a: lease lost "+strings.Repeat("x", 1000)))
	}
	q := compileSearch(t, search.Terms{Patterns: []string{"lease"}})
	q.MaxBytes = 2500
	result, err := s.Search(t.Context(), store.Scope{}, q)
	if err != nil || result.Partial != search.OutOfSize || len(result.Runs) != 2 || !result.From.Equal(searchEpoch.Add(3*time.Hour)) {
		t.Errorf("got %d runs from %v, partial %q, %v; want the newest two", len(result.Runs), result.From, result.Partial, err)
	}
	q.TimeLimit = 0
	if result, err = s.Search(t.Context(), store.Scope{}, q); err != nil || result.Partial != search.OutOfTime {
		t.Errorf("partial %q, %v; want it out of time", result.Partial, err)
	}
}

func TestSearchesAndSavesWaitTheirTurnAndLeaveConnections(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	saveTogether(t, s, textRun("job", 0, "a: lease lost"))
	// While these locks are held, each search or save that has a turn keeps its connection.
	blocker, err := s.Pool().Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer blocker.Rollback(t.Context())
	if _, err := blocker.Exec(t.Context(), `LOCK search_segments, rules`); err != nil {
		t.Fatal(err)
	}
	q := compileSearch(t, search.Terms{Patterns: []string{"lease"}})
	connections := int(s.Pool().Config().MaxConns)
	var waiting errgroup.Group
	for n := range 2 * connections {
		waiting.Go(func() error { return s.SaveRun(t.Context(), textRun("job", n+1)) })
		waiting.Go(func() error {
			result, err := s.Search(t.Context(), store.Scope{}, q)
			if err == nil && len(result.Runs) != 1 {
				err = fmt.Errorf("found %d runs, want 1", len(result.Runs))
			}
			return err
		})
	}
	for blocked := 0; blocked < 2; {
		err := blocker.QueryRow(t.Context(), `
			SELECT count(DISTINCT relation) FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))`).Scan(&blocked)
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := s.Signature(ctx, "a"); err != nil {
		t.Errorf("a page got no connection: %v", err)
	}
	if err := errors.Join(blocker.Rollback(t.Context()), waiting.Wait()); err != nil {
		t.Error(err)
	}
}
