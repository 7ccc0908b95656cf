package rule

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
)

const benchLogSize = 50 << 20

var baselineShare = flag.Float64("baseline-share", 0.1, "the part of the log that BenchmarkRatioRules's baseline reads")

// benchRules returns 100 rules in five shapes, and a line that each matches. Two
// shapes start with a literal, which Go's regexp finds quickly by itself.
func benchRules() (rules []Rule, lines []string) {
	for i, component := range benchtest.Components {
		noun := benchtest.Nouns[i]
		for _, shape := range [][2]string{
			{`%s operator lost its %s`, `%s operator lost its %s`},
			{`%s could not rotate .*%s`, `%s could not rotate the old %s`},
			{`(?i)%s rejected the %s`, `%s REJECTED the %s`},
			{`\bpod \S+/%s-\w+ has an orphaned %s`, `pod ns/%s-x2 has an orphaned %s`},
			{`(failed|unable) to drain %s: %s (is stuck|vanished)`, `unable to drain %s: %s vanished`},
		} {
			text := fmt.Sprintf(shape[0], component, noun)
			rules, lines = append(rules, Rule{Title: text, Text: text}), append(lines, fmt.Sprintf(shape[1], component, noun))
		}
	}
	return rules, lines
}

// BenchmarkRatioRules compares the prefilter with each regex on each line, on a log in
// which one line in a thousand is made to match. The baseline takes minutes, so it
// reads a part of the log and its time is scaled up; the hits are compared on that part.
func BenchmarkRatioRules(b *testing.B) {
	rules, planted := benchRules()
	random := rand.New(rand.NewPCG(1, 7))
	measure := func(b *testing.B, next func() string) {
		var built strings.Builder
		for n := 1; built.Len() < benchLogSize; n++ {
			if n%1000 == 0 {
				built.WriteString(benchtest.Pick(random, planted) + "\n")
			}
			built.WriteString(next() + "\n")
		}
		log := built.String()
		part := log[:lineEnd(log, int(*baselineShare*float64(len(log))))]
		scale := float64(len(log)) / float64(len(part))
		var baseline, spent time.Duration
		for b.Loop() {
			var want, got map[hit]int
			baseline += time.Duration(scale * float64(benchtest.CPUTime(b, func() { want = eachRegexOnEachLine(rules, part) })))
			spent += benchtest.CPUTime(b, func() { got = prefilteredHits(newSet(b, rules...), log) })
			maps.DeleteFunc(got, func(h hit, _ int) bool { return h.Offset >= len(part) })
			if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
				b.Fatalf("%d hits (-baseline +ours):\n%s", len(want), diff)
			}
		}
		b.ReportMetric(float64(baseline)/float64(spent), "ratio")
		b.ReportMetric(spent.Seconds()/float64(b.N), "cpu-s")
		b.ReportMetric(baseline.Seconds()/float64(b.N), "baseline-cpu-s")
	}
	b.Run("generated", func(b *testing.B) { measure(b, func() string { return benchtest.LogLine(random) }) })

	if folders := benchtest.RealRuns(b); folders != nil {
		b.Run("real", func(b *testing.B) {
			lines, i := realLines(b, folders), -1
			measure(b, func() string { i++; return lines[i%len(lines)] })
		})
	}
}

func realLines(b *testing.B, folders []string) (lines []string) {
	for _, folder := range folders {
		// A run without a readable build log adds nothing.
		content, _ := os.ReadFile(filepath.Join(folder, "build-log.txt"))
		if text, err := textfile.Read(bytes.NewReader(content), benchLogSize); err == nil && text != "" {
			lines = append(lines, strings.Split(text, "\n")...)
		}
	}
	if len(lines) == 0 {
		b.Fatal("none of the runs has a build log")
	}
	return lines
}
