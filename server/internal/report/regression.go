package report

import (
	"context"
	"slices"
	"strconv"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/release"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Regressions lists stored regressions, the latest to begin first.
func (r *Reporter) Regressions(ctx context.Context, q view.RegressionsQuery) (list view.List[view.Regression], err error) {
	scope, _, err := r.Scope(ctx, view.Filter{Stream: q.Stream, Window: q.Window})
	if err != nil {
		return list, err
	}
	filter := store.RegressionFilter{Stream: q.Stream, Verdict: q.Verdict, Open: q.Open, Since: scope.Since, Until: scope.Until}
	if q.Signature != "" {
		signature, err := r.Store.Signature(ctx, q.Signature)
		if err != nil {
			return list, err
		}
		filter.Signatures, filter.WithEffects = []string{signature.ID}, true
	}
	if filter.BeganBefore, filter.BeforeID, err = parseTimeCursor(q.Cursor); err != nil {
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
		list.NextCursor = timeCursor(last.BeganAt, last.ID)
	}
	list.Items, err = r.regressions(ctx, found)
	return list, err
}

// openRegressions returns those that are open in one of the streams, the costliest first.
func (r *Reporter) openRegressions(ctx context.Context, streams []view.StreamSummary) ([]view.Regression, error) {
	open, err := r.Store.Regressions(ctx, store.RegressionFilter{Open: true})
	if err != nil {
		return nil, err
	}
	open = slices.DeleteFunc(open, func(g ci.Regression) bool {
		return !slices.ContainsFunc(streams, func(s view.StreamSummary) bool { return slices.Contains(g.Streams, s.Name) })
	})
	slices.SortStableFunc(open, func(a, b ci.Regression) int { return b.RunsLost - a.RunsLost })
	return r.regressions(ctx, open)
}

// addRegressions gives a signature's page its latest regressions, whatever the page's window.
func (r *Reporter) addRegressions(ctx context.Context, page *view.SignaturePage, _ store.Scope) error {
	const latest = 10
	found, err := r.Store.Regressions(ctx, store.RegressionFilter{Signatures: []string{page.ID}, WithEffects: true, Limit: latest})
	if err == nil {
		page.Regressions, err = r.regressions(ctx, found)
	}
	return err
}

// regressions adds the links and the bugs that a view of each regression has.
func (r *Reporter) regressions(ctx context.Context, found []ci.Regression) ([]view.Regression, error) {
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
	bugs, err := r.bugsOf(ctx, signatures)
	if err != nil {
		return nil, err
	}
	return view.Map(found, func(g ci.Regression) view.Regression {
		v := view.Regression{
			SignatureID: view.OrNil(g.Signature.ID), Title: g.Signature.Title, Verdict: g.Verdict, Summary: g.Summary,
			BeganAt: g.BeganAt, EndedAt: view.OrNil(g.EndedAt), RunsLost: g.RunsLost, Streams: view.All(g.Streams),
			Ranges:   view.Map(g.Ranges, func(rng ci.Range) view.Range { return rangeView(rng, controllers[rng.FirstBad]) }),
			Suspects: view.Map(g.Suspects, suspectView),
			Effects:  view.Map(g.Effects, relatedSignature),
			Bugs:     view.All(bugs[g.Signature.ID]),
		}
		if g.ID != 0 {
			v.ID = new(strconv.FormatInt(g.ID, 10))
		}
		if len(g.ConfinedTo) > 0 {
			v.ConfinedTo = &g.ConfinedTo
		}
		return v
	}), nil
}

func relatedSignature(s ci.Signature) view.RelatedSignature {
	return view.RelatedSignature{SignatureID: s.ID, Title: s.Title}
}

// effectOf returns the causes of the regressions in a scope that have a signature among their effects.
func (r *Reporter) effectOf(ctx context.Context, signature string, scope store.Scope) ([]view.RelatedSignature, error) {
	found, err := r.Store.Regressions(ctx, store.RegressionFilter{
		Signatures: []string{signature}, WithEffects: true, Stream: scope.Stream, Since: scope.Since, Until: scope.Until,
	})
	causes := []view.RelatedSignature{}
	for _, g := range found {
		if cause := relatedSignature(g.Signature); g.Signature.ID != signature && !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	return causes, err
}

func rangeView(r ci.Range, controller string) view.Range {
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

func suspectView(s ci.Suspect) view.Suspect {
	return view.Suspect{
		URL: s.URL, Probability: s.Probability, Reasons: view.All(s.Reasons),
		Name: s.Name(), Kind: s.Kind, Subject: s.Subject, Payload: view.OrNil(s.Payload),
	}
}
