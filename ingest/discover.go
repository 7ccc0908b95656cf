package ingest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/store"
)

const (
	// A run gets its id before it uploads a file, so it can appear behind newer runs. Prow gives it up after 48 hours.
	listingOverlap = 48 * time.Hour
	// pressingPatience is how long the other runs wait for those that failed the newest payloads.
	pressingPatience = 5 * time.Minute
)

// collectRuns stores the payloads and the runs that are new or unfinished, or sets them aside.
// What failed the newest payloads is read and analysed first, then what failed the others, then the rest.
func (p *pass) collectRuns(ctx context.Context) error {
	lastRun, err := p.store.LastRunID(ctx)
	if err != nil {
		return err
	}
	if lastRun == 0 {
		p.log.Info("the first sync starts with the newest rejected payloads; with the default settings it downloads an estimated 20 to 40 GB, "+
			"and a shorter --since downloads less", "since", p.since.Format(time.DateOnly))
	}
	before, err := p.store.Backlog(ctx)
	if err != nil {
		return err
	}
	if err := p.queueUnfinished(ctx); err != nil {
		return err
	}
	var upstream setbacks
	if err := p.discover(ctx, &upstream); err != nil {
		return err
	}
	p.enter(Reading)
	if err := p.drain(ctx); err != nil {
		return err
	}
	if len(upstream.errs) == 0 {
		if err := p.readMembers(ctx); err != nil {
			return err
		}
		if err := p.topUpSamples(ctx, lastRun); err != nil {
			return err
		}
	}
	backlog, err := p.store.Backlog(ctx)
	if err != nil {
		return err
	}
	p.update(func(s *Summary) {
		s.SetAside, s.Unstored = backlog.Troubled, backlog.SetAside
		s.NewRuns = max(0, s.NewRuns-max(0, backlog.Gone-before.Gone)) // a run that is named and not held is no new run
	})
	return p.recordSource(ctx, store.BucketSource, p.bucketSource(), &upstream)
}

func (p *pass) queueUnfinished(ctx context.Context) error {
	leftovers, err := p.store.QueueLeftovers(ctx, store.Leftovers{SetAsideFor: p.setAsideFor, FirstBuildID: prow.BuildIDAt(p.since)}, p.enqueueFor(routine))
	if err != nil {
		return err
	}
	unsettled, err := p.store.QueueUnsettled(ctx, p.enqueueFor(routine))
	p.update(func(s *Summary) { s.Reread = leftovers + unsettled })
	return err
}

// discover stores the recent payloads, reads the most pressing runs and queues the others.
func (p *pass) discover(ctx context.Context, upstream *setbacks) error {
	var folders []prow.JobFolder
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		folders = p.listJobs(groupCtx, upstream)
		return nil
	})
	group.Go(func() error { return p.collectPayloads(groupCtx) })
	if err := group.Wait(); err != nil {
		return err
	}
	p.changelogs.wake()
	if len(upstream.errs) > 0 {
		return nil // the bucket does not answer, so a run that is queued now would only be set aside
	}
	found, err := p.readPressing(ctx, pressingPatience)
	if err == nil && found {
		err = p.catchUp(ctx)
	}
	if err != nil {
		return err
	}
	return p.discoverJobs(ctx, folders, upstream)
}

func (p *pass) listJobs(ctx context.Context, upstream *setbacks) []prow.JobFolder {
	folders, err := p.bucket.Jobs(p.reportSilence(ctx, store.BucketSource, p.bucketSource()), p.jobs)
	if err != nil {
		upstream.add(err)
		return nil
	}
	p.update(func(s *Summary) { s.Jobs = len(folders) })
	if len(folders) == 0 {
		p.warn(fmt.Errorf("no job in %s matches the pattern of jobs, which must match the whole name", p.bucketSource()))
	}
	return folders
}

func (p *pass) discoverJobs(ctx context.Context, folders []prow.JobFolder, upstream *setbacks) error {
	if _, err := p.queueBlocking(ctx); err != nil {
		return err
	}
	cursors, err := p.store.Cursors(ctx, p.opts.Bucket)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(p.reportSilence(ctx, store.BucketSource, p.bucketSource()))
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
		cursor, from = before, ci.Later(p.since, before.Until.Add(-listingOverlap))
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
		cursor.Until = ci.Later(cursor.Until, newest)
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
	n, err := p.store.QueueNew(ctx, wanted, p.enqueueFor(routine))
	p.update(func(s *Summary) { s.NewRuns += n })
	return err
}
