package ingest

import (
	"context"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
)

// analyse redoes the regressions that new runs, payloads and moved failures touch. The analysis lock is held.
// Each step is safe to repeat, and the backlog is cleared last, so a kill loses nothing.
func (in *Ingester) analyse(ctx context.Context) error {
	stale, err := in.store.StaleWindows(ctx)
	if err != nil || len(stale) == 0 {
		return err
	}
	periods := make([]int, len(stale))
	for i, window := range stale {
		findings, err := in.analyseWindow(ctx, window)
		if err != nil {
			return err
		}
		if err := in.store.SaveFindings(ctx, window.Period, findings); err != nil {
			return err
		}
		periods[i] = window.Period
	}
	if err := in.joinFindings(ctx, periods); err != nil {
		return err
	}
	return in.store.MarkAnalysed(ctx, stale)
}

// analyseWindow returns all of a window's findings, or nil if it has no runs of its own.
func (in *Ingester) analyseWindow(ctx context.Context, window store.StaleWindow) (store.Findings, error) {
	if exists, err := in.store.HasRuns(ctx, window.Period); !exists {
		return nil, err
	}
	history, err := in.store.History(ctx, store.HistoryQuery{Scope: store.Scope{
		Since: verdict.PeriodStart(window.Period - 1), Until: verdict.PeriodStart(window.Period + 1),
	}})
	if err != nil {
		return nil, err
	}
	findings, redo, err := in.touched(ctx, window, history)
	if err != nil {
		return nil, err
	}

	// Nearly all signatures are flat, and only the others need to know which tests each run executed.
	var (
		ids      []string
		subjects []*verdict.Subject
	)
	err = in.store.SignatureSubjects(ctx, history, redo, func(id string, subject verdict.Subject) {
		if len(subject.Sightings) < verdict.LeastSightings {
			return
		}
		if findings[id] = nil; !history.Flat(subject) {
			ids, subjects = append(ids, id), append(subjects, &subject)
		}
	})
	if err != nil {
		return nil, err
	}
	if err := in.store.AddExecuted(ctx, history, subjects...); err != nil {
		return nil, err
	}
	for i, id := range ids {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		findings[id] = append([]verdict.Rise{}, history.Explain(*subjects[i])...)
	}
	verdict.List(findings, len(findings))
	in.log.Debug("analysed a window", "until", verdict.PeriodStart(window.Period+1),
		"runs", len(history.Runs), "signatures", len(redo), "rising", len(ids))
	return findings, nil
}

// touched returns the findings that still hold, and the signatures to redo. A flat
// signature depends only on the jobs that showed it, but any run bears on a verdict.
func (in *Ingester) touched(ctx context.Context, window store.StaleWindow, history *store.History) (store.Findings, []string, error) {
	tested, err := in.store.TestedSignatures(ctx, window.Period)
	if err != nil {
		return nil, nil, err
	}
	streams := window.Streams
	if len(tested) == 0 {
		// A new window begins with a period of runs that are new only to it.
		for _, payload := range history.Payloads {
			streams = append(streams, payload.Stream)
		}
	}
	redo, err := in.store.SignaturesOf(ctx, history.Touched(slices.Compact(streams)))
	if err != nil {
		return nil, nil, err
	}
	redo = append(redo, window.Signatures...)
	findings := store.Findings{}
	for id, flat := range tested {
		if findings[id] = nil; !flat {
			redo = append(redo, id)
		}
	}
	for _, id := range redo {
		delete(findings, id)
	}
	slices.Sort(redo)
	return findings, slices.Compact(redo), nil
}

// joinFindings makes regressions of the findings in and next to the given windows.
func (in *Ingester) joinFindings(ctx context.Context, periods []int) error {
	near, exist, err := in.store.RisesNear(ctx, periods)
	if err != nil {
		return err
	}
	var (
		signatures  []string
		regressions []ci.Regression
	)
	for _, rises := range near {
		signatures = append(signatures, rises.Signature.ID)
		for _, rise := range verdict.Join(rises.ByWindow, exist) {
			regression := rise.Regression(rises.Signature)
			if regression.Suspects, err = in.store.Suspects(ctx, regression); err != nil {
				return err
			}
			regressions = append(regressions, regression)
		}
	}
	return in.store.SaveRegressions(ctx, signatures, regressions)
}
