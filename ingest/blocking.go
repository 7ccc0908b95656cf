package ingest

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/store"
)

// gatedStream matches the nightly and ci streams of every architecture.
var gatedStream = regexp.MustCompile(`^[\d.]+-0\.(nightly|ci)(-|$)`)

// readsBlocking reports whether the failures of all of a stream's blocking jobs are read.
func (in *Ingester) readsBlocking(stream string) bool {
	return in.opts.Blocking && gatedStream.MatchString(stream) && in.wantsStream(stream)
}

func (in *Ingester) wantsStream(stream string) bool { return matchesStream(in.streams, stream) }

// matchesStream reports whether any of the patterns matches a stream. No patterns match all.
func matchesStream(patterns []*regexp.Regexp, stream string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(stream) })
}

// readPressing reads, ahead of all other runs, what failed the payloads under test and each stream's newest
// rejected one. It returns whether there was any. Runs that take longer than patience are left to the workers.
func (p *pass) readPressing(ctx context.Context, patience time.Duration) (found bool, err error) {
	payloads, err := p.store.BlockedPayloads(ctx, p.since, true)
	if err != nil {
		return false, err
	}
	deadline := time.Now().Add(patience)
	var waiting []ci.Location
	// An aggregator names its members once it is stored, so each round looks for more runs.
	err = retry(ctx, drainInterval, func() (err error) {
		if waiting, err = p.store.StillQueued(ctx, waiting); err != nil {
			return backoff.Permanent(err)
		}
		more, err := p.hurry(ctx, payloads)
		waiting, found = append(waiting, more...), found || len(more) > 0
		if err != nil || len(waiting) == 0 || time.Now().After(deadline) {
			return backoff.Permanent(err)
		}
		return errStillReading
	})
	return found, err
}

var errStillReading = errors.New("runs are still being read")

// hurry puts the payloads' runs at the head of the queue. If any needs reading, it returns them all.
func (p *pass) hurry(ctx context.Context, payloads []store.BlockedPayload) ([]ci.Location, error) {
	runs, err := p.namedRuns(ctx, payloads)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	// A run that is queued already gets a second job. Whichever of the two comes later does nothing.
	behind, err := p.store.StillQueued(ctx, runs)
	if err == nil && len(behind) > 0 {
		_, err = p.queue.InsertMany(ctx, p.runJobs(behind, pressing))
	}
	if err != nil {
		return nil, fmt.Errorf("hurry runs: %w", err)
	}
	n, err := p.queueNamed(ctx, runs, pressing)
	if err != nil || n+len(behind) == 0 {
		return nil, err
	}
	return runs, nil
}

// queueBlocking queues what failed any payload, as far as that is known, and returns the number of new runs.
func (p *pass) queueBlocking(ctx context.Context) (int, error) {
	payloads, err := p.store.BlockedPayloads(ctx, p.since, false)
	if err != nil {
		return 0, err
	}
	runs, err := p.namedRuns(ctx, payloads)
	if err != nil {
		return 0, err
	}
	return p.queueNamed(ctx, runs, blocking)
}

// queueNamed queues those of the runs that need reading, and returns their number.
func (p *pass) queueNamed(ctx context.Context, runs []ci.Location, why reason) (int, error) {
	if len(runs) == 0 {
		return 0, nil
	}
	n, err := p.store.QueueNamed(ctx, runs, p.Follows, p.enqueueFor(why))
	p.update(func(s *Summary) { s.NewRuns += n })
	return n, err
}

// namedRuns returns the ended attempts of the payloads' failed blocking jobs, and the members of those that are
// stored aggregators. It returns no run twice in one pass. All are looked for in the configured
// bucket, because the release controller's links still name an older bucket that is closed.
func (p *pass) namedRuns(ctx context.Context, payloads []store.BlockedPayload) ([]ci.Location, error) {
	var attempts []ci.Location
	for _, payload := range payloads {
		for _, result := range payload.Results {
			for i, attempt := range result.Attempts {
				running := i == 0 && result.State == ci.ResultPending
				wanted := p.readsBlocking(payload.Stream) || p.wantsStream(payload.Stream) && p.Follows(attempt.Job)
				if at, err := prow.ParseRunURL(attempt.URL); err == nil && wanted && !running {
					at.Bucket = p.opts.Bucket
					attempts = append(attempts, at)
				}
			}
		}
	}
	if len(attempts) == 0 {
		return nil, nil
	}
	members, err := p.store.MembersOf(ctx, attempts)
	for _, member := range members {
		if p.opts.Blocking || p.Follows(member.Job) {
			attempts = append(attempts, prow.PeriodicRun(p.opts.Bucket, member))
		}
	}
	if p.named == nil {
		p.named = map[ci.RunKey]bool{}
	}
	return slices.DeleteFunc(attempts, func(run ci.Location) bool {
		given := p.named[run.RunKey]
		p.named[run.RunKey] = true
		return given
	}), err
}
