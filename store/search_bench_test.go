package store_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// searchTextLimit ends the filling early, since real runs are repeated and may be large.
const searchTextLimit = 400 << 20

// Each needle is planted in one run of so many, and is made of words that most other runs have too.
var searchNeedles = []struct {
	name, pattern, line string
	oneIn               int
}{
	{"pod", `etcd-7c9f5d8b6-x2k7q`, "syncing lease for pod openshift-etcd/etcd-7c9f5d8b6-x2k7q", 20_000},
	{"address", `10\.141\.207\.93\b`, "failed to get lease from https://10.141.207.93:6443/apis: i/o timeout", 20_000},
	{"regex", `certificate for \S+ (has expired|is not yet valid) on \w+ probe`, "certificate for ingress has expired on readiness probe", 2_000},
}

// BenchmarkRatioSearch compares a search with ripgrep over a file per run, on one
// thread and a warm cache. Both sides are processor time, Postgres's included.
func BenchmarkRatioSearch(b *testing.B) {
	b.Run("generated", func(b *testing.B) {
		random := rand.New(rand.NewPCG(7, 5))
		text := func(lines int) string {
			var text strings.Builder
			for range lines {
				text.WriteString(benchtest.LogLine(random) + "\n")
			}
			return text.String()
		}
		compareWithRipgrep(b, func(int) ci.Report {
			return ci.Report{Failures: []ci.Failure{{Excerpt: text(4)}, {Excerpt: text(4)}}, Logs: []ci.Log{{Kind: ci.BuildLog, Text: text(22)}}}
		})
	})
	if folders := benchtest.RealRuns(b); folders != nil {
		b.Run("real", func(b *testing.B) {
			reports := failedReports(b, folders)
			compareWithRipgrep(b, func(n int) ci.Report { return reports[n%len(reports)] })
		})
	}
}

func failedReports(b *testing.B, folders []string) (reports []ci.Report) {
	for _, report := range realReports(b, folders) {
		if report.outcome == ci.Failed && len(report.Failures) > 0 {
			reports = append(reports, report.Report)
		}
	}
	if len(reports) == 0 {
		b.Fatal("none of the runs has a failure")
	}
	return reports
}

func compareWithRipgrep(b *testing.B, report func(n int) ci.Report) {
	s, dir := openOneConnection(b, storetest.URL(b)), b.TempDir()
	runs, size := fillBothSides(b, s, dir, report)
	index := diskBytes(b, s, "search_slices", "search_chunks", "search_pending")
	searchBothSides(b, s, dir, map[string]float64{"runs": float64(runs), "text-MB": float64(size >> 20), "index-MB": index / (1 << 20)})
}

// openOneConnection returns a store in which one Postgres process does all the work.
func openOneConnection(b *testing.B, database string) *store.Store {
	address, err := url.Parse(database)
	if err != nil {
		b.Fatal(err)
	}
	address.RawQuery += "&pool_max_conns=1"
	s, err := store.Open(b.Context(), store.Options{URL: address.String()})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(s.Close)
	return s
}

func diskBytes(b *testing.B, s *store.Store, tables ...string) (size float64) {
	err := s.Pool().QueryRow(b.Context(), `SELECT sum(pg_total_relation_size(t::regclass)) FROM unnest($1::text[]) t`, tables).Scan(&size)
	if err != nil {
		b.Fatal(err)
	}
	return size
}

// searchBothSides times the search for each needle, and reports the sizes beside it.
func searchBothSides(b *testing.B, s *store.Store, dir string, sizes map[string]float64) {
	for _, needle := range searchNeedles {
		b.Run(needle.name, func(b *testing.B) {
			// The quickest of three, so that ripgrep does not pay for a cold cache.
			want, baseline := ripgrep(b, needle.pattern, dir)
			for range 2 {
				_, spent := ripgrep(b, needle.pattern, dir)
				baseline = min(baseline, spent)
			}
			ours := withPostgres(b, s, func() {
				for b.Loop() {
					result, err := s.Search(b.Context(), store.Scope{}, compileSearch(b, search.Terms{Patterns: []string{needle.pattern}}))
					var got []string
					for _, run := range result.Runs {
						got = append(got, run.BuildID)
					}
					if slices.Sort(got); err != nil || !slices.Equal(want, got) {
						b.Fatalf("found runs %v, and ripgrep %v: %v", got, want, err)
					}
				}
			}) / time.Duration(b.N)
			b.ReportMetric(float64(baseline)/float64(ours), "ratio")
			b.ReportMetric(1000*ours.Seconds(), "cpu-ms")
			b.ReportMetric(1000*baseline.Seconds(), "ripgrep-cpu-ms")
			b.ReportMetric(float64(len(want)), "matches")
			for unit, size := range sizes {
				b.ReportMetric(size, unit)
			}
		})
	}
}

// withPostgres returns the processor time of work in this process and in the
// store's one backend. Only Linux tells the latter; elsewhere the clock stands in for both.
func withPostgres(b *testing.B, s *store.Store, work func()) time.Duration {
	backend := func() (nanoseconds int64, err error) {
		err = s.Pool().QueryRow(b.Context(), `SELECT split_part(pg_read_file('/proc/self/schedstat'), ' ', 1)::bigint`).Scan(&nanoseconds)
		return nanoseconds, err
	}
	before, err := backend()
	start := time.Now()
	own := benchtest.CPUTime(b, work)
	elapsed := time.Since(start)
	after, _ := backend()
	if err != nil || after <= before {
		return elapsed
	}
	return own + time.Duration(after-before)
}

func fillBothSides(b *testing.B, s *store.Store, dir string, next func(n int) ci.Report) (runs, size int) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	_, err := s.Pool().Exec(b.Context(), `
		INSERT INTO jobs VALUES (DEFAULT, 'job', 'job', '', '', '', '', '', '', '', ''); INSERT INTO signatures VALUES ('s', '', '')`)
	must(err)
	for runs < benchtest.Size(b) && size < searchTextLimit {
		folder := filepath.Join(dir, fmt.Sprint(runs))
		must(os.Mkdir(folder, 0o755))
		reports := make([]ci.Report, min(500, benchtest.Size(b)-runs))
		for i := range reports {
			report := next(runs + i)
			report.Whole = nil
			report.Failures = slices.Clone(report.Failures)
			for k, needle := range searchNeedles {
				if (runs+i)%needle.oneIn == k {
					report.Failures[0].Excerpt = needle.line + "\n" + report.Failures[0].Excerpt
				}
			}
			var texts []string
			for _, f := range report.Failures {
				texts = append(texts, search.FailureText(f.Test.Name, f.Excerpt))
			}
			for _, log := range report.Logs {
				texts = append(texts, log.Text)
			}
			file := strings.Join(texts, "\n")
			must(os.WriteFile(filepath.Join(folder, fmt.Sprint(runs+i+1)), []byte(file), 0o644))
			reports[i], size = report, size+len(file)
		}
		must(s.CopyFailedRuns(b.Context(), int64(runs+1), reports))
		runs += len(reports)
	}
	_, err = s.Pool().Exec(b.Context(), `VACUUM ANALYZE`)
	must(err)
	return runs, size
}

// ripgrep asks for what a search returns, and gives the names of the files that match.
func ripgrep(b *testing.B, pattern, dir string) (files []string, spent time.Duration) {
	rg := exec.CommandContext(b.Context(), "rg", "--threads=1", "--no-ignore", "--no-config", "--smart-case", "--null", "--context=1", "--max-count=5", "--regexp", pattern, dir)
	out, err := rg.Output()
	if err != nil {
		b.Fatalf("ripgrep: %v", err)
	}
	for line := range strings.Lines(string(out)) {
		if path, _, ok := strings.Cut(line, "\x00"); ok {
			files = append(files, filepath.Base(path))
		}
	}
	slices.Sort(files)
	return slices.Compact(files), rg.ProcessState.UserTime() + rg.ProcessState.SystemTime()
}
