package ingest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/robfig/cron/v3"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
)

const (
	// setAsideFor is how long scheduled passes leave a run alone that kept failing.
	setAsideFor = time.Hour
	// changelogPatience is how long a scheduled pass goes on for changelogs alone, so that the next one starts on time.
	changelogPatience = 5 * time.Minute
)

// RunOptions adjust Run.
type RunOptions struct {
	// Schedule is a cron expression in UTC, or one such as "@every 10m". A pass is
	// made at the start and then on the schedule, and between passes the payloads under
	// test are watched. If it is empty, the process only works on jobs.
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
		queues = append(queues, in.passQueue, in.watchQueue)
		in.schedule.Store(&schedule)
		defer in.schedule.Store(nil)
		in.queueOnce(ctx, in.passQueue, passArgs{Due: time.Now().UTC()})
		// Not River's periodic jobs: they run on its leader, which may be a process without a schedule.
		clock := cron.New(cron.WithLocation(time.UTC))
		clock.Schedule(schedule, cron.FuncJob(func() { in.queueOnce(ctx, in.passQueue, passArgs{Due: schedule.slot(time.Now().UTC())}) }))
		clock.Schedule(watchSchedule, cron.FuncJob(func() { in.queueOnce(ctx, in.watchQueue, watchArgs{Due: watchSchedule.slot(time.Now().UTC())}) }))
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

// NextPass returns when Run makes its next pass, or the zero time if it makes none.
func (in *Ingester) NextPass() time.Time {
	if schedule := in.schedule.Load(); schedule != nil {
		return schedule.Next(time.Now().UTC())
	}
	return time.Time{}
}

// SyncNow has Run make a pass at once. Requests within the same ten seconds make one.
func (in *Ingester) SyncNow(ctx context.Context) error {
	if in.schedule.Load() == nil {
		return ci.Errorf(ci.ErrUnavailable, "this server makes no passes; use the sync command")
	}
	return in.insertOnce(ctx, in.passQueue, passArgs{Due: time.Now().UTC().Truncate(10 * time.Second), Asked: true})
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
	// Asked says that a person asked for it, so runs that were set aside are tried too.
	Asked bool `json:"asked,omitempty"`
}

func (passArgs) Kind() string { return "pass" }

// insertOnce adds a job, unless any process has added the same one.
func (in *Ingester) insertOnce(ctx context.Context, queue string, args river.JobArgs) error {
	opts := &river.InsertOpts{Queue: queue, MaxAttempts: 1, UniqueOpts: river.UniqueOpts{ByArgs: true, ByQueue: true}}
	if _, err := in.queue.Insert(ctx, args, opts); err != nil {
		return fmt.Errorf("schedule a %s: %w", args.Kind(), err)
	}
	return nil
}

// queueOnce is insertOnce for the clock, which has only the log to tell.
func (in *Ingester) queueOnce(ctx context.Context, queue string, args river.JobArgs) {
	if err := in.insertOnce(ctx, queue, args); err != nil && ctx.Err() == nil {
		in.log.Error("could not schedule a "+args.Kind(), "error", err)
	}
}

func (in *Ingester) workPass(ctx context.Context, job *river.Job[passArgs]) error {
	began := time.Now()
	p := &pass{Ingester: in, since: in.since(), setAsideFor: setAsideFor, changelogPatience: changelogPatience}
	if job.Args.Asked {
		p.setAsideFor = 0
	}
	err := in.store.WithLock(ctx, store.LockOptions{Name: passLock, NoWait: true}, p.run)
	if errors.Is(err, store.ErrLocked) {
		// A backfill takes hours, and the watch must learn of the payloads that are built meanwhile.
		if err = p.collectPayloads(ctx); err == nil {
			return nil
		}
	}
	switch {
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
