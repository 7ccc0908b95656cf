package analysis

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Breakdown is the runs of some payloads by job and by cause.
type Breakdown struct {
	Jobs       []JobCell
	Causes     []CauseRate // the commonest first
	MoreCauses int         // rarer ones that are left out
}

// JobCell counts the runs of one job on one payload that got equally far.
type JobCell struct {
	Payload     string
	Job         string // the newest name in its family
	Phase       ci.Phase
	Runs        int
	Failures    int
	Unexplained int // failures without a cause
}

// CauseRate is the rate by payload, in any role, of a signature that was a cause.
type CauseRate struct {
	ID, Title string
	Rate
}

// Breakdown counts the runs of a query's payloads by job, and for at most so many causes.
func (a *Analyst) Breakdown(ctx context.Context, q RateQuery, causes int) (b Breakdown, err error) {
	q.By, q.WithJobs = ByPayload, true
	t, err := a.readRuns(ctx, q)
	if err != nil {
		return b, err
	}
	var failed []int64
	b.Jobs, failed = t.jobCells()
	ids, err := a.db.CommonestCauses(ctx, failed)
	if err != nil || len(ids) == 0 {
		return b, err
	}
	ids, b.MoreCauses = ids[:min(len(ids), causes)], max(0, len(ids)-causes)
	titles, err := a.db.SignatureTitles(ctx, ids)
	if err != nil {
		return b, err
	}
	sightings, err := a.db.SightingsBetween(ctx, ids, t.first, t.last)
	if err != nil {
		return b, err
	}
	subjects := t.bySignature(sightings)
	err = t.count(ctx, slices.Collect(maps.Values(subjects))...)
	for i, id := range ids {
		// A rule may have moved its failures since the causes were ranked.
		subject := cmp.Or(subjects[id], &sightedSubject{})
		b.Causes = append(b.Causes, CauseRate{id, titles[i], subject.rate()})
	}
	return b, err
}

// jobCells also returns the ids of the failed runs among those that it counts.
func (t *runTable) jobCells() (cells []JobCell, failed []int64) {
	newest := map[string]*RunGroup{}
	for i, g := range t.groups {
		if n := newest[g.Family]; g.Key != "" && (n == nil || g.Last.After(n.Last) || g.Last.Equal(n.Last) && g.Job < n.Job) {
			newest[g.Family] = &t.groups[i]
		}
	}
	var places numbering[JobCell]
	for _, g := range t.groups {
		if g.Key == "" {
			continue
		}
		at := places.of(JobCell{Payload: g.Key, Job: newest[g.Family].Job, Phase: g.Phase})
		c := &places.values[at]
		c.Runs += len(g.Runs)
		if g.Failed {
			c.Failures, failed = c.Failures+len(g.Runs), append(failed, g.Runs...)
		}
		if g.Failed && g.LostTo == "" {
			c.Unexplained += len(g.Runs)
		}
	}
	return places.values, failed
}
