package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
)

const (
	// diffBudget is the most that reading diffs can add to a pass. The next pass goes on where it stopped.
	diffBudget = 4 * time.Minute
	// briefDiffBudget is for the diffs that a new failure needs at once, between passes or during a backfill.
	briefDiffBudget = 20 * time.Second
	diffReaders     = 4
	// missingPause is how long a pull request that GitHub does not have is left alone.
	missingPause = 24 * time.Hour
	// So many diffs in a pass may be refused, each for refusedDiffPause, before GitHub counts as down.
	maxRefused, refusedDiffPause = 3, time.Hour
	// GitHub's quota lasts an hour. Of it, diffs leave a request for each linked GitHub bug in each
	// of the default schedule's passes, some for bugs that people paste, and some for the leading suspects.
	passesPerHour, keptForPastes, keptForLeading = 6, 5, 5
)

// readPulls reads from GitHub what the open causes need, and ranks their suspects again. GitHub's errors go to p.warn.
func (p *pass) readPulls(ctx context.Context, budget time.Duration) error {
	if p.opts.Trackers == nil {
		return nil
	}
	reserve, err := p.keptForBugs(ctx)
	if err != nil {
		return err
	}
	wanted, err := p.store.Analyst().WantedPulls(ctx, p.since)
	if err != nil {
		return err
	}
	found, err := p.searchSteps(ctx, p.opts.Trackers.Pulls(reserve+keptForLeading), wanted.Steps)
	if err == nil && found {
		wanted, err = p.store.Analyst().WantedPulls(ctx, p.since)
	}
	if err != nil {
		return err
	}
	if len(wanted.Diffs) > 0 {
		p.enter(ReadingDiffs)
		read, err := p.readDiffs(ctx, p.opts.Trackers.Pulls(reserve+keptForLeading), wanted.Diffs, budget)
		if err != nil || read == 0 && !found {
			return err
		}
		if wanted, err = p.store.Analyst().WantedPulls(ctx, p.since); err != nil {
			return err
		}
	}
	if err := p.readLeading(ctx, p.opts.Trackers.Pulls(reserve), wanted.Leading); err != nil {
		return err
	}
	return p.Analyse(ctx)
}

func (p *pass) keptForBugs(ctx context.Context) (int, error) {
	bugs, err := p.store.BugsToRefresh(ctx)
	bugs = slices.DeleteFunc(bugs, func(b ci.Bug) bool { return b.Tracker != ci.GitHub })
	return keptForPastes + passesPerHour*len(bugs), err
}

// readDiffs reads diffs in order, until GitHub fails in a way that concerns them all. It returns how many it read.
func (p *pass) readDiffs(ctx context.Context, github tracker.Pulls, wanted []ci.Change, budget time.Duration) (read int, err error) {
	bounded, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	timer := time.AfterFunc(budget, func() { stop(ci.Errorf(ci.ErrUnavailable, "The last sync ran out of time, and the next reads on.")) })
	defer timer.Stop()
	var (
		group   errgroup.Group
		mu      sync.Mutex
		unread  []string
		refused int
	)
	// Without a token the few requests go one by one, so that none is spent past the reserve.
	if group.SetLimit(1); github.HasToken() {
		group.SetLimit(diffReaders)
	}
	for _, c := range wanted {
		group.Go(func() error {
			diff, author, err := github.Read(bounded, c)
			if errors.Is(err, ci.ErrNotFound) {
				return p.store.NoteUnreadDiffs(ctx, []string{c.URL}, err, missingPause)
			}
			mu.Lock()
			defer mu.Unlock()
			if tracker.Refused(err) && refused < maxRefused {
				refused++
				return p.store.NoteUnreadDiffs(ctx, []string{c.URL}, err, refusedDiffPause)
			}
			if err != nil {
				stop(err)
				unread = append(unread, c.URL)
				return nil
			}
			read++
			return p.store.SaveDiff(ctx, c.URL, author, diff)
		})
	}
	if err := group.Wait(); err != nil || len(unread) == 0 {
		return read, err
	}
	p.warn(fmt.Errorf("%d of %d diffs are unread: %w", len(unread), len(wanted), context.Cause(bounded)))
	return read, p.store.NoteUnreadDiffs(ctx, unread, context.Cause(bounded), 0)
}

// readLeading learns who wrote each leading suspect and, of those that may be reverted, whether somebody has begun to.
func (p *pass) readLeading(ctx context.Context, github tracker.Pulls, leading []ci.Suspect) error {
	bounded, cancel := context.WithTimeout(ctx, refreshBudget)
	defer cancel()
	for _, s := range leading {
		facts, err := pullFacts(bounded, github, s)
		if err := p.store.SavePullFacts(ctx, s.URL, facts); err != nil {
			return err
		}
		if err != nil && !errors.Is(err, ci.ErrNotFound) {
			p.warn(fmt.Errorf("the author and any open revert of %s are unread: %w", s.Name(), err))
			break
		}
	}
	return nil
}

func pullFacts(ctx context.Context, github tracker.Pulls, s ci.Suspect) (facts ci.PullFacts, err error) {
	if s.Author == "" {
		facts.Author, err = github.Author(ctx, s.Change)
	}
	if err != nil || !suspect.Convicts(s, true) {
		return facts, err
	}
	open, err := github.Open(ctx, s.Repo)
	if at := slices.IndexFunc(open, func(c ci.Change) bool { return suspect.Reverts(c, s.Change) }); at >= 0 {
		facts.OpenRevert = open[at].URL
	}
	facts.RevertSought = err == nil
	return facts, err
}
