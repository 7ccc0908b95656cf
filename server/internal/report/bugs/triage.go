package bugs

import (
	"context"
	"slices"
	"sync"

	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/together"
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
	out := view.Triage{Window: window, Gone: []view.BugSummary{}}
	narrowed := q.Filter != view.Filter{Window: q.Window}
	err = together.Do(
		func() error { return r.addUnlinked(ctx, &out, scope) },
		func() error { return r.addJudgedBugs(ctx, &out, scope, narrowed) },
	)
	return out, err
}

// addUnlinked lists the causes that need a bug.
func (r Views) addUnlinked(ctx context.Context, out *view.Triage, scope store.Scope) error {
	causes, err := r.Store.UnlinkedCauses(ctx, scope)
	if err != nil {
		return err
	}
	unknown, err := r.BugsOf(ctx, view.Map(causes, func(c store.UnlinkedCause) string { return c.ID }))
	out.NoBug = view.Map(causes, func(c store.UnlinkedCause) view.UnlinkedCause {
		cause := view.UnlinkedCause{SignatureID: c.ID, Title: c.Title, RunsLost: c.RunsLost, LastSeen: c.LastSeen, Verdict: view.OrNil(c.Verdict), Ended: c.Ended}
		if bugs := unknown[c.ID]; len(bugs) > 0 {
			cause.UnknownBug = &bugs[0].Key
		}
		return cause
	})
	return err
}

// addJudgedBugs lists the closed bugs that still fail, and the open ones that have gone.
func (r Views) addJudgedBugs(ctx context.Context, out *view.Triage, scope store.Scope, narrowed bool) error {
	bugs, err := r.bugSummaries(ctx, scope)
	if err != nil {
		return err
	}
	newest, err := r.Store.NewestRun(ctx, store.Scope{})
	if err != nil {
		return err
	}
	t, analyst := triage{}, r.Store.Analyst()
	// A bug and its duplicates are one piece of work, which is done only when the signatures of all have gone.
	byEnd := map[string][]view.BugSignature{}
	var closed, open []view.BugSummary
	for _, bug := range bugs {
		byEnd[bug.End().Key] = append(byEnd[bug.End().Key], bug.Signatures...)
		for _, sig := range bug.Signatures {
			id, lastSeen := sig.ID, view.Value(sig.LastSeen)
			t[id] = triaged{
				hasOpenBug: t[id].hasOpenBug || bug.Closed != nil && !*bug.Closed,
				failing:    sync.OnceValues(func() ([]fix.Judgement, error) { return analyst.StillFailing(ctx, id, lastSeen, newest) }),
				gone:       sync.OnceValues(func() (bool, error) { return analyst.Gone(ctx, id, lastSeen, newest) }),
			}
		}
		switch {
		case bug.Closed == nil: // its tracker does not say
		case *bug.Closed && bug.Runs > 0:
			closed = append(closed, bug)
		case !*bug.Closed && (bug.Runs > 0 || !narrowed):
			open = append(open, bug)
		}
	}
	closed, err = together.Map(closed, func(bug view.BugSummary) (_ view.BugSummary, err error) {
		bug.Signatures, err = t.stillFailing(bug.Signatures)
		return bug, err
	})
	if err != nil {
		return err
	}
	out.StillFailing = slices.DeleteFunc(closed, func(bug view.BugSummary) bool { return len(bug.Signatures) == 0 })
	gone, err := together.Map(open, func(bug view.BugSummary) (bool, error) { return t.allGone(byEnd[bug.End().Key]) })
	for i, bug := range open {
		if gone[i] {
			out.Gone = append(out.Gone, bug)
		}
	}
	return err
}

// triage has each linked signature by its id.
type triage map[string]triaged

// A triaged signature is judged at most once, however many bugs it has.
type triaged struct {
	hasOpenBug bool
	failing    func() ([]fix.Judgement, error)
	gone       func() (bool, error)
}

// stillFailing keeps the signatures that still fail and have no open bug.
func (t triage) stillFailing(linked []view.BugSignature) (kept []view.BugSignature, err error) {
	for _, sig := range linked {
		if t[sig.ID].hasOpenBug {
			continue
		}
		failing, err := t[sig.ID].failing()
		if err != nil {
			return nil, err
		}
		for _, j := range failing {
			j.Readings = nil // the signature's own page has them
			sig.Streams = append(sig.Streams, signatures.StreamFix(j))
		}
		if len(sig.Streams) > 0 {
			kept = append(kept, sig)
		}
	}
	return kept, nil
}

func (t triage) allGone(signatures []view.BugSignature) (bool, error) {
	for _, sig := range signatures {
		if gone, err := t[sig.ID].gone(); !gone || sig.Withdrawn {
			return false, err
		}
	}
	return true, nil
}
