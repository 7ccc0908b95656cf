package exposure_test

import (
	"slices"
	"testing"

	"github.com/flaketrail/flaketrail/internal/analysis/exposure"
	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestWhichRunsAreClean(t *testing.T) {
	const withTest, withoutTest = 1, 2
	var (
		passed      = exposure.Run{Phase: ci.PhaseTest, TestSet: withTest}
		otherTests  = exposure.Run{Phase: ci.PhaseTest, TestSet: withoutTest}
		noResults   = exposure.Run{Phase: ci.PhaseTest}
		diedEarly   = exposure.Run{Phase: ci.PhaseInstall, Failed: true}
		diedLate    = exposure.Run{Phase: ci.PhaseUpgrade, Failed: true}
		leftNothing = exposure.Run{Failed: true}
		all         = []exposure.Run{passed, otherTests, noResults, diedEarly, diedLate, leftNothing}
	)
	for name, c := range map[string]struct {
		role       ci.Role
		tests      []int32
		runs, want []exposure.Run
	}{
		"a fault in a log":            {ci.Cause, []int32{0}, all, []exposure.Run{passed, otherTests, noResults, diedLate}},
		"a fault in a log and a test": {ci.Cause, []int32{7, 0}, all, []exposure.Run{passed, otherTests, noResults, diedLate}},
		"a test that fails runs":      {ci.Effect, []int32{7}, all, []exposure.Run{passed, noResults}},
		"a flake":                     {ci.Flake, []int32{7}, all, []exposure.Run{passed}},
		"a test that no pass lists":   {ci.Cause, []int32{7}, all[1:], []exposure.Run{otherTests, noResults}},
	} {
		var subject exposure.Subject
		subject.Add(c.role, ci.PhaseTest, 7)
		subject.Add(c.role, ci.PhaseUpgrade, c.tests...)
		var executed func(int32) bool
		if len(subject.Tests) > 0 {
			executed = func(set int32) bool { return set == withTest }
		}
		rule := subject.Rule(executed, slices.Values(c.runs))
		got := slices.DeleteFunc(slices.Clone(c.runs), func(run exposure.Run) bool { return !rule.Clean(run) })
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the clean runs are %v, want %v", name, got, c.want)
		}
	}
}
