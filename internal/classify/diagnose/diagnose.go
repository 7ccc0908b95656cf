// Package diagnose reads a run's artifacts and says what went wrong: how far
// the run got, each failure with its role, and the one cause that leads.
// docs/causes.md explains the rules. All text in a report is redacted.
package diagnose

import (
	"context"
	"fmt"
	"io"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/artifact/junit"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Options says how much of a run to read.
type Options struct {
	// Sample keeps the logs and journals of a passing run, for contrast with failed ones.
	Sample bool
	// Budget limits the bytes, as stored, that are fetched besides the build log.
	// Test results come first and pods' logs last. Zero means DefaultBudget.
	Budget int64
	// Whole also keeps the uncut text of the failures, and of the logs of a run that did not pass.
	Whole bool
	// Hold, if set, is told of each rise in the memory that the reading takes. Several goroutines call it.
	Hold func(bytes int)
}

// DefaultBudget leaves room for the largest real JUnit files and the journals of six nodes.
const DefaultBudget = 128 << 20

const buildLogName = "build-log.txt"

// artifactKinds are read in this order, each only if those before it leave a use for it. Findings
// are asked for once all are read. A new kind needs a row here and a field of evidence.
var artifactKinds = []struct {
	read     func(*evidence, context.Context, *reader)
	findings func(*evidence) []finding
}{
	{(*evidence).readBuildLog, (*evidence).infrastructureFindings},
	{(*evidence).readJUnit, (*evidence).testFindings},
	{(*evidence).readStepLogs, (*evidence).stepFindings},
	{(*evidence).readCluster, (*evidence).stateFindings},
	{(*evidence).readPods, (*evidence).podFindings},
}

// evidence is what was read of a run.
type evidence struct {
	run       ci.Run
	sample    bool // a passing run whose logs are kept
	log       buildlog.Log
	results   []junit.Result // of tests
	stepCases []junit.Result // of ci-operator's steps
	steps     []step         // those that failed, in order
	state     clusterState
	fromPods  []finding
	logs      []ci.Log

	testsLoggedIn string // the step log that log.Tests came from, if not the build log
}

func (e *evidence) failed() bool { return e.run.Outcome == ci.Failed || e.run.Outcome == ci.Errored }

// Run diagnoses one run. What cannot be read is recorded as a gap; an error
// means that the artifacts could not be reached, and the run must be read again.
func Run(ctx context.Context, run ci.Run, artifacts ci.Artifacts, options Options) (ci.Report, error) {
	if run.Outcome == ci.Running {
		return ci.Report{}, nil // its files are not all there, so a flake would look like a failure
	}
	r := newReader(run, artifacts, options)
	e := &evidence{run: run, sample: options.Sample && run.Outcome == ci.Success}
	for _, kind := range artifactKinds {
		kind.read(e, ctx, r)
	}
	if r.err != nil {
		return ci.Report{}, fmt.Errorf("diagnose run %s: %w", run.RunKey, r.err)
	}

	e.noteMissingResults(r)
	report := ci.Report{Logs: e.logs, Gaps: r.gaps}
	if run.Aggregator {
		report.Members = e.log.Members
	} else {
		report.Tests = tally(e.results)
	}
	findings := e.findings()
	if len(findings) > maxFailures {
		detail := fmt.Sprintf("it has %d failures, and only the first %d are kept", len(findings), maxFailures)
		report.Gaps = append(report.Gaps, ci.Gap{Artifact: "artifacts", Kind: ci.OverLimit, Detail: detail})
	}
	findings = rank(findings, e.progress())
	report.Phase, report.Timeline = e.phase(findings), e.timeline(findings)
	report.Failures = failures(findings, report.Phase)
	if r.whole != nil {
		report.Whole = r.whole.Finish(report)
	}
	return report, nil
}

// JUnit returns the failures in one JUnit file, the leading cause first.
func JUnit(r io.Reader) ([]ci.Failure, error) {
	cases, err := parseJUnit(r, junit.Observer{})
	if err != nil {
		return nil, err
	}
	e := &evidence{run: ci.Run{Outcome: ci.Failed}}
	e.addFiles([]junit.File{{Cases: cases}})
	findings := rank(e.findings(), e.progress())
	return failures(findings, e.phase(findings)), nil
}

func (e *evidence) readBuildLog(ctx context.Context, r *reader) {
	for _, log := range readAll(ctx, r, []string{buildLogName}, r.log) {
		if e.log = log.content; e.run.Outcome != ci.Success || e.sample {
			e.keep(ci.BuildLog, buildLogName, e.log.Text())
		}
	}
}

func (e *evidence) keep(kind ci.LogKind, artifact, text string) {
	if text != "" {
		e.logs = append(e.logs, ci.Log{Kind: kind, Artifact: artifact, Text: text})
	}
}

func (e *evidence) findings() (found []finding) {
	if e.run.Aggregator {
		return e.aggregatorFindings()
	}
	for _, kind := range artifactKinds {
		found = append(found, kind.findings(e)...)
	}
	return found
}
