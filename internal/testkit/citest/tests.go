package citest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	acknowledgesUpgrade = "[sig-cluster-lifecycle] Cluster version operator acknowledges upgrade"
	completesUpgrade    = "[sig-cluster-lifecycle] Cluster completes upgrade"
	remainsFunctional   = "[sig-arch][Feature:ClusterUpgrade] Cluster should remain functional during upgrade [Disruptive] [Serial]"
)

// Tests that pass in every run unless it says otherwise, so that a failure has passes to be compared with.
const (
	DeploymentTest = "[sig-apps] Deployment should roll out a new revision after the upgrade"
	InsightsTest   = "[sig-insights] Insights operator should upload an archive to the gateway"
	VolumeTest     = "[sig-storage] CSI volumes should reattach to a rescheduled pod"
	WatchTest      = "[sig-api-machinery] Watchers should resume from the last seen resource version"
	DisruptionTest = "[Monitor:apiserver-external-availability][sig-api-machinery] disruption/kube-api connection/new should be available throughout the test"
	EventsTest     = "[Monitor:legacy-test-framework-invariants-pathological][sig-arch] events should not repeat pathologically for ns/openshift-etcd"
	RestartsTest   = "[Monitor:kubelet-container-restarts][sig-architecture] platform pods in ns/openshift-monitoring should not exit an excessive amount of times"
)

var standingTests = []string{
	DeploymentTest, InsightsTest, VolumeTest, WatchTest, DisruptionTest, EventsTest, RestartsTest,
	"[sig-auth] Service accounts should get a projected token",
	"[sig-builds] A source build should push to the internal registry",
	"[sig-cli] oc adm upgrade should report the current version",
	"[sig-etcd] Every member should be a voting member",
	"[sig-instrumentation] Prometheus should scrape every platform target",
	"[sig-network] Services should keep their endpoints across a node reboot",
	"[sig-network-edge] A reencrypt route should serve its backend",
	"[sig-node] Pods should stop within their grace period",
	"[sig-scheduling] Replicas should spread over zones",
}

// DegradedTest is the monitor test that fails when an operator degrades.
func DegradedTest(operator string) string {
	owner := cmp.Or(operators[operator].owner, operator)
	return fmt.Sprintf("[Monitor:legacy-cvo-invariants][bz-%s] clusteroperator/%s should not change condition/Degraded", owner, operator)
}

type suite struct {
	name  string
	cases []testCase
}

type testCase struct {
	name, failure, output string // it passed if failure is empty
	informing             bool
}

func (s *suite) add(name, failure string) {
	s.cases = append(s.cases, testCase{name: name, failure: failure})
}

var escapeXML = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&#34;", "\n", "&#xA;")

func (s *suite) xml() string {
	var text strings.Builder
	fmt.Fprintf(&text, "<testsuite name=\"%s\" tests=\"%d\">\n", s.name, len(s.cases))
	for _, c := range s.cases {
		text.WriteString(`  <testcase name="` + escapeXML.Replace(c.name) + `"`)
		if c.informing {
			text.WriteString(` lifecycle="informing"`)
		}
		text.WriteString(">")
		if c.failure != "" {
			text.WriteString(`<failure message="">` + escapeXML.Replace(c.failure) + "</failure>")
		}
		if c.output != "" {
			text.WriteString("<system-out>" + escapeXML.Replace(c.output) + "</system-out>")
		}
		text.WriteString("</testcase>\n")
	}
	return text.String() + "</testsuite>\n"
}

// tests writes the JUnit files of the upgrade and of the tests after it, and returns the step's log.
func (w *writer) tests(folder string, s step) string {
	fault := w.fault()
	upgrade := suite{name: "Cluster upgrade"}
	during, monitor := suite{name: "openshift-tests-upgrade"}, suite{name: "openshift-tests-upgrade"}
	after := suite{name: "openshift-tests"}

	var stuck, umbrella string
	if fault.Phase == ci.PhaseUpgrade && fault.Operator != "" {
		stuck = "Cluster did not complete upgrade: timed out waiting for the condition: " + w.blame()
		umbrella = fmt.Sprintf("fail [github.com/openshift/origin/test/e2e/upgrade/upgrade.go:%d]: %s", 190+w.dice.IntN(20), stuck)
	}
	upgrade.add(acknowledgesUpgrade, "")
	upgrade.add(completesUpgrade, stuck)
	during.add(remainsFunctional, umbrella)
	for _, c := range w.conditions() {
		failure := ""
		if c.degraded {
			failure = fmt.Sprintf("1 unexpected clusteroperator state transitions during e2e test run.\n\n%s E clusteroperator/%s condition/Degraded reason/%s status/True %s",
				c.since.Format("Jan 02 15:04:05.000"), c.operator, c.reason, c.message)
		}
		monitor.add(DegradedTest(c.operator), failure)
	}
	for _, c := range w.otherCases() {
		if strings.HasPrefix(c.name, "[Monitor:") {
			monitor.cases = append(monitor.cases, c)
		} else if stuck == "" { // conformance follows only a complete upgrade
			after.cases = append(after.cases, c)
		}
	}

	began, upgraded := s.start.Format("20060102-150405"), s.start.Add(time.Hour).Format("20060102-150405")
	w.files[folder+"junit_upgrade__"+began+".xml"] = upgrade.xml()
	w.files[folder+"junit_e2e__"+began+".xml"] = during.xml()
	w.files[folder+"e2e-monitor-tests__"+began+".xml"] = monitor.xml()
	if stuck == "" {
		w.files[folder+"junit_e2e__"+upgraded+".xml"] = after.xml()
	}
	return w.fill("Starting upgrade to version={to}\n") + summary(slices.Concat(during.cases, monitor.cases, after.cases), s.end.Sub(s.start))
}

// otherCases are the standing tests and those that the run names.
func (w *writer) otherCases() (cases []testCase) {
	failed := map[string]bool{}
	if fault := w.fault(); fault.Test != "" {
		cases, failed[fault.Test] = append(cases, testCase{name: fault.Test, failure: w.fill(fault.Message)}), true
	}
	for _, t := range w.Informing {
		failure := "*** NON-BLOCKING FAILURE: this test is informing and does not fail the job ***\n\n" + w.fill(t.Message)
		cases, failed[t.Name] = append(cases, testCase{name: t.Name, failure: failure, informing: true}), true
	}
	passing := slices.Clone(standingTests)
	for _, t := range w.Flakes {
		if !failed[t.Name] {
			cases, passing = append(cases, testCase{name: t.Name, failure: w.fill(t.Message)}), append(passing, t.Name)
		}
	}
	slices.Sort(passing)
	for _, name := range slices.Compact(passing) {
		if !failed[name] {
			cases = append(cases, testCase{name: name})
		}
	}
	return cases
}

// summary is how openshift-tests ends its log.
func summary(cases []testCase, took time.Duration) string {
	passed := map[string]bool{}
	for _, c := range cases {
		if c.failure == "" {
			passed[c.name] = true
		}
	}
	var log strings.Builder
	var failed []string
	for _, c := range cases {
		if c.failure != "" && !c.informing && !passed[c.name] {
			fmt.Fprintf(&log, "\n%s\n\nfailed: %q\n", c.failure, c.name)
			failed = append(failed, c.name)
		}
	}
	if len(failed) > 0 {
		log.WriteString("\nBlocking test failures:\n\n\t* " + strings.Join(failed, "\n\t* ") + "\n\n")
	}
	return log.String() + fmt.Sprintf("%d blocking fail, %d pass, 0 skip (%s)\n", len(failed), len(passed), took)
}
