package paste

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
)

const junitFile = `<?xml version="1.0" encoding="UTF-16"?>
<testsuite name="upgrade">
<testcase name="retried"><failure>the poller has lost its results</failure></testcase>
<testcase name="retried"/>
<testcase name="shards route"><failure>the router has no shard named blue</failure></testcase>
</testsuite>`

// pastes are made up, in the shapes of real reports and logs.
var pastes = []struct {
	name, text string
	want       []string
}{
	{"prose", `Summary: Upgrade failed with one master degraded
The upgrade failed twice last night, and we cannot tell why: nothing is in the logs.
I think the cluster operator dns is degraded because of it. Could not reproduce.
The machine config pool master is not ready after the upgrade.
Failed to reproduce: tried three times on another cloud.
Error: see the attached screenshot
2031-02-03 upgrade failed, opened a case
Actual results: Upgrade fails.`, nil},
	{"one line of prose", "Upgrade to 4.19.2 failed on one master", nil},
	{"one error", "failed to sync the catalog: context deadline exceeded", []string{"cause failed to sync the catalog: context deadline exceeded"}},
	{"one error with a pod's name", "pod cart-x7k2p was not evicted in time", []string{"cause pod cart-* was not evicted in time"}},
	{"a unit beneath degraded operators, without line ends",
		`Several operators stay degraded. [me@desk ~]$ oc get co NAME VERSION AVAILABLE PROGRESSING DEGRADED SINCE MESSAGE ` +
			`console 4.19.2 True False False 9m dns 4.19.2 True True True 9m DNS default is degraded etcd 4.19.2 True False False 9m ` +
			`[me@desk ~]$ oc get clusterversion version 4.19.1 True True 9m Unable to apply 4.19.2: wait has exceeded 40 minutes for these operators: dns ` +
			`[me@desk ~]$ journalctl Feb 03 04:05:06 worker-1 systemd[1]: bridge.service: Failed with result 'exit-code'. ` +
			`Feb 03 04:05:06 worker-1 systemd[1]: Failed to start The bridge. Steps to Reproduce: upgrade it`,
		[]string{"cause bridge.service failed", "effect dns: DNS default is degraded", "effect the upgrade is waiting on dns"}},
	{"a process's last words before its wrappers", `RUNNING HANDLER [restart the planner] ***
fatal: [box]: FAILED! => {"msg": "Job for planner.service failed because the control process exited."}
Feb 03 04:05:09 box planner[12]: Error response from daemon: No such image: planner
We also see this: Feb 03 04:05:06 box planner[11]: F0203 04:05:06.7 1 a.go:8] unable to load the keys: error watching`,
		[]string{"cause planner: unable to load the keys: error watching", "effect planner.service failed", "effect planner: No such image: planner"}},
	{"a task with a countdown and a dump", `TASK [router : Wait for the router] ***
FAILED - RETRYING: Wait for the router (1 retries left).
fatal: [box]: FAILED! => {"attempts": 9, "results": [{"msg": "not ready"}]}
TASK [router : Try the old name] ***
fatal: [box]: FAILED! => {"msg": "the old name is not known"}
...ignoring`, []string{"cause ansible: task failed: Wait for the router"}},
	{"a lone warning", `Updated, then Feb  3 04:05:06 box-1 yum[7]: Updated: a-1.2 Feb  3 04:05:09 box-1 ovs-vsctl: ovs|00001|db|WARN|Bridge 7 is not known here. Later it recovers.`,
		[]string{"cause ovs-vsctl: Bridge <n> is not known here"}},
	{"a program's output", `time="2031-02-03T04:05:06Z" level=warning msg="the cache is not warm"
time="2031-02-03T04:05:06Z" level=info msg="no error so far"
time="2031-02-03T04:05:06Z" level=error msg="the first mirror did not answer"
error: no mirror holds the release
error: failed to execute wrapped command: exit status 1`, []string{"cause no mirror holds the release", "effect the first mirror did not answer"}},
	{"a step's log whose error has no level", "copying the results\nthe bucket is not writable\nerror: failed to execute wrapped command: exit status 1",
		[]string{"cause the bucket is not writable"}},
	{"an assertion in a report", `It fails like this:

fail [example.com/test/routes/shard.go:12]: Expected
    <bool>: false
to be true

and only on Tuesdays.`, []string{"cause routes/shard.go: expected false to be true"}},
	{"a panic", "It crashed:\npanic: the ring is empty\n\ngoroutine 1 [running]:\nmain.pick(0x1)\n\t/a.go:1 +0x1\nAny ideas?", []string{"cause main.pick: panic: the ring is empty"}},
	{"a traceback", "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: the inventory has no masters\nThat is all.", []string{"cause the inventory has no masters"}},
	{"systemctl status", "● a.service - A\n   Active: active (running)\n● b.service - B\n   Loaded: loaded\n   Active: failed (Result: timeout)", []string{"cause b.service failed"}},
	{"a monitor test", `1 unexpected clusteroperator state transitions during e2e test run.

Feb 03 04:05:06.789 E clusteroperator/dns condition/Degraded reason/Zone status/True the zone has been deleted`, []string{"cause dns: the zone has been deleted"}},
	{"a build log", `INFO[2031-02-03T04:05:06Z] ci-operator version v1
INFO[2031-02-03T04:05:06Z] Resolved SHA missing for main
ERRO[2031-02-03T04:05:07Z] Some steps failed:
  * could not run steps: step e2e failed: failed to acquire lease for "gcp-quota-slice": resources not found
INFO[2031-02-03T04:05:08Z] Reporting job state 'failed' with reason 'executing_graph:step_failed:utilizing_lease:acquiring_lease'`,
		[]string{"cause no lease is free in gcp-quota-slice"}},
	{"a passing build log", "error: a passing complaint was logged\nINFO[2031-02-03T04:05:08Z] Reporting job state 'succeeded'", nil},
	{"a JUnit file", junitFile, []string{"cause the router has no shard named blue", "flake the poller has lost its results"}},
	{"a JUnit file in a report", "Here it is:\n" + junitFile + "\nerror: the gather step found no pods",
		[]string{"cause the router has no shard named blue", "cause the gather step found no pods", "flake the poller has lost its results"}},
}

func read(t *testing.T, text string) Result {
	t.Helper()
	result, err := Read(t.Context(), strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestRead(t *testing.T) {
	t.Parallel()
	for _, c := range pastes {
		var got []string
		for _, f := range read(t, c.text).Failures {
			got = append(got, string(f.Role)+" "+f.Signature.Title)
			if again := signature.Of(f.Test.Name, f.Excerpt); again != f.Signature {
				t.Errorf("%s: the excerpt of %q gives %q", c.name, f.Signature.Title, again.Title)
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestQuotingChangesNothing(t *testing.T) {
	t.Parallel()
	prefixed := func(prefix string) func(string) string {
		return func(s string) string { return prefix + strings.ReplaceAll(s, "\n", "\n"+prefix) }
	}
	between := func(before, after string) func(string) string {
		return func(s string) string { return before + s + after }
	}
	for name, form := range map[string]func(string) string{
		"mail":           prefixed("> "),
		"mail, twice":    prefixed(">> "),
		"Markdown":       between("```text\n", "\n```\n"),
		"Slack":          between("```", "```"),
		"Jira":           between("{code:none}", "{code}"),
		"HTML":           between("<pre>", "</pre>"),
		"a quoted fence": func(s string) string { return prefixed("> ")("~~~\n" + s + "\n~~~") },
		"colour, CRLF":   func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\x1b[0m\r\n\x1b[31m") },
	} {
		for _, c := range pastes {
			if diff := cmp.Diff(read(t, c.text).Failures, read(t, form(c.text)).Failures); diff != "" {
				t.Errorf("%s in %s (-plain +quoted):\n%s", c.name, name, diff)
			}
		}
	}
}

func TestReferences(t *testing.T) {
	t.Parallel()
	const run = "https://prow.ci.openshift.org/view/gs/test-platform-results/logs/some-upgrade/1208"
	got := read(t, "Version 4.19.0 fails in "+run+" (again: "+run+"), between "+
		"https://example.com/release/4.19.0-0.nightly-2031-02-03-040506?from=4.19.0-0.nightly-2031-02-02-040506, "+
		"coming from quay.io/ocp-release:4.18.7-x86_64. See OCPBUGS-123.")
	if len(got.Runs) != 1 || got.Runs[0].URL != run || len(got.Bugs) != 1 || got.Bugs[0].Key != "OCPBUGS-123" || len(got.Failures) > 0 {
		t.Errorf("got %+v", got)
	}
	want := []string{"4.19.0-0.nightly-2031-02-03-040506", "4.19.0-0.nightly-2031-02-02-040506", "4.18.7"}
	if diff := cmp.Diff(want, got.Payloads); diff != "" {
		t.Errorf("payloads (-want +got):\n%s", diff)
	}
}

func TestSecretsReachNoTitleOrExcerpt(t *testing.T) {
	t.Parallel()
	got := read(t, "error: the login was refused for password=correcthorsebattery")
	if len(got.Failures) != 1 || strings.Contains(fmt.Sprint(got), "correcthorse") {
		t.Errorf("got %+v", got)
	}
}

func TestRepeatsAreCountedAndTheRestBounded(t *testing.T) {
	t.Parallel()
	var b strings.Builder
	for i := range MaxSignatures + 7 {
		for attempt := range 3 {
			fmt.Fprintf(&b, "error: attempt %d found no table named t%sa\n", attempt, strings.Repeat("o", i))
		}
	}
	got := read(t, b.String())
	if len(got.Failures) != MaxSignatures || got.Omitted != 7 || got.Failures[0].Count != 3 {
		t.Errorf("got %d failures and %d omitted, first %+v", len(got.Failures), got.Omitted, got.Failures[0])
	}
}

func TestMergePutsCausesFirst(t *testing.T) {
	t.Parallel()
	got := Merge(read(t, junitFile), read(t, "error: the gather step found no pods; see OCPBUGS-1"), read(t, junitFile))
	if len(got.Failures) != 3 || got.Failures[0].Count != 2 || got.Failures[2].Role != ci.Flake || len(got.Bugs) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"\x89PNG\r\n", junitFile[:len(junitFile)-30]} {
		if _, err := Read(t.Context(), strings.NewReader(text)); !errors.Is(err, ci.ErrInvalid) {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
	for _, text := range []string{strings.Repeat("\n", MaxLines+1), strings.Repeat("no\n", MaxErrors+1)} {
		if _, err := Read(t.Context(), strings.NewReader(text)); !errors.Is(err, ci.ErrTooLarge) {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, strings.NewReader("error: too late")); !errors.Is(err, context.Canceled) {
		t.Errorf("after the caller left: got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range pastes {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		result, err := Read(t.Context(), strings.NewReader(text))
		if err != nil && !errors.Is(err, ci.ErrInvalid) && !errors.Is(err, ci.ErrTooLarge) {
			t.Fatalf("an error of no kind: %v", err)
		}
		for _, f := range result.Failures {
			if again := signature.Of(f.Test.Name, f.Excerpt); again != f.Signature || f.Role == "" {
				t.Fatalf("%+v, whose excerpt gives %+v", f, again)
			}
		}
	})
}
