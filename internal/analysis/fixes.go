package analysis

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/together"
)

const (
	// fixHorizon is how far before its last failure a signature's history is read.
	fixHorizon = 180 * 24 * time.Hour
	// fixMargin is the number of payloads read before the last failure, and after it or the last fix.
	fixMargin = 200
	// revertedSuspects is how many of a regression's suspects count as fixed by a revert.
	revertedSuspects = 10
	// A signature has gone once it has not been seen for goneAfter, even if its jobs have stopped.
	goneAfter = 14 * 24 * time.Hour
	// A signature seen within freshFor has not gone, so its runs need not be counted.
	freshFor = 12 * time.Hour
)

// fixReads supplies what is known of a signature's fixes.
type fixReads interface {
	NamedFixes(ctx context.Context, signature string) ([]NamedFix, error)
	// RelatedBugs returns the keys of a signature's bugs, with all their duplicates and backports.
	RelatedBugs(ctx context.Context, signature string) ([]string, error)
	// PossibleFixes returns, in their streams' order, the pull requests that may be a fix or undo one.
	PossibleFixes(ctx context.Context, signature string, clues fix.Clues, horizon time.Duration) ([]fix.Landed, error)
	// PossibleRevertsVerified returns the changes that may be reverts in the payloads where a fix was verified.
	PossibleRevertsVerified(ctx context.Context, signature string) ([]fix.Landed, error)
	// ChangelogStarts returns the payload that each payload's stored changelog starts from.
	ChangelogStarts(ctx context.Context, payloads []string) (map[string]string, error)
	// UnmergedUntil returns, for those pull requests' URLs of which GitHub has told, the last time at which each had not merged.
	UnmergedUntil(ctx context.Context, urls []string) (map[string]time.Time, error)
	// SameChanges returns, for the other streams of its release that have had all of a payload's changes,
	// the payloads that brought the first and the last of them, as PartlyIn and Payload.
	SameChanges(ctx context.Context, payload string) ([]fix.Fix, error)
	// FailingStreams returns the streams in which a signature showed, the latest to show it first.
	FailingStreams(ctx context.Context, signature string, bySource bool, horizon time.Duration) ([]FailingStream, error)
	// PayloadsAround returns a stream's payloads between two positions and margin more
	// on either side, oldest first and without their runs.
	PayloadsAround(ctx context.Context, stream, first, last string, margin int) ([]fix.Payload, error)
}

// FailingStream says where and when a signature showed in one stream.
type FailingStream struct {
	Name        string
	LastPayload string // the position of the newest payload that showed it
	LastFailure time.Time
	Families    []string // of the jobs that showed it
}

// NamedFix is a person's word that a pull request or a payload fixes a signature.
type NamedFix struct {
	SignatureID string
	Target      string // a pull request's URL or a payload's tag
	Actor       string
}

// FixReport is how the fixes of one signature stand.
type FixReport struct {
	Named []NamedFix
	Fixes []fix.Fix
	// BySource says that the fault follows the version upgraded from, so that the runs are counted towards that.
	BySource bool
	// Streams has the streams in which the signature failed, the latest to fail first.
	Streams []fix.Judgement
}

// At returns the state of the fix in an upgrade from one payload to another, and the
// judgement of its stream. It is not known if the signature never showed in that stream.
func (r FixReport) At(payload, fromPayload string) (j fix.Judgement, state fix.State, known bool) {
	if r.BySource {
		payload = fromPayload
	}
	for _, j := range r.Streams {
		if j.Stream == ci.TagOf(payload).Stream {
			return j, j.At(payload), true
		}
	}
	return j, "", false
}

// FixReport judges the fixes of a signature from what is stored now. Without a fix
// there is nothing to judge, and the runs are read only if withRuns is set.
func (a *Analyst) FixReport(ctx context.Context, signature string, withRuns bool) (FixReport, error) {
	report, streams, judge, err := a.fixJudge(ctx, signature, withRuns)
	if err == nil && len(streams) > 0 {
		report.Streams, err = together.Map(streams, judge)
	}
	if err != nil {
		return report, fmt.Errorf("judge the fixes of signature %s: %w", signature, err)
	}
	return report, nil
}

// A streamJudge says how a signature's fixes stand in one stream.
type streamJudge func(FailingStream) (fix.Judgement, error)

// fixJudge returns a signature's report without its judgements, the streams to judge, and their judge.
func (a *Analyst) fixJudge(ctx context.Context, signature string, withRuns bool) (FixReport, []FailingStream, streamJudge, error) {
	report, err := a.fixesOf(ctx, signature)
	if err != nil {
		return report, nil, nil, err
	}
	streams, err := a.db.FailingStreams(ctx, signature, report.BySource, fixHorizon)
	if err != nil {
		return report, nil, nil, err
	}
	fixes, err := a.datedFixes(ctx, report)
	return report, streams, func(stream FailingStream) (j fix.Judgement, err error) {
		history := fix.History{Stream: stream.Name, Fixes: fixes}
		if withRuns || len(fixes) > 0 {
			history.Payloads, err = a.fixHistory(ctx, signature, stream, report)
		}
		return fix.Judge(history), err
	}, err
}

// fixesOf returns a report without its streams, for which it reads no runs.
func (a *Analyst) fixesOf(ctx context.Context, signature string) (report FixReport, err error) {
	if report.Named, err = a.db.NamedFixes(ctx, signature); err != nil {
		return report, err
	}
	regressions, err := a.db.Regressions(ctx, RegressionFilter{Signatures: []string{signature}, WithEffects: true})
	if err != nil {
		return report, err
	}
	report.BySource = len(regressions) > 0 && regressions[0].Verdict == ci.VerdictSourceVersion
	report.Fixes, err = a.findFixes(ctx, signature, report.Named, regressions)
	return report, err
}

func (a *Analyst) findFixes(ctx context.Context, signature string, named []NamedFix, regressions []ci.Regression) (fixes []fix.Fix, err error) {
	var clues fix.Clues
	for _, f := range named {
		clues.Named = append(clues.Named, f.Target)
	}
	for i, r := range regressions {
		for _, s := range r.Suspects[:min(len(r.Suspects), revertedSuspects)] {
			clues.Suspects = append(clues.Suspects, s.Change)
			if i == len(regressions)-1 { // the earliest; a failed fix may well be a suspect of a later one
				clues.Culprits = append(clues.Culprits, s.URL)
			}
		}
	}
	if clues.Bugs, err = a.db.RelatedBugs(ctx, signature); err != nil {
		return nil, err
	}
	if len(clues.Bugs)+len(clues.Named)+len(clues.Suspects) > 0 {
		changes, err := a.db.PossibleFixes(ctx, signature, clues, fixHorizon)
		if err != nil {
			return nil, err
		}
		if fixes = fix.Find(clues, changes); len(fixes) > 0 {
			return a.withSisterStreams(ctx, fixes)
		}
	}
	// A verified revert stays the fix after later runs have changed the verdict, and
	// with it the suspects. Otherwise the fault could come back unnoticed.
	changes, err := a.db.PossibleRevertsVerified(ctx, signature)
	for _, c := range changes {
		if suspect.IsRevert(c.Change) {
			fixes = append(fixes, fix.Fix{Landed: c, Reason: "it is a revert in the payload that was verified as fixed"})
		}
	}
	return fixes, err
}

// withSisterStreams follows each payload that a person named into the streams that have no fix of their
// own. Whichever of its changes is the fix, a payload that has had them all holds it.
func (a *Analyst) withSisterStreams(ctx context.Context, fixes []fix.Fix) ([]fix.Fix, error) {
	for _, named := range fixes {
		if named.URL != "" {
			continue
		}
		sisters, err := a.db.SameChanges(ctx, named.Payload)
		if err != nil {
			return nil, err
		}
		for _, f := range sisters {
			if !slices.ContainsFunc(fixes, func(own fix.Fix) bool { return ci.TagOf(own.Payload).Stream == ci.TagOf(f.Payload).Stream }) {
				f.Reason = "it has had every change of " + named.Payload + ", which a person named"
				fixes = append(fixes, f)
			}
		}
	}
	return fixes, nil
}

// datedFixes returns the fixes, and the named pull requests that no changelog may list, each with
// a time before which it did not exist. That tells which payloads of other streams lack it.
func (a *Analyst) datedFixes(ctx context.Context, report FixReport) ([]fix.Fix, error) {
	fixes := slices.Clone(report.Fixes)
	for _, named := range report.Named {
		if _, isPayload := ci.ParseTag(named.Target); !isPayload {
			fixes = append(fixes, fix.Fix{Landed: fix.Landed{Change: ci.Change{URL: named.Target}}})
		}
	}
	if len(fixes) == 0 {
		return nil, nil
	}
	var payloads, urls []string
	for _, f := range fixes {
		payloads, urls = append(payloads, f.Payload), append(urls, f.URL)
	}
	starts, err := a.db.ChangelogStarts(ctx, payloads)
	if err != nil {
		return nil, err
	}
	unmerged, err := a.db.UnmergedUntil(ctx, urls)
	for i, f := range fixes {
		if fixes[i].NotBefore = unmerged[f.URL]; fixes[i].NotBefore.IsZero() {
			fixes[i].NotBefore = fix.MergedAfter(starts[f.Payload])
		}
	}
	return fixes, err
}

// HasFix reports whether a signature has a fix that had reached a payload's stream by that payload.
func (a *Analyst) HasFix(ctx context.Context, signature, payload string) (bool, error) {
	report, err := a.fixesOf(ctx, signature)
	at := ci.TagOf(payload)
	return slices.ContainsFunc(report.Fixes, func(f fix.Fix) bool {
		return ci.TagOf(f.Payload).Stream == at.Stream && ci.TagOf(f.Payload).Order <= at.Order
	}), err
}

// fixHistory counts only the jobs that have shown the signature: a thousand clean
// runs on another platform verify nothing.
func (a *Analyst) fixHistory(ctx context.Context, signature string, stream FailingStream, report FixReport) ([]fix.Payload, error) {
	last := stream.LastPayload
	for _, f := range report.Fixes {
		if tag := ci.TagOf(f.Payload); tag.Stream == stream.Name {
			last = max(last, tag.Order)
		}
	}
	payloads, err := a.db.PayloadsAround(ctx, stream.Name, stream.LastPayload, last, fixMargin)
	if err != nil {
		return nil, err
	}
	q := RateQuery{Scope: Scope{Families: stream.Families, Since: stream.LastFailure.Add(-fixHorizon)}, By: ByPayload, OnlyPayloads: true}
	if report.BySource {
		q.By = BySource
	}
	byTag := map[string]*fix.Payload{}
	for i, p := range payloads {
		q.Payloads, byTag[p.Tag] = append(q.Payloads, p.Tag), &payloads[i]
	}
	t, err := a.readRuns(ctx, q)
	if err != nil {
		return nil, err
	}
	subject, err := t.signature(ctx, signature)
	for _, c := range subject.cells {
		if p := byTag[c.key]; c.Runs > 0 {
			p.Runs, p.Failures, p.LastRun = c.Runs, c.Flaked+c.Failed, time.UnixMicro(c.lastRun)
		}
	}
	return payloads, err
}

// StillFailing returns the streams in which a signature has not stopped and no fix awaits clean runs.
// It was last seen at one time, and the newest run started at another.
func (a *Analyst) StillFailing(ctx context.Context, signature string, lastSeen, newest time.Time) ([]fix.Judgement, error) {
	if newest.Sub(lastSeen) > goneAfter {
		return nil, nil
	}
	report, err := a.FixReport(ctx, signature, true)
	return slices.DeleteFunc(report.Streams, func(j fix.Judgement) bool { return j.State == fix.Waiting || stopped(j, newest) }), err
}

// Gone reports whether a signature has stopped in every stream, with a known fix or without.
func (a *Analyst) Gone(ctx context.Context, signature string, lastSeen, newest time.Time) (bool, error) {
	if quiet := newest.Sub(lastSeen); quiet < freshFor || quiet > goneAfter {
		return quiet > goneAfter, nil
	}
	_, streams, judge, err := a.fixJudge(ctx, signature, true)
	if err != nil {
		return false, err
	}
	for _, stream := range streams {
		if j, err := judge(stream); err != nil || !stopped(j, newest) {
			return false, err
		}
	}
	// Without a stream, as when only presubmits show it, no clean runs can speak for it.
	return len(streams) > 0, nil
}

func stopped(j fix.Judgement, newest time.Time) bool {
	return newest.Sub(j.LastFailing().LastRun) > goneAfter || j.Gone()
}
