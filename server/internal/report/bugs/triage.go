package bugs

import (
	"context"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Triage returns the day's work.
func (r Views) Triage(ctx context.Context, q view.TriageQuery) (view.Triage, error) {
	scope, window, err := r.Scope(ctx, q.Filter)
	if err != nil {
		return view.Triage{}, err
	}
	out := view.Triage{Window: window, StillFailing: []view.BugSummary{}, Gone: []view.BugSummary{}}
	causes, err := r.Store.UnlinkedCauses(ctx, scope)
	if err != nil {
		return out, err
	}
	unknown, err := r.BugsOf(ctx, view.Map(causes, func(c store.UnlinkedCause) string { return c.ID }))
	if err != nil {
		return out, err
	}
	out.NoBug = view.Map(causes, func(c store.UnlinkedCause) view.UnlinkedCause {
		cause := view.UnlinkedCause{SignatureID: c.ID, Title: c.Title, RunsLost: c.RunsLost, LastSeen: c.LastSeen, Verdict: view.OrNil(c.Verdict), Ended: c.Ended}
		if bugs := unknown[c.ID]; len(bugs) > 0 {
			cause.UnknownBug = &bugs[0].Key
		}
		return cause
	})
	bugs, err := r.bugSummaries(ctx, scope)
	if err != nil {
		return out, err
	}
	t := triage{analyst: r.Store.Analyst(), failing: map[string][]fix.Judgement{}, gone: map[string]bool{}, hasOpenBug: map[string]bool{}}
	if t.newest, err = r.Store.NewestRun(ctx, store.Scope{}); err != nil {
		return out, err
	}
	// A bug and its duplicates are one piece of work, which is done only when the signatures of all have gone.
	byEnd := map[string][]view.BugSignature{}
	for _, bug := range bugs {
		byEnd[bug.End().Key] = append(byEnd[bug.End().Key], bug.Signatures...)
		for _, sig := range bug.Signatures {
			t.hasOpenBug[sig.ID] = t.hasOpenBug[sig.ID] || bug.Closed != nil && !*bug.Closed
		}
	}
	narrowed := q.Filter != view.Filter{Window: q.Window}
	for _, bug := range bugs {
		switch {
		case bug.Closed == nil: // its tracker does not say
		case *bug.Closed && bug.Runs > 0:
			if bug.Signatures, err = t.stillFailing(ctx, bug.Signatures); len(bug.Signatures) > 0 {
				out.StillFailing = append(out.StillFailing, bug)
			}
		case !*bug.Closed && (bug.Runs > 0 || !narrowed):
			var gone bool
			if gone, err = t.allGone(ctx, byEnd[bug.End().Key]); gone {
				out.Gone = append(out.Gone, bug)
			}
		}
		if err != nil {
			return out, err
		}
	}
	return out, nil
}

// triage judges each signature at most once.
type triage struct {
	analyst    *analysis.Analyst
	newest     time.Time
	failing    map[string][]fix.Judgement
	gone       map[string]bool
	hasOpenBug map[string]bool
}

// stillFailing keeps the signatures that still fail and have no open bug.
func (t triage) stillFailing(ctx context.Context, linked []view.BugSignature) (kept []view.BugSignature, err error) {
	for _, sig := range linked {
		if t.hasOpenBug[sig.ID] {
			continue
		}
		if _, judged := t.failing[sig.ID]; !judged {
			if t.failing[sig.ID], err = t.analyst.StillFailing(ctx, sig.ID, view.Value(sig.LastSeen), t.newest); err != nil {
				return nil, err
			}
		}
		for _, j := range t.failing[sig.ID] {
			j.Readings = nil // the signature's own page has them
			sig.Streams = append(sig.Streams, signatures.StreamFix(j))
		}
		if len(sig.Streams) > 0 {
			kept = append(kept, sig)
		}
	}
	return kept, nil
}

func (t triage) allGone(ctx context.Context, signatures []view.BugSignature) (_ bool, err error) {
	for _, sig := range signatures {
		if _, judged := t.gone[sig.ID]; !judged {
			t.gone[sig.ID], err = t.analyst.Gone(ctx, sig.ID, view.Value(sig.LastSeen), t.newest)
		}
		if !t.gone[sig.ID] || sig.Withdrawn {
			return false, err
		}
	}
	return true, nil
}
