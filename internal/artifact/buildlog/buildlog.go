// Package buildlog reads the log of a run or of one step as a stream, in
// bounded memory. It understands ci-operator in the template and the
// multi-stage era, openshift-tests, the installer and aggregators. All text
// that it returns is redacted.
package buildlog

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const maxListed = 200 // steps, reasons or operator conditions

// Log is what a log says.
type Log struct {
	Steps []Step
	// Reasons holds the last element of each reason that ci-operator reported.
	Reasons []string
	// Summary is the first error that ci-operator closed with.
	Summary string
	// Exit belongs to the first program that failed.
	Exit Exit
	// Tests are those that failed the run, or for an aggregator the payload.
	Tests []Test
	// Members are the runs that an aggregator judged.
	Members []ci.Member
	// Conditions are the installer's lines on operators that are degraded or not available.
	Conditions   []string
	UpgradeBegan bool

	kept *Keeper
}

// Text returns the part of the log that is stored.
func (l Log) Text() string {
	if l.kept == nil {
		return ""
	}
	return l.kept.Text()
}

// Step is a pod of a multi-stage test, or a container of a template.
type Step struct {
	Name       string
	Stage      string // pre, test or post; empty if the log does not say
	Start, End time.Time
	Failed     bool
	BestEffort bool // its failure does not fail the run
	Exit       Exit
}

// Read reads a log to its end. Its only errors are those of r.
func Read(r io.Reader) (Log, error) {
	p := parser{
		log:   Log{kept: &Keeper{Head: 3 << 10, Telling: 32 << 10, Tail: 8 << 10}},
		tests: testFinder{seen: map[ci.TestKey]bool{}, texts: map[string]string{}},
	}
	if err := Lines(r, p.add); err != nil {
		return Log{}, err
	}
	p.log.Exit, p.log.Members = p.whole.Exit(), p.members.members
	for _, t := range p.tests.tests {
		p.log.Tests = append(p.log.Tests, Test{ci.TestKey{Suite: Safe(t.Suite), Name: Safe(t.Name)}, Safe(t.Text)})
	}
	return p.log, nil
}

type parser struct {
	log           Log
	stage         string
	closing       bool // past "Some steps failed:"
	whole, output ExitFinder
	tests         testFinder
	members       memberFinder
}

var (
	stepBegan      = regexp.MustCompile(`^(?:Running step (\S+?)\.|Executing (?:pod )?"(\S+)")$`)
	stepEnded      = regexp.MustCompile(`^(?:Step|Pod) (\S+) (succeeded|failed) after (\S+?)\.?$`)
	containerEnded = regexp.MustCompile(`^Container (setup|test|teardown) in pod (\S+) (completed successfully|failed)`)
	stepExcused    = regexp.MustCompile(`^Pod (\S+) is running in best-effort mode`)
	reason         = regexp.MustCompile(`^Reporting job state 'failed' with reason '(?:[^']*:)?(\w+)'`)
	condition      = regexp.MustCompile(`Cluster operator \S+ (?:Degraded is True|Available is False) with `)
)

func (p *parser) add(line string) {
	text, at := Message(line)
	weight := logline.Weigh(text)
	p.log.kept.Add(line, weight)
	if !at.IsZero() && p.addProgress(text, at) {
		return
	}
	switch trimmed := strings.TrimSpace(text); {
	case trimmed == "Some steps failed:":
		p.closing, p.whole.ended = true, true
	case p.log.Summary == "" && (p.closing && strings.HasPrefix(trimmed, "* ") ||
		strings.HasPrefix(strings.TrimLeft(strings.TrimPrefix(trimmed, "error:"), "* "), "could not run steps: ")):
		p.log.Summary = Safe(strings.TrimPrefix(trimmed, "* "))
	case strings.HasPrefix(text, "level=") && len(p.log.Conditions) < maxListed && strings.Contains(text, "Cluster operator "):
		if found := condition.FindStringIndex(text); found != nil {
			p.log.Conditions = append(p.log.Conditions, Safe(strings.TrimSuffix(text[found[0]:], `"`)))
		}
	case strings.HasPrefix(text, "started: ") && strings.Contains(text, "should remain functional during upgrade"):
		p.log.UpgradeBegan = true
	}
	p.whole.Add(text, weight)
	p.output.Add(text, weight)
	p.tests.add(text, weight)
	p.members.add(text)
}

// addProgress reports whether text is one of ci-operator's own lines about its steps.
func (p *parser) addProgress(text string, at time.Time) bool {
	if stage, ok := strings.CutPrefix(text, "Running multi-stage phase "); ok {
		p.stage = Safe(stage)
	} else if strings.HasPrefix(text, "Logs for container ") {
		p.output = ExitFinder{}
	} else if m := stepBegan.FindStringSubmatch(text); m != nil {
		step := p.step(m[1] + m[2])
		step.Start, step.End = at, at
		p.output = ExitFinder{}
	} else if m := stepEnded.FindStringSubmatch(text); m != nil {
		took, _ := time.ParseDuration(m[3]) // without it, the step is drawn as a point
		p.end(p.step(m[1]), at.Add(-took), at, m[2] == "failed")
	} else if m := containerEnded.FindStringSubmatch(text); m != nil {
		p.endContainer(m[2], m[1], at, m[3] == "failed")
	} else if m := stepExcused.FindStringSubmatch(text); m != nil {
		p.step(m[1]).BestEffort = true
	} else if m := reason.FindStringSubmatch(text); m != nil && len(p.log.Reasons) < maxListed {
		p.log.Reasons = append(p.log.Reasons, Safe(m[1]))
	} else {
		return false
	}
	return true
}

// endContainer handles a template's containers, each of which waits for the one before.
func (p *parser) endContainer(pod, container string, at time.Time, failed bool) {
	start := at
	if n := len(p.log.Steps); n > 0 {
		// Early multi-stage logs have this line too, about a step that is known by its pod.
		if p.log.Steps[n-1].Name == pod {
			return
		}
		start = p.log.Steps[n-1].End
	}
	step := p.step(pod + "-" + container)
	step.Stage = map[string]string{"setup": "pre", "test": "test", "teardown": "post"}[container]
	p.end(step, start, at, failed)
}

func (p *parser) end(step *Step, start, end time.Time, failed bool) {
	if step.Start.IsZero() {
		step.Start = start
	}
	step.End, step.Failed = end, failed
	if failed {
		step.Exit = p.output.Exit()
	}
	p.output = ExitFinder{}
}

// step returns the step of that name, which it adds if it is new.
func (p *parser) step(name string) *Step {
	name = Safe(name)
	if i := slices.IndexFunc(p.log.Steps, func(s Step) bool { return s.Name == name }); i >= 0 {
		return &p.log.Steps[i]
	}
	if len(p.log.Steps) == maxListed {
		return &Step{}
	}
	p.log.Steps = append(p.log.Steps, Step{Name: name, Stage: p.stage})
	return &p.log.Steps[len(p.log.Steps)-1]
}
