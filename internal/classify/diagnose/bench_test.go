package diagnose_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math/rand/v2"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/junit"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/diagnose"
	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
)

// BenchmarkRatioJUnit reports how many times faster than xml.Unmarshal a run's JUnit is parsed.
func BenchmarkRatioJUnit(b *testing.B) {
	benchRatio(b, func(run benchRun) (cases, failed int) {
		for _, file := range run.junit {
			parsed, _ := junit.Parse(bytes.NewReader(file), junit.Observer{}) // an error shows as a disagreement
			for _, c := range parsed {
				cases++
				if c.Status == junit.Failed {
					failed++
				}
			}
		}
		return cases, failed
	}, func(all []xmlCase) (cases, failed int) {
		for _, c := range all {
			if c.failed() {
				failed++
			}
		}
		return len(all), failed
	})
}

// BenchmarkRatioWholeRun reports the CPU time of that same xml.Unmarshal over the
// CPU time of reading, redacting and classifying the whole run, logs included.
func BenchmarkRatioWholeRun(b *testing.B) {
	benchRatio(b, func(run benchRun) (tests, failed int) {
		report, err := diagnose.Run(b.Context(), run.Run, run.files, diagnose.Options{})
		if err != nil {
			b.Fatal(err)
		}
		if t := report.Tests; t != nil {
			failed = len(t.Failed) + len(t.Flaked)
			tests = len(t.Passed) + failed
		}
		return tests, failed
	}, func(all []xmlCase) (tests, failed int) {
		merged := map[ci.TestKey]bool{}
		for _, c := range all {
			if key := (ci.TestKey{Suite: c.suite, Name: c.Name}); (c.Skipped == nil || c.failed()) && c.suite != "step graph" && c.suite != "operator" && c.suite != "job" {
				merged[key] = merged[key] || c.failed()
			}
		}
		for _, did := range merged {
			if did {
				failed++
			}
		}
		return len(merged), failed
	})
}

// benchRatio times ours against unmarshal. What the baseline found is counted outside its time.
func benchRatio(b *testing.B, ours func(benchRun) (int, int), count func([]xmlCase) (int, int)) {
	measure := func(b *testing.B, runs []benchRun) {
		var baseline, spent time.Duration
		for b.Loop() {
			for _, run := range runs {
				var cases []xmlCase
				var total, failed int
				baseline += benchtest.CPUTime(b, func() { cases = unmarshal(run.junit) })
				spent += benchtest.CPUTime(b, func() { total, failed = ours(run) })
				if wantTotal, wantFailed := count(cases); total != wantTotal || failed != wantFailed {
					b.Fatalf("%s: %d of %d failed, but the baseline has %d of %d", run.RunKey, failed, total, wantFailed, wantTotal)
				}
			}
		}
		b.ReportMetric(float64(baseline)/float64(spent), "ratio")
		b.ReportMetric(spent.Seconds()*1000/float64(b.N*len(runs)), "cpu-ms/run")
	}
	b.Run("generated", func(b *testing.B) { measure(b, []benchRun{generatedRun()}) })
	if folders := benchtest.RealRuns(b); len(folders) > 0 {
		b.Run("real", func(b *testing.B) { measure(b, realRuns(b, folders)) })
	}
}

type xmlSuite struct {
	Name   string     `xml:"name,attr"`
	Cases  []xmlCase  `xml:"testcase"`
	Suites []xmlSuite `xml:"testsuite"`
}

type xmlCase struct {
	Name    string      `xml:"name,attr"`
	Skipped *xmlMessage `xml:"skipped"`
	Failure *xmlMessage `xml:"failure"`
	Error   *xmlMessage `xml:"error"`
	Out     string      `xml:"system-out"`
	Err     string      `xml:"system-err"`
	suite   string
}

type xmlMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (c xmlCase) failed() bool { return c.Failure != nil || c.Error != nil }

// unmarshal is the baseline. It parses each file once, whichever root it has.
func unmarshal(files [][]byte) (cases []xmlCase) {
	var collect func(xmlSuite)
	collect = func(suite xmlSuite) {
		for _, c := range suite.Cases {
			c.suite = suite.Name
			cases = append(cases, c)
		}
		for _, inner := range suite.Suites {
			collect(inner)
		}
	}
	for _, file := range files {
		var root xmlSuite
		if xml.Unmarshal(file, &root) == nil {
			collect(root)
		}
	}
	return cases
}

// benchRun is held in memory, so that neither side waits for a disk or unzips.
type benchRun struct {
	ci.Run
	files files
	junit [][]byte
}

func newBenchRun(run ci.Run, all files) benchRun {
	r := benchRun{Run: run, files: all}
	for name, content := range all {
		if strings.Contains(name, "junit") && path.Ext(name) == ".xml" {
			r.junit = append(r.junit, []byte(content))
		}
	}
	return r
}

// realRuns loads the runs that have JUnit files. It leaves out aggregators, whose
// JUnit diagnose does not need, and files that the baseline cannot parse.
func realRuns(b *testing.B, folders []string) (runs []benchRun) {
	const wanted = "{build-log.txt,artifacts/**/*junit*{,/**/*}.xml,artifacts/*/*/build-log.txt,artifacts/*/gather-extra/artifacts/{*.json,nodes/*/journal*}}"
	for _, folder := range folders {
		run, artifacts, err := prow.OpenFolder(b.Context(), folder, time.Now())
		if err != nil {
			b.Fatal(err)
		}
		listed, err := artifacts.List(b.Context(), "", wanted)
		if err != nil {
			b.Fatal(err)
		}
		all := files{}
		for _, a := range listed {
			_ = artifacts.Read(b.Context(), a.Name, func(r io.Reader) error { // a damaged file is left out
				content, err := io.ReadAll(r)
				if err == nil && (path.Ext(a.Name) != ".xml" || len(unmarshal([][]byte{content})) > 0) {
					all[a.Name] = string(content)
				}
				return err
			})
		}
		if loaded := newBenchRun(run, all); len(loaded.junit) > 0 && !run.Aggregator {
			runs = append(runs, loaded)
		}
	}
	if len(runs) == 0 {
		b.Fatal("none of the runs has a JUnit file")
	}
	return runs
}

// generatedRun has the proportions of a failed upgrade run: 8,600 cases in about
// 10 MB of XML, 200 flaky names, a few failures, and a build log of 6,000 lines.
func generatedRun() benchRun {
	rng := rand.New(rand.NewPCG(1, 2))
	output := func(lines int) string {
		var text strings.Builder
		for range lines {
			verb := []string{"observed", "observed", "observed", "synced", "synced", "failed to sync"}[rng.IntN(6)]
			fmt.Fprintf(&text, "May 14 13:%02d:%02d.%03d I namespace/e2e-%d pod/worker-%x node/ip-10-0-%d-7 %s volume \"data\" in 'ready' state after %dms\n",
				rng.IntN(60), rng.IntN(60), rng.IntN(1000), rng.IntN(9999), rng.Uint32(), rng.IntN(250), verb, rng.IntN(900))
		}
		return text.String()
	}
	file := func(name string, tests, flakes, failures int) string {
		var cases []string
		for i := range tests {
			test := fmt.Sprintf("[sig-area%d][Feature:Part%d] the workload number %d should keep serving while its node drains [Suite:openshift/conformance/parallel]", i%20, i%90, i)
			switch {
			case i < flakes:
				cases = append(cases, fail(test, output(1+rng.IntN(12))), pass(test))
			case i < flakes+failures:
				cases = append(cases, fail(test, "fail [example.com/e2e/drain.go:77]: pod is not ready: context deadline exceeded\n"+output(40)))
			case flakes == 0 && i%2 == 0:
				cases = append(cases, element(test, `<skipped message="not on this platform"></skipped>`))
			default:
				cases = append(cases, element(test, "<system-out>"+escape(output(rng.IntN(14)))+"</system-out>"))
			}
		}
		return suite(name, cases...)
	}
	return newBenchRun(failedRun, files{
		"build-log.txt":                       output(6000) + failedStepLog("openshift-e2e-test", "test", "error: 3 fail, 2000 pass, 2000 skip (1h2m)"),
		junitDir + "e2e-monitor-tests__1.xml": file("openshift-tests-upgrade", 2200, 100, 1),
		junitDir + "e2e-monitor-tests__2.xml": file("openshift-tests", 2200, 100, 1),
		junitDir + "junit_e2e__2.xml":         file("openshift-tests", 4000, 0, 3),
	})
}
