package ingest

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestRunsStayWithinTheirBudgetAndAllFinish(t *testing.T) {
	t.Parallel()
	const size, largest, runs = 100, 130, 60
	budget := newMemoryBudget(size * runsPerMemory)
	var group errgroup.Group
	var finished atomic.Int64
	for n := range runs {
		group.Go(func() error {
			share := budget.share()
			defer share.release()
			if err := share.reserve(t.Context(), 1); err != nil {
				return err
			}
			return share.fit(t.Context(), func(ctx context.Context, hold func(int)) error {
				for range n * 37 % largest {
					if hold(1); ctx.Err() != nil {
						return ctx.Err()
					}
					budget.mu.Lock()
					if others := budget.used - budget.shares[0].reserved; others > size {
						t.Errorf("runs besides the first hold %d of %d", others, size)
					}
					budget.mu.Unlock()
					runtime.Gosched()
				}
				finished.Add(1)
				return nil
			})
		})
	}
	if err := group.Wait(); err != nil || finished.Load() != runs || budget.used != 0 {
		t.Errorf("%d runs finished, and %d is still used: %v", finished.Load(), budget.used, err)
	}
}
