package bugs

import (
	"context"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	// A signature has gone once it has not been seen for so long, even if its jobs have stopped.
	goneAfter = 14 * 24 * time.Hour
	// One that was seen this recently has not, so its runs need not be counted.
	freshFor = 12 * time.Hour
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
	out.NoBug = view.Map(causes, func(c store.UnlinkedCause) view.UnlinkedCause {
		return view.UnlinkedCause{SignatureID: c.ID, Title: c.Title, RunsLost: c.RunsLost, LastSeen: c.LastSeen, Verdict: view.OrNil(c.Verdict), Ended: c.Ended}
	})
	bugs, err := r.bugSummaries(ctx, scope)
	if err != nil {
		return out, err
	}
	t := triage{store: r.Store, reports: map[string]store.FixReport{}, hasOpenBug: map[string]bool{}}
	if t.newest, err = r.Store.NewestRun(ctx, store.Scope{}); err != nil {
		return out, err
	}
	for _, bug := range bugs {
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
			if gone, err = t.allGone(ctx, bug.Signatures); gone {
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
	store      *store.Store
	newest     time.Time
	reports    map[string]store.FixReport
	hasOpenBug map[string]bool
}

// failingStreams returns the streams from which a signature has not gone.
func (t triage) failingStreams(ctx context.Context, sig view.BugSignature) (failing []fix.Judgement, err error) {
	if view.Value(sig.LastSeen).Before(t.newest.Add(-goneAfter)) {
		return nil, nil
	}
	report, ok := t.reports[sig.ID]
	if !ok {
		if report, err = t.store.FixReportWithRuns(ctx, sig.ID); err != nil {
			return nil, err
		}
		t.reports[sig.ID] = report
	}
	return slices.DeleteFunc(slices.Clone(report.Streams), func(j fix.Judgement) bool {
		return j.Gone() || j.LastFailing().LastRun.Before(t.newest.Add(-goneAfter))
	}), nil
}

// stillFailing keeps the signatures that fail with nobody on them. One whose fix awaits clean runs has not failed since.
func (t triage) stillFailing(ctx context.Context, linked []view.BugSignature) (kept []view.BugSignature, err error) {
	for _, sig := range linked {
		if t.hasOpenBug[sig.ID] {
			continue
		}
		failing, err := t.failingStreams(ctx, sig)
		if err != nil {
			return nil, err
		}
		for _, j := range failing {
			if j.State != fix.Waiting {
				j.Readings = nil // the signature's own page has them
				sig.Streams = append(sig.Streams, signatures.StreamFix(j))
			}
		}
		if len(sig.Streams) > 0 {
			kept = append(kept, sig)
		}
	}
	return kept, nil
}

func (t triage) allGone(ctx context.Context, signatures []view.BugSignature) (bool, error) {
	for _, sig := range signatures {
		age := t.newest.Sub(view.Value(sig.LastSeen))
		if age < freshFor {
			return false, nil
		}
		failing, err := t.failingStreams(ctx, sig)
		// Without a stream, as when only presubmits show it, no clean runs can speak for it.
		if err != nil || len(failing) > 0 || age <= goneAfter && len(t.reports[sig.ID].Streams) == 0 {
			return false, err
		}
	}
	return true, nil
}
