// Package diagnose reads a run's artifacts and says what went wrong: how far
// the run got, each failure with its role, and the one cause that leads.
package diagnose

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/junit"
	"github.com/flaketrail/flaketrail/internal/redact"
	"github.com/flaketrail/flaketrail/internal/signature"
)

// Options says how much of a run to read.
type Options struct {
	// Sample keeps the logs of a passing run, for contrast with failed ones.
	Sample bool
	// Budget limits the stored bytes that are fetched for one run. Zero means DefaultBudget.
	Budget int64
}

// DefaultBudget is several times what a real upgrade run needs.
const DefaultBudget = 256 << 20

// Run diagnoses one run. What cannot be read is recorded as a gap; an error
// means that the artifacts could not be reached, and the run must be read again.
func Run(ctx context.Context, run ci.Run, artifacts ci.Artifacts, _ Options) (ci.Report, error) {
	listed, err := artifacts.List(ctx, "artifacts", "**junit**.xml")
	if err != nil {
		return ci.Report{}, fmt.Errorf("list the artifacts of %s: %w", run.RunKey, err)
	}
	var report ci.Report
	var files []junit.File
	for _, a := range listed {
		if strings.HasSuffix(a.Name, "/junit_operator.xml") {
			continue
		}
		file := junit.File{Name: a.Name}
		err := artifacts.Read(ctx, a.Name, func(r io.Reader) (err error) {
			file.Cases, err = junit.Parse(r)
			return err
		})
		if fault, ok := errors.AsType[*ci.FileError](err); ok {
			report.Gaps = append(report.Gaps, fault.Gap)
		} else if err != nil {
			return ci.Report{}, err
		}
		files = append(files, file)
	}
	for _, r := range junit.Merge(files...) {
		if report.Tests == nil {
			report.Tests, report.Phase = &ci.TestResults{}, ci.PhaseTest
		}
		f := ci.Failure{Role: ci.Cause, Phase: ci.PhaseUpgrade, Test: r.TestKey, Artifact: r.File, Excerpt: redact.Text(r.Text)}
		switch {
		case r.Status == junit.Passed:
			report.Tests.Passed = append(report.Tests.Passed, r.TestKey)
			continue
		case r.Flaked:
			report.Tests.Flaked, f.Role = append(report.Tests.Flaked, r.TestKey), ci.Flake
		default:
			report.Tests.Failed = append(report.Tests.Failed, r.TestKey)
		}
		f.Signature = signature.Of(f.Test.Name, f.Excerpt)
		report.Failures = append(report.Failures, f)
	}
	return report, nil
}
