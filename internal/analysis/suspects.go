package analysis

import (
	"context"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

type suspectReads interface {
	// FirstFailures returns the excerpt, the tests and the jobs of a regression's first failures.
	FirstFailures(ctx context.Context, g ci.Regression) (suspect.Evidence, error)
	// UnexplainedRun returns the id of a failed run of some jobs on a payload that has no cause, or zero.
	UnexplainedRun(ctx context.Context, jobs []string, tag string) (int64, error)
	// Changelogs returns, for each of the payloads, its own changelog or else the next one that is stored.
	Changelogs(ctx context.Context, tags []string) ([]Changelog, error)
	// ChangesAround returns the changes of a payload and of the one on either side.
	ChangesAround(ctx context.Context, tag string) ([]ci.Change, error)
	SightingsBefore(ctx context.Context, signatures []string, before time.Time, limit int) ([]ci.Sighting, error)
}

// Changelog is a stored changelog, with the payloads whose changes it lists.
type Changelog struct {
	From string
	// Payloads end with the changelog's own. Any others were pruned before their changelogs could be read.
	Payloads []string
	Changes  []ci.Change
}

// weighedSightings bounds the earlier runs that are weighed for one regression.
const weighedSightings = 50

// Suspects ranks the changes in a regression's ranges. An outage has none unless a change to CI stands out, nor has
// a cause that the advice puts outside. The regression need not be stored, and its signature has no id when a test, a job or a search was bisected.
func (a *Analyst) Suspects(ctx context.Context, g ci.Regression) (_ []ci.Suspect, err error) {
	if g.Suspects, err = a.ownSuspects(ctx, g); err != nil {
		return nil, err
	}
	heeded := []ci.Regression{g}
	err = a.Heed(ctx, heeded)
	return heeded[0].Suspects, err
}

// ownSuspects is Suspects without people's conclusions.
func (a *Analyst) ownSuspects(ctx context.Context, g ci.Regression) (_ []ci.Suspect, err error) {
	if g.Suspects, err = a.ranker(ctx)(g, suspect.Evidence{}); err != nil || len(g.Suspects) == 0 {
		return nil, err
	}
	if excused, err := a.excused(ctx, g); err != nil || excused {
		return nil, err
	}
	return g.Suspects, nil
}

// changelogs holds those that have been read, by payload. It has nil for a payload whose changes none lists.
type changelogs map[string]*Changelog

// A ranking reads each changelog and each diff once, since a payload's causes share their ranges.
type ranking struct {
	diffReader
	logs changelogs
}

func (a *Analyst) newRanking() ranking { return ranking{a.diffReader(), changelogs{}} }

func (a *Analyst) ranker(ctx context.Context) advice.Ranker {
	r := a.newRanking()
	return func(g ci.Regression, seen suspect.Evidence) ([]ci.Suspect, error) {
		e, err := r.evidence(ctx, g, seen)
		return suspect.Rank(e), err
	}
}

// evidence uses fallback where no failure of the regression is stored, as for a job that is not followed.
func (r ranking) evidence(ctx context.Context, g ci.Regression, fallback suspect.Evidence) (e suspect.Evidence, err error) {
	step, err := r.failedStep(ctx, g)
	if err != nil || len(g.Ranges)+len(step.Changes) == 0 {
		return suspect.Evidence{Step: step}, err
	}
	if e, err = r.db.FirstFailures(ctx, g); err != nil {
		return e, err
	}
	if len(e.Jobs) == 0 {
		e = fallback
	}
	e.Signature, e.Chance, e.Step = g.Signature, g.Chance, step
	if err := r.addLastWords(ctx, &e, g); err != nil {
		return e, err
	}
	if err := r.readChangelogs(ctx, r.logs, g.Ranges); err != nil {
		return e, err
	}
	for _, rng := range g.Ranges {
		stream := suspect.Stream{Name: rng.Stream, Payloads: r.logs.onsets(rng, g.Tentative())}
		if rng.FixedIn != "" {
			if stream.Fix, err = r.db.ChangesAround(ctx, rng.FixedIn); err != nil {
				return e, err
			}
		}
		e.Streams = append(e.Streams, stream)
	}
	if e.Sightings, err = r.db.SightingsBefore(ctx, []string{g.Signature.ID}, g.BeganAt, weighedSightings); err != nil {
		return e, err
	}
	err = r.addDiffs(ctx, &e, append(pullsIn(e.Streams), step.Pulls()...))
	return e, err
}

// addLastWords completes, from its run's log, the excerpt of a failure that is no test's, or of a run that is unexplained.
func (r ranking) addLastWords(ctx context.Context, e *suspect.Evidence, g ci.Regression) (err error) {
	if len(e.Tests) > 0 {
		return nil
	}
	if e.Excerpt == "" && len(g.Ranges) > 0 {
		if e.RunID, err = r.db.UnexplainedRun(ctx, e.Jobs, g.Ranges[0].FirstBad); err != nil {
			return err
		}
	}
	logs, _, err := r.db.Printed(ctx, e.RunID, "")
	e.Excerpt = suspect.WithLastWords(e.Excerpt, logs)
	return err
}

func (a *Analyst) readChangelogs(ctx context.Context, logs changelogs, ranges []ci.Range) error {
	var unread []string
	for _, rng := range ranges {
		for _, onset := range rng.Onset {
			if _, read := logs[onset.Payload]; !read {
				unread, logs[onset.Payload] = append(unread, onset.Payload), nil
			}
		}
	}
	if len(unread) == 0 {
		return nil
	}
	found, err := a.db.Changelogs(ctx, unread)
	for i, log := range found {
		for _, tag := range log.Payloads {
			logs[tag] = &found[i]
		}
	}
	return err
}

// onsets gives each changelog the probability that one of its changes brought the fault.
// The first entry holds the rest: the probability that no stored changelog lists the culprit.
func (logs changelogs) onsets(rng ci.Range, tentative bool) []suspect.Payload {
	payloads, place, inside := []suspect.Payload{{}}, map[*Changelog]int{}, rng.Candidates()
	for i, onset := range rng.Onset {
		log, listed := logs[onset.Payload], 1.0
		switch standsForEarlier := i == 0 && rng.LastGood == ""; {
		case log == nil:
			listed = 0
		case standsForEarlier && tentative && len(rng.Onset) == 1:
			listed = 0.5 // nothing earlier is known, so its changes are all that there is to look at
		case standsForEarlier:
			listed = 0
		case len(log.Payloads) > 1:
			listed = log.shareIn(inside)
		}
		payloads[0].Probability += onset.Probability * (1 - listed)
		if listed == 0 {
			continue
		}
		if place[log] == 0 {
			p := suspect.Payload{Tag: log.Payloads[len(log.Payloads)-1], Known: true, Changes: log.Changes}
			if len(log.Payloads) > 1 {
				p.After = log.From
			}
			place[log], payloads = len(payloads), append(payloads, p)
		}
		payloads[place[log]].Probability += onset.Probability * listed
	}
	return payloads
}

// shareIn returns the share of the changelog's payloads that lie in a range, which
// is the probability that any one of its changes came inside that range.
func (c *Changelog) shareIn(inside []ci.Onset) float64 {
	n := 0.0
	for _, onset := range inside {
		if slices.Contains(c.Payloads, onset.Payload) {
			n++
		}
	}
	return n / float64(len(c.Payloads))
}
