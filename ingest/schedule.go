package ingest

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/robfig/cron/v3"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
)

// setAsideFor is how long scheduled passes leave a run alone that kept failing.
const setAsideFor = time.Hour

// RunOptions adjust Run.
type RunOptions struct {
	// Schedule is a cron expression in UTC, or one such as "@every 10m". A pass is
	// made at the start and then on the schedule. If it is empty, none is: the
	// process only works on jobs.
	Schedule string
}

// Run works on jobs until ctx ends. However many processes share a schedule, each pass is made once.
func (in *Ingester) Run(ctx context.Context, opts RunOptions) error {
	queues := []string{in.runQueue, analysisQueue}
	if opts.Schedule != "" {
		schedule, err := parseSchedule(opts.Schedule)
		if err != nil {
			return err
		}
		queues = append(queues, in.passQueue)
		in.schedulePass(ctx, time.Now())
		// Not River's periodic jobs: they run on its leader, which may be a process without a schedule.
		clock := cron.New(cron.WithLocation(time.UTC))
		clock.Schedule(schedule, cron.FuncJob(func() { in.schedulePass(ctx, schedule.slot(time.Now())) }))
		clock.Start()
		defer func() { <-clock.Stop().Done() }()
	}
	// A new binary may bring a newer classifier.
	if err := in.Reanalyse(ctx); err != nil && ctx.Err() == nil {
		in.log.Warn("could not queue the analysis", "error", err)
	}
	in.work(ctx, queues...)
	return nil
}

// CheckSchedule reports what is wrong with a value for RunOptions.Schedule.
func CheckSchedule(expression string) error {
	_, err := parseSchedule(expression)
	return err
}

// sharedSchedule fires at the same times in every process, whenever it started.
type sharedSchedule struct {
	cron  cron.Schedule
	every time.Duration // of an "@every" schedule
}

func parseSchedule(expression string) (sharedSchedule, error) {
	if strings.Contains(expression, "TZ=") && !strings.Contains(expression, " ") { // cron's parser panics on it
		return sharedSchedule{}, ci.Errorf(ci.ErrInvalid, "the schedule %q names only a time zone", expression)
	}
	parsed, err := cron.ParseStandard(expression)
	if err != nil {
		return sharedSchedule{}, ci.Errorf(ci.ErrInvalid, "%q is no cron schedule, such as \"*/10 * * * *\" or \"@every 10m\": %w", expression, err)
	}
	if parsed.Next(time.Now()).IsZero() {
		return sharedSchedule{}, ci.Errorf(ci.ErrInvalid, "the schedule %q names a day that never comes", expression)
	}
	every, _ := parsed.(cron.ConstantDelaySchedule)
	return sharedSchedule{cron: parsed, every: every.Delay}, nil
}

func (s sharedSchedule) Next(t time.Time) time.Time {
	if s.every > 0 {
		return s.slot(t).Add(s.every)
	}
	return s.cron.Next(t)
}

// slot returns the time that a firing at t was meant for.
func (s sharedSchedule) slot(t time.Time) time.Time {
	if s.every > 0 {
		return t.Truncate(s.every)
	}
	return t.Truncate(time.Minute)
}

// passArgs is the job of making the pass that is due at one time.
type passArgs struct {
	Due time.Time `json:"due"`
}

func (passArgs) Kind() string { return "pass" }

func (in *Ingester) schedulePass(ctx context.Context, due time.Time) {
	opts := &river.InsertOpts{Queue: in.passQueue, MaxAttempts: 1, UniqueOpts: river.UniqueOpts{ByArgs: true, ByQueue: true}}
	if _, err := in.queue.Insert(ctx, passArgs{Due: due.UTC()}, opts); err != nil && ctx.Err() == nil {
		in.log.Error("could not schedule a pass", "error", err)
	}
}

func (in *Ingester) workPass(ctx context.Context, job *river.Job[passArgs]) error {
	began := time.Now()
	p := &pass{Ingester: in, since: in.since(), setAsideFor: setAsideFor}
	err := in.store.WithLock(ctx, store.LockOptions{Name: passLock, NoWait: true}, p.run)
	switch {
	case errors.Is(err, store.ErrLocked):
		return nil
	case ctx.Err() != nil || databaseAway(err):
		return in.snoozeIfAway(ctx, err)
	case err != nil:
		in.log.Error("the pass failed", "error", err)
		return nil // the next one takes up its work
	}
	s := p.summary
	for _, problem := range s.Problems {
		in.log.Error("a source could not be read", "error", problem)
	}
	for _, warning := range s.Warnings {
		in.log.Warn(warning.Error())
	}
	in.log.Info("pass done", "due", job.Args.Due, "new_runs", s.NewRuns, "payloads", s.Payloads,
		"set_aside", s.Unstored, "took", time.Since(began).Round(time.Millisecond))
	return nil
}
