package diagnose

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/artifact/junit"
	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// maxSampledSteps covers an install, an upgrade and a conformance step.
const maxSampledSteps = 3

// step is a failed step, as the log and ci-operator's JUnit file describe it together.
type step struct {
	name       string
	stage      stage
	bestEffort bool
	exit       buildlog.Exit
	artifact   string // that exit came from
}

func (s *step) offer(exit buildlog.Exit, artifact string) {
	if exit.Weight > s.exit.Weight || s.artifact == "" {
		s.exit, s.artifact = exit, artifact
	}
}

var (
	stepCase  = regexp.MustCompile(`^Run (?:multi-stage test|template) \S+ - (\S+) container (\S+)$`)
	stageCase = regexp.MustCompile(`^Run multi-stage test (pre|test|post) phase$`)
	failedPod = regexp.MustCompile(`(?:"\S+" (pre|test|post) steps failed: \[?"\S+" )?pod "(\S+)" (?:failed|exceeded)`)

	configuresCI = regexp.MustCompile(`-(ipi-conf|upi-conf|acquire|rbac)(-|$)`)
	setsUp       = regexp.MustCompile(`-(install|setup|provision)(-|$)`)
	tearsDown    = regexp.MustCompile(`-(gather|deprovision|teardown|uninstall|observers)(-|$)`)
)

// stepStage places a step by ci-operator's word for its stage, or without one by its name.
func stepStage(name, told string) stage {
	switch {
	case told == "post", strings.Contains(name, "-observers-"), told == "" && tearsDown.MatchString(name):
		return gathering
	case told != "test" && configuresCI.MatchString(name):
		return preparing
	case told == "pre", told == "" && setsUp.MatchString(name):
		return installing
	}
	return verifying
}

// failedSteps returns the failed steps in the order of their stages, those that may fail last.
func (e *evidence) failedSteps() (steps []step) {
	told := map[string]string{}
	named := func(name string) *step {
		i := slices.IndexFunc(steps, func(s step) bool { return s.name == name })
		if i < 0 {
			i, steps = len(steps), append(steps, step{name: name})
		}
		return &steps[i]
	}
	for _, m := range failedPod.FindAllStringSubmatch(e.log.Summary, -1) {
		if m[1] != "" {
			told[named(m[2]).name] = m[1]
		}
	}
	for _, logged := range e.log.Steps {
		if logged.Failed {
			s := named(logged.Name)
			s.bestEffort, told[s.name] = logged.BestEffort, cmp.Or(logged.Stage, told[s.name])
			s.offer(logged.Exit, buildLogName)
		}
	}
	for _, c := range e.stepCases {
		if !failedHard(c) || len(steps) >= maxFiles {
			continue
		}
		if m := stepCase.FindStringSubmatch(c.Name); m != nil {
			name := m[1]
			if strings.HasPrefix(c.Name, "Run template") {
				name += "-" + m[2]
			}
			output, _ := buildlog.Read(strings.NewReader(c.Text)) // a string cannot fail to be read
			named(name).offer(output.Exit, c.File)
		} else if m := stageCase.FindStringSubmatch(c.Name); m != nil {
			for _, pod := range failedPod.FindAllStringSubmatch(buildlog.Safe(c.Text), -1) {
				told[named(pod[2]).name] = m[1]
			}
		}
	}
	for i, s := range steps {
		steps[i].stage = stepStage(s.name, told[s.name])
	}
	slices.SortStableFunc(steps, func(a, b step) int {
		return cmp.Or(ci.CompareBool(a.bestEffort, b.bestEffort), cmp.Compare(a.stage, b.stage))
	})
	// The log's own exit belongs to the first step that failed, even where the log does not name the step.
	if len(steps) > 0 && (steps[0].stage != gathering && e.log.Exit.Weight == logline.Final || steps[0].exit.Text == "" && len(steps) == 1) {
		steps[0].offer(e.log.Exit, buildLogName)
	}
	return steps
}

// usedTemplate reports whether the run has the layout of the template era.
func (e *evidence) usedTemplate() bool {
	return strings.Contains(e.log.Summary, "template pod") ||
		slices.ContainsFunc(e.stepCases, func(c junit.Result) bool { return strings.HasPrefix(c.Name, "Run template") })
}

// stepOfLog returns the name of the step that wrote a log.
func stepOfLog(name string) string {
	parts := strings.Split(name, "/") // artifacts/TARGET/STEP/build-log.txt
	if parts[2] == "container-logs" {
		return parts[1] + "-" + strings.TrimSuffix(path.Base(name), ".log")
	}
	return parts[1] + "-" + parts[2]
}

// readStepLogs reads the log of the first failed step. A passing run's build log
// holds no step's output, so of a sample it reads the steps that fail most often.
func (e *evidence) readStepLogs(ctx context.Context, r *reader) {
	failedInStep := e.failed() && len(e.steps) > 0
	if e.run.Aggregator || !e.sample && !failedInStep {
		return
	}
	glob := "artifacts/*/*/build-log.txt"
	if e.usedTemplate() {
		glob = "artifacts/*/container-logs/*.log"
	}
	listed := r.list(ctx, "artifacts", glob)
	defer e.readLaterStepLogs(ctx, r, listed)
	wanted := slices.DeleteFunc(slices.Clone(listed), func(a ci.Artifact) bool {
		name := stepOfLog(a.Name)
		if e.sample {
			return !e.isMainStep(name)
		}
		return name != e.steps[0].name
	})
	if len(wanted) == 0 && !e.sample {
		r.gap(glob, ci.NotGathered, "the run uploaded no log of step "+e.steps[0].name)
	}
	wanted = wanted[:min(len(wanted), maxSampledSteps)]
	for _, log := range readAll(ctx, r, r.afford(wanted), r.log) {
		e.keep(ci.StepLog, log.name, log.content.Text())
		if e.sample {
			continue
		}
		e.steps[0].offer(log.content.Exit, log.name)
		e.log.UpgradeBegan = e.log.UpgradeBegan || log.content.UpgradeBegan
		if len(e.log.Tests) == 0 {
			e.log.Tests, e.testsLoggedIn = log.content.Tests, log.name
		}
	}
}

// readLaterStepLogs reads, for search alone, the logs of the steps that failed after the first.
func (e *evidence) readLaterStepLogs(ctx context.Context, r *reader, logs []ci.Artifact) {
	if !r.wholeLogs {
		return
	}
	logs = slices.DeleteFunc(logs, func(a ci.Artifact) bool {
		return slices.IndexFunc(e.steps, func(s step) bool { return s.name == stepOfLog(a.Name) }) < 1
	})
	readAll(ctx, r, r.afford(logs), func(name string, in io.Reader) (int64, error) {
		size, err := io.Copy(r.whole.File(name), in)
		if errors.Is(err, ci.ErrTooLarge) {
			return size, nil // the part that is kept has ended long before
		}
		return size, err
	})
}

var mainStep = regexp.MustCompile(`-(install-install(-\w+)?|setup|test|tests)$`)

func (e *evidence) isMainStep(name string) bool {
	return mainStep.MatchString(name) ||
		slices.ContainsFunc(e.log.Steps, func(s buildlog.Step) bool { return s.Name == name && s.Stage == "test" })
}

func (e *evidence) stepFindings() (found []finding) {
	for _, s := range e.steps {
		f := finding{Failure: ci.Failure{Artifact: cmp.Or(s.artifact, buildLogName), Excerpt: s.exit.Text}, stage: s.stage, kind: summary}
		switch {
		case s.exit.Text == "":
			f.Excerpt = "Step " + s.name + " failed"
		case s.bestEffort:
		case s.exit.Weight >= logline.Stated:
			f.kind = stepError
		case s.exit.Weight == logline.Hint:
			f.kind = stepHint
		}
		found = append(found, f)
	}
	return found
}

// stepReasons are the last elements of ci-operator's reasons that leave the
// blame to a step. The list of the others is open: all are infrastructure.
var stepReasons = []string{"executing_multi_stage_test", "executing_template", "running_pod", "executing_test", "step_failed", "interrupted", "unknown"}

// infrastructureFindings returns what ci-operator or Prow holds against the CI system itself.
func (e *evidence) infrastructureFindings() []finding {
	if !e.failed() {
		return nil
	}
	f := finding{Failure: ci.Failure{Artifact: buildLogName, Excerpt: e.log.Summary}, stage: preparing, kind: infrastructure}
	for _, c := range e.stepCases {
		if f.Excerpt == "" && failedHard(c) && !stepCase.MatchString(c.Name) {
			f.Artifact = c.File
			f.Excerpt, _, _ = strings.Cut(c.Text, "\n")
		}
	}
	i := slices.IndexFunc(e.log.Reasons, func(reason string) bool { return !slices.Contains(stepReasons, reason) })
	switch {
	case i >= 0 && len(e.steps) > 0 && e.log.Reasons[i] == "pod_pending" && strings.Contains(f.Excerpt, "pending"):
		f.stage = e.steps[0].stage
		if pod := failedPod.FindStringIndex(f.Excerpt); pod != nil {
			f.Excerpt = f.Excerpt[pod[0]:] // without the opening of a list of failures
		}
	case i >= 0 && (len(e.steps) > 0 || strings.HasPrefix(e.log.Reasons[i], "releasing_")):
		f.stage, f.Excerpt = gathering, "ci-operator failed with reason "+e.log.Reasons[i]
	case i >= 0:
		f.Excerpt = cmp.Or(f.Excerpt, "ci-operator failed with reason "+e.log.Reasons[i])
	case len(e.steps) > 0 || slices.ContainsFunc(e.results, failedHard):
		return nil
	case f.Excerpt != "" && !failedPod.MatchString(f.Excerpt):
	case strings.Contains(strings.ToLower(e.run.Description), "pod "):
		f.Artifact, f.Excerpt = "prowjob.json", e.run.Description
	case e.log.Exit.Weight >= logline.Stated:
		// No step is named: the job ran no ci-operator, or was killed.
		f.Excerpt, f.stage, f.kind = e.log.Exit.Text, verifying, stepError
	default:
		return nil
	}
	return []finding{f}
}
