package payloads

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	// A rate that is to be called steady needs this many runs, on this many payloads.
	leastRuns     = 10
	leastPayloads = 3
	// earlierSightings bounds the presubmits, and the other runs, shown from before a rise.
	earlierSightings = 5
)

// Bisect explains the history of a signature, a test, a job or a search.
func (r Views) Bisect(ctx context.Context, q view.BisectQuery) (view.Bisection, error) {
	var b view.Bisection
	for _, pasted := range []*string{&q.Signature, &q.Good, &q.Bad, &q.From, &q.To} {
		*pasted = strings.TrimSpace(*pasted)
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
	var found []int64
	if b.Kind == view.SearchSubject {
		if found, err = r.searchedRuns(ctx, q, &query, &window); err != nil {
			return b, err
		}
	}
	history, err := r.Store.History(ctx, query)
	if err != nil {
		return b, err
	}
	subject, err := r.subject(ctx, q, history, signature, found)
	if err != nil {
		return b, err
	}
	rises := history.Explain(subject)
	slices.Reverse(rises)
	slices.SortStableFunc(rises, func(a, b verdict.Rise) int { return cmp.Compare(oneIf(a.Ended), oneIf(b.Ended)) })
	if b.Rises, err = r.rises(ctx, history, signature, rises); err != nil {
		return b, err
	}
	if b.EffectOf, err = signatures.Views(r).EffectOf(ctx, signature.ID, query.Scope); err != nil {
		return b, err
	}
	b.Window = window
	tested := addHistories(&b, history, history.Tally(subject), rises)
	if b.Kind == view.SignatureSubject && b.Rate.Failures == 0 {
		if err := r.addUncounted(ctx, &b, query.Scope); err != nil {
			return b, err
		}
	}
	b.Result, b.Answer = answer(b, tested, q.Bad)
	b.Text = bisectionText(b)
	if q.Good != "" && q.Bad != "" {
		b.Comparison = new(view.Comparison)
		*b.Comparison, err = r.Comparison(ctx, view.ComparisonQuery{Filter: q.Filter, Good: q.Good, Bad: q.Bad})
	}
	return b, err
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
func (r Views) searchedRuns(ctx context.Context, q view.BisectQuery, query *store.HistoryQuery, window *view.Window) ([]int64, error) {
	compiled, err := search.Compile(search.Terms(q.SearchTerms))
	if err != nil {
		return nil, err
	}
	compiled.Context = -1
	result, err := r.Store.Search(ctx, query.Scope, compiled)
	if err != nil {
		return nil, err
	}
	query.KeepJob = compiled.Covers
	if result.Partial != "" {
		query.Since, window.Since = result.From, &result.From
		window.Label = "the runs since " + result.From.Format("2 Jan 2006 15:04") + ", where the search reached its limit"
	}
	return view.Map(result.Runs, func(run search.Run) int64 { return run.ID }), nil
}

func (r Views) subject(ctx context.Context, q view.BisectQuery, h *store.History, signature ci.Signature, found []int64) (subject verdict.Subject, err error) {
	switch kind, name := q.Subject(); kind {
	case view.SignatureSubject:
		err = r.Store.SignatureSubjects(ctx, h, []string{signature.ID}, func(_ string, s verdict.Subject) { subject = s })
		if err == nil {
			err = r.Store.AddExecuted(ctx, h, &subject)
		}
		return subject, err
	case view.TestSubject:
		return r.Store.TestSubject(ctx, h, name)
	case view.SearchSubject:
		return h.RunsSubject(found), nil
	}
	if len(h.Runs) == 0 {
		err = r.requireRuns(ctx, q)
	}
	return h.FailureSubject(), err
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

func (r Views) rises(ctx context.Context, h *store.History, signature ci.Signature, rises []verdict.Rise) ([]view.Rise, error) {
	regressions := make([]ci.Regression, len(rises))
	views := make([]view.Rise, len(rises))
	for i, rise := range rises {
		g := rise.Regression(signature)
		var err error
		if g.Suspects, err = r.Store.Analyst().Suspects(ctx, g); err != nil {
			return nil, err
		}
		earlier, err := r.Store.SightingsBefore(ctx, []string{signature.ID}, g.BeganAt, earlierSightings)
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(earlier, func(a, b ci.Sighting) int { return oneIf(len(b.Pulls) > 0) - oneIf(len(a.Pulls) > 0) })
		overall, err := r.otherVerdict(ctx, g)
		if err != nil {
			return nil, err
		}
		regressions[i] = g
		views[i] = view.Rise{
			Rival: view.OrNil(rise.Rival), Overall: view.OrNil(overall), Earlier: view.Map(earlier, sightingView),
			Reruns: view.Map(rise.Reruns, func(rerun verdict.Rerun) view.Rerun { return rerunView(h, rerun) }),
		}
	}
	described, err := signatures.Views(r).RegressionViews(ctx, regressions)
	for i := range described {
		views[i].Regression = described[i]
	}
	return views, err
}

// otherVerdict returns the summary of the stored regression that explains the same
// time differently. Narrowed to one stream, an outage can pass for a regression.
func (r Views) otherVerdict(ctx context.Context, g ci.Regression) (string, error) {
	stored, err := r.Store.Regressions(ctx, store.RegressionFilter{
		Signatures: []string{g.Signature.ID}, Since: g.BeganAt, Until: g.EndedAt,
	})
	if len(stored) == 0 || slices.ContainsFunc(stored, func(s ci.Regression) bool { return s.Verdict == g.Verdict }) {
		return "", err
	}
	return stored[0].Summary, nil
}

func sightingView(s ci.Sighting) view.Sighting {
	return view.Sighting{
		Job: s.Job, BuildID: s.BuildID, URL: view.OrNil(prow.RunURL(s.Location)), Kind: s.Kind,
		StartedAt: s.StartedAt, Payload: view.OrNil(s.Payload), Pulls: view.All(s.Pulls),
	}
}

func rerunView(h *store.History, r verdict.Rerun) view.Rerun {
	request := prow.Rerun{Job: r.Job, Payload: r.Payload, FromPayload: r.FromPayload}
	for _, p := range h.Details {
		switch p.Tag {
		case r.Payload:
			request.PullSpec = p.PullSpec
		case r.FromPayload:
			request.FromPullSpec = p.PullSpec
		}
	}
	return view.Rerun{Job: r.Job, Payload: r.Payload, FromPayload: view.OrNil(r.FromPayload), Why: r.Why, Command: prow.RerunCommand(request)}
}

// answer says what a bisection came to. Tested is how many payloads had runs.
func answer(b view.Bisection, tested int, bad string) (view.BisectResult, string) {
	runs, shown := b.Rate.Runs, b.Rate.Failures
	switch {
	case len(b.Rises) > 0:
		return view.Rose, b.Rises[0].Summary
	case b.Uncounted != nil:
		return view.TooFewRuns, b.Uncounted.Why
	case runs == 0:
		return view.TooFewRuns, "Not enough runs: none in this window could have shown it. Try a longer window or fewer filters."
	case bad != "":
		return view.NotSeen, fmt.Sprintf("The runs do not bear out that %s is bad: none of its own or of the payloads beside it showed this.", bad)
	case runs < leastRuns || tested < leastPayloads:
		return view.TooFewRuns, fmt.Sprintf(
			"Not enough runs to bisect: %d of %s showed it, on %s. That takes at least %d runs on %d payloads; try a longer window or fewer filters.",
			shown, phrase.Count(runs, "run"), phrase.Count(tested, "payload"), leastRuns, leastPayloads)
	case shown == 0:
		return view.NotSeen, fmt.Sprintf("Not seen: none of the %d runs in this window showed it.", runs)
	case shown < verdict.LeastSightings:
		return view.TooFewRuns, fmt.Sprintf("Not enough runs showed it to tell a rise from a rare flake: %d of %d.", shown, runs)
	}
	// Clean runs of a stream that never had the flake say nothing about a fix.
	for _, clean := range b.Clean {
		runs -= clean.Runs
	}
	s := fmt.Sprintf("A standing flake, with no onset in this window and nothing to revert: %d of %d runs showed it", shown, runs)
	if len(b.Clean) > 0 {
		s += " in the streams that have it"
	}
	if shown < runs {
		clean := fix.CleanRunsNeeded(ci.Count{Runs: runs, Shown: shown})
		s += fmt.Sprintf(", so it takes %s in a row to be 95%% sure of a fix", phrase.Count(clean, "clean run"))
	}
	return view.Steady, s + "."
}
