package diagnose_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/diagnose"
)

const (
	running   = `"ready":true,"state":{"running":{}}`
	crashing  = `"ready":false,"state":{"waiting":{"reason":"CrashLoopBackOff"}},"lastState":{"terminated":{"exitCode":1,"reason":"Error"}}`
	recovered = running + `,"lastState":{"terminated":{"exitCode":1,"reason":"Error"}}`

	resolver = "openshift-dns/dns-default-b7x2k"
	operator = "openshift-dns-operator/dns-operator-5c8d7b9f64-qq2xz"
	version  = "openshift-cluster-version/cluster-version-operator-6d5f7c8b9-w4k8m"

	hung      = `DaemonSet "/openshift-dns/dns-default" rollout is not making progress`
	badPlugin = "I0514 11:00:00.000000 1 main.go:9] starting\nF0514 11:00:01.000000 1 main.go:20] the plugin list is malformed\n"
)

// pod returns the files of a pod with one container. Its logs are the current and then the previous one.
func pod(name, status string, logs ...string) files {
	namespace, name, _ := strings.Cut(name, "/")
	f := files{"": fmt.Sprintf(`{"metadata":{"namespace":%q,"name":%q},"status":{"containerStatuses":[{"name":"main",%s}]}}`, namespace, name, status)}
	for i, log := range logs {
		f[gatherDir+"pods/"+namespace+"_"+name+"_main"+[]string{"", "_previous"}[i]+".log"] = log
	}
	return f
}

func (f files) withPods(pods ...files) files {
	var objects []string
	for _, pod := range pods {
		f, objects = f.with(pod), append(objects, pod[""])
	}
	delete(f, "")
	return f.with(files{gatherDir + "pods.json": list(objects...)})
}

func dnsSays(message string, others ...string) files {
	return stalled("dns").with(files{gatherDir + "clusteroperators.json": list(append(others, object("dns", "Degraded=True", "11:10:00", message))...)})
}

func stalledOn(message string) files {
	return upgraded.with(files{junitDir + "junit_upgrade__1.xml": suite("Cluster upgrade",
		fail(completes, "Cluster did not complete upgrade: timed out waiting for the condition: "+message))})
}

func klog(level, at, message string) string {
	return level + "0514 " + at + ".000000 1 sync.go:7] " + message + "\n"
}

func TestPodLogs(t *testing.T) {
	t.Parallel()
	earlier := object("etcd", "Degraded=True", "11:00:00", "quorum is lost")
	cannotApply := klog("E", "11:58:00", `error running apply for clusterrole "viewer" (7 of 900): the rule names no verb`)
	restarts := conformance(fail("pods should not exit too often", "namespace/openshift-dns pod/dns-default-b7x2k container/main restarted 5 times"))
	for _, c := range []struct {
		name  string
		files files
		title string // part of the leading cause's
	}{
		{"a hung rollout's pod", dnsSays(hung + " - pod dns-default-b7x2k is in CrashLoopBackOff State").withPods(pod(resolver, crashing, "", badPlugin)), "plugin list"},
		{"only its workload is named", dnsSays(hung).withPods(pod(resolver, crashing, badPlugin)), "plugin list"},
		{"only its operator is named", stalled("dns").withPods(pod(resolver, crashing, "", badPlugin)), "plugin list"},
		{"a panic", dnsSays(hung).withPods(pod(resolver, crashing, "", "panic: assignment to entry in nil map\n\ngoroutine 1 [running]:\nmain.load()\n\tmain.go:4\n")), "main.load: panic"},
		{"a fatal line in JSON", dnsSays(hung).withPods(pod(resolver, crashing, "", `{"level":"fatal","msg":"the zone file has a loop"}`)), "has a loop"},
		{"an error and then an exit", dnsSays(hung).withPods(pod(resolver, crashing, "", "Error: unknown flag: --fast\nUsage:\n  dns [flags]\n")), "unknown flag"},
		{"out of memory", dnsSays(hung).withPods(pod(resolver, `"ready":false,"lastState":{"terminated":{"exitCode":137,"reason":"OOMKilled"}}`,
			"", klog("E", "11:00:00", "a query was slow"))), "OOMKilled"},
		{"no log but the status's", dnsSays(hung).withPods(pod(resolver,
			`"ready":false,"lastState":{"terminated":{"exitCode":1,"message":"F0514 11:00:01.000000 1 main.go:20] the plugin list is malformed"}}`)), "plugin list"},
		{"an image that cannot be pulled", dnsSays(hung).withPods(pod(resolver,
			`"ready":false,"state":{"waiting":{"reason":"ErrImagePull","message":"the manifest is unsigned"}}`)), "unsigned"},
		{"a crash goes before an operator that noticed it sooner", dnsSays(hung, earlier).withPods(pod(resolver, crashing, "", badPlugin)), "plugin list"},
		{"but not if the pod only lost a connection", dnsSays(hung, earlier).withPods(pod(resolver, crashing, "",
			klog("F", "11:30:00", "dial tcp 10.0.0.1:2379: connect: connection refused"))), "quorum"},
		{"a pod that runs and never gets ready", dnsSays(hung).withPods(pod(resolver, `"ready":false,"state":{"running":{}}`,
			klog("E", "11:50:00", "the zone file has a loop"))), "has a loop"},
		{"a pod that recovered is not what hangs", dnsSays(hung).withPods(pod(resolver, recovered, "", badPlugin)), "rollout"},
		{"a lost election is no crash", dnsSays(hung).withPods(pod(resolver, crashing, "", klog("F", "11:30:00", "leaderelection lost"))), "rollout"},
		{"another operator's pod explains nothing", dnsSays("no resolver answers").withPods(pod("openshift-console/console-7f9c-x2x2x", crashing, "", badPlugin)), "no resolver"},

		{"an operator that only timed out", dnsSays("timed out waiting for the condition").withPods(pod(operator, running,
			strings.Repeat(klog("E", "11:50:00", "sync failed: the service has no port named metrics"), 2)+
				klog("E", "11:51:00", "a lookup was not answered")+strings.Repeat(klog("E", "11:52:00", "timed out waiting for the condition"), 3))), "no port named"},
		{"an operator that names only the step that timed out",
			dnsSays("Unable to apply 4.2.0: error during syncResolvers: timed out waiting for the condition").withPods(
				pod(operator, running, klog("E", "11:50:00", "the service has no port named metrics"))), "no port named"},
		{"an operator whose deadline passed", dnsSays("SyncDegraded: context deadline exceeded").withPods(
			pod(operator, running, `{"level":"error","msg":"Reconciler error","error":"the service has no port named metrics"}`)), "no port named"},
		{"its errors of long ago", dnsSays("timed out waiting for the condition").withPods(pod(operator, running,
			klog("E", "10:20:00", "the service has no port named metrics")+klog("I", "11:52:00", "synced"))), "timed out"},
		{"an operator that gives its own reason", dnsSays("no resolver answers").withPods(pod(operator, running, klog("E", "11:50:00", "a lookup was not answered"))), "no resolver"},
		{"an operator that the upgrade waits on", stalledOn("Working towards 4.2.0: 700 of 900 done (77% complete), waiting on dns").withPods(
			pod(operator, running, klog("E", "11:50:00", "the service has no port named metrics"))), "no port named"},

		{"the version operator cannot apply a manifest", stalledOn("Working towards 4.2.0: 7 of 900 done (0% complete)").withPods(
			pod(version, running, cannotApply+klog("E", "11:59:00", "Unable to retrieve available updates: no channel"))), "names no verb"},
		{"the version operator crashes", stalledOn("").withPods(pod(version, crashing, "", badPlugin)), "plugin list"},
		{"the version operator only repeats whom it waits for", stalled("storage").withPods(pod(version, running,
			klog("E", "11:58:00", `error running apply for clusteroperator "storage": Cluster operator storage is degraded`)+
				klog("E", "11:59:00", "a metric was not sent"))), "storage is degraded"},

		{"two crashes are two signatures", dnsSays(hung).withPods(pod(resolver, crashing, "", klog("F", "11:00:00", "the zone file has a loop"))), "has a loop"},
		{"a container that restarted", restarts.withPods(pod(resolver, recovered, "", badPlugin)), "plugin list"},
		{"a test that only names a pod", conformance(fail("pods have owners", "pod/dns-default-b7x2k in openshift-dns lacks an owner")).withPods(
			pod(resolver, recovered, "", badPlugin)), "lacks an owner"},
		{"pods.json is cut off", dnsSays(hung).with(files{gatherDir + "pods.json": `{"items":[{"metadata":`}), "rollout"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			failures := mustRun(t, failedRun, c.files, diagnose.Options{}).Failures
			another := slices.ContainsFunc(failures[1:], func(f ci.Failure) bool { return f.Role == ci.Cause })
			if lead := failures[0]; lead.Role != ci.Cause || !strings.Contains(lead.Signature.Title, c.title) || another {
				t.Errorf("want one cause, with %q; got %+v", c.title, failures)
			}
		})
	}
}

// touchedFiles records the files that are listed or read.
type touchedFiles struct {
	files
	touched sync.Map
}

func (w *touchedFiles) List(ctx context.Context, dir, glob string) ([]ci.Artifact, error) {
	listed, err := w.files.List(ctx, dir, glob)
	for _, file := range listed {
		w.touched.Store(file.Name, true)
	}
	return listed, err
}

func (w *touchedFiles) Read(ctx context.Context, name string, parse func(io.Reader) error) error {
	w.touched.Store(name, true)
	return w.files.Read(ctx, name, parse)
}

func TestFewPodsAreTouched(t *testing.T) {
	t.Parallel()
	pods := []files{pod("openshift-dns/*", crashing)}
	for i := range 200 {
		pods = append(pods, pod(fmt.Sprintf("openshift-dns/dns-default-b%04d", i), crashing, "", badPlugin), pod(fmt.Sprintf("openshift-web/web-%d", i), running, "fine"))
	}
	artifacts := &touchedFiles{files: dnsSays(hung).withPods(pods...)}
	report := mustRun(t, failedRun, artifacts, diagnose.Options{})
	var logs int
	for name := range artifacts.touched.Range {
		logs += strings.Count(name.(string), "/pods/")
	}
	if lead := report.Failures[0]; logs > 6 || !strings.HasSuffix(lead.Artifact, "_main_previous.log") {
		t.Errorf("%d logs were touched, and the cause cites %s", logs, lead.Artifact)
	}
}

func TestPodLogsStayWithinTheBudget(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("starting\n", 2000) + badPlugin
	report := mustRun(t, failedRun, dnsSays(hung).withPods(pod(resolver, crashing, "", large)), diagnose.Options{Budget: 10_000})
	overLimit := slices.ContainsFunc(report.Gaps, func(g ci.Gap) bool { return g.Kind == ci.OverLimit && strings.HasSuffix(g.Artifact, "_previous.log") })
	if !overLimit || !strings.Contains(report.Failures[0].Excerpt, "rollout") {
		t.Errorf("got gaps %v and the cause %q", report.Gaps, report.Failures[0].Excerpt)
	}
}
