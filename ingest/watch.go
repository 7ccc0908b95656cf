package ingest

import (
	"context"
	"time"

	"github.com/riverqueue/river"
)

// watchInterval leaves a quarter of a minute to read the run that decided a payload.
const watchInterval = 45 * time.Second

var watchSchedule = sharedSchedule{every: watchInterval}

// watchArgs is the job of the look at the payloads under test that is due at one time.
type watchArgs struct {
	Due time.Time `json:"due"`
}

func (watchArgs) Kind() string { return "watch" }

func (in *Ingester) workWatch(ctx context.Context, job *river.Job[watchArgs]) error {
	if time.Since(job.Args.Due) > watchInterval {
		return nil // it waited behind a slow one, and the next is due
	}
	err := in.watch(ctx)
	if err == nil {
		err = in.store.Analyst().KeepAdvice(ctx, in.now())
	}
	if err != nil && ctx.Err() == nil {
		in.log.Error("could not look at the payloads under test", "error", err)
	}
	return nil // the next one takes up its work
}

// watch asks for the results of the payloads under test, and reads what has failed. It runs beside a pass.
func (in *Ingester) watch(ctx context.Context) error {
	p := &pass{Ingester: in, since: in.since()}
	stored, err := in.store.PayloadsToWatch(ctx, p.since, in.now())
	if err != nil {
		return err
	}
	watched, err := p.inUse(ctx, in.withControllers(stored))
	if err != nil {
		return err
	}
	if err := p.refreshDetails(ctx, watched); err != nil {
		return err
	}
	found, err := p.readPressing(ctx, watchInterval)
	if err != nil || !found && p.summary.Payloads == 0 {
		return err
	}
	if err := in.Analyse(ctx); err != nil {
		return err
	}
	if found {
		if err := p.readPulls(ctx, briefDiffBudget); err != nil {
			return err
		}
	}
	return p.announceWatched(ctx, watched)
}
