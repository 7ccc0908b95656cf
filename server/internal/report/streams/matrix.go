package streams

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/matrix"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Upgrades returns each stream's matrix of versions upgraded from against its newest payloads.
func (r Views) Upgrades(ctx context.Context, q view.UpgradesQuery) (view.Upgrades, error) {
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
	tags := parsedTags{}
	streams, releases := map[string][]matrix.Run{}, map[string][]matrix.Run{}
	for _, run := range runs {
		streams[run.Stream] = append(streams[run.Stream], run)
		if release := tags.of(run.To).Release; run.From != "" {
			releases[release] = append(releases[release], run)
		}
	}
	judged := map[string]matrix.Matrix{}
	for release, runs := range releases {
		judged[release] = matrix.Build(runs, regressions)
	}
	page := view.Upgrades{Window: window, Matrices: []view.Matrix{}}
	for _, stream := range slices.Sorted(maps.Keys(streams)) {
		m := matrixView(streams[stream], judged[tags.of(streams[stream][0].To).Release], tags)
		m.Stream, m.OlderPayloads = stream, older[stream]
		page.Matrices = append(page.Matrices, m)
	}
	slices.SortStableFunc(page.Matrices, func(a, b view.Matrix) int {
		return cmp.Or(len(b.BadEdges())-len(a.BadEdges()), len(b.Edges)-len(a.Edges))
	})
	return page, r.addUpgradeBugs(ctx, page.Matrices)
}

// parsedTags parses each tag once.
type parsedTags map[string]ci.Tag

func (t parsedTags) of(name string) ci.Tag {
	tag, ok := t[name]
	if !ok {
		tag = ci.TagOf(name)
		t[name] = tag
	}
	return tag
}

// newestFirst orders tags by release, then by stream, then by age.
func (t parsedTags) newestFirst(a, b string) int {
	x, y := t.of(a), t.of(b)
	return cmp.Or(view.CompareReleases(y.Release, x.Release), cmp.Compare(x.Stream, y.Stream), cmp.Compare(y.Order, x.Order), cmp.Compare(a, b))
}

// matrixView cuts one stream, which has the given runs, out of its release's matrix.
func matrixView(runs []matrix.Run, release matrix.Matrix, tags parsedTags) view.Matrix {
	m := view.Matrix{Sources: []view.MatrixSource{}, Edges: []view.MatrixEdge{}}
	payloads, sources := map[string]bool{}, map[string]bool{}
	for _, run := range runs {
		payloads[run.To], sources[run.From] = true, true
		if run.From == "" {
			m.UnknownSource++
		}
	}
	for _, s := range release.Sources {
		if sources[s.Tag] {
			m.Sources = append(m.Sources, view.MatrixSource{Tag: s.Tag, Stream: tags.of(s.Tag).Stream, UpgradeRuns: upgradeRuns(s.Count, s.Bad)})
		}
	}
	for _, e := range release.Edges {
		if payloads[e.To] {
			m.Edges = append(m.Edges, view.MatrixEdge{From: e.From, To: e.To, UpgradeRuns: upgradeRuns(e.Count, e.Bad)})
		}
	}
	m.Payloads = slices.SortedFunc(maps.Keys(payloads), tags.newestFirst)
	slices.SortFunc(m.Sources, func(a, b view.MatrixSource) int { return tags.newestFirst(a.Tag, b.Tag) })
	slices.SortFunc(m.Edges, func(a, b view.MatrixEdge) int {
		return cmp.Or(tags.newestFirst(a.To, b.To), tags.newestFirst(a.From, b.From))
	})
	return m
}

func upgradeRuns(c matrix.Count, f *matrix.Finding) view.UpgradeRuns {
	runs := view.UpgradeRuns{Rate: view.NewRate(c.Failures, c.Runs), Early: c.Early, Unplaced: c.Unplaced, Outage: c.Outage}
	if f != nil {
		runs.Bad = &view.BadUpgrade{
			Verdict: view.OrNil(f.Verdict), SignatureID: view.OrNil(f.Cause.ID), Title: view.OrNil(f.Cause.Title),
			ConfinedTo: ci.VariantFilter{}, Job: view.OrNil(f.Job), Failures: f.Failures, Runs: f.Runs, Bugs: []view.Bug{},
		}
		maps.Copy(runs.Bad.ConfinedTo, f.ConfinedTo)
	}
	return runs
}

func (r Views) addUpgradeBugs(ctx context.Context, matrices []view.Matrix) error {
	var bad []*view.BadUpgrade
	for _, m := range matrices {
		bad = append(bad, view.Map(m.Sources, func(s view.MatrixSource) *view.BadUpgrade { return s.Bad })...)
		bad = append(bad, view.Map(m.Edges, func(e view.MatrixEdge) *view.BadUpgrade { return e.Bad })...)
	}
	bad = slices.DeleteFunc(bad, func(b *view.BadUpgrade) bool { return b == nil || b.SignatureID == nil })
	ids := view.Map(bad, func(b *view.BadUpgrade) string { return *b.SignatureID })
	bugs, err := r.BugsOf(ctx, slices.Compact(slices.Sorted(slices.Values(ids))))
	for _, b := range bad {
		b.Bugs = bugs[*b.SignatureID]
	}
	return err
}
