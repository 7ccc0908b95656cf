package ingest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/store"
)

const (
	// A run gets its id before it uploads a file, so it can appear behind newer runs. Prow gives it up after 48 hours.
	listingOverlap = 48 * time.Hour
	// sampleSize is the least number of a job's recent passing runs whose logs are kept.
	sampleSize = 3
)

func (in *Ingester) bucketSource() string { return "gs://" + in.opts.Bucket }

// collectRuns queues the runs that are new or unfinished, and waits until they are stored or set aside.
func (p *pass) collectRuns(ctx context.Context) error {
	leftovers, err := p.store.QueueLeftovers(ctx, store.Leftovers{SetAsideFor: p.setAsideFor, FirstBuildID: prow.BuildIDAt(p.since)}, p.enqueueRuns)
	if err != nil {
		return err
	}
	unsettled, err := p.store.QueueUnsettled(ctx, p.enqueueRuns)
	if err != nil {
		return err
	}
	p.update(func(s *Summary) { s.Reread = leftovers + unsettled })

	var upstream setbacks
	if err := p.discover(ctx, &upstream); err != nil {
		return err
	}
	p.enter(Reading)
	if err := p.drain(ctx); err != nil {
		return err
	}
	if len(upstream.errs) == 0 {
		if err := p.topUpSamples(ctx); err != nil {
			return err
		}
	}
	backlog, err := p.store.Backlog(ctx)
	if err != nil {
		return err
	}
	p.update(func(s *Summary) { s.SetAside, s.Unstored = backlog.Troubled, backlog.SetAside })
	return p.recordSource(ctx, store.BucketSource, p.bucketSource(), &upstream)
}

func (p *pass) discover(ctx context.Context, upstream *setbacks) error {
	folders, err := p.bucket.Jobs(ctx, p.jobs)
	if err != nil {
		upstream.add(err)
		return nil
	}
	p.update(func(s *Summary) { s.Jobs = len(folders) })
	if len(folders) == 0 {
		p.warn(fmt.Errorf("no job in %s matches the pattern of jobs, which must match the whole name", p.bucketSource()))
	}
	cursors, err := p.store.Cursors(ctx, p.opts.Bucket)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(p.opts.Workers)
	for _, folder := range folders {
		group.Go(func() error { return p.discoverJob(ctx, folder, cursors, upstream) })
	}
	return group.Wait()
}

func (p *pass) discoverJob(ctx context.Context, folder prow.JobFolder, cursors map[string]store.Cursor, upstream *setbacks) error {
	name := "logs/" + folder.Name
	if folder.Presubmit {
		name = "pr-logs/directory/" + folder.Name
	}
	before, known := cursors[name]
	cursor, from := store.Cursor{Folder: name, From: p.since, Until: p.since}, p.since
	if known && !p.since.Before(before.From) && !p.since.After(before.Until) {
		cursor, from = before, later(p.since, before.Until.Add(-listingOverlap))
	}

	listed, err := p.bucket.Runs(ctx, folder, from)
	if err != nil {
		upstream.add(err)
		return nil
	}
	if len(listed) == 0 {
		return nil
	}
	unseen, err := p.store.UnseenRuns(ctx, listed, p.since)
	if err != nil {
		return err
	}
	wanted, err := p.bucket.DropOlder(ctx, slices.Clone(unseen), p.since)
	if err != nil {
		upstream.add(err)
		return nil
	}
	if err := p.queueNew(ctx, unseen, wanted); err != nil {
		return err
	}

	// The cursor advances to the newest run, not to the clock, which may be wrong. An id from the future is ignored.
	if newest, ok := prow.BuildTime(listed[len(listed)-1].BuildID); ok && newest.Before(time.Now().Add(time.Hour)) {
		cursor.Until = later(cursor.Until, newest)
	}
	if known && cursor.From.Equal(before.From) && cursor.Until.Equal(before.Until) {
		return nil
	}
	return p.store.SaveCursor(ctx, p.opts.Bucket, cursor)
}

// queueNew queues the wanted runs, and records the other unseen ones as too old.
func (p *pass) queueNew(ctx context.Context, unseen, wanted []ci.Location) error {
	if len(wanted) < len(unseen) {
		keep := make(map[ci.RunKey]bool, len(wanted))
		for _, run := range wanted {
			keep[run.RunKey] = true
		}
		tooOld := slices.DeleteFunc(unseen, func(run ci.Location) bool { return keep[run.RunKey] })
		if err := p.store.RecordTooOld(ctx, tooOld, p.since); err != nil {
			return err
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	n, err := p.store.QueueNew(ctx, wanted, p.enqueueRuns)
	p.update(func(s *Summary) { s.NewRuns += n })
	return err
}

// drain waits until no worker, in any process, has a run left to read.
func (p *pass) drain(ctx context.Context) error {
	return retry(ctx, drainInterval, func() error {
		open, err := p.store.OpenJobs(ctx, p.runQueue)
		if err != nil {
			return backoff.Permanent(err)
		}
		p.update(func(s *Summary) { s.Waiting = open })
		if open == 0 {
			return ctx.Err()
		}
		// A long queue is counted less often: counting it costs more, and its end is further off.
		return &backoff.RetryAfterError{Duration: drainInterval + time.Duration(open)*100*time.Microsecond}
	})
}

// topUpSamples reads a few passing runs again with their logs, for jobs with too few runs in the random sample.
func (p *pass) topUpSamples(ctx context.Context) error {
	runs, err := p.store.MissingSamples(ctx, sampleSize)
	if err != nil || len(runs) == 0 {
		return err
	}
	if _, err := p.queue.InsertMany(ctx, p.runJobs(runs, true)); err != nil {
		return fmt.Errorf("queue sample runs: %w", err)
	}
	return p.drain(ctx)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
