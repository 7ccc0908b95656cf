// Package diagnose reads a run's artifacts and says what went wrong: how far
// the run got, each failure with its role, and the one cause that leads.
// docs/causes.md explains the rules. All text in a report is redacted.
package diagnose

import (
	"cmp"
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
	// Test results come first and journals last. Zero means DefaultBudget.
	Budget int64
}

// DefaultBudget leaves room for the largest real JUnit files and the journals of six nodes.
const DefaultBudget = 128 << 20

const buildLogName = "build-log.txt"

// evidence is what was read of a run.
type evidence struct {
	run       ci.Run
	log       buildlog.Log
	results   []junit.Result // of tests
	stepCases []junit.Result // of ci-operator's steps
	steps     []step         // those that failed, in order
	state     clusterState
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
	r := &reader{artifacts: artifacts, budget: cmp.Or(options.Budget, DefaultBudget)}
	e := &evidence{run: run}
	e.read(ctx, r, options.Sample && run.Outcome == ci.Success)
	if r.err != nil {
		return ci.Report{}, fmt.Errorf("diagnose run %s: %w", run.RunKey, r.err)
	}

	report := ci.Report{Logs: e.logs, Timeline: e.timeline(), Gaps: r.gaps}
	if !run.Aggregator {
		report.Tests = tally(e.results)
	}
	findings := e.findings()
	if len(findings) > maxFailures {
		detail := fmt.Sprintf("it has %d failures, and only the first %d are kept", len(findings), maxFailures)
		report.Gaps = append(report.Gaps, ci.Gap{Artifact: "artifacts", Kind: ci.OverLimit, Detail: detail})
	}
	findings = rank(findings, e.course())
	report.Phase = e.phase(findings)
	report.Failures = failures(findings, report.Phase)
	return report, nil
}

// JUnit returns the failures in one JUnit file, the leading cause first.
func JUnit(r io.Reader) ([]ci.Failure, error) {
	cases, err := parseJUnit(r)
	if err != nil {
		return nil, err
	}
	e := &evidence{run: ci.Run{Outcome: ci.Failed}}
	e.addFiles([]junit.File{{Cases: cases}})
	e.steps = e.failedSteps()
	findings := rank(e.findings(), e.course())
	return failures(findings, e.phase(findings)), nil
}

// read fetches each kind of artifact only if what came before leaves a use for it.
func (e *evidence) read(ctx context.Context, r *reader, sample bool) {
	passed := e.run.Outcome == ci.Success
	logs := readAll(ctx, r, []string{buildLogName}, func(_ string, in io.Reader) (buildlog.Log, error) { return buildlog.Read(in) })
	for _, log := range logs {
		e.log = log.content
		if !passed || sample {
			e.keep(ci.BuildLog, buildLogName, e.log.Text())
		}
	}
	// An aggregator's JUnit file is tens of megabytes, and says no more than its log.
	if !e.run.Aggregator || !passed && len(e.log.Tests) == 0 {
		e.readJUnit(ctx, r)
	}
	e.steps = e.failedSteps()
	if e.run.Aggregator || !sample && !e.failed() {
		return
	}
	if sample || len(e.steps) > 0 {
		e.readStepLogs(ctx, r, sample)
	}
	if sample || e.hadCluster() {
		e.readCluster(ctx, r, sample)
	}
}

func (e *evidence) keep(kind ci.LogKind, artifact, text string) {
	if text != "" {
		e.logs = append(e.logs, ci.Log{Kind: kind, Artifact: artifact, Text: text})
	}
}

func (e *evidence) findings() []finding {
	if e.run.Aggregator {
		return append(e.judgements(), e.stepFindings()...)
	}
	found := append(e.testFindings(), e.stateFindings()...)
	found = append(found, e.infrastructureFindings()...)
	return append(found, e.stepFindings()...)
}
