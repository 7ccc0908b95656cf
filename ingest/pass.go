package ingest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/store"
)

const (
	passLock      = "pass"
	drainInterval = 100 * time.Millisecond
	// outagePatience is how long Sync waits for a database that went away.
	outagePatience = 2 * time.Minute
)

// Stage is the part of a pass that is under way.
type Stage string

// The stages of a pass, in order.
const (
	Waiting           Stage = "waiting for another pass"
	Discovering       Stage = "discovering"
	Reading           Stage = "reading runs"
	Analysing         Stage = "analysing"
	ReadingChangelogs Stage = "reading changelogs"
	Refreshing        Stage = "refreshing bugs"
	ReadingDiffs      Stage = "reading diffs"
)

// Summary says what a pass has done.
type Summary struct {
	Stage    Stage
	Jobs     int // that the pattern selects
	NewRuns  int
	Reread   int // runs that had not ended, or that an earlier pass left over
	Payloads int // new or changed
	Dropped  int // runs older than Options.Retain
	Waiting  int // runs still to be read
	// SetAside are the newest of the runs that kept failing, and Unstored their full number.
	SetAside []store.TroubledRun
	Unstored int
	// Problems are the sources, jobs and payloads that could not be read.
	Problems []error
	// Warnings cost no run and no payload, such as a tracker that is down.
	Warnings []error
}

// Complete reports whether all runs and payloads are stored.
func (s Summary) Complete() bool { return s.Unstored == 0 && len(s.Problems) == 0 }

// SyncOptions adjust one call of Sync.
type SyncOptions struct {
	// Progress, if set, is called whenever the summary changes, by one goroutine at a time.
	Progress func(Summary)
}

// Sync makes one pass and works on its jobs itself. What upstream could not
// deliver is in the summary; an error means that the pass could not go on.
func (in *Ingester) Sync(ctx context.Context, opts SyncOptions) (Summary, error) {
	workCtx, stop := context.WithCancel(ctx)
	var workers sync.WaitGroup
	workers.Go(func() { in.work(workCtx, in.runQueue) })
	defer workers.Wait()
	defer stop()

	p := &pass{Ingester: in, since: in.since(), progress: opts.Progress}
	var awaySince time.Time
	err := retry(ctx, reconnectPause, func() error {
		began := time.Now()
		p.listed, p.named = nil, nil
		p.update(func(s *Summary) { s.Stage, s.Problems, s.Warnings = Waiting, nil, nil })
		err := in.store.WithLock(ctx, store.LockOptions{Name: passLock}, p.run)
		if ctx.Err() != nil || !databaseAway(err) {
			return backoff.Permanent(err)
		}
		// A pass that worked for a long time before it failed has met a new outage.
		if awaySince.IsZero() || time.Since(began) > outagePatience {
			awaySince = time.Now()
			in.log.Warn("the database is unavailable; the pass resumes when it is back", "error", err)
		}
		if time.Since(awaySince) > outagePatience {
			return backoff.Permanent(err)
		}
		return err
	})
	return p.summary, err
}

// retry calls work until it succeeds, its error is a backoff.PermanentError, or ctx ends.
func retry(ctx context.Context, interval time.Duration, work func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, work() },
		backoff.WithBackOff(backoff.NewConstantBackOff(interval)), backoff.WithMaxElapsedTime(0))
	return err
}

// databaseAway reports whether an error from the store may pass by itself.
func databaseAway(err error) bool {
	return errors.Is(err, ci.ErrUnavailable) || store.Unavailable(err)
}

// pass is one round of discovery and all that follows from it. Its methods
// return only the store's errors; upstream's go to the summary.
type pass struct {
	*Ingester
	since       time.Time
	setAsideFor time.Duration // how long a run that was set aside is left alone
	// changelogPatience is how long the pass goes on for changelogs alone. Zero waits for all.
	changelogPatience time.Duration
	progress          func(Summary)
	changelogs        *changelogs
	named             map[ci.RunKey]bool // what namedRuns has returned

	mu      sync.Mutex
	summary Summary
	listed  []listedPayload // by the release controllers
}

func (p *pass) update(change func(*Summary)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.summary)
	if p.progress != nil {
		p.progress(p.summary)
	}
}

func (p *pass) enter(stage Stage) { p.update(func(s *Summary) { s.Stage = stage }) }

func (p *pass) warn(warning error) {
	p.update(func(s *Summary) { s.Warnings = append(s.Warnings, warning) })
}

func (p *pass) run(ctx context.Context) error {
	if err := p.collectAndAnalyse(ctx); err != nil {
		return err
	}
	p.enter(Refreshing)
	if err := p.refreshBugs(ctx); err != nil {
		return err
	}
	if err := p.readPulls(ctx, diffBudget); err != nil {
		return err
	}
	if err := p.store.Analyst().KeepAdvice(ctx, p.now()); err != nil {
		return err
	}
	if err := p.store.Analyst().FindCures(ctx, p.now()); err != nil {
		return err
	}
	return p.announce(ctx)
}

// collectAndAnalyse analyses the new runs as soon as they are stored, and again once the changelogs are.
func (p *pass) collectAndAnalyse(ctx context.Context) error {
	p.changelogs = p.startChangelogs(ctx)
	err := p.collect(ctx)
	if err == nil {
		p.changelogs.wake()
		p.enter(Analysing)
		err = p.Analyse(ctx)
	}
	if err != nil {
		p.changelogs.stop()
	}
	p.enter(ReadingChangelogs)
	if err := errors.Join(err, p.changelogs.finish(p.changelogPatience)); err != nil {
		return err
	}
	p.enter(Analysing)
	return p.Analyse(ctx)
}

// collect stores the new payloads and runs, and brings those stored before up to date.
func (p *pass) collect(ctx context.Context) error {
	p.enter(Discovering)
	for _, step := range []func(context.Context) error{p.forgetOldSources, p.collectRuns, p.completePayloads, p.dropOldRuns, p.dropOldWholeText} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return p.store.ReparseJobs(ctx, prow.ParseJob)
}

func (p *pass) dropOldRuns(ctx context.Context) error {
	if p.opts.Retain == 0 {
		return nil
	}
	n, err := p.store.DropRunsBefore(ctx, time.Now().Add(-p.opts.Retain))
	p.update(func(s *Summary) { s.Dropped += n })
	return err
}
