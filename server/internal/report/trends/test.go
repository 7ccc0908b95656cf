package trends

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

const maxCandidates = 500

// Test returns the test of exactly the name asked for, or else those that hold its words.
func (r Views) Test(ctx context.Context, q view.TestQuery) (view.TestPage, error) {
	page := view.TestPage{Name: q.Name, Candidates: []string{}}
	scope, window, err := r.Scope(ctx, q.Filter)
	words := strings.Fields(q.Name)
	if err != nil || len(words) == 0 {
		return page, err
	}
	test, err := r.Store.Test(ctx, q.Name, scope)
	if err == nil {
		page.Test, err = r.testReport(ctx, q.Name, store.ResultQuery{Scope: scope, Test: test}, window)
		return page, err
	}
	if !errors.Is(err, ci.ErrNotFound) || len(q.Name) > base.MaxName {
		return page, err
	}
	names, err := r.Store.TestsWithWords(ctx, words, maxCandidates+1)
	if err == nil && len(names) == 0 {
		err = ci.Errorf(ci.ErrNotFound, "no stored run has a test whose name holds the words of %q", q.Name)
	}
	page.Candidates, page.MoreCandidates = names[:min(len(names), maxCandidates)], len(names) > maxCandidates
	return page, err
}

func (r Views) testReport(ctx context.Context, name string, q store.ResultQuery, window view.Window) (*view.TestReport, error) {
	jobs, err := r.Store.ResultsByJob(ctx, q)
	if err != nil {
		return nil, err
	}
	jobs = slices.DeleteFunc(jobs, func(j store.JobResults) bool { return j.Trend.Total().Runs == 0 })
	trend := sumTrends(jobs)
	t := &view.TestReport{
		Suites: q.Test.Suites, Window: window, Results: resultsView(trend.Total()),
		FlakeTrend: trendOf(&trend, analysis.FlakedRuns), FailureTrend: trendOf(&trend, analysis.FailedRuns),
		Variants: variantResults(jobs), Jobs: jobSummaries(jobs),
	}
	release := q.Release
	for _, job := range jobs {
		if view.CompareReleases(job.Release, release) > 0 {
			release = job.Release
		}
	}
	if release != "" {
		t.SippyURL = new(prow.SippyTestURL(release, name))
	}

	counted, err := r.Store.CountRuns(ctx, store.RunSelection{Scope: q.Scope, Counted: true})
	if err != nil {
		return nil, err
	}
	t.NotExecuted = max(0, counted-t.Runs)
	payloads, err := r.Store.ResultsByPayload(ctx, q)
	if err != nil {
		return nil, err
	}
	executed := map[string]int{}
	for _, p := range payloads {
		executed[p.Stream] += p.Runs
	}
	t.Payloads = view.Map(slices.DeleteFunc(payloads, func(p store.PayloadResults) bool { return executed[p.Stream] == 0 }), payloadResults)

	signatures, err := r.Store.TestSignatures(ctx, q.Test, q.Scope)
	if err != nil {
		return nil, err
	}
	bugs, err := r.BugsOf(ctx, view.Map(signatures, func(s store.TestSignature) string { return s.ID }))
	t.Signatures = view.Map(signatures, func(s store.TestSignature) view.TestSignature {
		return view.TestSignature{
			ID: s.ID, Title: s.Title, Role: s.Role, Runs: s.Runs, Lost: s.Lost, LastSeen: s.LastSeen.UTC(), Newest: base.Evidence(s.Newest), Bugs: bugs[s.ID],
		}
	})
	return t, err
}

// variantResults sums jobs by each value of each dimension, the worst value of a dimension first.
func variantResults(jobs []store.JobResults) []view.VariantResults {
	variants := []view.VariantResults{}
	for _, d := range ci.Dimensions {
		sums := map[string]store.Results{}
		for _, job := range jobs {
			if value := job.Variant.Get(d); value != "" {
				sums[value] = sums[value].Plus(job.Trend.Total())
			}
		}
		values := view.Map(slices.Sorted(maps.Keys(sums)), func(value string) view.VariantResults {
			return view.VariantResults{Dimension: d, Value: value, Results: resultsView(sums[value])}
		})
		slices.SortStableFunc(values, func(a, b view.VariantResults) int { return cmp.Compare(view.Value(a.PassRate), view.Value(b.PassRate)) })
		variants = append(variants, values...)
	}
	return variants
}
