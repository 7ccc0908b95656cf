package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/internal/search/whole"
	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// fortnightRuns is two weeks of 510 runs a day.
const fortnightRuns = 7100

// BenchmarkRatioWholeText repeats the real runs that have any text until they make two weeks'
// worth, and compares searching it, and its bytes on disk, with ripgrep over a file per run.
func BenchmarkRatioWholeText(b *testing.B) {
	folders := benchtest.RealRuns(b)
	if folders == nil {
		b.Skip("it needs real runs: make bench RUNS=folder")
	}
	reports := slices.DeleteFunc(realReports(b, folders), func(r realReport) bool {
		return r.Whole == nil || len(r.Failures)+len(r.Whole.Blocks) == 0
	})
	if len(reports) == 0 {
		b.Fatal("none of the runs has a failure or a log")
	}
	texts := make([]string, len(reports))
	for i, report := range reports {
		texts[i] = searchedText(b, report.Report)
	}
	s, dir := openOneConnection(b, storetest.URL(b)), b.TempDir()
	runs, size := max(fortnightRuns*benchtest.Size(b)/100_000, len(searchNeedles)), 0
	for n := range runs {
		rec, text := textRun("job", n), texts[n%len(reports)]
		rec.Run.StartedAt = searchEpoch.Add(14 * ci.Day / time.Duration(runs) * time.Duration(n))
		rec.Run.Outcome, rec.Report = reports[n%len(reports)].outcome, reports[n%len(reports)].Report
		rec.Report.Tests = nil
		for k, needle := range searchNeedles {
			// As many runs hold each needle as in the search of 100,000.
			if n%max(runs*needle.oneIn/100_000, len(searchNeedles)) == k {
				rec.Report.Whole, text = withNeedle(b, *rec.Report.Whole, needle.line), text+needle.line+"\n"
			}
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(n)), []byte(text), 0o644); err != nil {
			b.Fatal(err)
		}
		saveTogether(b, s, rec)
		// Autovacuum would do this many times in two weeks.
		if size += len(text); n%100 == 99 {
			vacuum(b, s, "search_pending")
		}
	}
	vacuum(b, s, "")
	packed := diskBytes(b, s, "whole_runs", "whole_blocks", "excerpts")
	index := diskBytes(b, s, "search_slices", "search_chunks", "search_pending")
	searchBothSides(b, s, dir, map[string]float64{
		"real-runs": float64(len(reports)), "runs": float64(runs), "text-MB": float64(size >> 20),
		"packed-MB": packed / (1 << 20), "index-MB": index / (1 << 20), "disk/text": (packed + index) / float64(size),
	})
}

func vacuum(b *testing.B, s *store.Store, table string) {
	if _, err := s.Pool().Exec(b.Context(), `VACUUM ANALYZE `+table); err != nil {
		b.Fatal(err)
	}
}

// searchedText returns each of a run's failures and logs once: whole, or else as its excerpt.
func searchedText(b *testing.B, report ci.Report) string {
	var all strings.Builder
	inBlocks := map[whole.Text]bool{}
	for _, block := range report.Whole.Blocks {
		for _, t := range unpack(b, block) {
			inBlocks[whole.Text{Artifact: t.Artifact, Test: t.Test}] = true
			all.WriteString(search.FailureText(t.Test, t.Body) + "\n")
		}
	}
	for _, f := range report.Failures {
		if !inBlocks[whole.Text{Artifact: f.Artifact, Test: f.Test.Name}] {
			all.WriteString(search.FailureText(f.Test.Name, f.Excerpt) + "\n")
		}
	}
	for _, log := range report.Logs {
		if !inBlocks[whole.Text{Artifact: log.Artifact}] {
			all.WriteString(log.Text + "\n")
		}
	}
	return all.String()
}

func unpack(b *testing.B, block ci.TextBlock) []whole.Text {
	texts, err := whole.Unpack(block.Packed)
	if err != nil {
		b.Fatal(err)
	}
	return texts
}

// withNeedle puts a line into a run's first block, so that finding it costs what unpacking a real block does.
func withNeedle(b *testing.B, text ci.WholeText, line string) *ci.WholeText {
	texts, logs := []whole.Text{{Artifact: "needle.txt", Body: line}}, true
	if len(text.Blocks) > 0 {
		texts, logs = append(unpack(b, text.Blocks[0]), texts...), text.Blocks[0].Logs
		text.Blocks = text.Blocks[1:]
	}
	text.Blocks = append([]ci.TextBlock{whole.Pack(logs, texts)}, text.Blocks...)
	return &text
}
