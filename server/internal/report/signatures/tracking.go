package signatures

import (
	"context"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

func (r Views) addBugs(ctx context.Context, page *view.SignaturePage, _ store.Scope) error {
	bugs, err := r.BugsOf(ctx, []string{page.ID})
	page.Bugs = bugs[page.ID]
	return err
}

// addTracking is addBugs with their fixes, their history and suggestions.
func (r Views) addTracking(ctx context.Context, page *view.SignaturePage, _ store.Scope) error {
	bugs, err := r.SignatureBugs(ctx, view.TrackingQuery{ID: page.ID})
	page.Bugs, page.Tracking = bugs.Bugs, bugs.Tracking
	return err
}

// SignatureBugs returns a signature's bugs, how its fix stands, and who changed what.
func (r Views) SignatureBugs(ctx context.Context, q view.TrackingQuery) (view.SignatureBugs, error) {
	sig, err := r.Store.Signature(ctx, q.ID)
	if err != nil {
		return view.SignatureBugs{}, err
	}
	out := view.SignatureBugs{ID: sig.ID, Title: sig.Title, Unsearched: []string{}}
	bugs, err := r.BugsOf(ctx, []string{sig.ID})
	if err != nil {
		return out, err
	}
	report, err := r.Store.Analyst().FixReport(ctx, sig.ID, false)
	if err != nil {
		return out, err
	}
	out.Bugs = bugs[sig.ID]
	out.Tracking = view.Tracking{
		Suggestions: []view.BugSuggestion{}, BySource: report.BySource,
		Fixes: view.Map(report.Fixes, fixView), Streams: view.Map(report.Streams, StreamFix),
		NamedFixes: view.Map(report.Named, func(named store.NamedFix) view.NamedFix {
			found := slices.ContainsFunc(report.Fixes, func(f fix.Fix) bool {
				return f.Payload == named.Target || strings.EqualFold(f.URL, named.Target)
			})
			return view.NamedFix{Ref: named.Target, NamedBy: named.Actor, Found: found}
		}),
	}
	if out.History, err = r.RecentAudit(ctx, store.AuditFilter{SignatureID: sig.ID}); err != nil {
		return out, err
	}
	if len(out.Bugs) == 0 || q.Search {
		err = r.suggest(ctx, sig, q.Search, &out)
	}
	return out, err
}

func fixView(f fix.Fix) view.Fix {
	v := view.Fix{Payload: f.Payload, URL: view.OrNil(f.URL), Subject: view.OrNil(f.Subject), Reason: f.Reason, RevertedIn: view.OrNil(f.RevertedIn)}
	if f.Kind == ci.PullRequest {
		v.Name = new(f.Name())
	}
	return v
}

// StreamFix is how a fix stands in one stream.
func StreamFix(j fix.Judgement) view.StreamFix {
	v := view.StreamFix{
		FixState: base.FixState(j, j.State), Since: view.OrNil(j.Since), Before: view.NewRate(j.Before.Failures, j.Before.Runs),
		RunsNeeded: j.Needed, CleanRuns: j.Clean, UnknownPayloads: j.Unknown,
		Payloads: view.Map(j.Readings, func(p fix.Reading) view.PayloadFix {
			return view.PayloadFix{Tag: p.Tag, FixState: base.FixState(j, p.State), Runs: p.Runs, Failures: p.Failures}
		}),
	}
	if j.Fix != nil {
		v.Fix = new(fixView(*j.Fix))
	}
	return v
}
