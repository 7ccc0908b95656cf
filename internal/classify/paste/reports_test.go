package paste

import (
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/classify/signature"
)

const (
	hungRollout = `DaemonSet "/shop/cart" rollout is not making progress - last change 2031-02-03T04:05:06Z`
	loggedError = "E0203 04:05:06.789012       1 sync.go:88] syncing the zone: the zone has no owner tag"
	routineLine = "I0203 04:05:06.789012       1 main.go:12] Starting with the default options"
	noOwner     = "the zone has no owner tag"
)

// reports are made up. Each gives the title that must lead, or none.
var reports = []struct{ name, text, want string }{
	{"a refused release", "$ oc adm upgrade\nReleaseAccepted=False\n\n  Reason: PreconditionChecks\n" +
		`  Message: Preconditions failed for payload loaded version="4.19.1": Precondition "Rollback" failed because of "LowDesiredVersion": it is older`,
		"precondition Rollback failed: LowDesiredVersion"},
	{"an unverifiable release", "It will not begin. The console says:\n\n" +
		`Retrieving payload failed version="4.19.1" failure=The update cannot be verified: unable to verify sha256:0a1b2c3d4e against keyrings: a-key`,
		"the release cannot be verified against the keyrings"},
	{"YAML", `status:
  conditions:
  - message: no errors so far
    status: "False"
    type: Degraded
  - lastTransitionTime: "2031-02-03T04:05:06Z"
    message: 'the bundle''s image is
      larger than the volume'
    reason: TooLarge
    status: "True"
    type: UnpackFailed
  phase: Failed`, "the bundle's image is larger than the volume"},
	{"YAML of an operator", `kind: ClusterOperator
metadata:
  name: dns
  ownerReferences:
  - kind: ClusterVersion
    name: version
status:
  conditions:
    - type: Available
      status: "False"
      message: |-
        PodsAvailable: All is well
        ZoneAvailable: the zone has no owner tag`, "dns: " + noOwner},
	{"a condition of an unknown type", "  - message: could not pick a zone for the disk\n    status: \"False\"\n    type: DiskCreation", "could not pick a zone for the disk"},
	{"JSON", "{\n  \"message\": \"the zone has no owner tag\",\n  \"status\": \"False\",\n  \"type\": \"Ready\"\n},", noOwner},
	{"oc describe", `$ oc describe co dns
    Message:  an error was mended
    Status:   False
    Type:     Degraded
    Reason:   NoZone
    Status:   False
    Type:     Available`, "dns: NoZone"},
	{"a node's conditions", "  Ready   False   Mon, 03 Feb 2031 04:05:06 +0000   KubeletNotReady   the runtime's socket has gone away", "the runtime's socket has gone away"},
	{"an event", "Events:\n  Warning  FailedMount  2m (x5 over 9m)  kubelet  the volume has no file system", "the volume has no file system"},
	{"oc, forbidden", "$ oc get zones\nError from server (Forbidden): zones is forbidden: User \"a\" cannot list them", "User a cannot list them"},
	{"oc, logged out", "Nothing works:\nerror: You must be logged in to the server (Unauthorized)", "You must be logged in to the server"},
	{"oc, refused", "Then:\nThe connection to the server api.a.example.com:6443 was refused - did you specify the right host or port?",
		"The connection to the server api.* was refused - did you specify the right host or port?"},
	{"oc, invalid", "$ oc apply -f a.yaml\nThe Route \"a\" is invalid:\n* spec.to.name: Required value", "Route a is invalid: spec.to.name: Required value"},
	{"a row", "$ oc get co\nNAME VERSION AVAILABLE PROGRESSING DEGRADED SINCE MESSAGE\ndns 4.19.1 False True False 5m zero pods answer the queries", "dns: zero pods answer the queries"},
	{"a row without a version or a message", "See:\ndns   False   True   False   5m", "cluster operator dns is not available"},
	{"a row that only progresses", "All good:\ndns 4.19.1 True True False 5m DaemonSet \"a\" is not available (awaiting 1 nodes)", ""},
	{"zap", "The log:\n2031-02-03T04:05:06.789Z\tERROR\tReconciler error\t{\"name\": \"a\", \"error\": \"the zone has no owner tag\"}\nexample.com/a.(*C).run", noOwner},
	{"backticks", "I ran `oc get zones` and all that I get is `syncing failed: the zone has no owner tag` every time.\nOdd.", noOwner},
	{"Jira", "h3. Actual results\nThe pod prints {{syncing failed: the zone has no owner tag}} and exits.", noOwner},
	{"Jira's colours", "It says\n{color:red}error: the zone has no owner tag{color}", noOwner},
	{"a fence", "It ends with:\n{noformat}\nthe zone has no owner tag\n{noformat}", noOwner},
	{"quotes", `Our cluster "tit" reports "syncing "a" failed: the zone has no owner tag" since noon.` + "\nOdd.", noOwner},
	{"no quotes", "The pod then exits with error: syncing failed: the zone has no owner tag\nOdd.", noOwner},
	{"a hung rollout", hungRollout + "\n\nIts pod logs:\n" + loggedError, noOwner},
	{"a hung rollout and a quoted error", hungRollout + "\n\nIts pod prints `the zone has no owner tag` and exits.", noOwner},
	{"a hung rollout and oc's timeout", hungRollout + "\n\nerror: timed out waiting for the condition", "shop/cart rollout is not making progress"},
	{"a timeout", "clusteroperator/dns is degraded because syncing: context deadline exceeded\n" + loggedError, noOwner},
	{"a condition that names its error", "clusteroperator/dns is degraded because the key has been revoked\n" + loggedError, "dns: the key has been revoked"},
	{"an aside before", "By the way, this is old news:\n\nclusteroperator/olm is degraded because the key is revoked\n\nThe update stops here:\n\n" + loggedError, noOwner},
	{"an aside, said after", "error: the folder is not there\n\nThat was a typo of mine.\n\nerror: " + noOwner, noOwner},
	{"a later subject", loggedError + "\n\nLater I also got this one.\n\nE0203 05:05:06.7 1 a.go:1] the archive cannot be written", noOwner},
	{"advice", "All is fine.\nUpgradeable=False\n\n  Reason: Acks\n  Message: an admin has not acknowledged it: cannot go on", ""},
	{"advice on one line", "All is fine.\nCluster operator dns should not be upgraded between minor versions: it is not managed", ""},
	{"an update with a known risk", "$ oc adm upgrade\nUpdates with known issues:\n\n  Version: 4.19.2\n  Image: registry.example/r@sha256:0a1b\n  Reason: Zones\n  Message: Zones may fail to sync", ""},
	{"an update that is not recommended", "Fine.\n  Recommended: False\n  Reason: Zones\n  Message: Zones may fail to sync", ""},
	{"a pod that has finished", "- reason: PodCompleted\n  status: \"False\"\n  type: Ready", ""},
	{"a condition as expected", "- message: no failure was found\n  reason: AsExpected\n  status: \"False\"\n  type: Findings", ""},
	{"a step that was not reached", "- message: the zone has no owner tag\n  status: \"False\"\n  type: Provisioned", noOwner},
	{"jsonpath", `[{"message":"no error","status":"True","type":"Available"},{"message":"the zone has no owner tag","status":"True","type":"Degraded"}]`, noOwner},
	{"advice in a line of JSON", `{"message": "it does not allow updates", "status": "False", "type": "Upgradeable"}`, ""},
	{"a row in Jira", "||NAME||VERSION||\n|dns|4.19.1|False|True|False|5m|zero pods answer the queries|", "dns: zero pods answer the queries"},
	{"a row in Markdown", "| NAME | VERSION |\n|---|---|\n| dns | 4.19.1 | False | True | False | <invalid> | |", "cluster operator dns is not available"},
	{"an update on its way", "$ oc get clusterversion\nversion 4.19.1 True True 9m Working towards 4.19.2: 9 of 90 done (10% complete), waiting on dns", ""},
	{"a late update", "$ oc get clusterversion\nversion 4.19.1 True True 5h Working towards 4.19.2: 9 of 90 done (10% complete), waiting on dns", "the upgrade is waiting on dns"},
	{"a generality", "version 4.19.1 True True 9m Unable to apply 4.19.2: the update could not be applied\n\nIts pod says: syncing: " + noOwner, noOwner},
	{"a JSON entry on several lines", "See:\n{\n  \"level\": \"error\",\n  \"msg\": \"Reconciler error\",\n  \"error\": \"the zone has no owner tag\"\n}", noOwner},
	{"a pod's prefix", "[pod/dns-1/dns] " + loggedError, noOwner},
	{"a panic after a routine line", routineLine + "\npanic: the zone has no owner tag\n\ngoroutine 1 [running]:", "panic: " + noOwner},
	{"an error after a routine line", routineLine + "\nfailed to sync: " + noOwner, noOwner},
	{"a long error in an assertion", "fail [a/b.go:1]: Unexpected error:\n    <*errors.errorString | 0xc0001>: \n    syncing the records of the default ingress: " + noOwner + "\noccurred", noOwner},
	{"a long error before its dump", "fail [a/b.go:1]: Unexpected error:\n    <*errors.errorString | 0xc0001>: \n    syncing the records of the default ingress: " + noOwner + "\n    {\n        code: 7,\n    }\noccurred", noOwner},
	{"a long word", "E0203 04:05:06.7 1 a.go:1] syncing:\nhttps://zones.example/a/very/long/path/that/fills/a/row/alone/now:\n" + noOwner, noOwner},
	{"a hanging indent", "E0203 04:05:06.789012       1 sync.go:88] syncing the zone: the zone has\n    no owner tag", noOwner},
	{"two quotations", `the page shows "Zone not ready". Its details say "syncing "a" failed: the zone has no owner tag".` + "\nOdd.", noOwner},
	{"an item of a list", "Steps:\n2. the pod logs \"syncing failed: the zone has no owner tag\"", noOwner},
	{"italics", "It stops.\n* The pod ends with _syncing failed: the zone has no owner tag_", noOwner},
	{"brackets", "It stops.\nThe pod exits (failed to sync: the zone has no owner tag) at once.", noOwner},
	{"dashes", "It stops.\nOne line repeats - failed to sync: the zone has no owner tag - until it exits.", noOwner},
	{"HTML", "It stops.\n<pre>error: the zone &quot;a&quot; has no owner tag</pre>", "the zone a has no owner tag"},
	{"no word of trouble", "It stops.\nAll that I get is `bind: address already in use` from it.", "address already in use"},
	{"an aside within a sentence", "By the way, I once got `error: the folder is not there` too.\n\n" + "error: " + noOwner, noOwner},
	{"back from an aside", "The warnings are harmless. The real error is:\n\n" + loggedError + "\n\nerror: timed out waiting for the condition", noOwner},
	{"an expired certificate", "Unable to connect to the server: x509: certificate has expired or is not yet valid: current time 2031-02-03T04:05:06Z is after 2031-01-03T04:05:06Z",
		"certificate has expired or is not yet valid"},
	{"oc, draining", `error: unable to drain node "a" due to error:cannot delete Pods with local storage, continuing command...`, "cannot delete Pods with local storage"},
	{"a denied error", "$ oc adm inspect\nthere were no errors or failures in the logs", ""},
	{"a denied state", "Fine.\n```\ncluster operator dns is not degraded\nno pods are failing right now\n```", ""},
	{"a denial in a sentence", "All good. It prints `check done: no errors found` and exits.", ""},
	{"a denial in a journal", "Feb 03 04:05:06 box-1 check[1]: no failed units, no reboot is required", ""},
	{"a count of none", "$ ./check\n12 passed, 0 failed, errors: 0", ""},
	{"a denial in a condition", "- message: no errors found\n  reason: Checked\n  status: \"False\"\n  type: Progressing", ""},
	{"a condition that is false", "Cluster operator dns Degraded is False with AsExpected: all is well", ""},
	{"a denial beside an error", "$ ./check\nno errors in the spec, but: " + noOwner, noOwner},
	{"a denial that is the fault", "$ ./check\nwanted a refusal and got no error", "wanted a refusal and got no error"},
	{"a denial that is logged as an error", "error: the old pod has not failed over", "the old pod has not failed over"},
	{"a path before an error", "The logs of the whole run are in https://logs.example/runs/upgrade/\nfailed to sync: " + noOwner, noOwner},
	{"a private domain", "error: the certificate is not valid for api.tit.lan", "the certificate is not valid for api.*"},
}

func lead(t *testing.T, text string) string {
	t.Helper()
	failures := read(t, text).Failures
	if len(failures) == 0 {
		return ""
	}
	if again := signature.Of("", failures[0].Excerpt); again != failures[0].Signature {
		t.Errorf("the excerpt of %q gives %q", failures[0].Signature.Title, again.Title)
	}
	return failures[0].Signature.Title
}

func TestReportsLeadWithTheirError(t *testing.T) {
	t.Parallel()
	for _, c := range reports {
		if got := lead(t, c.text); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestWrappingChangesNothing(t *testing.T) {
	t.Parallel()
	const message = `failed to write the configuration of "dns-default" to the folder that the daemon on this node reads at its start: ` +
		`replacing the file of the forwarders failed: the new file names a resolver that is missing from the list of trusted servers`
	atSpaces := func(line string, width int) (rows []string) {
		for len(line) > width {
			at := strings.LastIndexByte(line[:width+1], ' ')
			rows, line = append(rows, line[:at]), line[at+1:]
		}
		return append(rows, line)
	}
	anywhere := func(line string, width int) (rows []string) {
		for ; len(line) > width; line = line[width:] {
			rows = append(rows, line[:width])
		}
		return append(rows, line)
	}
	for _, form := range [][2]string{
		{"E0203 04:05:06.789012       1 sync.go:88] ", ""},
		{"error: ", ""},
		{"dns   4.19.1   True   False   True   5m   ", ""},
		{"    Message:  ", "\n    Status:   True\n    Type:     Degraded"},
	} {
		line := form[0] + message
		want := lead(t, "Seen today:\n\n"+line+form[1])
		for name, rows := range map[string][]string{
			"72, words": atSpaces(line, 72), "76, words": atSpaces(line, 76), "111, words": atSpaces(line, 111),
			"80": anywhere(line, 80), "93": anywhere(line, 93), "100": anywhere(line, 100), "120": anywhere(line, 120),
		} {
			got := lead(t, "Seen today:\n\n"+strings.Join(rows, "\n")+form[1])
			if got != want || want == "" {
				t.Errorf("%q at %s: got %q, want %q", form[0], name, got, want)
			}
		}
	}
}

func TestARowThatIsFullByChanceKeepsItsSpace(t *testing.T) {
	t.Parallel()
	for _, rows := range [][2]string{
		{"the key was not made", "by the owner"},
		{"there is no zone named", `"north" here`},
		{`cannot sync "north":`, "the zone has no owner tag"},
	} {
		first := "error: " + strings.Repeat("x", 80-len("error: : ")-len(rows[0])) + ": " + rows[0]
		if got, want := lead(t, first+"\n"+rows[1]), lead(t, first+" "+rows[1]); got != want || want == "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTwoRowsOfAnyWidthGiveOneSignature(t *testing.T) {
	t.Parallel()
	const line = `E0203 04:05:06.789012       1 sync.go:88] syncing the zone: the request for the certificate of "dns-default" was refused while the member restarted`
	want := lead(t, line)
	for width := len(line)/2 + 1; width < len(line); width++ {
		if got := lead(t, line[:width]+"\n"+line[width:]); got != want {
			t.Errorf("at %d: got %q, want %q", width, got, want)
		}
	}
}
