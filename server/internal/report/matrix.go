package report

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/matrix"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Upgrades returns each stream's matrix of versions upgraded from against its newest payloads.
func (r *Reporter) Upgrades(ctx context.Context, q view.UpgradesQuery) (view.Upgrades, error) {
	scope, window, err := r.Scope(ctx, q.Filter)
	if err != nil {
		return view.Upgrades{}, err
	}
	runs, older, err := r.Store.UpgradeRuns(ctx, scope, drawnPayloads)
	if err != nil {
		return view.Upgrades{}, err
	}
	regressions, err := r.Store.Regressions(ctx, store.RegressionFilter{Stream: scope.Stream, Since: scope.Since, Until: scope.Until})
	if err != nil {
		return view.Upgrades{}, err
	}
	streams := map[string][]matrix.Run{}
	for _, run := range runs {
		streams[run.Stream] = append(streams[run.Stream], run)
	}
	page := view.Upgrades{Window: window, Matrices: []view.Matrix{}}
	for _, stream := range slices.Sorted(maps.Keys(streams)) {
		m := matrixView(streams[stream], regressions)
		m.Stream, m.OlderPayloads = stream, older[stream]
		page.Matrices = append(page.Matrices, m)
	}
	slices.SortStableFunc(page.Matrices, func(a, b view.Matrix) int {
		return cmp.Or(len(b.BadEdges())-len(a.BadEdges()), len(b.Edges)-len(a.Edges))
	})
	return page, r.addUpgradeBugs(ctx, page.Matrices)
}

func matrixView(runs []matrix.Run, regressions []ci.Regression) view.Matrix {
	tags, payloads := map[string]ci.Tag{}, map[string]bool{}
	for _, run := range runs {
		payloads[run.To] = true
		for _, name := range []string{run.From, run.To} {
			if _, ok := tags[name]; !ok {
				tags[name], _ = ci.ParseTag(name)
			}
		}
	}
	newestFirst := func(a, b string) int {
		x, y := tags[a], tags[b]
		return cmp.Or(view.CompareReleases(y.Release, x.Release), cmp.Compare(x.Stream, y.Stream), cmp.Compare(y.Order, x.Order), cmp.Compare(a, b))
	}
	known := slices.DeleteFunc(slices.Clone(runs), func(r matrix.Run) bool { return r.From == "" })
	built := matrix.Build(known, regressions)
	m := view.Matrix{
		Payloads: slices.SortedFunc(maps.Keys(payloads), newestFirst), UnknownSource: len(runs) - len(known),
		Sources: view.Map(built.Sources, func(s matrix.Source) view.MatrixSource {
			return view.MatrixSource{Tag: s.Tag, Stream: tags[s.Tag].Stream, UpgradeRuns: upgradeRuns(s.Count, s.Bad)}
		}),
		Edges: view.Map(built.Edges, func(e matrix.Edge) view.MatrixEdge {
			return view.MatrixEdge{From: e.From, To: e.To, UpgradeRuns: upgradeRuns(e.Count, e.Bad)}
		}),
	}
	slices.SortFunc(m.Sources, func(a, b view.MatrixSource) int { return newestFirst(a.Tag, b.Tag) })
	slices.SortFunc(m.Edges, func(a, b view.MatrixEdge) int { return cmp.Or(newestFirst(a.To, b.To), newestFirst(a.From, b.From)) })
	return m
}

func upgradeRuns(c matrix.Count, f *matrix.Finding) view.UpgradeRuns {
	runs := view.UpgradeRuns{Rate: view.NewRate(c.Failures, c.Runs), Early: c.Early, Outage: c.Outage}
	if f != nil {
		runs.Bad = &view.BadUpgrade{
			Verdict: view.OrNil(f.Verdict), SignatureID: view.OrNil(f.Cause.ID), Title: view.OrNil(f.Cause.Title),
			ConfinedTo: ci.VariantFilter{}, Job: view.OrNil(f.Job), Failures: f.Failures, Runs: f.Runs, Bugs: []view.Bug{},
		}
		maps.Copy(runs.Bad.ConfinedTo, f.ConfinedTo)
	}
	return runs
}

func (r *Reporter) addUpgradeBugs(ctx context.Context, matrices []view.Matrix) error {
	var bad []*view.BadUpgrade
	for _, m := range matrices {
		bad = append(bad, view.Map(m.Sources, func(s view.MatrixSource) *view.BadUpgrade { return s.Bad })...)
		bad = append(bad, view.Map(m.Edges, func(e view.MatrixEdge) *view.BadUpgrade { return e.Bad })...)
	}
	bad = slices.DeleteFunc(bad, func(b *view.BadUpgrade) bool { return b == nil || b.SignatureID == nil })
	ids := view.Map(bad, func(b *view.BadUpgrade) string { return *b.SignatureID })
	bugs, err := r.bugsOf(ctx, slices.Compact(slices.Sorted(slices.Values(ids))))
	for _, b := range bad {
		b.Bugs = bugs[*b.SignatureID]
	}
	return err
}
