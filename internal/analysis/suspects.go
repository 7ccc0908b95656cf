package analysis

import (
	"context"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

type suspectReads interface {
	// FirstFailures returns the excerpt, the tests and the jobs of a regression's first failures.
	FirstFailures(ctx context.Context, g ci.Regression) (suspect.Evidence, error)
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

// Suspects ranks the changes in a regression's ranges. An outage has none. The regression
// need not be stored, and its signature has no id when a test, a job or a search was bisected.
func (a *Analyst) Suspects(ctx context.Context, g ci.Regression) ([]ci.Suspect, error) {
	return a.newRanker().rank(ctx, g, suspect.Evidence{})
}

// A ranker loads the evidence on suspects. It reads each changelog once, since a payload's causes share their ranges.
type ranker struct {
	db         Reads
	changelogs map[string]*Changelog // by payload; nil if none lists its changes
}

func (a *Analyst) newRanker() ranker { return ranker{a.db, map[string]*Changelog{}} }

// rank uses fallback where no failure of the regression is stored, as for a job that is not followed.
func (r ranker) rank(ctx context.Context, g ci.Regression, fallback suspect.Evidence) ([]ci.Suspect, error) {
	if len(g.Ranges) == 0 {
		return nil, nil
	}
	e, err := r.db.FirstFailures(ctx, g)
	if err != nil {
		return nil, err
	}
	if len(e.Jobs) == 0 {
		e = fallback
	}
	e.Signature = g.Signature
	for _, rng := range g.Ranges {
		if err := r.readChangelogs(ctx, rng); err != nil {
			return nil, err
		}
		stream := suspect.Stream{Name: rng.Stream, Payloads: r.onsets(rng, g.Tentative())}
		if rng.FixedIn != "" {
			if stream.Fix, err = r.db.ChangesAround(ctx, rng.FixedIn); err != nil {
				return nil, err
			}
		}
		e.Streams = append(e.Streams, stream)
	}
	if e.Sightings, err = r.db.SightingsBefore(ctx, []string{g.Signature.ID}, g.BeganAt, weighedSightings); err != nil {
		return nil, err
	}
	e.Chance = g.Chance
	return suspect.Rank(e), nil
}

func (r ranker) readChangelogs(ctx context.Context, rng ci.Range) error {
	var unread []string
	for _, onset := range rng.Onset {
		if _, read := r.changelogs[onset.Payload]; !read {
			unread, r.changelogs[onset.Payload] = append(unread, onset.Payload), nil
		}
	}
	if len(unread) == 0 {
		return nil
	}
	found, err := r.db.Changelogs(ctx, unread)
	for i, log := range found {
		for _, tag := range log.Payloads {
			r.changelogs[tag] = &found[i]
		}
	}
	return err
}

// onsets gives each changelog the probability that one of its changes brought the fault.
// The first entry holds the rest: the probability that no stored changelog lists the culprit.
func (r ranker) onsets(rng ci.Range, tentative bool) []suspect.Payload {
	payloads, place, inside := []suspect.Payload{{}}, map[*Changelog]int{}, rng.Candidates()
	for i, onset := range rng.Onset {
		log, listed := r.changelogs[onset.Payload], 1.0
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
