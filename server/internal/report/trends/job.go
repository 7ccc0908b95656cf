package trends

import (
	"cmp"
	"context"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/together"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

func sumTrends(jobs []store.JobResults) (sum store.Trend) {
	for i := range jobs {
		for step := range sum {
			sum[step] = sum[step].Plus(jobs[i].Trend[step])
		}
	}
	return sum
}

// jobSummary joins the names of one family. The first is the present one.
func jobSummary(names []store.JobResults) view.JobSummary {
	present, trend := names[0], sumTrends(names)
	job := view.JobSummary{
		Name: present.Name, Former: view.Map(names[1:], func(n store.JobResults) string { return n.Name }),
		Release: view.OrNil(present.Release), Variant: present.Variant, LastRun: present.LastRun,
		Results: resultsView(trend.Total()), Trend: trendOf(&trend, analysis.FailedRuns),
	}
	for _, name := range names {
		job.Uncounted += name.Uncounted
	}
	return job
}

// jobSummaries has a row for each family, the one with most failures first.
func jobSummaries(names []store.JobResults) []view.JobSummary {
	families := map[string][]store.JobResults{}
	for _, name := range names {
		families[name.Family] = append(families[name.Family], name)
	}
	jobs := []view.JobSummary{}
	for _, family := range families {
		slices.SortStableFunc(family, func(a, b store.JobResults) int { return b.LastRun.Compare(a.LastRun) })
		jobs = append(jobs, jobSummary(family))
	}
	slices.SortFunc(jobs, func(a, b view.JobSummary) int {
		return cmp.Or(b.Failed-a.Failed, b.Flaked-a.Flaked, b.Runs-a.Runs, cmp.Compare(a.Name, b.Name))
	})
	return jobs
}

func payloadResults(p store.PayloadResults) view.PayloadResults {
	return view.PayloadResults{Tag: p.Tag, Stream: p.Stream, Phase: p.Phase, Results: resultsView(p.Results)}
}

// Jobs lists the jobs that ran in a window, those that failed most runs first.
func (r Views) Jobs(ctx context.Context, q view.JobsQuery) (view.JobList, error) {
	scope, window, err := r.Scope(ctx, q.Filter)
	if err != nil {
		return view.JobList{}, err
	}
	names, err := r.Store.ResultsByJob(ctx, store.ResultQuery{Scope: scope})
	if err != nil {
		return view.JobList{}, err
	}
	list, err := view.Paginate(jobSummaries(names), q.Paging)
	return view.JobList{List: list, Window: window}, err
}

// Job returns a job's results under all its names.
func (r Views) Job(ctx context.Context, q view.JobQuery) (view.JobPage, error) {
	names, err := r.Store.JobNames(ctx, q.Name)
	if err != nil {
		return view.JobPage{}, err
	}
	scope, window, err := r.Scope(ctx, q.RunFilter())
	if err != nil {
		return view.JobPage{}, err
	}
	ran, err := r.Store.ResultsByJob(ctx, store.ResultQuery{Scope: scope})
	if err != nil {
		return view.JobPage{}, err
	}
	page := view.JobPage{Window: window, HistoryURL: view.OrNil(prow.JobHistoryURL(names[0].Newest))}
	family := make([]store.JobResults, len(names))
	for i, name := range names {
		if at := slices.IndexFunc(ran, func(j store.JobResults) bool { return j.Name == name.Name }); at >= 0 {
			family[i] = ran[at]
		}
		family[i].Job, family[i].LastRun = name.Job, name.LastRun.UTC()
		page.Names = append(page.Names, view.JobName{Name: name.Name, FirstRun: name.FirstRun.UTC(), LastRun: name.LastRun.UTC(), Results: resultsView(family[i].Trend.Total())})
	}
	page.JobSummary = jobSummary(family)

	err = together.Do(
		func() (err error) {
			page.Jumps, err = signatures.Views(r).Jumps(ctx, scope)
			return err
		},
		func() error {
			payloads, err := r.Store.ResultsByPayload(ctx, store.ResultQuery{Scope: scope})
			page.Payloads = view.Map(payloads, payloadResults)
			return err
		},
		func() error {
			causes, err := r.flakesIn(ctx, scope, view.FlakesQuery{Of: view.OfSignatures, By: view.ByRunsLost})
			page.Causes = causes.Items
			return err
		},
		func() error {
			flakes, err := r.flakesIn(ctx, scope, view.FlakesQuery{Of: view.OfTests, By: view.ByFlakeRate})
			page.Flakes = flakes.Items
			return err
		},
	)
	return page, err
}
