package diagnose_test

import (
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/classify/diagnose"
	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
)

// BenchmarkRatioKeepingWhole gives the processor time of diagnosing real runs
// with their whole text, as a multiple of that without it. Nothing is fetched or stored.
func BenchmarkRatioKeepingWhole(b *testing.B) {
	folders := benchtest.RealRuns(b)
	if folders == nil {
		b.Skip("it needs real runs: make bench RUNS=folder")
	}
	spent := map[bool]time.Duration{}
	for b.Loop() {
		for _, whole := range []bool{false, true} {
			spent[whole] += benchtest.CPUTime(b, func() {
				for _, folder := range folders {
					run, files, err := prow.OpenFolder(b.Context(), folder, time.Now())
					if err == nil {
						_, err = diagnose.Run(b.Context(), run, files, diagnose.Options{Whole: whole})
					}
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
	b.ReportMetric(float64(spent[true])/float64(spent[false]), "ratio")
	b.ReportMetric(1000*spent[false].Seconds()/float64(b.N), "excerpts-cpu-ms")
}
