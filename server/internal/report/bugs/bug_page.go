package bugs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/together"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Bugs lists the linked bugs, those that lost the most runs first.
func (r Views) Bugs(ctx context.Context, q view.BugsQuery) (view.BugList, error) {
	scope, window, err := r.Scope(ctx, q.Filter)
	if err != nil {
		return view.BugList{}, err
	}
	bugs, err := r.bugSummaries(ctx, scope)
	if err != nil {
		return view.BugList{}, err
	}
	list, err := view.Paginate(bugs, q.Paging)
	return view.BugList{List: list, Window: window}, err
}

func (r Views) bugSummaries(ctx context.Context, scope store.Scope) ([]view.BugSummary, error) {
	links, err := r.Store.LinkedSignatures(ctx, scope.Since)
	if err != nil {
		return nil, err
	}
	byBug, groups := map[string][]store.LinkedSignature{}, map[string][]string{}
	for _, link := range links {
		byBug[link.Key], groups[link.Key] = append(byBug[link.Key], link), append(groups[link.Key], link.ID)
	}
	bugs, err := r.Store.Bugs(ctx, view.Map(links, func(l store.LinkedSignature) string { return l.Key }))
	if err != nil {
		return nil, err
	}
	counts, err := r.Store.Tolls(ctx, groups, scope)
	var summaries []view.BugSummary
	for key, bug := range bugs {
		summaries = append(summaries, r.bugSummary(bug, byBug[key], counts[key]))
	}
	slices.SortFunc(summaries, func(a, b view.BugSummary) int {
		return cmp.Or(b.RunsLost-a.RunsLost, b.Runs-a.Runs, cmp.Compare(a.Key, b.Key))
	})
	return summaries, err
}

func (r Views) bugSummary(bug ci.LinkedBug, links []store.LinkedSignature, count store.Toll) view.BugSummary {
	summary := view.BugSummary{Bug: r.LinkedBug(bug), Runs: count.Runs, RunsLost: count.RunsLost}
	summary.Signatures = view.Map(links, func(l store.LinkedSignature) view.BugSignature {
		if view.Value(l.LastSeen).After(view.Value(summary.LastSeen)) {
			summary.LastSeen = l.LastSeen
		}
		return view.BugSignature{ID: l.ID, Title: l.Title, Via: l.Key, LastSeen: l.LastSeen, Withdrawn: l.Withdrawn, Streams: []view.StreamFix{}}
	})
	return summary
}

// BugWindow is the window in which a bug's page opens: that of its signature which was seen last.
func (r Views) BugWindow(ctx context.Context, key string) (string, error) {
	_, links, err := r.bugAndLinks(ctx, key)
	if err != nil || len(links) == 0 {
		return "", err
	}
	latest := slices.MaxFunc(links, func(a, b store.LinkedSignature) int { return view.Value(a.LastSeen).Compare(view.Value(b.LastSeen)) })
	return signatures.Views(r).SignatureWindow(ctx, latest.ID)
}

// bugAndLinks returns a bug and its linked signatures. A bug without links comes without
// details: they would never be refreshed, and it may have become private.
func (r Views) bugAndLinks(ctx context.Context, key string) (ci.LinkedBug, []store.LinkedSignature, error) {
	ref, err := r.ParseKey(key)
	if err != nil {
		return ci.LinkedBug{}, nil, err
	}
	bug, err := r.Store.Bug(ctx, ref.Key)
	if err != nil && !errors.Is(err, ci.ErrNotFound) {
		return bug, nil, err
	}
	links, err := r.Store.SignaturesOfBug(ctx, cmp.Or(bug.Key, ref.Key))
	if len(links) == 0 {
		bug = ci.LinkedBug{Bug: ci.Bug{BugRef: ref, Lookup: ci.LookupPending, Problem: "No signature is linked to it, so it is not looked up."}}
	}
	return bug, links, err
}

// Bug returns a bug with its signatures, their fixes and their rates.
func (r Views) Bug(ctx context.Context, q view.BugQuery) (view.BugPage, error) {
	scope, window, err := r.Scope(ctx, q.Filter)
	if err != nil {
		return view.BugPage{}, err
	}
	bug, links, err := r.bugAndLinks(ctx, q.Key)
	if err != nil {
		return view.BugPage{}, err
	}
	ids := view.Map(links, func(l store.LinkedSignature) string { return l.ID })
	counts, err := r.Store.Tolls(ctx, map[string][]string{bug.Key: ids}, scope)
	if err != nil {
		return view.BugPage{}, err
	}
	page := view.BugPage{BugSummary: r.bugSummary(bug, links, counts[bug.Key]), Window: window}
	err = together.Do(
		func() error { return r.addFixStates(ctx, page.Signatures) },
		func() (err error) {
			page.Streams, err = r.bugRates(ctx, ids, scope)
			return err
		},
	)
	if err != nil {
		return page, err
	}
	if url, ok := bugref.PullURL(bug.Key); ok {
		named, err := r.Store.Named(ctx, url)
		if err != nil {
			return page, err
		}
		page.Payload = view.OrNil(named.Payload)
	}
	page.History, err = r.RecentAudit(ctx, store.AuditFilter{Subject: bug.Key})
	return page, err
}

func (r Views) addFixStates(ctx context.Context, linked []view.BugSignature) error {
	for i, sig := range linked {
		report, err := r.Store.Analyst().FixReport(ctx, sig.ID, false)
		if err != nil {
			return err
		}
		linked[i].Streams = view.Map(report.Streams, signatures.StreamFix)
	}
	return nil
}

// bugRates counts a run once, however many of the signatures it shows.
func (r Views) bugRates(ctx context.Context, ids []string, scope store.Scope) ([]view.SignatureRate, error) {
	var streams []string
	for _, id := range ids {
		spread, err := r.Store.SignatureSpread(ctx, id, scope)
		if err != nil {
			return nil, err
		}
		streams = append(streams, slices.DeleteFunc(spread.Streams, func(s string) bool { return slices.Contains(streams, s) })...)
	}
	rates, err := signatures.Views(r).StreamRates(ctx, ids, scope, streams)
	if err != nil || len(rates) == 0 {
		return rates, err
	}
	regressions, err := r.Store.Regressions(ctx, store.RegressionFilter{Signatures: ids, WithEffects: true})
	signatures.MarkRanges(rates, regressions)
	return rates, err
}

// SignaturesOf returns the ids of the signatures that are linked to a bug. It is nil only for an empty key.
func (r Views) SignaturesOf(ctx context.Context, key string) ([]string, error) {
	if key == "" {
		return nil, nil
	}
	_, links, err := r.bugAndLinks(ctx, key)
	return view.Map(links, func(l store.LinkedSignature) string { return l.ID }), err
}
