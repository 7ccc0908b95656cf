package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/diagnose"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
)

const unitJournal = "May 14 11:01:00 master-1 setup-bridge.sh[900]: error: no default route\n" +
	"May 14 11:01:02 master-1 systemd[1]: bridge.service: Failed with result 'exit-code'.\n"

var (
	cascade = stalled("console", degraded("console", "11:40:00", "route is gone"), degraded("dns", "11:05:00", "no resolver answers"))

	upgraded = files{
		"build-log.txt":                   failedStepLog("openshift-e2e-test", "test", "error: 1 fail, 20 pass, 0 skip (2h)"),
		junitDir + "junit_upgrade__1.xml": suite("Cluster upgrade", pass(completes)),
	}

	installerOutput = "level=error msg=Cluster operator console Available is False with NoRoute: no route\n" +
		"level=error msg=Cluster operator network Degraded is True with Hung: the plugin hangs\n"
)

func conformance(cases ...string) files {
	return upgraded.with(files{junitDir + "junit_e2e__2.xml": suite("openshift-tests", cases...)})
}

func TestLeadingCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name   string
		files  files
		phase  ci.Phase
		lead   string // part of the leading excerpt; empty for an unexplained run
		causes int
	}{
		{"the operator that degraded first, not the one blamed", cascade, ci.PhaseUpgrade, "no resolver answers", 1},
		{"time decides even against the order of foundations",
			stalled("etcd", degraded("etcd", "11:40:00", "slow disk"), degraded("console", "11:05:00", "route is gone")),
			ci.PhaseUpgrade, "route is gone", 1},
		{"an operator that recovered is not what the upgrade is stuck on",
			cascade.with(files{gatherDir + "clusteroperators.json": list(
				object("dns", "Degraded=False", "11:06:00", ""), object("console", "Degraded=True", "11:40:00", "route is gone"))}),
			ci.PhaseUpgrade, "route is gone", 1},
		{"an operator that only lacks a node's pods follows",
			stalled("authentication").with(files{gatherDir + "clusteroperators.json": list(
				object("authentication", "Degraded=True", "11:00:00", "1 of 3 requested instances are unavailable"),
				object("storage", "Degraded=True", "11:02:00", "no volume plugin"))}),
			ci.PhaseUpgrade, "no volume plugin", 1},
		{"a pool's error is beneath its operator's",
			cascade.with(files{gatherDir + "machineconfigpools.json": list(object("master", "NodeDegraded=True", "11:30:00", "disk is full"))}),
			ci.PhaseUpgrade, "disk is full", 1},
		{"a lost node leads the operators that noticed it",
			cascade.with(files{gatherDir + "nodes.json": list(object("master-1", "Ready=Unknown", "11:06:00", "Kubelet stopped posting"))}),
			ci.PhaseUpgrade, "Kubelet stopped posting", 1},
		{"a failed unit on the lost node leads that",
			cascade.with(files{
				gatherDir + "nodes.json":                         list(object("master-1.example.com", "Ready=Unknown", "11:06:00", "Kubelet stopped posting")),
				gatherDir + "nodes/master-1.example.com/journal": unitJournal,
			}), ci.PhaseUpgrade, "bridge.service", 1},
		{"a failed unit on a healthy node does not",
			cascade.with(files{gatherDir + "nodes.json": list(object("master-1", "Ready=True", "10:00:00", "")), gatherDir + "nodes/master-1/journal": unitJournal}),
			ci.PhaseUpgrade, "no resolver answers", 1},
		{"a flake never leads",
			stalled("console", degraded("dns", "11:05:00", "no resolver answers"), pass(watch("dns")), degraded("console", "11:40:00", "route is gone")),
			ci.PhaseUpgrade, "route is gone", 1},
		{"with nothing deeper, the umbrella's blame leads an unrelated test",
			stalled("storage", fail("pods should have requests", "no requests")), ci.PhaseUpgrade, "operator storage is degraded", 1},
		{"an umbrella that only timed out explains nothing",
			upgraded.with(files{junitDir + "junit_upgrade__1.xml": suite("Cluster upgrade",
				fail(completes, "Cluster did not complete upgrade: timed out waiting for the condition"))}), ci.PhaseUpgrade, "", 0},
		{"the check of an operator's final state explains a stalled upgrade",
			stalled("console").with(files{"artifacts/e2e-upgrade/analysis/artifacts/junit_e2e_analysis__1.xml": suite("openshift-tests",
				fail("verify operator conditions console", "Operator Degraded=True (Route): route is gone"),
				fail("verify operator conditions network", "Operator Degraded=True (Hung): the plugin hangs"))}),
			ci.PhaseUpgrade, "the plugin hangs", 1},
		{"an upgrade that was killed is known from ClusterVersion",
			files{
				"build-log.txt":                     failedStepLog("openshift-e2e-test", "test", `{"component":"entrypoint","level":"error","msg":"Process did not finish before 4h0m0s timeout"}`),
				gatherDir + "clusterversion.json":   `{"metadata":{"name":"version"},"status":{"history":[{"state":"Partial"},{"state":"Completed"}]}}`,
				gatherDir + "clusteroperators.json": list(object("dns", "Available=False", "11:00:00", "no resolver answers")),
			}, ci.PhaseUpgrade, "no resolver answers", 1},

		{"each test is a cause, and the commonest error leads",
			conformance(fail("a", "error: quota is spent"), fail("b", "error: cannot push the image: registry is read-only for maintenance"), fail("c", "error: cannot push the image: registry is read-only for maintenance")),
			ci.PhaseTest, "registry is read-only", 3},
		{"a test leads the alert that it set off",
			conformance(fail("alert/Noise should not fire", "Noise fired"), fail("a", "error: quota is spent")), ci.PhaseTest, "quota is spent", 2},
		{"a subtest leads its parent", conformance(fail("TestA", "parent"), fail("TestA/sub", "error: quota is spent")), ci.PhaseTest, "quota is spent", 1},
		{"an informing failure never leads",
			conformance(fail("a", "*** NON-BLOCKING FAILURE\nerror: quota is spent")), ci.PhaseTest, "", 0},
		{"trouble at the end does not displace the test that failed the run",
			conformance(fail("a", "error: quota is spent")).with(files{gatherDir + "clusteroperators.json": list(object("dns", "Degraded=True", "11:00:00", "late"))}),
			ci.PhaseTest, "quota is spent", 1},
		{"a test that only the log names",
			upgraded.with(files{"build-log.txt": failedStepLog("openshift-e2e-test", "test",
				"fail [a.go:1]: quota is spent\nfailed: (3s) 2026-05-14T11:00:00 \"[sig-a] works\"\n\nBlocking test failures:\n\n\t* [sig-a] works\n")}),
			ci.PhaseTest, "quota is spent", 1},

		{"a step's error, before the upgrade began",
			files{"build-log.txt": failedStepLog("openshift-e2e-test", "test", "error: cannot unpack the tests")}, ci.PhaseInstall, "cannot unpack", 1},
		{"the step's own log says more than the build log",
			files{
				"build-log.txt": failedStepLog("ipi-install-install", "pre", "copying files"),
				"artifacts/e2e-upgrade/ipi-install-install/build-log.txt": "level=fatal msg=failed to create cluster: no addresses left\n",
			}, ci.PhaseInstall, "no addresses left", 1},
		{"before bootstrap ends, operators are all down and none is to blame",
			files{"build-log.txt": failedStepLog("ipi-install-install", "pre", installerOutput+"level=error msg=Bootstrap failed to complete: timed out")},
			ci.PhaseInstall, "Bootstrap failed", 1},
		{"after it, the deepest operator is",
			files{"build-log.txt": failedStepLog("ipi-install-install", "pre", installerOutput+"level=error msg=failed to initialize the cluster: timed out")},
			ci.PhaseInstall, "the plugin hangs", 1},
		{"a configuration step is infrastructure",
			files{"build-log.txt": failedStepLog("ipi-conf-aws", "pre", "ERROR: cannot list zones")}, ci.PhaseInfrastructure, "cannot list zones", 1},
		{"a later gather step is not why a silent step failed",
			files{"build-log.txt": stepOutput("ipi-install-install", "pre", "copying files") + failedStepLog("gather-extra", "post", "error: no kubeconfig")},
			ci.PhaseInstall, "", 0},
		{"but it is, if nothing failed before it",
			conformance(pass("a")).with(files{"build-log.txt": failedStepLog("gather-extra", "post", "error: no space left")}), ci.PhaseTest, "no space left", 1},

		{"no lease", files{"build-log.txt": closing("failed to acquire lease: resources not found", "executing_graph:utilizing_lease:acquiring_lease")},
			ci.PhaseInfrastructure, "acquire lease", 1},
		{"a reason that is new is infrastructure too", files{"build-log.txt": closing("the mirror is empty", "executing_graph:mirroring")},
			ci.PhaseInfrastructure, "mirror is empty", 1},
		{"a test pod that never started",
			files{"build-log.txt": closing(podFailed("openshift-e2e-test", "test", "pod pending for more than 1h0m0s"), stepReason+":pod_pending")},
			ci.PhaseInstall, "pod pending", 1},
		{"an install pod that never started",
			files{"build-log.txt": closing(podFailed("ipi-install-install", "pre", "pod pending for more than 1h0m0s"), stepReason+":pod_pending")},
			ci.PhaseInfrastructure, "pod pending", 1},
		{"a lease that could not be given back comes after the fault",
			cascade.with(files{"build-log.txt": cascade["build-log.txt"] + logged("12:00:01", "Reporting job state 'failed' with reason 'utilizing_lease:releasing_lease'")}),
			ci.PhaseUpgrade, "no resolver answers", 1},
		{"nor is it a silent step's error, whose own verdict leads",
			files{
				"build-log.txt": logged("11:00:00", "Failed to release leaked leases error=no such lease") +
					closing(podFailed("create-cluster", "pre", "ContainerFailed"), stepReason),
				"artifacts/e2e-upgrade/create-cluster/artifacts/junit.xml": suite("hosted", fail("it rolls out", "error: the rollout never completed")),
			}, ci.PhaseInstall, "never completed", 1},
		{"an interrupted test goes behind one that states its error",
			conformance(fail("a", "fail [a.go:1]: Interrupted by User"), fail("b", "fail [b.go:1]: Interrupted by User"), fail("c", "error: quota is spent")),
			ci.PhaseTest, "quota is spent", 1},
		{"the log tells what an interrupted test hung on",
			conformance(fail("[sig-a] works", "fail [a.go:1]: Interrupted by User")).with(files{"build-log.txt": failedStepLog("openshift-e2e-test", "test",
				"error: the volume is not bound\n  [INTERRUPTED] in [It] - a.go:1\nfail [a.go:1]: Interrupted by User\n"+
					"failed: (15m) 2026-05-14T11:00:00 \"[sig-a] works\"\n\nBlocking test failures:\n\n\t* [sig-a] works\n")}),
			ci.PhaseTest, "not bound", 1},
		{"the template era",
			files{
				"build-log.txt": "2019/08/01 12:00:00 Running pod e2e\n2019/08/01 12:40:00 Container setup in pod e2e failed, exit code 1, reason Error\n" +
					`error: could not run steps: step e2e failed: template pod "e2e" failed: ContainerFailed`,
				"artifacts/e2e/container-logs/setup.log": `level=fatal msg="failed to initialize the cluster: timed out"`,
				"artifacts/e2e/clusteroperators.json":    list(object("ingress", "Failing=True", "11:00:00", "no load balancer")),
			}, ci.PhaseInstall, "no load balancer", 1},
		{"no files at all", files{}, "", "", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			report := mustRun(t, failedRun, c.files, diagnose.Options{})
			var causes int
			var all strings.Builder
			for _, f := range report.Failures {
				fmt.Fprintf(&all, "\n%s, %s: %q", f.Role, f.Phase, f.Excerpt)
				if f.Role == ci.Cause {
					causes++
				}
				if f.Signature != signature.Of(f.Test.Name, f.Excerpt) || !report.Phase.Reached(f.Phase) || f.Artifact == "" {
					t.Errorf("%+v does not follow from what is stored, lies beyond phase %q, or cites nothing", f, report.Phase)
				}
			}
			led := c.lead == "" || causes > 0 && report.Failures[0].Role == ci.Cause && strings.Contains(report.Failures[0].Excerpt, c.lead)
			if !led || causes != c.causes || report.Phase != c.phase {
				t.Errorf("want %d causes led by %q in phase %q, got phase %q and%s", c.causes, c.lead, c.phase, report.Phase, all.String())
			}
		})
	}
}

func TestOneSignatureWhereverAnOperatorWasSeen(t *testing.T) {
	t.Parallel()
	watched := mustRun(t, failedRun, stalled("dns", degraded("dns", "11:05:00", "no resolver answers")), diagnose.Options{})
	gathered := mustRun(t, failedRun, stalled("dns").with(files{
		gatherDir + "clusteroperators.json": list(object("dns", "Degraded=True", "11:05:00", "no resolver answers")),
	}), diagnose.Options{})
	if a, b := watched.Failures[0].Signature, gathered.Failures[0].Signature; a != b {
		t.Errorf("a monitor's account gives %v, the gathered object %v", a, b)
	}
}

func TestOnlyAFailedRunHasACause(t *testing.T) {
	t.Parallel()
	for outcome, want := range map[ci.Outcome]ci.Role{ci.Success: ci.Informing, ci.Aborted: ci.Effect, ci.Lost: ci.Effect, ci.Errored: ci.Cause} {
		run := failedRun
		run.Outcome = outcome
		if got := mustRun(t, run, cascade, diagnose.Options{}).Failures[0].Role; got != want {
			t.Errorf("the first failure of a run that ended in %s is %s, want %s", outcome, got, want)
		}
	}
}

func TestProwExplainsARunWithoutFiles(t *testing.T) {
	t.Parallel()
	run := failedRun
	run.Outcome, run.Description = ci.Errored, "Pod scheduling timeout."
	report := mustRun(t, run, files{}, diagnose.Options{})
	if len(report.Failures) != 1 || report.Failures[0].Excerpt != run.Description || report.Phase != ci.PhaseInfrastructure {
		t.Errorf("got %+v", report)
	}
}

func TestAggregator(t *testing.T) {
	t.Parallel()
	verdict := func(suite, test, message string) string {
		return "Test Failed! suite=[root    " + suite + "], testCase=" + test + "\nMessage: " + message + "\nname: ignored\n"
	}
	run := failedRun
	run.Aggregator = true
	tooFew := verdict("openshift-tests", "a", "Passed 4 times: we require at least 6 attempts to have a chance") +
		verdict("openshift-tests", "b", "Passed 3 times: we require at least 6 attempts to have a chance")
	judged := verdict("Cluster upgrade", completes, "Passed 0 times") + verdict("Cluster upgrade", "Operator upgrade dns", "Passed 0 times")

	report := mustRun(t, run, files{
		"build-log.txt":                  failedStepLog("aggregator", "test", tooFew+judged) + judged,
		"artifacts/junit-aggregated.xml": "not read, so never found to be broken",
	}, diagnose.Options{})
	var named int
	for _, f := range report.Failures {
		if f.Test.Name != "" {
			named++
		}
	}
	want := ci.TestKey{Suite: "Cluster upgrade", Name: "Operator upgrade dns"}
	if named != 4 || report.Failures[0].Test != want || report.Tests != nil || len(report.Gaps) > 0 {
		t.Errorf("want four tests led by %v, no results and no gaps; got %+v", want, report)
	}

	vague := verdict("openshift-tests", "there should not be mass test failures", "Passed 7 times") + "failures:\n"
	if lead := mustRun(t, run, files{"build-log.txt": failedStepLog("aggregator", "test", vague)}, diagnose.Options{}).Failures[0]; lead.Role != ci.Cause || lead.Test.Name == "" {
		t.Errorf("the only test that failed the payload must lead, not %+v", lead)
	}

	tooFew += verdict("BackendDisruption", "should collect disruption data", "not enough data to aggregate")
	lead := mustRun(t, run, files{"build-log.txt": tooFew}, diagnose.Options{}).Failures[0]
	if lead.Role != ci.Cause || lead.Test.Name != "" || !strings.Contains(lead.Excerpt, "at least 6 attempts") {
		t.Errorf("with too few members no test is to blame, but the lead is %+v", lead)
	}
}

func TestJUnit(t *testing.T) {
	t.Parallel()
	failures, err := diagnose.JUnit(strings.NewReader(suite("s", fail("flaky", "x"), pass("flaky"), fail("broken", "error: quota is spent"))))
	if err != nil || len(failures) != 2 || failures[0].Test.Name != "broken" || failures[0].Role != ci.Cause || failures[1].Role != ci.Flake {
		t.Errorf("got %+v, %v", failures, err)
	}
}

func TestExcerptOpensAtTheDecidingLine(t *testing.T) {
	t.Parallel()
	const decides = "a_test.go:9: failed to create the bucket: quota is spent"
	chatter := strings.Repeat("    a_test.go:3: made a namespace\n", 200)
	for _, text := range []string{
		"=== RUN   TestA\n    " + decides + "\n--- FAIL: TestA (1s)",
		"=== RUN   TestA\n" + chatter + "    " + decides + "\n" + chatter + "--- FAIL: TestA (1s)",
	} {
		lead := mustRun(t, failedRun, conformance(fail("TestA", text)), diagnose.Options{}).Failures[0]
		if !strings.HasPrefix(lead.Excerpt, decides) || lead.Signature != signature.Of("TestA", lead.Excerpt) {
			t.Errorf("%q opens with %.80q", lead.Signature.Title, lead.Excerpt)
		}
	}
}

func TestAnExcusedOperatorThatBrokeTheRunIsNoFlake(t *testing.T) {
	t.Parallel()
	const check = "artifacts/e2e-upgrade/analysis/artifacts/junit_e2e_analysis__1.xml"
	failedCheck := files{check: suite("openshift-tests", fail("verify operator conditions dns", "Operator Degraded=True (Broken): no resolver answers"))}
	for _, run := range []files{stalled("dns", degraded("dns", "11:05:00", "no resolver answers"), pass(watch("dns"))), stalled("dns")} {
		report := mustRun(t, failedRun, run.with(failedCheck), diagnose.Options{})
		if slices.ContainsFunc(report.Failures, func(f ci.Failure) bool { return f.Role == ci.Flake }) {
			t.Errorf("the cause is also a flake: %+v", report.Failures)
		}
		if !slices.ContainsFunc(report.Timeline, func(s ci.Span) bool { return s.Name == "dns" && s.Failed }) {
			t.Errorf("dns is not drawn as failed: %+v", report.Timeline)
		}
	}
}

func TestMissingResultsAreAGap(t *testing.T) {
	t.Parallel()
	for want, run := range map[bool]files{true: conformance(pass("a")), false: conformance(fail("a", "error: quota is spent"))} {
		if gaps := mustRun(t, failedRun, run, diagnose.Options{}).Gaps; slices.ContainsFunc(gaps, ci.Gap.OfResults) != want {
			t.Errorf("want a gap in the results: %t; got %v", want, gaps)
		}
	}
}
