package ingest

import (
	"context"
	"fmt"

	"github.com/riverqueue/river"

	"github.com/flaketrail/flaketrail/internal/classify/signature"
	"github.com/flaketrail/flaketrail/store"
)

const (
	analysisQueue = "analysis"
	analysisLock  = "analysis"
)

// Analyse redoes the signatures that an older classifier computed, and then the
// regressions that new runs, payloads and rules touch. It contacts no upstream.
func (in *Ingester) Analyse(ctx context.Context) error {
	return in.store.WithLock(ctx, store.LockOptions{Name: analysisLock}, func(ctx context.Context) error {
		if err := in.reclassify(ctx); err != nil {
			return err
		}
		return in.store.Analyst().Refresh(ctx)
	})
}

func (in *Ingester) reclassify(ctx context.Context) error {
	total := 0
	for {
		n, err := in.store.Reclassify(ctx, store.Classifier{Version: signature.Version, Of: signature.Of})
		if err != nil {
			return err
		}
		if n == 0 {
			break
		}
		total += n
	}
	if total > 0 {
		in.log.Info("reclassified stored failures", "runs", total, "classifier", signature.Version)
	}
	return nil
}

// Reanalyse has a worker call Analyse soon.
func (in *Ingester) Reanalyse(ctx context.Context) error {
	// Not unique: an analysis that is under way may have missed the change, and an idle one costs little.
	if _, err := in.queue.Insert(ctx, analysisArgs{}, &river.InsertOpts{Queue: analysisQueue, MaxAttempts: 3}); err != nil {
		return fmt.Errorf("queue the analysis: %w", err)
	}
	return nil
}

type analysisArgs struct{}

func (analysisArgs) Kind() string { return "analysis" }

func (in *Ingester) workAnalysis(ctx context.Context, _ *river.Job[analysisArgs]) error {
	err := in.Analyse(ctx)
	if err != nil && ctx.Err() == nil && !databaseAway(err) {
		in.log.Error("the analysis failed", "error", err)
	}
	return in.snoozeIfAway(ctx, err)
}
