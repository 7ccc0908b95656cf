package signatures

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/internal/upstream/release"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Regressions lists stored regressions, the latest to begin first.
func (r Views) Regressions(ctx context.Context, q view.RegressionsQuery) (list view.List[view.Regression], err error) {
	scope, _, err := r.Scope(ctx, view.Filter{Stream: q.Stream, Window: q.Window})
	if err != nil {
		return list, err
	}
	filter := store.RegressionFilter{Stream: q.Stream, Verdict: q.Verdict, Open: q.Open, Minor: q.Minor, Since: scope.Since, Until: scope.Until}
	if q.Signature != "" {
		signature, err := r.Store.Signature(ctx, q.Signature)
		if err != nil {
			return list, err
		}
		filter.Signatures, filter.WithEffects = []string{signature.ID}, true
	}
	if filter.BeganBefore, filter.BeforeID, err = base.ParseTimeCursor(q.Cursor); err != nil {
		return list, err
	}
	if q.Limit > 0 {
		filter.Limit = q.Limit + 1
	}
	found, err := r.Store.Regressions(ctx, filter)
	if err != nil {
		return list, err
	}
	if q.Limit > 0 && len(found) > q.Limit {
		found = found[:q.Limit]
		last := found[q.Limit-1]
		list.NextCursor = base.TimeCursor(last.BeganAt, last.ID)
	}
	list.Items, err = r.RegressionViews(ctx, found)
	return list, err
}

// OpenRegressions returns those that are open in one of the streams, the costliest first.
func (r Views) OpenRegressions(ctx context.Context, streams []view.StreamSummary) ([]view.Regression, error) {
	open, err := r.Store.Regressions(ctx, store.RegressionFilter{Open: true})
	if err != nil {
		return nil, err
	}
	open = slices.DeleteFunc(open, func(g ci.Regression) bool {
		return !slices.ContainsFunc(streams, func(s view.StreamSummary) bool { return slices.Contains(g.Streams, s.Name) })
	})
	slices.SortStableFunc(open, func(a, b ci.Regression) int { return b.RunsLost - a.RunsLost })
	return r.RegressionViews(ctx, open)
}

// addRegressions gives a signature's page its latest stored regressions, whatever the page's window,
// and the tentative ones of that window. It returns them all.
func (r Views) addRegressions(ctx context.Context, page *view.SignaturePage, scope store.Scope) ([]ci.Regression, error) {
	const latest = 10
	account, err := r.Store.Analyst().Account(ctx, page.ID, analysis.Scope(scope), "")
	if err != nil {
		return nil, err
	}
	page.Regressions, err = r.RegressionViews(ctx, account.Regressions[:min(len(account.Regressions), latest)])
	return account.Regressions, err
}

// RegressionViews adds the links and the bugs that a view of each regression has.
func (r Views) RegressionViews(ctx context.Context, found []ci.Regression) ([]view.Regression, error) {
	var tags, signatures []string
	for _, g := range found {
		signatures = append(signatures, g.Signature.ID)
		for _, rng := range g.Ranges {
			tags = append(tags, rng.FirstBad)
		}
	}
	controllers, err := r.Store.Controllers(ctx, tags)
	if err != nil {
		return nil, err
	}
	bugs, err := r.BugsOf(ctx, signatures)
	if err != nil {
		return nil, err
	}
	views := view.Map(found, func(g ci.Regression) view.Regression {
		v := view.Regression{
			SignatureID: view.OrNil(g.Signature.ID), Title: g.Signature.Title, Verdict: g.Verdict, Summary: g.Summary,
			Tentative: g.Tentative(), BeganAt: g.BeganAt, EndedAt: view.OrNil(g.EndedAt), RunsLost: g.RunsLost, Streams: view.All(g.Streams),
			Ranges:   view.Map(g.Ranges, func(rng ci.Range) view.Range { return RangeView(rng, controllers[rng.FirstBad]) }),
			Suspects: view.Map(g.Suspects, SuspectView),
			Effects:  view.Map(g.Effects, RelatedSignature),
			Bugs:     view.All(bugs[g.Signature.ID]),
			Untested: g.Untested, Minor: view.OrNil(g.Minor),
		}
		if g.ID != 0 {
			v.ID = new(strconv.FormatInt(g.ID, 10))
		}
		if len(g.ConfinedTo) > 0 {
			v.ConfinedTo = &g.ConfinedTo
		}
		return v
	})
	for i, g := range found {
		if views[i].Shift, err = r.shift(ctx, g); err != nil {
			return nil, err
		}
	}
	return views, nil
}

// shift offers the rule that merges a shift's two wordings. It returns nil for any other regression.
func (r Views) shift(ctx context.Context, g ci.Regression) (shift *view.Shift, err error) {
	if g.ShiftFrom.ID == "" {
		return shift, err
	}
	shift = &view.Shift{From: RelatedSignature(g.ShiftFrom)}
	former, formerErr := r.Store.SuggestRule(ctx, g.ShiftFrom)
	present, presentErr := r.Store.SuggestRule(ctx, g.Signature)
	if err = cmp.Or(formerErr, presentErr); errors.Is(err, ci.ErrNotFound) {
		return shift, nil
	}
	shift.Rule = new(rule.Merge(present, former))
	return shift, err
}

// RelatedSignature is a signature as another one's page names it.
func RelatedSignature(s ci.Signature) view.RelatedSignature {
	return view.RelatedSignature{SignatureID: s.ID, Title: s.Title}
}

// EffectOf returns the causes of the regressions in a scope that have a signature among their effects.
func (r Views) EffectOf(ctx context.Context, signature string, scope store.Scope) ([]view.RelatedSignature, error) {
	causes := []view.RelatedSignature{}
	if signature == "" { // a test, a job or a search was bisected
		return causes, nil
	}
	found, err := r.Store.Regressions(ctx, store.RegressionFilter{
		Signatures: []string{signature}, WithEffects: true, Stream: scope.Stream, Since: scope.Since, Until: scope.Until,
	})
	for _, g := range found {
		if cause := RelatedSignature(g.Signature); g.Signature.ID != signature && !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	return causes, err
}

// RangeView is a range with a link to its changelog.
func RangeView(r ci.Range, controller string) view.Range {
	v := view.Range{
		Stream: r.Stream, LastGood: view.OrNil(r.LastGood), FirstBad: r.FirstBad, FixedIn: view.OrNil(r.FixedIn),
		Confidence: r.Confidence, Candidates: view.All(r.Candidates()), RateDuring: r.RateDuring,
		URL: release.RangeURL(controller, r.LastGood, r.FirstBad),
	}
	if r.LastGood != "" {
		v.RateBefore = &r.RateBefore
	}
	return v
}

// RangesIn returns the regressions' ranges in one stream, the costliest first.
func RangesIn(stream string, regressions []ci.Regression) []view.StreamRange {
	ranges := []view.StreamRange{}
	for _, reg := range slices.SortedStableFunc(slices.Values(regressions), func(a, b ci.Regression) int { return b.RunsLost - a.RunsLost }) {
		for _, in := range reg.Ranges {
			if in.Stream == stream && reg.Minor == "" {
				ranges = append(ranges, view.StreamRange{
					SignatureID: reg.Signature.ID, Title: reg.Signature.Title, Verdict: reg.Verdict,
					LastGood: view.OrNil(in.LastGood), FirstBad: in.FirstBad, FixedIn: view.OrNil(in.FixedIn),
				})
			}
		}
	}
	return ranges
}
