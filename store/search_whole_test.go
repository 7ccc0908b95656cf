package store_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/internal/search/whole"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// runLines are the lines that a search must see, by a key of run, kind and test.
type runLines map[string][]string

// wholeRun has a short failure, a long one, one that only its whole text holds, and a log.
// It adds its lines to uncut, and those of its excerpts to excerpts.
func wholeRun(random *rand.Rand, n, logLines int, uncut, excerpts runLines) store.RunRecord {
	lines := func(count int) (all []string) {
		for range count {
			all = append(all, buildlog.Safe(randomLine(random)+"."))
		}
		return all
	}
	collector, rec := whole.NewRun(func(int) {}), textRun("job", n, "a: ", "b: ")
	tests := collector.File("junit.xml")
	for i, text := range [][]string{lines(2), lines(30), lines(3)} {
		name := fmt.Sprint("test ", i)
		key := fmt.Sprint(n, " junit ", name)
		tests.Failure(name, strings.Join(text, "\n"), false)
		uncut[key] = append([]string{name}, text...)
		if i < len(rec.Report.Failures) {
			rec.Report.Failures[i].Test.Name, rec.Report.Failures[i].Excerpt = name, strings.Join(text[:2], "\n")
			excerpts[key] = uncut[key][:3]
		}
	}
	log, key := lines(logLines), fmt.Sprint(n, " build-log ")
	_, _ = collector.File("build-log.txt").Write([]byte(strings.Join(log, "\n") + "\n"))
	rec.Report.Logs = []ci.Log{{Kind: ci.BuildLog, Artifact: "build-log.txt", Text: strings.Join(log[:5], "\n") + "\n"}}
	uncut[key], excerpts[key] = log, log[:5]
	rec.Report.Whole = collector.Finish(rec.Report)
	return rec
}

func TestSearchFindsExactlyWhatRegexpFindsInWholeText(t *testing.T) {
	t.Parallel()
	const runs, dropped = 30, 10
	s, random := storetest.New(t), rand.New(rand.NewPCG(15, 2))
	kept := runLines{}
	for i := range runs {
		n := i * 7 % runs
		uncut, excerpts := runLines{}, runLines{}
		if n == 12 {
			saveTogether(t, s, wholeRun(random, n, 200, runLines{}, runLines{})) // replaced below
		}
		saveTogether(t, s, wholeRun(random, n, map[int]int{3: 20_000, 17: 40_000}[n]+5+n%2*50, uncut, excerpts))
		if n < dropped {
			uncut = excerpts
		}
		if maps.Copy(kept, uncut); i%12 == 11 {
			if err := s.SealPending(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := s.DropWholeTextBefore(t.Context(), searchEpoch.Add(dropped*time.Hour)); err != nil {
		t.Fatal(err)
	}
	keys, finding := slices.Sorted(maps.Keys(kept)), 0
	for round := range 60 {
		terms := search.Terms{Patterns: []string{randomPattern(random, kept[keys[random.IntN(len(keys))]], 0)}, Type: []string{"all", "junit", "build-log"}[round%3]}
		q := compileSearch(t, terms)
		q.Context, q.MaxMatches = 0, 1+round%2*100
		re := regexp.MustCompile(q.Patterns[0].Explicit())
		want, got := runLines{}, runLines{}
		for key, lines := range kept {
			matching := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !re.MatchString(line) })
			if len(matching) > 0 && q.Searches(search.Kind(strings.Fields(key)[1])) {
				want[key] = append([]string{fmt.Sprint(len(matching))}, matching[:min(len(matching), q.MaxMatches)]...)
			}
		}
		result, err := s.Search(t.Context(), store.Scope{}, q)
		if err != nil || result.Partial != "" {
			t.Fatalf("%q: partial %q, %v", terms.Patterns, result.Partial, err)
		}
		for _, run := range result.Runs {
			for _, text := range run.Texts {
				key := fmt.Sprint(run.BuildID, " ", text.Kind, " ", text.Test)
				got[key] = append(got[key], fmt.Sprint(text.Count))
				for _, line := range slices.Concat(text.Blocks...) {
					got[key] = append(got[key], line.Text)
				}
				if want := map[string]string{"test 0": "a", "test 1": "b"}[text.Test]; text.Signature.ID != want {
					t.Fatalf("%s has the signature %q, want %q", key, text.Signature.ID, want)
				}
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("%+v (-want +got):\n%s", terms, diff)
		}
		finding += min(len(want), 1)
	}
	if finding < 25 {
		t.Errorf("only %d searches found something", finding)
	}
	jobs, _, err := s.SearchTotals(t.Context(), store.Scope{}, compileSearch(t, search.Terms{Patterns: []string{"x"}}))
	if want := []store.RunTally{{Name: "job", Runs: runs, Failed: runs, Whole: runs - dropped}}; err != nil || !slices.Equal(jobs, want) {
		t.Errorf("got %v, %v; want %v", jobs, err, want)
	}

	if err := s.DropWholeTextBefore(t.Context(), searchEpoch.Add(runs*time.Hour)); err != nil {
		t.Fatal(err)
	}
	wantLines(t, s, `SELECT concat((SELECT count(*) FROM whole_blocks), (SELECT count(*) FROM search_segments WHERE whole),
		(SELECT count(*) FROM search_chunks WHERE source < -1), (SELECT count(*) FROM search_pending WHERE source < -1))`, "0000")
}

// Matching this run would take many minutes, so only giving up within a line lets the test end.
func TestACostlyPatternStopsWithItsCaller(t *testing.T) {
	t.Parallel()
	const costly = `(?:[a-z ]?){1000}(?:[a-z ]?){400}\d{9}`
	s := storetest.New(t)
	saveTogether(t, s, textRun("job", 0, "a: "+strings.Repeat("on and on ", 4<<20)))

	q := compileSearch(t, search.Terms{Patterns: []string{costly}})
	q.TimeLimit = time.Second
	if result, err := s.Search(t.Context(), store.Scope{}, q); err != nil || result.Partial != search.OutOfTime {
		t.Errorf("the search: partial %q, %v", result.Partial, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, err := s.PreviewRule(ctx, 0, rule.Rule{Title: "costly", Text: costly}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the preview: %v", err)
	}
}
