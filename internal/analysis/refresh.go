package analysis

import (
	"context"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// refreshReads are the reads and the writes of Refresh.
type refreshReads interface {
	StaleWindows(ctx context.Context) ([]StaleWindow, error)
	MarkAnalysed(ctx context.Context, windows []StaleWindow) error
	HasRuns(ctx context.Context, period int) (bool, error)
	// NthNewestStart returns when the nth newest run that counts started, or the zero time.
	NthNewestStart(ctx context.Context, n int) (time.Time, error)
	SignaturesOf(ctx context.Context, runs []int64) ([]string, error)
	TestedSignatures(ctx context.Context, period int) (map[string]bool, error)
	SaveFindings(ctx context.Context, period int, findings Findings) error
	RisesNear(ctx context.Context, periods []int) (near []SignatureRises, exist map[int]bool, err error)
	SaveRegressions(ctx context.Context, signatures []string, regressions []ci.Regression) error
}

// StaleWindow is a window that must be analysed again.
type StaleWindow struct {
	Period     int
	Streams    []string // whose runs or payloads changed
	Signatures []string // whose failures changed
	Entries    []int64  // the rows of the backlog that say so
}

// Findings are the rises of the signatures that one window tested. The rises are
// nil for a signature whose rate is flat, and empty for one that only seemed to rise.
type Findings map[string][]verdict.Rise

// SignatureRises are one signature's rises in every window.
type SignatureRises struct {
	Signature ci.Signature
	ByWindow  map[int][]verdict.Rise
}

// Refresh redoes the stored regressions that new runs, payloads and moved failures touch. Only one
// may run at a time. Each step is safe to repeat, and the backlog is cleared last, so a kill loses nothing.
func (a *Analyst) Refresh(ctx context.Context) error {
	stale, err := a.db.StaleWindows(ctx)
	if err != nil || len(stale) == 0 {
		return err
	}
	periods := make([]int, len(stale))
	for i, window := range stale {
		findings, jobs, err := a.analyseWindow(ctx, window)
		if err != nil {
			return err
		}
		if err := a.db.SaveFindings(ctx, window.Period, findings); err != nil {
			return err
		}
		if err := a.db.SaveJobFindings(ctx, window.Period, jobs); err != nil {
			return err
		}
		periods[i] = window.Period
	}
	if err := a.joinFindings(ctx, periods); err != nil {
		return err
	}
	return a.db.MarkAnalysed(ctx, stale)
}

// analyseWindow returns all of a window's findings and the rises of its jobs, or nil if it has no runs of its own.
func (a *Analyst) analyseWindow(ctx context.Context, window StaleWindow) (findings Findings, jobs map[string][]verdict.Rise, err error) {
	if exists, err := a.db.HasRuns(ctx, window.Period); !exists {
		return nil, nil, err
	}
	history, err := a.db.ReadHistory(ctx, HistoryQuery{Scope: Scope{
		Since: verdict.PeriodStart(window.Period - 1), Until: verdict.PeriodStart(window.Period + 1),
	}})
	if err != nil {
		return nil, nil, err
	}
	if history.Tests, err = a.db.TestResults(ctx, history); err != nil {
		return nil, nil, err
	}
	if findings, err = a.signatureRises(ctx, window, history); err != nil {
		return nil, nil, err
	}
	signatures := len(findings)
	tests, err := a.addTestRises(ctx, history, findings)
	if err != nil {
		return nil, nil, err
	}
	verdict.List(findings, signatures+tests)
	return findings, history.JobRises(findings), nil
}

// signatureRises tests the signatures that a window shows often enough.
func (a *Analyst) signatureRises(ctx context.Context, window StaleWindow, history *History) (Findings, error) {
	findings, redo, err := a.touched(ctx, window, history)
	if err != nil {
		return nil, err
	}

	// Nearly all signatures are flat, and only the others need to know which tests each run executed.
	var (
		ids      []string
		subjects []*verdict.Subject
	)
	err = a.db.SignatureSubjects(ctx, history, redo, func(id string, subject verdict.Subject) {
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
	if err := a.db.AddExecuted(ctx, history, subjects...); err != nil {
		return nil, err
	}
	for i, id := range ids {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		findings[id] = append([]verdict.Rise{}, history.Explain(*subjects[i])...)
		for j := range findings[id] {
			if err := findings[id][j].FindShift(id, a.reports(ctx, history)); err != nil {
				return nil, err
			}
		}
	}
	return findings, nil
}

// touched returns the findings that still hold, and the signatures to redo. A flat
// signature depends only on the jobs that showed it, but any run bears on a verdict.
func (a *Analyst) touched(ctx context.Context, window StaleWindow, history *History) (Findings, []string, error) {
	tested, err := a.db.TestedSignatures(ctx, window.Period)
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
	redo, err := a.db.SignaturesOf(ctx, history.Touched(slices.Compact(streams)))
	if err != nil {
		return nil, nil, err
	}
	redo = append(redo, window.Signatures...)
	findings := Findings{}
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
func (a *Analyst) joinFindings(ctx context.Context, periods []int) error {
	near, exist, err := a.db.RisesNear(ctx, periods)
	if err != nil {
		return err
	}
	now, err := a.db.NthNewestStart(ctx, presentRuns)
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
			regression, err := a.complete(ctx, rises.Signature, rise, now)
			if err != nil {
				return err
			}
			regressions = append(regressions, regression)
		}
	}
	return a.db.SaveRegressions(ctx, signatures, regressions)
}

// complete makes a regression of a joined rise, with what no window can tell.
func (a *Analyst) complete(ctx context.Context, signature ci.Signature, rise verdict.Rise, now time.Time) (g ci.Regression, err error) {
	if err := a.closeStale(ctx, signature.ID, &rise, now); err != nil || rise.Minor != "" {
		return rise.Regression(signature), err
	}
	if err := a.closeRanges(ctx, signature.ID, &rise); err != nil {
		return g, err
	}
	g = rise.Regression(signature)
	g.Suspects, err = a.ownSuspects(ctx, g)
	return g, err
}
