package payloads

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// BisectWindow returns the window for a query that names none: the last 30 days,
// unless the payloads that it names or the latest rise of its signature or test lie further back.
func (r Views) BisectWindow(ctx context.Context, q view.BisectQuery) (string, error) {
	newest, err := r.NewestRun(ctx, q.Filter)
	if err != nil {
		return "", err
	}
	first, last, err := r.timesOfInterest(ctx, q, newest)
	if err != nil || first.IsZero() || newest.IsZero() {
		return view.HistoryWindow, err
	}
	return view.WindowAround(first, last, newest), nil
}

// timesOfInterest returns the span that a query is about, or zero times.
func (r Views) timesOfInterest(ctx context.Context, q view.BisectQuery, newest time.Time) (first, last time.Time, err error) {
	if err := r.ExpandTags(ctx, q.Stream, &q.Good, &q.Bad, &q.From, &q.To); err != nil {
		return first, last, err
	}
	good := ci.TagOf(cmp.Or(q.Good, q.Bad))
	bad := ci.TagOf(cmp.Or(q.Bad, q.Good))
	if !good.BuiltAt.IsZero() && !bad.BuiltAt.Before(good.BuiltAt) {
		return good.BuiltAt, bad.BuiltAt, nil
	}
	if kind, _ := q.Subject(); kind == view.TestSubject {
		first, err = r.latestOnsetIn(ctx, q, newest.Add(-ci.HistorySpan))
		return first, newest, err
	}
	if q.Signature == "" {
		return first, last, nil
	}
	signature, err := r.Store.Signature(ctx, strings.TrimSpace(q.Signature))
	if err != nil {
		return first, last, err
	}
	if last, err = r.Store.LastSighting(ctx, signature.ID); err != nil {
		return first, last, err
	}
	latest, err := r.Store.Regressions(ctx, store.RegressionFilter{
		Signatures: []string{signature.ID}, Stream: q.Stream, Since: last.Add(-ci.HistorySpan), Limit: 1,
	})
	if len(latest) > 0 {
		return latest[0].BeganAt, last, err
	}
	return last, last, err
}

// latestOnsetIn returns when the latest regression began whose signature or effect the query's test has reported since a time, or the zero time.
func (r Views) latestOnsetIn(ctx context.Context, q view.BisectQuery, since time.Time) (time.Time, error) {
	scope := store.Scope{Stream: q.Stream, Since: since}
	test, err := r.Store.Test(ctx, q.Test, scope)
	if err != nil {
		return time.Time{}, err
	}
	reported, err := r.Store.TestSignatures(ctx, test, scope)
	if err != nil || len(reported) == 0 {
		return time.Time{}, err
	}
	latest, err := r.Store.Regressions(ctx, store.RegressionFilter{
		Signatures: view.Map(reported, func(s store.TestSignature) string { return s.ID }), WithEffects: true, Stream: q.Stream, Since: since, Limit: 1,
	})
	if len(latest) == 0 {
		return time.Time{}, err
	}
	return latest[0].BeganAt, err
}

// historyQuery turns a query's window, filters and payloads into the runs to bisect.
func (r Views) historyQuery(ctx context.Context, q view.BisectQuery) (query analysis.HistoryQuery, window view.Window, err error) {
	from, to, err := r.payloadPair(ctx, "first", q.From, "last", q.To)
	if err != nil {
		return query, window, err
	}
	good, bad, err := r.payloadPair(ctx, "good", q.Good, "bad", q.Bad)
	if err != nil {
		return query, window, err
	}
	if good.Name != "" && good.Name == bad.Name {
		return query, window, ci.Errorf(ci.ErrInvalid, "%s cannot be both the good and the bad payload", good.Name)
	}
	query.MaxRuns = analysis.MaxBisectedRuns
	if comparesPair(q) {
		from, to = good, bad
	}
	if from.Name != "" || to.Name != "" {
		window = payloadWindow(from, to)
		query.Scope, query.KeepPayload = analysis.Scope(base.ScopeOf(q.Filter, window)), between(from, to)
		return query, window, nil
	}
	if q.Window == "" {
		if q.Window, err = r.BisectWindow(ctx, q); err != nil {
			return query, window, err
		}
	}
	scope, window, err := r.Scope(ctx, q.Filter)
	query.Scope = analysis.Scope(scope)
	return query, window, err
}

// payloadPair checks that two payloads, each of which may be absent, are stored and in order in one stream.
func (r Views) payloadPair(ctx context.Context, olderRole, olderName, newerRole, newerName string) (older, newer ci.Tag, err error) {
	if older, err = r.storedTag(ctx, olderRole, olderName); err != nil {
		return older, newer, err
	}
	if newer, err = r.storedTag(ctx, newerRole, newerName); err != nil || older.Name == "" || newer.Name == "" {
		return older, newer, err
	}
	switch {
	case older.Stream != newer.Stream:
		err = ci.Errorf(ci.ErrInvalid, "the %s payload is in %s and the %s one in %s, but they must be in one stream",
			olderRole, older.Stream, newerRole, newer.Stream)
	case older.Order > newer.Order:
		err = ci.Errorf(ci.ErrInvalid, "the window is reversed: the %s payload, %s, is newer than the %s one, %s; swap them",
			olderRole, older.Name, newerRole, newer.Name)
	}
	return older, newer, err
}

func (r Views) storedTag(ctx context.Context, role, name string) (ci.Tag, error) {
	if name == "" {
		return ci.Tag{}, nil
	}
	tag, ok := ci.ParseTag(name)
	if !ok {
		return tag, ci.Errorf(ci.ErrInvalid, "the %s payload is unknown: %q is not a tag such as 4.22.0-0.nightly-2026-03-20-053450", role, name)
	}
	stored, err := r.Store.Controllers(ctx, []string{name})
	if _, ok := stored[name]; err == nil && !ok {
		err = ci.Errorf(ci.ErrNotFound, "the %s payload is unknown: no release controller listed %s, and no stored run names it", role, name)
	}
	return tag, err
}

func payloadWindow(from, to ci.Tag) view.Window {
	w := view.Window{
		Since: view.OrNil(from.BuiltAt),
		Label: "the payloads from " + cmp.Or(from.Name, "the first") + " to " + cmp.Or(to.Name, "the newest"),
	}
	if !to.BuiltAt.IsZero() {
		w.Until = new(to.BuiltAt.Add(ci.HistoryMargin))
	}
	return w
}

// between accepts the payloads from one to another, and those of other streams that were built meanwhile.
func between(from, to ci.Tag) func(string) bool {
	compare := func(a, b ci.Tag) (order int, ok bool) {
		if a.Stream == b.Stream {
			return strings.Compare(a.Order, b.Order), true
		}
		return a.BuiltAt.Compare(b.BuiltAt), !a.BuiltAt.IsZero() && !b.BuiltAt.IsZero()
	}
	inside := map[string]bool{}
	return func(name string) bool {
		if _, seen := inside[name]; !seen {
			tag := ci.TagOf(name)
			sinceFrom, ok1 := compare(tag, from)
			sinceTo, ok2 := compare(tag, to)
			inside[name] = (from.Name == "" || ok1 && sinceFrom >= 0) && (to.Name == "" || ok2 && sinceTo <= 0)
		}
		return inside[name]
	}
}
