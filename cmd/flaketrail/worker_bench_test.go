package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// BenchmarkRatioSecondWorker reports how many times faster a backfill is when a worker
// process helps the sync. A slow upstream shows the gain even where the two share their cores.
func BenchmarkRatioSecondWorker(b *testing.B) {
	const runs = 800
	world := benchtest.NewSteadyCI(7000)
	world.Advance(runs)
	upstream := world.Serve(b)
	backfill := func(b *testing.B, helped bool) (time.Duration, []string) {
		s := newSite(b, upstream, "--database-url", storetest.URL(b))
		if helped {
			worker := s.start("worker")
			defer worker.signal(syscall.SIGTERM)
			worker.await(func() bool { return strings.Contains(worker.said(), "waiting for jobs") })
		}
		began := time.Now()
		s.start("sync").want(0, fmt.Sprint(runs, " new runs"))
		return time.Since(began), s.stored()
	}
	b.Run("50ms", func(b *testing.B) {
		world.SetTrouble(citest.Trouble{Delay: 50 * time.Millisecond})
		alone, want := backfill(b, false)
		helped, got := backfill(b, true)
		if diff := cmp.Diff(want, got); diff != "" {
			b.Fatalf("(-alone +helped):\n%s", diff)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(alone)/float64(helped), "ratio")
		b.ReportMetric(runs/alone.Seconds(), "alone-runs/s")
		b.ReportMetric(runs/helped.Seconds(), "helped-runs/s")
	})
}
