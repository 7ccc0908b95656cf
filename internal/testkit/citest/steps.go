package citest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
)

const (
	installStep   = "ipi-install-install-stableinitial"
	testStep      = "openshift-e2e-test"
	aggregateStep = "openshift-release-analysis-aggregator"
	gatherStep    = "gather-extra"
)

// step is one pod of ci-operator's multi-stage test.
type step struct {
	name, phase string
	start, end  time.Time
	failed      bool
	log         string
}

// steps returns those that ran. After a failure only the post phase does.
func (r *Run) steps() (steps []step) {
	fault := r.fault()
	if fault.Phase == ci.PhaseInfrastructure || r.Outcome == ci.Errored {
		return nil
	}
	at, dice, stopped := r.Start.Add(3*time.Minute), diceOf(r.Start.Format("0405")+r.Job), false
	run := func(name, phase string, minutes int, fails bool) {
		if stopped && phase != "post" {
			return
		}
		end := at.Add(time.Duration(minutes*60+dice.IntN(minutes*6)) * time.Second)
		steps = append(steps, step{name: name, phase: phase, start: at, end: end, failed: fails})
		at, stopped = end, stopped || fails
	}
	if prow.IsAggregator(r.Job) {
		run(aggregateStep, "test", 185, r.Outcome == ci.Failed)
		return steps
	}
	run("ipi-conf", "pre", 1, false)
	run(installStep, "pre", 38, fault.Phase == ci.PhaseInstall)
	if r.Outcome == ci.Aborted || (r.Outcome == ci.Failed && r.Fault == nil) {
		return steps // the pod was killed
	}
	run(testStep, "test", 95, r.Fault != nil && fault.Step == "")
	for _, name := range r.Steps {
		run(name, "test", 12, name == fault.Step)
	}
	if fault.Step != "" && !slices.Contains(r.Steps, fault.Step) {
		run(fault.Step, "test", 12, true)
	}
	run(gatherStep, "post", 4, false)
	run("ipi-deprovision-deprovision", "post", 7, false)
	return steps
}

func (w *writer) pod(s step) string { return w.testName() + "-" + s.name }

func (w *writer) stepError(s step) string {
	return fmt.Sprintf("%q %s steps failed: %q pod %q failed: the pod ci-op-%s/%s failed after %s (failed containers: test): ContainerFailed one or more containers exited",
		w.testName(), s.phase, w.testName(), w.pod(s), randomText(diceOf(w.BuildID), "bcdfghjklmnpqrstvwxyz0123456789", 8), w.pod(s), s.end.Sub(s.start))
}

func (w *writer) stepGraph(steps []step) string {
	graph := suite{name: "step graph"}
	graph.add(`Import the release payload "latest" from an external source`, "")
	for i, s := range steps {
		var ofStep, ofPhase string
		if s.failed {
			ofStep, ofPhase = s.log, w.stepError(s)
		}
		graph.add(fmt.Sprintf("Run multi-stage test %s - %s container test", w.testName(), w.pod(s)), ofStep)
		if i+1 == len(steps) || steps[i+1].phase != s.phase {
			graph.add("Run multi-stage test "+s.phase+" phase", ofPhase)
		}
	}
	return "<testsuites>\n" + graph.xml() + "</testsuites>\n"
}

func (w *writer) buildLog(steps []step) string {
	var log strings.Builder
	at := w.Start
	say := func(format string, args ...any) {
		fmt.Fprintf(&log, "\x1b[36mINFO\x1b[0m[%s] %s\n", rfc3339(at), fmt.Sprintf(format, args...))
	}
	say("ci-operator version simulated")
	if w.From != "" {
		say("Resolved release initial to registry.ci.openshift.org/ocp/release:%s", w.From)
	}
	if w.Payload != "" {
		say("Resolved release latest to registry.ci.openshift.org/ocp/release:%s", w.Payload)
	} else {
		say("Building release latest from a snapshot of ocp/4.22")
	}
	say("Acquiring leases for test %s", w.testName())

	failure, reason := w.fill(w.fault().Message), w.fault().Reason
	for i, s := range steps {
		if at = s.start; i == 0 || steps[i-1].phase != s.phase {
			say("Running multi-stage phase %s", s.phase)
		}
		say("Running step %s.", w.pod(s))
		at = s.end
		if s.failed {
			failure, reason = w.stepError(s), "executing_test:executing_multi_stage_test"
			say("Logs for container test in pod %s:", w.pod(s))
			say("%s", strings.TrimSuffix(s.log, "\n"))
			say("Step %s failed after %s.", w.pod(s), s.end.Sub(s.start))
			say("Step phase %s failed after %s.", s.phase, s.end.Sub(s.start))
		} else {
			say("Step %s succeeded after %s.", w.pod(s), s.end.Sub(s.start))
		}
	}

	at = w.end()
	switch {
	case w.Outcome == ci.Aborted:
		log.WriteString(toJSON(fields{"component": "entrypoint", "level": "error", "msg": "Entrypoint received interrupt: terminated", "time": rfc3339(at)}))
	case w.Outcome == ci.Success:
		say("Ran for %s", at.Sub(w.Start))
		say("Reporting job state 'succeeded'")
	case failure != "":
		say("Ran for %s", at.Sub(w.Start))
		fmt.Fprintf(&log, "\x1b[31mERRO\x1b[0m[%[1]s] Some steps failed:\n\x1b[31mERRO\x1b[0m[%[1]s] \n  * could not run steps: step %[2]s failed: %[3]s\n",
			rfc3339(at), w.testName(), failure)
		say("Reporting job state 'failed' with reason 'executing_graph:step_failed:utilizing_lease:%s'", reason)
	}
	return log.String()
}

// install writes the installation's JUnit file and returns its log.
func (w *writer) install(folder string) string {
	log := "level=info msg=Creating infrastructure resources...\n"
	results, failure := suite{name: "cluster install"}, ""
	if w.fault().Phase == ci.PhaseInstall {
		failure = "openshift cluster install failed with infrastructure setup"
		log += "level=error msg=" + w.fill(w.fault().Message) + "\nInstaller exit with code 4\n"
	} else {
		log += "level=info msg=Waiting up to 40m0s for the cluster to initialize...\nlevel=info msg=Install complete!\n"
	}
	results.add("install should succeed: infrastructure", failure)
	results.add("install should succeed: overall", failure)
	w.files[folder+"junit_install.xml"] = results.xml()
	return log
}

// aggregate writes an aggregator's JUnit file and returns its log.
func (w *writer) aggregate(folder string) string {
	const judgedSuite = "openshift-tests-upgrade"
	log, results := "All job runs have finished; aggregating their tests.\n", suite{name: judgedSuite}
	members := func(heading string, runs []ci.Location) string {
		text := heading + ":\n"
		for _, run := range runs {
			text += fmt.Sprintf("- jobrunid: %q\n  humanurl: %s\n", run.BuildID, prow.RunURL(run))
		}
		return text
	}
	for _, j := range w.Judged {
		verdict := fmt.Sprintf("Failed: Passed %d times, failed %d times.  The historical pass rate is 97%%.  The required number of passes is %d.",
			len(j.Passed), len(j.Failed), max(len(j.Passed)+len(j.Failed)-1, len(j.Passed)+1))
		detail := fmt.Sprintf("name: '%s'\ntestsuitename: %s\nsummary: '%s'\n", j.Test, judgedSuite, verdict) + members("passes", j.Passed) + members("failures", j.Failed)
		if j.Informing {
			verdict = "*** NON-BLOCKING FAILURE: the test only informs.\n" + verdict
		}
		log += fmt.Sprintf("Test Failed! suite=[root    %s], testCase=%s\nMessage: %s\n%s\n", judgedSuite, j.Test, verdict, detail)
		results.cases = append(results.cases, testCase{name: j.Test, failure: verdict, output: detail})
	}
	results.add(acknowledgesUpgrade, "")
	w.files[folder+"junit-aggregated.xml"] = results.xml()
	return log
}
