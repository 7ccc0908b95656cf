package ingest

import (
	"context"
	"errors"
	"fmt"

	"github.com/riverqueue/river"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
)

const (
	// After this many processes died while they had a run, it is read with no other
	// beside it. A further death is then its own doing, and its neighbours are cleared.
	suspiciousDeaths = 2
	// A sampled run is not on the backlog, where lone readings are counted. It is given up after this many attempts.
	sampleAttempts = 12
)

var errKillsWorkers = fmt.Errorf("its worker died each of the %d times that it was read alone; it is read again only on request", store.MaxLoneReadings)

// admit waits until a run may be read, and returns what to call when the reading has
// ended and the process still lives. It refuses a run with errKillsWorkers.
func (in *Ingester) admit(ctx context.Context, job *river.Job[runArgs], share *memoryShare) (survived func(), err error) {
	// An attempt that ended in an error is recorded, and one that was put off is not counted.
	if deaths := job.Attempt - 1 - len(job.Errors); deaths < suspiciousDeaths {
		return func() {}, share.reserve(ctx, firstShare)
	}
	if err := share.reserve(ctx, in.memory.size); err != nil {
		return nil, err
	}
	run := ci.RunKey{Job: job.Args.Job, BuildID: job.Args.BuildID}
	allowed, err := in.store.BeginLoneReading(ctx, run)
	if errors.Is(err, ci.ErrNotFound) {
		allowed, err = job.Attempt <= sampleAttempts, nil
	}
	if err == nil && !allowed {
		err = errKillsWorkers
	}
	return func() {
		if err := in.store.EndLoneReading(context.WithoutCancel(ctx), run); err != nil {
			in.log.Warn("a reading may be counted as a worker's death", "run", run.String(), "error", err)
		}
	}, err
}
