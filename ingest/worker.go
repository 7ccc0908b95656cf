package ingest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
	"golang.org/x/time/rate"

	"github.com/flaketrail/flaketrail/store"
)

const (
	reconnectPause = 2 * time.Second
	rescueInterval = 2 * time.Second
	// A job that cannot be saved keeps its worker this long. Otherwise a full disk would have the whole backlog downloaded again and again.
	refusedPause = 15 * time.Second
)

// work does the jobs of the named queues until ctx ends. It outlasts a database that goes away.
func (in *Ingester) work(ctx context.Context, queues ...string) {
	warnings := rate.Sometimes{Interval: time.Minute}
	_ = retry(ctx, reconnectPause, func() error { // its error says only that ctx has ended
		// Each River client has a new id, so that jobs which the last one could not finish count as a dead worker's.
		id := "worker-" + rand.Text()
		err := in.store.WithLock(ctx, store.LockOptions{Name: id}, func(ctx context.Context) error { return in.workAs(ctx, id, queues) })
		if ctx.Err() == nil {
			warnings.Do(func() { in.log.Warn("work has stopped, and resumes when the database is back", "error", err) })
		}
		return err
	})
}

func (in *Ingester) workAs(ctx context.Context, id string, queues []string) error {
	workers := river.NewWorkers()
	river.AddWorker(workers, runWorker{Ingester: in})
	river.AddWorker(workers, river.WorkFunc(in.workPass))
	river.AddWorker(workers, river.WorkFunc(in.workWatch))
	river.AddWorker(workers, river.WorkFunc(in.workAnalysis))
	config := &river.Config{
		ID:           id,
		Logger:       in.queueLogger(),
		Workers:      workers,
		ErrorHandler: panicLogger{in.log},
		Queues:       map[string]river.QueueConfig{},
		// River's default of 100 ms would cap a worker at ten runs a second.
		FetchCooldown: 5 * time.Millisecond,
		// A backfill's pass takes hours. Reading a run has its own timeout, and RescueJobs frees the jobs of dead workers.
		JobTimeout:                  -1,
		CompletedJobRetentionPeriod: time.Hour,
	}
	// A second pass is let in so that it finds the lock taken and soon ends, rather than pile up behind a backfill.
	// A second watch is let in so that one which waits for GitHub does not delay a verdict.
	sizes := map[string]int{in.runQueue: in.opts.Workers, in.passQueue: 2, in.watchQueue: 2, analysisQueue: 1}
	for _, queue := range queues {
		config.Queues[queue] = river.QueueConfig{MaxWorkers: sizes[queue]}
	}
	client, err := river.NewClient(riverpgxv5.New(in.store.Pool()), config)
	if err == nil {
		err = client.Start(ctx)
	}
	if err != nil {
		return fmt.Errorf("start the workers: %w", err)
	}
	for pace := rate.NewLimiter(rate.Every(rescueInterval), 1); pace.Wait(ctx) == nil; {
		if err := in.tend(ctx, queues); err != nil {
			in.log.Debug("could not tend the queue", "error", err)
		}
	}
	<-client.Stopped()
	return ctx.Err()
}

// tend takes over the jobs of dead workers, and wakes retries that are due.
func (in *Ingester) tend(ctx context.Context, queues []string) error {
	rescued, err := in.store.RescueJobs(ctx)
	if rescued > 0 {
		in.log.Info("took over the jobs of a dead worker", "jobs", rescued)
	}
	return errors.Join(err, in.store.WakeJobs(ctx, queues))
}

// snoozeIfAway puts a job off, without counting a failure, if the process is stopping or the store is unavailable.
func (in *Ingester) snoozeIfAway(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return river.JobSnooze(0)
	case databaseAway(err):
		in.log.Error("the database cannot take writes; the job waits", "error", err)
		wait, cancel := context.WithTimeout(ctx, refusedPause)
		defer cancel()
		<-wait.Done()
		return river.JobSnooze(0)
	}
	return err
}

// queueLogger shows River's messages only when debugging: they repeat ours, many times a second in an outage.
func (in *Ingester) queueLogger() *slog.Logger {
	if in.log.Enabled(context.Background(), slog.LevelDebug) {
		return in.log.With("from", "river")
	}
	return slog.New(slog.DiscardHandler)
}

// panicLogger reports the panics of jobs, which River recovers and tells only its own logger.
type panicLogger struct{ log *slog.Logger }

// HandleError has nothing to add: each worker reports its own errors.
func (panicLogger) HandleError(context.Context, *rivertype.JobRow, error) *river.ErrorHandlerResult {
	return nil
}

func (l panicLogger) HandlePanic(_ context.Context, job *rivertype.JobRow, cause any, stack string) *river.ErrorHandlerResult {
	l.log.Error("a bug in flaketrail, please report it", "job", job.Kind, "panic", cause, "stack", stack)
	return nil
}
