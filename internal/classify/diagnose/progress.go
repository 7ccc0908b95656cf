package diagnose

import (
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/artifact/junit"
	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// stage is a part of a run. Unlike a phase, it includes what follows the tests.
type stage uint8

const (
	preparing stage = iota
	installing
	upgrading
	verifying
	gathering
)

func (s stage) phase() ci.Phase { return ci.Phases[min(s, verifying)] }

// progress is how a run went, as far as the order of its failures depends on it.
type progress struct {
	outcome ci.Outcome
	// stopped is the stage of the first step that failed the run. A later failure cannot be its cause.
	stopped stage
	// stuck is the stage that the cluster could not finish, which its final state
	// therefore explains. It is gathering if there is none.
	stuck stage
	// settled are the operators that were well again at the end.
	settled []string
}

func (e *evidence) progress() progress {
	c := progress{outcome: e.run.Outcome, stopped: gathering, stuck: gathering, settled: slices.Clone(e.state.settled)}
	if len(e.steps) > 0 && !e.steps[0].bestEffort {
		c.stopped = e.steps[0].stage
	}
	for _, r := range e.results {
		if operator := checkedOperator(r.Name); r.Status == junit.Passed && operator != "" && !strings.Contains(r.Name, "install") {
			c.settled = append(c.settled, operator)
		}
	}
	switch {
	case e.run.Aggregator:
	case e.upgradeStalled():
		c.stuck = upgrading
	case e.installStalled():
		c.stuck = installing
	}
	return c
}

func (e *evidence) failedTest(matches func(name, text string) bool) bool {
	return slices.ContainsFunc(e.results, func(r junit.Result) bool { return failedHard(r) && matches(r.Name, r.Text) }) ||
		slices.ContainsFunc(e.log.Tests, func(t buildlog.Test) bool { return matches(t.Name, t.Text) })
}

// completionTests fail when the upgrade does not finish.
var completionTests = []string{"Cluster completes upgrade", "Machine config pools complete upgrade", "operator acknowledges upgrade"}

func (e *evidence) upgradeStalled() bool {
	if n := len(e.state.history); n > 1 && !e.state.history[n-1].Completed {
		return true
	}
	return e.failedTest(func(name, text string) bool {
		return logline.Holds(name, completionTests...) ||
			strings.Contains(name, "[Feature:ClusterUpgrade]") && logline.Holds(text, "did not complete upgrade", "still being upgraded")
	})
}

// installStalled reports whether the install failed while waiting for operators.
// If it failed sooner, they are all down and none is to blame.
func (e *evidence) installStalled() bool {
	if len(e.steps) > 0 && e.steps[0].stage == installing && logline.Holds(e.steps[0].exit.Text, "initialize the cluster", "Cluster operator") {
		return true
	}
	return e.failedTest(func(name, _ string) bool {
		return logline.Holds(name, "install should succeed: cluster creation", "install should succeed: cluster operator stability")
	})
}

// phase returns how far the run got, given its ranked findings.
func (e *evidence) phase(ranked []finding) ci.Phase {
	if e.run.Outcome == ci.Success || e.run.Aggregator && len(ranked) > 0 {
		return ci.PhaseTest
	}
	var ran [gathering + 1]bool
	for _, r := range e.results {
		ran[testStage(r.Suite, r.File)] = true
	}
	for _, f := range ranked {
		if f.Test != (ci.TestKey{}) && !f.final {
			ran[f.stage] = true
		}
	}
	upgraded := ran[upgrading] || e.log.UpgradeBegan || len(e.state.history) > 1
	reached, known := e.lastStage()
	switch {
	case known && reached < upgrading && !upgraded && len(e.steps) > 0 && !isInfrastructure(ranked):
		return reached.phase()
	case upgraded && (e.upgradeStalled() || !ran[verifying]):
		return ci.PhaseUpgrade
	case ran[verifying]:
		return ci.PhaseTest
	case isInfrastructure(ranked) && e.installed():
		return ci.PhaseInstall
	case isInfrastructure(ranked):
		return ci.PhaseInfrastructure
	case known && reached == verifying && strings.Contains(e.run.Job, "upgrade"):
		return ci.PhaseInstall // the upgrade never began, so the run says nothing about it
	case known:
		return reached.phase()
	case ran[installing]:
		return ci.PhaseInstall
	}
	return ""
}

// installed reports whether the run got past its install before a step failed.
func (e *evidence) installed() bool {
	return len(e.steps) > 0 && e.steps[0].stage == verifying || slices.ContainsFunc(e.results, func(r junit.Result) bool {
		return r.Status == junit.Passed && r.Name == "install should succeed: overall"
	})
}

func isInfrastructure(ranked []finding) bool {
	return len(ranked) > 0 && ranked[0].kind == infrastructure && ranked[0].stage < gathering
}

// lastStage returns the stage of the first failed step, or else the furthest before gathering that a step began.
func (e *evidence) lastStage() (last stage, known bool) {
	if len(e.steps) > 0 && !e.steps[0].bestEffort && (e.steps[0].stage < gathering || e.run.Outcome == ci.Failed) {
		return e.steps[0].stage, true
	}
	for _, s := range e.log.Steps {
		if at := stepStage(s.Name, s.Stage); at < gathering {
			last, known = max(last, at), true
		}
	}
	return last, known
}
