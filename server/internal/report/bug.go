package report

import (
	"cmp"
	"context"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/web/view"
)

// bugsOf returns a list, which may be empty but is never nil, for each of the signatures.
func (r *Reporter) bugsOf(ctx context.Context, signatureIDs []string) (map[string][]view.Bug, error) {
	linked, err := r.Store.BugsOf(ctx, signatureIDs)
	bugs := make(map[string][]view.Bug, len(signatureIDs))
	for _, id := range signatureIDs {
		bugs[id] = view.Map(linked[id], r.linkedBug)
	}
	return bugs, err
}

// bugsIn is bugsOf for a run or a payload: each bug also says whether that
// payload holds its fix. Only a run has a payload that it upgraded from.
func (r *Reporter) bugsIn(ctx context.Context, signatureIDs []string, payload, fromPayload string) (map[string][]view.Bug, error) {
	bugs, err := r.bugsOf(ctx, signatureIDs)
	if err != nil {
		return nil, err
	}
	for id, list := range bugs {
		if len(list) == 0 {
			continue
		}
		report, err := r.Store.FixReport(ctx, id)
		if err != nil {
			return nil, err
		}
		judged := payload
		if report.BySource {
			judged = fromPayload
		}
		tag, _ := ci.ParseTag(judged)
		if at := slices.IndexFunc(report.Streams, func(j fix.Judgement) bool { return j.Stream == tag.Stream }); at >= 0 {
			for i := range list {
				list[i].Fix = new(fixState(report.Streams[at], report.Streams[at].At(judged)))
			}
		}
	}
	return bugs, nil
}

func fixState(j fix.Judgement, state fix.State) view.FixState {
	return view.FixState{Stream: j.Stream, State: state, Label: state.Label(j.Remaining())}
}

func (r *Reporter) bug(b ci.Bug) view.Bug {
	if b.URL == "" && r.Trackers != nil {
		b.URL = r.Trackers.URL(b.BugRef)
	}
	if b.Lookup == ci.LookupPending {
		b.Problem = cmp.Or(b.Problem, "It has not been looked up yet.")
	}
	bug := view.Bug{
		Key: b.Key, URL: b.URL, Tracker: b.Tracker, Lookup: b.Lookup, Problem: view.OrNil(b.Problem), ReadAt: view.OrNil(b.ReadAt),
		Title: view.OrNil(b.Title), Status: view.OrNil(b.Status), Resolution: view.OrNil(b.Resolution), Component: view.OrNil(b.Component),
		Chain: []view.Bug{},
	}
	if b.Status != "" {
		bug.Closed = &b.Closed
	}
	return bug
}

func (r *Reporter) linkedBug(b ci.LinkedBug) view.Bug {
	bug := r.bug(b.Bug)
	bug.Chain, bug.Cycle = view.Map(b.Chain, r.bug), b.Cycle
	bug.LinkedBy, bug.LinkedAt = view.OrNil(b.LinkedBy), view.OrNil(b.LinkedAt)
	if len(b.Chain) > 0 {
		bug.DuplicateOf, bug.Closed = new(b.End().Key), bug.End().Closed
	}
	return bug
}
