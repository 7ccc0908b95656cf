package ingest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/release"
)

// For each changelog the release controller runs a program that may clone repositories, on a server that everybody shares.
const changelogRequests = 2

// changelogs asks for a pass's changelogs in the background, so that nothing else waits for them.
type changelogs struct {
	wakeups chan struct{}
	stop    context.CancelFunc
	done    chan struct{}
	err     error // set before done is closed
}

func (p *pass) startChangelogs(ctx context.Context) *changelogs {
	ctx, stop := context.WithCancel(ctx)
	c := &changelogs{wakeups: make(chan struct{}, 1), stop: stop, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		tried := map[string]bool{}
		for range c.wakeups {
			if err := p.storeChangelogs(ctx, tried); err != nil && ctx.Err() == nil {
				c.err = err
				return
			}
		}
		if err := p.storePackages(ctx, p.listed); ctx.Err() == nil {
			c.err = err
		}
	}()
	return c
}

// wake has the payloads looked at again: more may be stored, or more streams be in use.
func (c *changelogs) wake() {
	select {
	case c.wakeups <- struct{}{}:
	default: // a wakeup is already waiting
	}
}

// finish waits for the last changelog. After patience, unless that is zero, it leaves the rest to the next pass.
func (c *changelogs) finish(patience time.Duration) error {
	defer c.stop()
	if patience > 0 {
		defer time.AfterFunc(patience, c.stop).Stop()
	}
	c.wake()
	close(c.wakeups)
	<-c.done
	return c.err
}

// storeChangelogs asks once for each changelog that is missing and due in the streams in use, newest first.
func (p *pass) storeChangelogs(ctx context.Context, tried map[string]bool) error {
	p.mu.Lock()
	listed := slices.Clone(p.listed)
	p.mu.Unlock()
	progress, err := p.store.PayloadProgress(ctx, tagsOf(listed))
	if err != nil {
		return err
	}
	listed = slices.DeleteFunc(listed, func(payload listedPayload) bool {
		return !progress[payload.Tag].ChangelogDue || payload.Phase == ci.Pending || tried[payload.Tag]
	})
	if listed, err = p.inUse(ctx, listed); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(changelogRequests)
	for _, payload := range newestFirst(listed) {
		tried[payload.Tag] = true
		group.Go(func() error { return p.storeChangelog(ctx, payload) })
	}
	return group.Wait()
}

func (p *pass) storeChangelog(ctx context.Context, payload listedPayload) (err error) {
	var changelog ci.Changelog
	if payload.predecessor != "" && release.Built(payload.Payload) {
		changelog, err = payload.controller.Changelog(ctx, payload.predecessor, payload.Tag)
	}
	if err == nil {
		if err = p.store.SaveChangelog(ctx, payload.Tag, changelog); err == nil || databaseAway(err) {
			return err
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	p.warn(fmt.Errorf("the changelog of %s is not stored, and is asked for again in a later pass: %w", payload.Tag, err))
	return p.store.RecordChangelogFailure(ctx, payload.Tag, err)
}
