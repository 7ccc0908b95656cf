package signatures

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/paste"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Classify reads a paste, and adds what is known of its signatures.
func (r Views) Classify(ctx context.Context, p view.Paste) (view.Classification, error) {
	var results []paste.Result
	for i, text := range slices.Concat([]string{p.Text}, p.Attachments) {
		result, err := paste.Read(ctx, strings.NewReader(text))
		if err != nil && i > 0 {
			err = fmt.Errorf("attachment %d: %w", i, err)
		}
		if err != nil {
			return view.Classification{}, err
		}
		results = append(results, result)
	}
	return r.Recognise(ctx, results)
}

// Recognise gives the failures of some pastes the signatures that they would have
// if they were stored, with each one's history and bugs. A stored run's log gets that
// run's failures, which were found in all of its files.
func (r Views) Recognise(ctx context.Context, results []paste.Result) (view.Classification, error) {
	rules, err := r.Store.RuleSet(ctx)
	if err != nil {
		return view.Classification{}, err
	}
	var runs []view.RecognisedRun
	for i := range results {
		run, err := r.storedRun(ctx, results[i].Ending)
		if err != nil {
			return view.Classification{}, err
		}
		if len(run.Failures) > 0 {
			runs = append(runs, view.RecognisedRun{Job: run.Job, BuildID: run.BuildID})
			results[i].Failures, results[i].Omitted = view.Map(run.Failures, asPasted), 0
		}
	}
	result := paste.Merge(results...)
	for i, f := range result.Failures {
		// A paste belongs to no job, so a rule that names one does not take it.
		if taker := rules.Match("", f.Failure); taker != nil {
			f.Signature = taker.Signature()
		}
		if present, err := r.Store.Signature(ctx, f.Signature.ID); err == nil {
			f.Signature = present
		} else if !errors.Is(err, ci.ErrNotFound) {
			return view.Classification{}, err
		}
		result.Failures[i] = f
	}
	c := view.NewClassification(paste.Merge(result)) // a rule may have joined two
	c.StoredRuns = view.All(runs)
	bugs, err := r.BugsOf(ctx, view.Map(c.Signatures, func(s view.PastedSignature) string { return s.ID }))
	if err != nil {
		return c, err
	}
	recent, _, err := r.Scope(ctx, view.Filter{Window: view.HistoryWindow})
	for i := 0; i < len(c.Signatures) && err == nil; i++ {
		s := &c.Signatures[i]
		s.Bugs = bugs[s.ID]
		s.History, err = r.signatureHistory(ctx, s.ID, recent)
		if err == nil && s.History == nil && s.Test != nil {
			var n int
			n, err = r.Store.CountRuns(ctx, store.RunSelection{Scope: recent, Test: *s.Test})
			s.TestRuns = &n
		}
	}
	return c, err
}

// storedRun returns the run whose build log has an ending, or else the zero run.
func (r Views) storedRun(ctx context.Context, ending paste.Ending) (store.RunDetail, error) {
	if ending.At.IsZero() {
		return store.RunDetail{}, nil
	}
	logs, err := r.Store.BuildLogsHolding(ctx, ending.Stamp, ending.At)
	at := ending.Among(view.Map(logs, func(log store.RunLog) string { return log.Text }))
	if at < 0 {
		return store.RunDetail{}, err
	}
	return r.Store.RunDetail(ctx, logs[at].RunKey)
}

func asPasted(f store.StoredFailure) paste.Failure {
	return paste.Failure{Failure: ci.Failure{Signature: f.Signature, Role: f.Role, Test: ci.TestKey{Name: f.Test}, Excerpt: f.Excerpt}, Count: 1}
}

func (r Views) signatureHistory(ctx context.Context, id string, recent store.Scope) (*view.SignatureHistory, error) {
	first, last, err := r.Store.SeenBetween(ctx, id)
	if err != nil || first == nil {
		return nil, err
	}
	spread, err := r.Store.SignatureSpread(ctx, id, recent)
	if err != nil {
		return nil, err
	}
	history := &view.SignatureHistory{FirstSeen: first.UTC(), LastSeen: last.UTC(), Runs: spread.Runs, Led: spread.Led, Streams: view.All(spread.Streams)}
	regressions, err := r.Store.Regressions(ctx, store.RegressionFilter{Signatures: []string{id}, Limit: 1})
	if len(regressions) > 0 {
		history.Regression = &regressions[0].Summary
	}
	return history, err
}
