package payloads

import (
	"context"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Bisect explains the history of a signature, a test, a job or a search.
func (r Views) Bisect(ctx context.Context, q view.BisectQuery) (view.Bisection, error) {
	var b view.Bisection
	q.Signature = strings.TrimSpace(q.Signature)
	if err := r.ExpandTags(ctx, q.Stream, &q.Good, &q.Bad, &q.From, &q.To, &q.Payload, &q.FromPayload); err != nil {
		return b, err
	}
	signature, err := r.bisectedSignature(ctx, q)
	if err != nil {
		return b, err
	}
	b.Kind, _ = q.Subject()
	b.Title, b.SignatureID = signature.Title, view.OrNil(signature.ID)

	query, window, err := r.historyQuery(ctx, q)
	if err != nil {
		return b, err
	}
	marks := analysis.Marks{Good: q.Good, Bad: q.Bad}
	asked := analysis.BisectQuery{HistoryQuery: query, Signature: signature, Test: q.Test, Payload: q.Payload, Searched: b.Kind == view.SearchSubject, Marks: marks}
	if asked.Searched {
		if asked.Found, err = r.searchedRuns(ctx, q, &asked.HistoryQuery, &window); err != nil {
			return b, err
		}
	}
	var found analysis.Bisection
	if comparesPair(q) {
		found, err = r.Store.Analyst().Between(ctx, query, marks)
	} else {
		found, err = r.Store.Analyst().Bisect(ctx, asked)
	}
	if err == nil && len(found.Runs) == 0 && (b.Kind == view.JobSubject || b.Kind == view.StreamSubject) {
		err = r.requireRuns(ctx, q)
	}
	if err != nil {
		return b, err
	}
	b.Window, b.Result, b.Answer = window, view.BisectResult(found.Result), found.Answer
	b.OnPayload = view.OrNil(found.OnPayload)
	b.Good, b.Bad, b.Conflicts = view.OrNil(q.Good), view.OrNil(q.Bad), view.All(found.Conflicts)
	addHistories(&b, found)
	if b.Runs, err = r.bisectedRuns(ctx, q, found); err != nil {
		return b, err
	}
	if b.Rises, err = r.rises(ctx, found); err != nil {
		return b, err
	}
	scope := store.Scope(query.Scope)
	if b.EffectOf, err = signatures.Views(r).EffectOf(ctx, signature.ID, scope); err != nil {
		return b, err
	}
	if b.Kind == view.SignatureSubject && b.Rate.Failures == 0 {
		if err := r.addUncounted(ctx, &b, scope); err != nil {
			return b, err
		}
	}
	if q.Good != "" && q.Bad != "" {
		b.Comparison = new(view.Comparison)
		*b.Comparison, err = r.Comparison(ctx, view.ComparisonQuery{Filter: q.Filter, Good: q.Good, Bad: q.Bad, Infrastructure: q.Infrastructure})
	}
	b.Text = bisectionText(b)
	return b, err
}

// comparesPair reports whether a query asks what changed between two payloads of a stream, whatever the cause.
func comparesPair(q view.BisectQuery) bool {
	kind, _ := q.Subject()
	return kind == view.StreamSubject && q.Good != "" && q.Bad != ""
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// addUncounted drops the runs that would pass for clean, if none of their kind can show the signature.
func (r Views) addUncounted(ctx context.Context, b *view.Bisection, scope store.Scope) error {
	spread, err := r.Store.SignatureSpread(ctx, *b.SignatureID, scope)
	if err != nil {
		return err
	}
	if b.Uncounted, err = signatures.Views(r).Uncounted(ctx, *b.SignatureID, scope, spread); b.Uncounted != nil {
		b.Rate, b.Excluded, b.Clean = view.NewRate(0, 0), 0, []view.CleanStream{}
		if len(b.Rises) == 0 {
			b.Result, b.Answer = view.TooFewRuns, b.Uncounted.Why
		}
	}
	return err
}

// bisectedSignature returns the query's signature. For another subject it has only a title.
func (r Views) bisectedSignature(ctx context.Context, q view.BisectQuery) (ci.Signature, error) {
	switch kind, name := q.Subject(); {
	case kind == "":
		return ci.Signature{}, ci.Errorf(ci.ErrInvalid, "say what to bisect: give signature, test, job or search")
	case oneIf(q.Signature != "")+oneIf(q.Test != "")+oneIf(q.Pattern() != "") > 1:
		return ci.Signature{}, ci.Errorf(ci.ErrInvalid, "give only one of signature, test and search")
	case kind == view.SignatureSubject:
		return r.Store.Signature(ctx, name)
	default:
		return ci.Signature{Title: name}, nil
	}
}

// searchedRuns returns the runs that a query's search finds. It narrows the history
// to what was searched, since a run that was not would pass for a clean one.
func (r Views) searchedRuns(ctx context.Context, q view.BisectQuery, query *analysis.HistoryQuery, window *view.Window) ([]int64, error) {
	terms := search.Terms(q.SearchTerms)
	// The search page passes on the reading that it settled on. Without one, a regex is the last resort.
	syntaxes := terms.Syntaxes()
	terms.Syntax = syntaxes[len(syntaxes)-1]
	compiled, err := search.Compile(terms)
	if err != nil {
		return nil, err
	}
	compiled.Context = -1
	result, err := r.Store.Search(ctx, store.Scope(query.Scope), compiled)
	if err != nil {
		return nil, err
	}
	query.KeepJob = compiled.Covers
	if result.Partial != "" {
		query.Since, window.Since = result.From, &result.From
		window.Label = "the runs since " + result.From.Format("2 Jan 2006 15:04") + ", where the search reached its limit"
	}
	// A match that no excerpt holds would seem to begin where the whole text does.
	if slices.ContainsFunc(result.Runs, func(run search.Run) bool { return run.OnlyInWhole }) {
		since, err := r.Store.WholeTextSince(ctx)
		if err != nil {
			return nil, err
		}
		if since.After(query.Since) {
			query.Since, window.Since = since, &since
			window.Label = "the runs since " + since.Format("2 Jan 2006 15:04") + ", whose whole text is kept"
		}
	}
	return view.Map(result.Runs, func(run search.Run) int64 { return run.ID }), nil
}

// requireRuns tells a job or a stream that is unknown from one without runs in the window.
func (r Views) requireRuns(ctx context.Context, q view.BisectQuery) error {
	scope, unknown := store.Scope{Job: q.Job}, ci.Errorf(ci.ErrNotFound, "no stored run is of a job with %q in its name", q.Job)
	if q.Job == "" {
		scope, unknown = store.Scope{Stream: q.Stream}, ci.Errorf(ci.ErrNotFound, "no stored run is in a stream named %q", q.Stream)
	}
	if newest, err := r.Store.NewestRun(ctx, scope); err != nil || !newest.IsZero() {
		return err
	}
	return unknown
}

func (r Views) rises(ctx context.Context, b analysis.Bisection) ([]view.Rise, error) {
	described, err := signatures.Views(r).RegressionViews(ctx, view.Map(b.Rises, func(rise analysis.Rise) ci.Regression { return rise.Regression }))
	views := make([]view.Rise, len(described))
	for i, rise := range b.Rises[:len(described)] {
		reruns, err := r.rerunViews(ctx, rise.Reruns...)
		if err != nil {
			return nil, err
		}
		views[i] = view.Rise{
			Regression: described[i], Rival: view.OrNil(rise.Rival), Overall: view.OrNil(rise.Overall), Earlier: view.Map(rise.Earlier, sightingView),
			Reruns: reruns,
		}
		if views[i].Diffs, err = signatures.UnreadDiffs(ctx, r.Store.Analyst(), rise.Ranges); err != nil {
			return nil, err
		}
	}
	return views, err
}

func sightingView(s ci.Sighting) view.Sighting {
	return view.Sighting{
		Job: s.Job, BuildID: s.BuildID, URL: view.OrNil(prow.RunURL(s.Location)), Kind: s.Kind,
		StartedAt: s.StartedAt, Payload: view.OrNil(s.Payload), Pulls: view.All(s.Pulls),
	}
}
