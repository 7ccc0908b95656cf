package analysis

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/together"
)

type payloadReads interface {
	// PayloadRuns returns evidence that has only a payload and its runs.
	PayloadRuns(ctx context.Context, tag string) (advice.Evidence, error)
	// Neighbours returns a payload and those around it, without their runs.
	Neighbours(ctx context.Context, tag string) ([]advice.Neighbour, error)
	// RunsOn returns, by payload, the runs of some families, with their failures of some signatures.
	RunsOn(ctx context.Context, tags, families, signatures []string) (map[string][]advice.Run, error)
	// Records returns what is known of each fault's signature around a time, without Executed.
	Records(ctx context.Context, p ci.Payload, faults []advice.Fault, at time.Time) (map[string]advice.Record, error)
	// ReleaseOnsets returns, by signature, when it began in each release around a time, as seen from one release.
	ReleaseOnsets(ctx context.Context, release string, signatures []string, at time.Time) (map[string][]advice.ReleaseOnset, error)
	// MarkExecuted sets each subject's Executed to those of the test sets that hold one of its tests.
	MarkExecuted(ctx context.Context, sets map[int32]bool, subjects []*verdict.Subject) error
	StoredSince(ctx context.Context) (time.Time, error)
}

// Gather completes evidence that has a payload and its runs with what other payloads say of its failures.
func (a *Analyst) Gather(ctx context.Context, e *advice.Evidence) error {
	return a.gather(ctx, e, advice.Weigh(e.Payload, e.Runs).Faults)
}

// Advise says what to do about a payload whose evidence has been gathered.
func (a *Analyst) Advise(ctx context.Context, e advice.Evidence) (advice.Answer, error) {
	rank := a.ranker(ctx)
	answer, err := advice.Give(e, rank)
	if err == nil {
		err = a.noteUnsearched(ctx, answer.Causes)
	}
	if err != nil || answer.Advice != ci.Revert {
		return answer, err
	}
	// Fixes take several queries to find, and they can only hold back a revert.
	e.Records = maps.Clone(e.Records)
	merged := false
	for _, c := range answer.Causes {
		if !c.Open() || c.Weight == 0 {
			continue
		}
		report, err := a.FixReport(ctx, c.Signature.ID, false)
		if err != nil {
			return answer, err
		}
		if _, state, known := report.At(e.Payload.Tag, c.Runs[0].FromPayload); known && state == fix.NotInPayload {
			record := e.Records[c.Signature.ID]
			record.FixMerged, merged = true, true
			e.Records[c.Signature.ID] = record
		}
	}
	if !merged {
		return answer, nil
	}
	return advice.Give(e, rank)
}

// causeOn assesses one signature as the advice on a payload does, or returns nil if the advice does not weigh it.
// If instead is not nil, it takes the place of the stored analysis, and people's conclusions are left out.
func (a *Analyst) causeOn(ctx context.Context, tag, signature string, instead []ci.Regression) (*advice.Cause, error) {
	e, err := a.db.PayloadRuns(ctx, tag)
	if err != nil {
		return nil, err
	}
	faults := slices.DeleteFunc(advice.Weigh(e.Payload, e.Runs).Faults, func(f advice.Fault) bool { return f.Signature.ID != signature })
	if len(faults) == 0 {
		return nil, nil
	}
	if err := a.gather(ctx, &e, faults); err != nil {
		return nil, err
	}
	if instead != nil {
		record := e.Records[signature]
		record.JudgedSince = time.Time{}
		e.Regressions, e.Conclusions, e.Records[signature] = instead, nil, record
	}
	cause, err := e.Assess(faults[0], a.ranker(ctx))
	return &cause, err
}

func (a *Analyst) gather(ctx context.Context, e *advice.Evidence, faults []advice.Fault) (err error) {
	e.Records, e.Now = map[string]advice.Record{}, time.Now()
	var signatures []string
	for _, f := range faults {
		signatures = append(signatures, f.Signature.ID)
	}
	reads := []func() error{
		func() (err error) {
			e.Stream, err = a.db.Neighbours(ctx, e.Payload.Tag)
			return err
		},
		func() (err error) {
			e.Conclusions, err = a.db.Conclusions(ctx, []string{e.Payload.Tag}, signatures)
			return err
		},
	}
	if len(faults) == 0 {
		return together.Do(reads...)
	}
	byStart := func(a, b advice.Run) int { return a.StartedAt.Compare(b.StartedAt) }
	began, ended := slices.MinFunc(e.Runs, byStart).StartedAt, slices.MaxFunc(e.Runs, byStart).StartedAt
	// A range can begin before its first failure, and end after its last.
	around := RegressionFilter{Signatures: signatures, WithEffects: true, Minor: true, Since: began.Add(-advice.Reach), Until: ended.Add(advice.Reach)}
	err = together.Do(append(reads,
		func() error { return a.gatherRecords(ctx, e, faults, began) },
		func() (err error) {
			e.Regressions, err = a.db.Regressions(ctx, around)
			e.Regressions = slices.DeleteFunc(e.Regressions, explainsNoFailure)
			return err
		},
	)...)
	if err != nil {
		return err
	}
	return a.gatherRuns(ctx, e, faults)
}

// gatherRecords reads what is known of each fault around a time, and when those that may be new began in each release.
func (a *Analyst) gatherRecords(ctx context.Context, e *advice.Evidence, faults []advice.Fault, at time.Time) (err error) {
	if e.Records, err = a.db.Records(ctx, e.Payload, faults, at); err != nil {
		return err
	}
	if e.StoredSince, err = a.db.StoredSince(ctx); err != nil {
		return err
	}
	signatures := slices.DeleteFunc(slices.Sorted(maps.Keys(e.Records)), func(id string) bool { return !e.Records[id].MayBeNew(at) })
	if len(signatures) == 0 {
		return nil
	}
	onsets, err := a.db.ReleaseOnsets(ctx, ci.TagOf(e.Payload.Tag).Release, signatures, at)
	for id, found := range onsets {
		record := e.Records[id]
		record.Onsets = found
		e.Records[id] = record
	}
	return err
}

// excused reports whether a regression's suspects are to be dropped: it is an outage, or the
// advice on its first bad payload puts its cause beyond the payloads, and no change to CI stands out.
func (a *Analyst) excused(ctx context.Context, g ci.Regression) (bool, error) {
	if g.Verdict == ci.VerdictOutage {
		return !suspect.StepLeads(g.Suspects), nil
	}
	if g.Signature.ID == "" || g.Verdict != ci.VerdictRegression || len(g.Ranges) == 0 {
		return false, nil
	}
	g.ID = 0
	cause, err := a.causeOn(ctx, g.Ranges[0].FirstBad, g.Signature.ID, []ci.Regression{g})
	return cause != nil && (cause.Standing == advice.Outside || cause.Standing == advice.Infrastructure) && len(cause.Suspects) == 0, err
}

// gatherRuns gives the nearby payloads the runs of the faults' jobs, and notes which executed each fault's tests.
func (a *Analyst) gatherRuns(ctx context.Context, e *advice.Evidence, faults []advice.Fault) error {
	var (
		tags, families, signatures []string
		subjects                   []*verdict.Subject
	)
	for _, n := range e.Stream {
		tags = append(tags, n.Tag)
	}
	for _, f := range faults {
		signatures, subjects = append(signatures, f.Signature.ID), append(subjects, &verdict.Subject{Tests: f.Sighted.Tests})
		families = append(families, e.Records[f.Signature.ID].Families...)
		for _, run := range f.Runs {
			families = append(families, run.Family)
		}
	}
	slices.Sort(families)
	runs, err := a.db.RunsOn(ctx, tags, slices.Compact(families), signatures)
	if err != nil {
		return err
	}
	sets := map[int32]bool{}
	for i, tag := range tags {
		e.Stream[i].Runs = runs[tag]
		for _, run := range runs[tag] {
			sets[run.TestSet] = true
		}
	}
	err = a.db.MarkExecuted(ctx, sets, subjects)
	for i, id := range signatures {
		record := e.Records[id]
		record.Executed = subjects[i].Executed
		e.Records[id] = record
	}
	return err
}
