package signatures

import (
	"cmp"
	"context"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/together"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/server/internal/report/searches"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	drawnStreams = 4
	// chartedPayloads is as many bars as a chart can show legibly.
	chartedPayloads = 120
)

// SignatureWindow is the window in which a signature's page opens: the one around its last run.
func (r Views) SignatureWindow(ctx context.Context, id string) (string, error) {
	sig, err := r.Store.Signature(ctx, id)
	if err != nil {
		return "", err
	}
	_, last, err := r.Store.SeenBetween(ctx, sig.ID)
	if err != nil {
		return "", err
	}
	newest, err := r.Store.NewestRun(ctx, store.Scope{})
	if last == nil {
		return view.HistoryWindow, err
	}
	return view.WindowAround(*last, *last, newest), err
}

// A section fills its own fields of a signature's page, and reads only the page's id, title and component.
type section func(context.Context, *view.SignaturePage, store.Scope) error

// Signature returns a signature with its history.
func (r Views) Signature(ctx context.Context, q view.SignatureQuery) (view.SignaturePage, error) {
	return r.signature(ctx, q, r.addCompanions, r.addContrast, r.addTracking, searches.Views(r).AddRules)
}

// SignatureFacts is Signature with only what a bug would state: examples, rates, regressions and bugs.
func (r Views) SignatureFacts(ctx context.Context, q view.SignatureQuery) (view.SignaturePage, error) {
	return r.signature(ctx, q, r.addBugs)
}

func (r Views) signature(ctx context.Context, q view.SignatureQuery, more ...section) (view.SignaturePage, error) {
	sig, err := r.Store.Signature(ctx, q.ID)
	if err != nil {
		return view.SignaturePage{}, err
	}
	scope, window, err := r.Scope(ctx, q.Filter)
	if err != nil {
		return view.SignaturePage{}, err
	}
	page := view.SignaturePage{ID: sig.ID, Title: sig.Title, Component: view.OrNil(sig.Component), Window: window}
	var regressions []ci.Regression
	parts := []func() error{func() (err error) {
		regressions, err = r.addRegressions(ctx, &page, scope)
		return err
	}}
	for _, add := range append(more, r.addSightings, r.addRates) {
		parts = append(parts, func() error { return add(ctx, &page, scope) })
	}
	err = together.Do(parts...)
	MarkRanges(page.Streams, regressions)
	return page, err
}

func (r Views) addSightings(ctx context.Context, page *view.SignaturePage, scope store.Scope) (err error) {
	if page.FirstSeen, page.LastSeen, err = r.Store.SeenBetween(ctx, page.ID); err != nil {
		return err
	}
	quotations, err := r.Store.Quotations(ctx, page.ID, scope)
	page.Examples = view.Map(quotations, base.Evidence)
	return err
}

func (r Views) addCompanions(ctx context.Context, page *view.SignaturePage, scope store.Scope) error {
	companions, err := r.Store.Companions(ctx, page.ID, scope)
	page.Companions = view.Map(companions, func(c store.Companion) view.Companion { return view.Companion(c) })
	return err
}

func (r Views) addRates(ctx context.Context, page *view.SignaturePage, scope store.Scope) error {
	spread, err := r.Store.SignatureSpread(ctx, page.ID, scope)
	if err != nil {
		return err
	}
	page.Runs, page.Led, page.Roles, page.Tests = spread.Runs, spread.Led, spread.Roles, spread.Tests
	page.Streams, page.Jobs = []view.SignatureRate{}, []view.JobShare{}
	if spread.Runs == 0 {
		return nil
	}
	page.Phase = &spread.Phase
	if page.Uncounted, err = r.Uncounted(ctx, page.ID, scope, spread); err != nil || page.Uncounted != nil {
		return err
	}

	return together.Do(
		func() error { return r.addJobRates(ctx, page, scope) },
		func() (err error) {
			page.Streams, err = r.StreamRates(ctx, []string{page.ID}, scope, spread.Streams)
			return err
		},
	)
}

func (r Views) addJobRates(ctx context.Context, page *view.SignaturePage, scope store.Scope) error {
	rate, err := r.Store.Analyst().Rate(ctx, analysis.RateQuery{Scope: analysis.Scope(scope), By: analysis.ByJob}, page.ID)
	for job, count := range rate.Parts {
		if count.Shown > 0 {
			page.Jobs = append(page.Jobs, view.JobShare{Job: job, Rate: view.NewRate(count.Shown, count.Runs)})
		}
	}
	slices.SortFunc(page.Jobs, func(a, b view.JobShare) int { return cmp.Or(b.Failures-a.Failures, cmp.Compare(a.Job, b.Job)) })
	total := rate.Total()
	page.Phase, page.Total, page.CleanJobs = view.OrNil(rate.Phase), view.NewRate(total.Shown, total.Runs), len(rate.Parts)-len(page.Jobs)
	return err
}

// Uncounted returns nil unless all of a signature's runs are left out of rates, where it would read as never seen.
func (r Views) Uncounted(ctx context.Context, id string, scope store.Scope, spread store.SignatureSpread) (*view.Uncounted, error) {
	if spread.Runs == 0 || len(spread.Streams) > 0 {
		return nil, nil
	}
	newest, err := r.Store.Runs(ctx, store.RunSelection{Scope: scope, Signature: id}, store.RunPart{Limit: 1})
	if err != nil || len(newest) == 0 {
		return nil, err
	}
	u := &view.Uncounted{Why: "It has no rate: the runs that show it were aborted, or tested unmerged code or no payload."}
	switch run := newest[0]; {
	case run.Aggregator:
		u.Why = "It has no rate: it is the verdict of an aggregator, which only judges other runs."
		u.Payload = view.OrNil(run.Payload)
	case run.Payload != "" && (run.Outcome == ci.Failed || run.Outcome == ci.Success):
		u.Why = "It has no rate: its jobs are not followed, so they are read only where they failed a payload."
		u.Payload = &run.Payload
	}
	if len(spread.Tests) > 0 {
		u.Test = &spread.Tests[0]
	}
	return u, nil
}

// StreamRates returns the rate of some signatures, taken as one, on the newest payloads of the first few streams.
func (r Views) StreamRates(ctx context.Context, ids []string, scope store.Scope, streams []string) ([]view.SignatureRate, error) {
	rates := []view.SignatureRate{}
	if len(streams) == 0 {
		return rates, nil
	}
	q := analysis.RateQuery{Scope: analysis.Scope(scope), By: analysis.ByPayload}
	for _, scope.Stream = range streams[:min(len(streams), drawnStreams)] {
		payloads, err := r.Store.PayloadPhases(ctx, store.TallyQuery{Scope: scope, Limit: chartedPayloads})
		if err != nil {
			return nil, err
		}
		rate := view.SignatureRate{Stream: scope.Stream, Payloads: []view.PayloadShare{}}
		for _, p := range payloads {
			q.Payloads, rate.Payloads = append(q.Payloads, p.Tag), append(rate.Payloads, view.PayloadShare{Tag: p.Tag, Phase: p.Phase})
		}
		rates = append(rates, rate)
	}
	counted, err := r.Store.Analyst().Rate(ctx, q, ids...)
	for _, rate := range rates {
		for i, p := range rate.Payloads {
			rate.Payloads[i].Rate = view.NewRate(counted.Parts[p.Tag].Shown, counted.Parts[p.Tag].Runs)
		}
	}
	return rates, err
}

// MarkRanges marks the ranges of some regressions on each stream's chart.
func MarkRanges(rates []view.SignatureRate, regressions []ci.Regression) {
	for i, rate := range rates {
		rates[i].Ranges = RangesIn(rate.Stream, regressions)
	}
}
