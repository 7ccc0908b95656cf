package base

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/web/view"
)

// BugsOf returns a list, which may be empty but is never nil, for each of the signatures.
func (r *Sources) BugsOf(ctx context.Context, signatureIDs []string) (map[string][]view.Bug, error) {
	linked, err := r.Store.BugsOf(ctx, signatureIDs)
	bugs := make(map[string][]view.Bug, len(signatureIDs))
	for _, id := range signatureIDs {
		bugs[id] = view.Map(linked[id], r.LinkedBug)
	}
	return bugs, err
}

// BugsIn is BugsOf for a run or a payload: each bug also says whether that
// payload holds its fix. Only a run has a payload that it upgraded from.
func (r *Sources) BugsIn(ctx context.Context, signatureIDs []string, payload, fromPayload string) (map[string][]view.Bug, error) {
	bugs, err := r.BugsOf(ctx, signatureIDs)
	if err != nil {
		return nil, err
	}
	for id, list := range bugs {
		if len(list) == 0 {
			continue
		}
		report, err := r.Store.Analyst().FixReport(ctx, id, false)
		if err != nil {
			return nil, err
		}
		if judgement, state, known := report.At(payload, fromPayload); known {
			for i := range list {
				list[i].Fix = new(FixState(judgement, state))
			}
		}
	}
	return bugs, nil
}

// FixState words the state of a fix in one stream.
func FixState(j fix.Judgement, state fix.State) view.FixState {
	return view.FixState{Stream: j.Stream, State: state, Label: state.Label(j.Remaining())}
}

func (r *Sources) BugView(b ci.Bug) view.Bug {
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

func (r *Sources) LinkedBug(b ci.LinkedBug) view.Bug {
	bug := r.BugView(b.Bug)
	bug.Chain, bug.Cycle = view.Map(b.Chain, r.BugView), b.Cycle
	bug.LinkedBy, bug.LinkedAt = view.OrNil(b.LinkedBy), view.OrNil(b.LinkedAt)
	if len(b.Chain) > 0 {
		bug.DuplicateOf, bug.Closed = new(b.End().Key), bug.End().Closed
	}
	return bug
}

func (r *Sources) ParseBugs(ref string) ([]ci.BugRef, error) {
	if r.Trackers == nil {
		return bugref.Parse(ref)
	}
	return r.Trackers.Parse(ref)
}

// ParseKey reads one bug from a path, where the router may have left it escaped.
func (r *Sources) ParseKey(key string) (ci.BugRef, error) {
	if unescaped, err := url.PathUnescape(key); err == nil {
		key = unescaped
	}
	if ref, ok := bugref.FromKey(key); ok {
		return ref, nil
	}
	refs, err := r.ParseBugs(key)
	if err != nil {
		return ci.BugRef{}, err
	}
	if len(refs) > 1 {
		return ci.BugRef{}, ci.Errorf(ci.ErrInvalid, "%q names %d bugs; give one", key, len(refs))
	}
	return refs[0], nil
}

// TrackerPatience is the longest that a request waits for a tracker.
const TrackerPatience = 6 * time.Second
