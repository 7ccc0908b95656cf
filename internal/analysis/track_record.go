package analysis

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// trackReads are the reads and the writes of the track record.
type trackReads interface {
	// EndedPayloads returns the accepted and rejected payloads built since a time that have a stored run and no kept advice.
	EndedPayloads(ctx context.Context, builtSince time.Time) ([]EndedPayload, error)
	// KeepAdvice stores advice, unless some is kept for its payload already.
	KeepAdvice(ctx context.Context, k advice.Kept) error
	// KeptAdvice returns, newest first, the advice on one payload or on all that was kept in a span. Zero times leave the span open.
	KeptAdvice(ctx context.Context, tag string, since, until time.Time) ([]advice.Kept, error)
	SaveCures(ctx context.Context, tag string, cures []advice.Cure) error
	// RevertsAfter returns the later changes in a payload's stream that may be reverts, and
	// the changes to the same repositories that came from an earlier payload up to this one.
	RevertsAfter(ctx context.Context, tag, from string) ([]fix.Landed, error)
	// DecidedPayloads returns the payloads on which a person confirmed a suspect or declared an outage.
	DecidedPayloads(ctx context.Context) ([]string, error)
}

// EndedPayload is a payload that the release controller has accepted or rejected.
type EndedPayload struct {
	Tag string
	// EndedAt is when its last stored blocking run finished or, without one, when it was built. Its verdict came no earlier.
	EndedAt time.Time
	Unread  bool // its changelog, or one of its blocking runs, waits to be read
}

const (
	// hindsight is how long after a payload's verdict its advice is still kept. Later advice would know the next payloads.
	hindsight = 3 * time.Hour
	// keepPatience is how long keeping the advice waits for what is still to be read.
	keepPatience = time.Hour
	// curedCauses is for how many of a payload's causes a revert is looked for.
	curedCauses = 5
)

// KeepAdvice stores the advice on the payloads that have just had their verdict. It leaves out a backfill's older ones.
func (a *Analyst) KeepAdvice(ctx context.Context, now time.Time) error {
	ended, err := a.db.EndedPayloads(ctx, now.Add(-advice.LongestTesting))
	if err != nil {
		return err
	}
	for _, p := range ended {
		if age := now.Sub(p.EndedAt); age > hindsight || p.Unread && age < keepPatience {
			continue
		}
		e, answer, err := a.AdviceOn(ctx, p.Tag)
		if err != nil {
			return err
		}
		e.Now = now
		if err := a.db.KeepAdvice(ctx, e.Keep(answer)); err != nil {
			return err
		}
	}
	return nil
}

// FindCures stores, with recently kept advice, the reverts that have ended its causes.
func (a *Analyst) FindCures(ctx context.Context, now time.Time) error {
	kept, err := a.db.KeptAdvice(ctx, "", now.Add(-advice.Reach), time.Time{})
	if err != nil {
		return err
	}
	for _, k := range kept {
		cures := slices.Clone(k.Cures)
		for _, cause := range k.Causes[:min(len(k.Causes), curedCauses)] {
			if cause.Signature == "" || slices.ContainsFunc(cures, func(c advice.Cure) bool { return c.Signature == cause.Signature }) {
				continue
			}
			found, err := a.curesOf(ctx, k.Payload, cause)
			if err != nil {
				return err
			}
			if len(found) == 1 { // of two changes that were reverted together, either may be innocent
				cures = append(cures, found[0])
			}
		}
		if len(cures) > len(k.Cures) {
			if err := a.db.SaveCures(ctx, k.Payload, cures); err != nil {
				return err
			}
		}
	}
	return nil
}

// curesOf returns each change in a cause's range whose revert was a verified fix. It looks
// at all of them and not only at the suspects, or it would find only the advice that was right.
func (a *Analyst) curesOf(ctx context.Context, tag string, cause advice.KeptCause) (cures []advice.Cure, err error) {
	changes, err := a.db.RevertsAfter(ctx, tag, cause.From)
	if err != nil {
		return nil, err
	}
	later := func(c fix.Landed) bool { return ci.TagOrder(c.Payload) > ci.TagOrder(tag) }
	for _, c := range changes {
		at := slices.IndexFunc(changes, func(revert fix.Landed) bool { return later(revert) && suspect.Reverts(revert.Change, c.Change) })
		if later(c) || at < 0 || slices.ContainsFunc(cures, func(cure advice.Cure) bool { return cure.Culprit.URL == c.URL }) {
			continue
		}
		ended, err := a.endedWith(ctx, cause.Signature, fix.Fix{Landed: changes[at]})
		if err != nil {
			return nil, err
		}
		if ended {
			cures = append(cures, advice.Cure{Signature: cause.Signature, Culprit: ci.Suspect{Change: c.Change, Payload: c.Payload}, Payload: changes[at].Payload})
		}
	}
	return cures, nil
}

// endedWith reports whether a signature lasted until a fix came, and enough clean runs have followed.
func (a *Analyst) endedWith(ctx context.Context, signature string, f fix.Fix) (bool, error) {
	streams, err := a.db.FailingStreams(ctx, signature, false, fixHorizon)
	at := slices.IndexFunc(streams, func(s FailingStream) bool { return s.Name == ci.TagOf(f.Payload).Stream })
	if err != nil || at < 0 {
		return false, err
	}
	history := fix.History{Stream: streams[at].Name, Fixes: []fix.Fix{f}}
	if history.Payloads, err = a.fixHistory(ctx, signature, streams[at], FixReport{Fixes: history.Fixes}); err != nil {
		return false, err
	}
	for _, p := range slices.Backward(history.Payloads) {
		if p.Runs > 0 && ci.TagOrder(p.Tag) < ci.TagOrder(f.Payload) {
			return p.Failures > 0 && fix.Judge(history).At(f.Payload) == fix.Fixed, nil
		}
	}
	return false, nil
}

// TrackRecord scores, newest first, the advice that was kept in a span of time. Zero times leave the span open.
func (a *Analyst) TrackRecord(ctx context.Context, since, until time.Time) ([]advice.Score, error) {
	kept, err := a.db.KeptAdvice(ctx, "", since, until)
	if err != nil {
		return nil, err
	}
	return a.score(ctx, slices.DeleteFunc(kept, advice.Kept.Trivial))
}

// ScoreOf scores the advice that was kept on a payload. It returns nil if none was.
func (a *Analyst) ScoreOf(ctx context.Context, tag string) (*advice.Score, error) {
	kept, err := a.db.KeptAdvice(ctx, tag, time.Time{}, time.Time{})
	if err != nil || len(kept) == 0 {
		return nil, err
	}
	scores, err := a.score(ctx, kept)
	if err != nil {
		return nil, err
	}
	return &scores[0], nil
}

func (a *Analyst) score(ctx context.Context, kept []advice.Kept) ([]advice.Score, error) {
	var tags, signatures []string
	for _, k := range kept {
		tags = append(tags, k.Payload)
		for _, cause := range k.Causes {
			signatures = append(signatures, cause.Signature)
		}
	}
	all, err := a.db.Conclusions(ctx, tags, signatures)
	if err != nil {
		return nil, err
	}
	scores := make([]advice.Score, len(kept))
	for i, k := range kept {
		holding := map[string][]ci.Conclusion{}
		for _, cause := range k.Causes {
			if holding[cause.Signature], err = a.holdingFor(ctx, k, cause, all); err != nil {
				return nil, err
			}
		}
		scores[i] = k.Score(holding)
	}
	return scores, nil
}

// holdingFor returns the conclusions that hold for a kept cause. Only an assessment tells
// whether another payload had the same regression, so one is made if a conclusion there could matter.
func (a *Analyst) holdingFor(ctx context.Context, k advice.Kept, cause advice.KeptCause, all []ci.Conclusion) ([]ci.Conclusion, error) {
	mayReach := func(c ci.Conclusion) bool {
		return c.Kind != ci.LeaveNote && c.Payload != k.Payload && slices.Contains(c.Signatures, cause.Signature) && c.FailedAt.Sub(k.At).Abs() < advice.Reach
	}
	if !k.Aided && slices.ContainsFunc(all, mayReach) {
		assessed, err := a.causeOn(ctx, k.Payload, cause.Signature, nil)
		if err != nil {
			return nil, err
		}
		if assessed != nil {
			return assessed.Conclusions, nil
		}
	}
	return k.DrawnOn(cause, all), nil
}

// SettledCases returns a case for each culprit that a person confirmed or a revert proved, and for each
// regression that a person declared an outage. It reads the failures anew, so their runs must still be stored.
func (a *Analyst) SettledCases(ctx context.Context) (cases []suspect.CaseLine, err error) {
	tags, err := a.db.DecidedPayloads(ctx)
	if err != nil {
		return nil, err
	}
	kept, err := a.db.KeptAdvice(ctx, "", time.Time{}, time.Time{})
	if err != nil {
		return nil, err
	}
	settled := map[string]advice.Kept{}
	for _, tag := range tags {
		settled[tag] = advice.Kept{}
	}
	for _, k := range kept {
		if len(k.Cures) > 0 {
			settled[k.Payload] = k
		}
	}
	// One culprit fails many payloads. Counted for each, it would be tested on what was fitted to itself.
	taken := map[string]bool{}
	for _, tag := range slices.Sorted(maps.Keys(settled)) {
		e, answer, err := a.AdviceOn(ctx, tag)
		if err != nil {
			return nil, err
		}
		for _, cause := range answer.Causes {
			culprit, known := settled[tag].Culprit(cause)
			g, seen := e.Rise(cause)
			key := g.Ranges[0].FirstBad
			if culprit != nil {
				key = culprit.URL
			}
			// A case names its culprit by URL, and has no place for the step of CI that failed.
			if !known || key == "" || taken[key] || culprit != nil && culprit.Repo == ci.StepRepo {
				continue
			}
			line, err := a.caseLine(ctx, g, seen, culprit)
			if err != nil {
				return nil, err
			}
			if len(line.Changes) > 0 && (line.Text != "" || len(line.Tests) > 0) {
				cases, taken[key] = append(cases, line), true
			}
		}
	}
	return cases, nil
}

func (a *Analyst) caseLine(ctx context.Context, g ci.Regression, seen suspect.Evidence, culprit *ci.Suspect) (line suspect.CaseLine, err error) {
	e, err := a.newRanking().evidence(ctx, g, seen)
	if err != nil {
		return line, err
	}
	logs, effects, err := a.db.Printed(ctx, e.RunID, e.Signature.ID)
	if err != nil {
		return line, err
	}
	line = suspect.CaseLine{Tests: e.Tests, Text: e.Excerpt, Around: suspect.Around(e.Excerpt, logs, effects), Source: e.Source, Jobs: e.Jobs}
	changes := map[string]ci.Change{}
	if culprit != nil {
		line.Culprit, changes[suspect.Key(culprit.Change)] = culprit.URL, culprit.Change
	}
	for _, stream := range e.Streams {
		for _, payload := range stream.Payloads {
			for _, c := range payload.Changes {
				changes[suspect.Key(c)] = c
			}
		}
	}
	keys := slices.Sorted(maps.Keys(changes))
	diffs, err := a.db.Diffs(ctx, keys) // a pull request's key is its URL
	for _, key := range keys {
		change := suspect.CaseChange{Change: changes[key]}
		if digest, read := diffs[key]; read {
			change.Digest = &digest
		}
		line.Changes = append(line.Changes, change)
	}
	return line, err
}
