package ingest

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/flaketrail/flaketrail/store"
)

const (
	// sampleSize is the least number of a job's recent passing runs whose logs are kept.
	sampleSize = 3
	// catchUpPause is the least time between two analyses while a backfill is read.
	catchUpPause = 30 * time.Second
)

// drain waits until no worker, in any process, has a run left to read. Meanwhile it analyses those that are stored.
func (p *pass) drain(ctx context.Context) error {
	nextCatchUp, recorded, read := time.Now().Add(catchUpPause), -1, 0
	return retry(ctx, drainInterval, func() error {
		open, err := p.store.OpenJobs(ctx, p.runQueue)
		if err != nil {
			return backoff.Permanent(err)
		}
		var found int
		p.update(func(s *Summary) { s.Waiting, found = open, s.NewRuns+s.Reread })
		if open == 0 {
			return backoff.Permanent(p.store.RecordRunsFound(ctx, 0))
		}
		if found != recorded {
			recorded, err = found, p.store.RecordRunsFound(ctx, found)
		}
		if began := time.Now(); err == nil && began.After(nextCatchUp) {
			err = p.reportProgress(ctx, read, found-open, found)
			read = max(read, found-open)
			// The analysis takes at most a fifth of a backfill's time.
			nextCatchUp = time.Now().Add(max(catchUpPause, 4*time.Since(began)))
		}
		if err != nil {
			return backoff.Permanent(err)
		}
		// A long queue is counted less often: counting it costs more, and its end is further off.
		return &backoff.RetryAfterError{Duration: drainInterval + time.Duration(open)*100*time.Microsecond}
	})
}

// reportProgress makes what a backfill has stored so far useful, given how many runs it had read the last time and has now.
func (p *pass) reportProgress(ctx context.Context, before, read, found int) error {
	if err := p.catchUp(ctx); err != nil || read <= before {
		return err
	}
	p.log.Info("reading runs", "read", read, "of", found)
	// The bucket answers, whatever silence was reported.
	if err := p.store.RecordSource(ctx, store.BucketSource, p.bucketSource(), nil); err != nil || before > 0 {
		return err
	}
	// The suspects of the newest rejections need not wait for the end.
	defer p.enter(Reading)
	return p.readPulls(ctx, briefDiffBudget)
}

// catchUp acts on the runs that are stored so far: it asks for their streams' changelogs and their members, and analyses them.
func (p *pass) catchUp(ctx context.Context) error {
	p.changelogs.wake()
	if _, err := p.queueBlocking(ctx); err != nil {
		return err
	}
	return p.Analyse(ctx)
}

// readMembers reads the members of the aggregators that were stored last.
func (p *pass) readMembers(ctx context.Context) error {
	if n, err := p.queueBlocking(ctx); err != nil || n == 0 {
		return err
	}
	return p.drain(ctx)
}

// topUpSamples reads a few passing runs again with their logs, for jobs with too few runs in the random sample.
func (p *pass) topUpSamples(ctx context.Context, lastRun int64) error {
	runs, err := p.store.MissingSamplesAfter(ctx, lastRun, sampleSize)
	if err != nil || len(runs) == 0 {
		return err
	}
	if _, err := p.queue.InsertMany(ctx, p.runJobs(runs, sampling)); err != nil {
		return fmt.Errorf("queue sample runs: %w", err)
	}
	return p.drain(ctx)
}
