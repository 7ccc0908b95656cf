package exposure_test

import (
	"maps"
	"testing"

	"github.com/flaketrail/flaketrail/internal/analysis/exposure"
	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestWhichFaultsHideASubject(t *testing.T) {
	failed := func(phase ci.Phase, cause, job string) exposure.Run {
		return exposure.Run{Phase: phase, Failed: true, Cause: exposure.NameOf(cause), Family: exposure.NameOf(job)}
	}
	stuck, late := failed(ci.PhaseUpgrade, "stuck", "aws"), failed(ci.PhaseTest, "late", "aws")
	type runs = map[exposure.Run]ci.Count
	for name, c := range map[string]struct {
		role   ci.Role
		phase  ci.Phase
		failed runs // beside 100 passing runs, of which half showed it
		run    exposure.Run
		clean  bool
	}{
		"a break in its phase":       {ci.Flake, ci.PhaseUpgrade, runs{stuck: {Runs: 20, Shown: 1}}, stuck, false},
		"a break that it shows with": {ci.Flake, ci.PhaseUpgrade, runs{stuck: {Runs: 20, Shown: 9}}, stuck, true},
		"one stopped run":            {ci.Flake, ci.PhaseUpgrade, runs{stuck: {Runs: 1}}, stuck, true},
		"a break in many wordings": {
			ci.Flake, ci.PhaseUpgrade, runs{stuck: {Runs: 1}, failed(ci.PhaseUpgrade, "stalled", "aws"): {Runs: 1}}, stuck, false,
		},
		"a break that stops another job later": {
			ci.Flake, ci.PhaseUpgrade, runs{stuck: {Runs: 20}, failed(ci.PhaseUpgrade, "stuck", "gcp"): {Runs: 20, Shown: 20}}, stuck, false,
		},
		"a break after its phase":           {ci.Cause, ci.PhaseInstall, runs{stuck: {Runs: 20}}, stuck, true},
		"a few whole runs without a flake":  {ci.Flake, ci.PhaseTest, runs{late: {Runs: 5}}, late, true},
		"many whole runs without a flake":   {ci.Flake, ci.PhaseTest, runs{late: {Runs: 40}}, late, false},
		"whole runs that it would have led": {ci.Cause, ci.PhaseTest, runs{late: {Runs: 40}}, late, true},
	} {
		var subject exposure.Subject
		subject.Add(c.role, c.phase, 0)
		c.failed[exposure.Run{Phase: ci.PhaseTest}] = ci.Count{Runs: 100, Shown: 50}
		if got := subject.Rule(nil, nil).Learn(maps.All(c.failed)).Clean(c.run); got != c.clean {
			t.Errorf("%s: clean is %t, want %t", name, got, c.clean)
		}
	}
}
