package ingest

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime/debug"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/diagnose"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/store"
)

const (
	// Each request is retried too, so a run is set aside after few failed readings.
	failedReadings = 3
	readingTimeout = 30 * time.Minute
	// sampleOneIn is the share of passing runs whose logs are kept.
	sampleOneIn = 16
)

// runArgs is the job of reading one run.
type runArgs struct {
	Job     string `json:"job"      river:"unique"`
	BuildID string `json:"build_id" river:"unique"`
	Sample  bool   `json:"sample"   river:"unique"`
	// Pressing lets a run have a second job, ahead of the one that it has.
	Pressing bool   `json:"pressing,omitempty" river:"unique"`
	Bucket   string `json:"bucket"`
	Path     string `json:"path"`
}

func (runArgs) Kind() string { return "run" }

// reason says why a run is read. It is also its job's priority, and River takes the lowest first.
type reason int

const (
	pressing reason = iota + 1 // it failed a payload under test, or a stream's newest rejected one
	blocking                   // it failed another payload
	routine
	sampling // it passed, and its logs are wanted
)

func (in *Ingester) runJobs(runs []ci.Location, why reason) []river.InsertManyParams {
	opts := &river.InsertOpts{Queue: in.runQueue, Priority: int(why), UniqueOpts: river.UniqueOpts{
		ByArgs:  true,
		ByQueue: true,
		// A completed job does not block a new one, because a run that had not ended is read again.
		ByState: []rivertype.JobState{rivertype.JobStateAvailable, rivertype.JobStatePending,
			rivertype.JobStateRetryable, rivertype.JobStateRunning, rivertype.JobStateScheduled},
	}}
	jobs := make([]river.InsertManyParams, len(runs))
	for i, run := range runs {
		jobs[i] = river.InsertManyParams{
			Args:       runArgs{Job: run.Job, BuildID: run.BuildID, Sample: why == sampling, Pressing: why == pressing, Bucket: run.Bucket, Path: run.Path},
			InsertOpts: opts,
		}
	}
	return jobs
}

func (in *Ingester) enqueueFor(why reason) store.Enqueue {
	return func(ctx context.Context, tx pgx.Tx, runs []ci.Location) error {
		_, err := in.queue.InsertManyTx(ctx, tx, in.runJobs(runs, why))
		return err
	}
}

// Retry queues a run that was set aside.
func (in *Ingester) Retry(ctx context.Context, run ci.RunKey) error {
	return in.store.QueueAgain(ctx, run, in.enqueueFor(pressing))
}

type runWorker struct {
	river.WorkerDefaults[runArgs]
	*Ingester
}

func (runWorker) NextRetry(job *river.Job[runArgs]) time.Time {
	return time.Now().Add(time.Second << min(len(job.Errors), failedReadings))
}

func (w runWorker) Work(ctx context.Context, job *river.Job[runArgs]) error {
	at := ci.Location{RunKey: ci.RunKey{Job: job.Args.Job, BuildID: job.Args.BuildID}, Bucket: job.Args.Bucket, Path: job.Args.Path}
	share := w.memory.share()
	defer share.release()
	survived, err := w.admit(ctx, job, share)
	if errors.Is(err, errKillsWorkers) {
		return w.setBack(ctx, at.RunKey, err, true)
	} else if err != nil {
		return w.snoozeIfAway(ctx, err)
	}
	defer survived()

	queued, followed, err := w.store.Wanted(ctx, at.RunKey)
	if err != nil || !queued && !job.Args.Sample {
		return w.snoozeIfAway(ctx, err) // without an error, the run's other job has dealt with it
	}

	reading, cancel := context.WithTimeout(w.reportSilence(ctx, store.BucketSource, w.bucketSource()), readingTimeout)
	defer cancel()
	record, err := w.read(reading, share, job.Args.Sample, func() (ci.Run, ci.Artifacts, error) {
		run, files, err := w.bucket.Open(reading, at, time.Now())
		run.Unfollowed = queued && !followed
		return run, files, err
	})
	switch {
	case ctx.Err() != nil:
		return river.JobSnooze(0)
	case errors.Is(err, errStoreAway):
		return w.snoozeIfAway(ctx, err)
	case errors.Is(err, ci.ErrNotFound):
		return w.snoozeIfAway(ctx, w.store.RecordGone(ctx, at.RunKey))
	case err == nil:
		// The backlog knows the run by its folder, whatever its files claim.
		record.Run.RunKey = at.RunKey
		if err = w.store.SaveRun(ctx, record); err == nil || ctx.Err() != nil || databaseAway(err) {
			return w.snoozeIfAway(ctx, err)
		}
	}
	hopeless := errors.Is(err, ci.ErrNoAccess) || errors.Is(err, ci.ErrInvalid)
	return w.setBack(ctx, at.RunKey, err, hopeless || len(job.Errors)+1 >= failedReadings)
}

// setBack records a failed reading, and returns its error if River is to try again.
func (in *Ingester) setBack(ctx context.Context, run ci.RunKey, failure error, setAside bool) error {
	if err := in.store.RecordSetback(ctx, store.Setback{Run: run, Err: failure, SetAside: setAside}); err != nil {
		return in.snoozeIfAway(ctx, err)
	}
	if !setAside {
		return failure
	}
	in.log.Warn("a run is set aside", "run", run.String(), "error", failure)
	return nil
}

// read opens and diagnoses a run. A panic is an error, so that one bad run never stops the others.
func (in *Ingester) read(ctx context.Context, share *memoryShare, sample bool, open func() (ci.Run, ci.Artifacts, error)) (record store.RunRecord, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			in.log.Debug("reading a run panicked", "stack", string(debug.Stack()))
			err = fmt.Errorf("a bug in flaketrail, please report it: %v", cause)
		}
	}()
	run, files, err := open()
	if err != nil {
		return record, err
	}
	run.Description = redact.Text(run.Description)
	record = store.RunRecord{Run: run, Job: prow.ParseJob(run.Job), Classifier: signature.Version}
	if run.Unfollowed && run.Outcome == ci.Success {
		record.Report.Phase = ci.PhaseTest
		return record, nil // that it passed is all that its payload needs of it
	}
	// The sample is drawn by a hash of the run, so that every process chooses the same one.
	chosen := crc32.ChecksumIEEE([]byte(run.String()))%sampleOneIn == 0
	record.Sample = (sample || chosen) && run.Outcome == ci.Success && !run.Aggregator
	whole, err := in.keepsWholeText(ctx, run)
	if err != nil {
		return record, err
	}
	err = share.fit(ctx, func(ctx context.Context, hold func(int)) (err error) {
		record.Report, err = diagnose.Run(ctx, run, files, diagnose.Options{Sample: record.Sample, Budget: in.opts.RunBudget, Whole: whole, Hold: hold})
		return err
	})
	record.Run.Settled = run.Settled && !prow.AwaitsLog(run, record.Report.Gaps, time.Now())
	return record, err
}
