package analysis

import (
	"context"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
)

// testRiseReads supplies what a window's tests did, beside its signatures.
type testRiseReads interface {
	// TestResults returns, by test, the runs of a history in which it failed or flaked.
	TestResults(ctx context.Context, h *History) (map[int32]verdict.TestResults, error)
	// TestReports returns the failures that some tests reported in some of a history's runs.
	TestReports(ctx context.Context, h *History, runs []int, tests []int32) ([]verdict.Report, error)
	TestName(ctx context.Context, id int32) (string, error)
}

func (a *Analyst) reports(ctx context.Context, h *History) verdict.Reports {
	return func(runs []int, tests []int32) ([]verdict.Report, error) {
		return a.db.TestReports(ctx, h, runs, tests)
	}
}

// addTestRises adds the rises in each test's failures to the findings of the signatures
// that it reported. It returns how many tests it tested.
func (a *Analyst) addTestRises(ctx context.Context, h *History, findings Findings) (int, error) {
	tests := h.FailingTests()
	tested := len(tests)
	tests = slices.DeleteFunc(tests, func(s *verdict.Subject) bool { return h.Flat(*s) })
	if err := a.db.AddExecuted(ctx, h, tests...); err != nil {
		return 0, err
	}
	for _, test := range tests {
		name, err := a.db.TestName(ctx, test.Tests[0])
		if err != nil {
			return 0, err
		}
		for _, rise := range h.Explain(*test) {
			signature, err := h.Attribute(&rise, test.Tests[0], name, a.reports(ctx, h))
			if err != nil {
				return 0, err
			}
			if signature != "" {
				findings[signature] = append(findings[signature], rise)
			}
		}
	}
	return tested, nil
}
