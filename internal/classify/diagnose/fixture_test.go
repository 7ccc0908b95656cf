package diagnose_test

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/diagnose"
)

const (
	junitDir  = "artifacts/e2e-upgrade/openshift-e2e-test/artifacts/junit/"
	gatherDir = "artifacts/e2e-upgrade/gather-extra/artifacts/"

	completes  = "[sig-cluster-lifecycle] Cluster completes upgrade"
	functional = "[sig-arch][Feature:ClusterUpgrade] Cluster should remain functional during upgrade [Disruptive] [Serial]"
	stepReason = "executing_graph:step_failed:utilizing_lease:executing_test:executing_multi_stage_test"
)

var failedRun = ci.Run{
	Location:  ci.Location{RunKey: ci.RunKey{Job: "periodic-e2e-upgrade", BuildID: "1"}, Bucket: "bucket"},
	Outcome:   ci.Failed,
	Target:    "e2e-upgrade",
	StartedAt: time.Date(2026, 5, 14, 10, 0, 0, 0, time.UTC),
}

// files are a run's artifacts, by name.
type files map[string]string

func (f files) List(_ context.Context, dir, glob string) (listed []ci.Artifact, err error) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if strings.HasPrefix(name, dir) && doublestar.MatchUnvalidated(glob, name) {
			listed = append(listed, ci.Artifact{Name: name, Size: int64(len(f[name]))})
		}
	}
	return listed, nil
}

func (f files) Read(_ context.Context, name string, parse func(io.Reader) error) error {
	content, ok := f[name]
	if !ok {
		return ci.ErrNotFound
	}
	err := parse(strings.NewReader(content))
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ci.ErrTooLarge):
		return &ci.FileError{Gap: ci.Gap{Artifact: name, Kind: ci.OverLimit, Detail: err.Error()}}
	}
	return &ci.FileError{Gap: ci.Gap{Artifact: name, Kind: ci.Unparsable, Detail: err.Error()}}
}

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

func mustRun(t *testing.T, run ci.Run, artifacts ci.Artifacts, options diagnose.Options) ci.Report {
	t.Helper()
	report, err := diagnose.Run(t.Context(), run, artifacts, options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func escape(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // a builder takes everything
	return out.String()
}

func element(name, inner string) string {
	return `<testcase name="` + escape(name) + `" time="1.5">` + inner + "</testcase>\n"
}

func pass(name string) string { return element(name, "") }

func fail(name, text string) string {
	return element(name, `<failure message="">`+escape(text)+"</failure>")
}

func suite(name string, cases ...string) string {
	return `<testsuite name="` + name + `">` + strings.Join(cases, "") + "</testsuite>"
}

func watch(operator string) string {
	return "[bz-" + operator + "] clusteroperator/" + operator + " should not change condition/Degraded"
}

// degraded is a monitor test that saw an operator degrade at the given time of day.
func degraded(operator, at, message string) string {
	return fail(watch(operator), fmt.Sprintf("1 unexpected clusteroperator state transitions during e2e test run.\n\n"+
		"May 14 %s.250 - 90s E clusteroperator/%s condition/Degraded reason/Broken status/True %s", at, operator, message))
}

// stalled are the files of an upgrade that the version operator gave up on, blaming an operator.
func stalled(blamed string, monitorCases ...string) files {
	text := "Cluster did not complete upgrade: timed out waiting for the condition: Cluster operator " + blamed + " is degraded"
	return files{
		"build-log.txt":                       failedStepLog("openshift-e2e-test", "test", "error: 1 fail, 20 pass, 0 skip (2h)"),
		junitDir + "junit_upgrade__1.xml":     suite("Cluster upgrade", fail(completes, text)),
		junitDir + "junit_e2e__1.xml":         suite("openshift-tests-upgrade", fail(functional, "fail [upgrade.go:187]: "+text)),
		junitDir + "e2e-monitor-tests__1.xml": suite("openshift-tests-upgrade", monitorCases...),
	}
}

func logged(at, text string) string {
	return "\x1b[36mINFO\x1b[0m[2026-05-14T" + at + "Z] " + text + "\n"
}

func stepOutput(step, stage, output string) string {
	return logged("10:10:00", "Running multi-stage phase "+stage) + logged("10:10:00", "Running step e2e-upgrade-"+step+".") +
		logged("11:10:00", "Logs for container test in pod e2e-upgrade-"+step+":") + output + "\n" +
		`{"component":"entrypoint","error":"wrapped process failed: exit status 1","level":"error"}` + "\n" +
		"error: failed to execute wrapped command: exit status 1\n" + logged("11:10:00", "Step e2e-upgrade-"+step+" failed after 1h0m0s.")
}

func closing(summary, reason string) string {
	return logged("12:00:00", "Some steps failed:") + "  * could not run steps: step e2e-upgrade failed: " + summary + "\n" +
		logged("12:00:00", "Reporting job state 'failed' with reason '"+reason+"'")
}

func podFailed(step, stage, why string) string {
	return fmt.Sprintf(`"e2e-upgrade" %s steps failed: "e2e-upgrade" pod "e2e-upgrade-%s" failed: %s`, stage, step, why)
}

func failedStepLog(step, stage, output string) string {
	return stepOutput(step, stage, output) + closing(podFailed(step, stage, "ContainerFailed one or more containers exited"), stepReason)
}

// object is a Kubernetes object with one condition.
func object(name, condition, at, message string) string {
	kind, status, _ := strings.Cut(condition, "=")
	return fmt.Sprintf(`{"metadata":{"name":%q},"status":{"conditions":[{"type":%q,"status":%q,"reason":"Broken","lastTransitionTime":"2026-05-14T%sZ","message":%q}]}}`,
		name, kind, status, at, message)
}

func list(objects ...string) string { return `{"items":[` + strings.Join(objects, ",") + `]}` }
