package signature

import "testing"

// nearMisses give, for the title of each sentence, texts that resemble it and are another failure or none.
var nearMisses = map[string][]string{
	"cluster operator {operator} is degraded":                        {"cluster operator dns is not degraded"},
	"cluster operator {operator} is not available":                   {"the cluster operator of dns is not available"},
	"cluster operator {operator} is still updating":                  {"cluster operator dns is updating its zone"},
	"cluster operators {operators} are still updating":               {"cluster operators dns, olm are updating their status"},
	"cluster operators {operators} are degraded":                     {"cluster operators are fine but two disks are degraded"},
	"cluster operators {operators} are not available":                {"cluster operators say that the metrics are not available"},
	"the upgrade is waiting on {operators}":                          {"waiting on the lock for 5 minutes"},
	"the update did not finish":                                      {"Working towards a fix"},
	"precondition {name} failed: {why}":                              {"Precondition failed: UID in object meta differs"},
	"the release cannot be verified against the keyrings":            {"unable to verify the certificate against the bundle"},
	"a machine config pool is not ready":                             {"storage pool fast is not ready", "node pool worker is not ready", "pool ceph-1 is not ready"},
	"controller version mismatch for a rendered config":              {"controller version mismatch for the RAID adapter"},
	"failed to drain a node in time":                                 {"failed to drain node pool blue after 1 hour"},
	"some instances of {name} are unavailable":                       {"spot instances are unavailable for this zone"},
	"an etcd member is unhealthy":                                    {"2 of 3 brokers are available, kafka-1 is unhealthy"},
	"canary route checks are failing":                                {"pods of the default ingress controller are failing"},
	"the ingress controller reports {condition}":                     {"the machine's status conditions indicate trouble: InstanceExists=False"},
	"route returns {status}":                                         {"the function returns 'nil'", "https://mirror.example.com/a returns '404 Not Found'"},
	"a static pod's container is waiting: {state}":                   {"the volume is waiting since noon because Unbound", "stopped at 04:05:06 UTC because OOMKilled"},
	"master nodes are not ready":                                     {"worker nodes not ready: a, b"},
	"no node runs the static pod":                                    {"10 nodes are active; 10 nodes are at revision 5"},
	"nodes are not all at the latest revision":                       {"3 nodes are active; 3 nodes are at revision 5"},
	"{name} rollout is not making progress: a pod is in {state}":     {`DaemonSet "a" rollout is not making progress - last change at noon`},
	"{name} rollout is not making progress":                          {`DaemonSet "a" rollout is making progress`},
	"too few workers are running":                                    {"minimum worker replica count must not be negative"},
	"no node can run a pod":                                          {"10/12 nodes are available: two are rebooting"},
	"{operator} never reported Progressing=True during the upgrade":  {"clusteroperator/dns was never Available"},
	"alert {alert} was pending or firing":                            {"latency was at or above 5s", `query alertname!~"Watchdog" failed`},
	"{backend} was disrupted":                                        {`API "batch/v1beta1" was removed`, "sync was failing for an hour"},
	"a lease was not released gracefully":                            {"constructed/pod-lifecycle reason/Killed"},
	"a container failed to start":                                    {"container failed to start: no such image"},
	"a container restarted repeatedly":                               {"container/web restarted once"},
	"pods lack the required-scc annotation":                          {"annotation missing from node 'a'"},
	"containers lack terminationMessagePolicy=FallbackToLogsOnError": {"pods/a containers[web] must have limits"},
	"pods use the default service account":                           {"pod a is using the default storage class"},
	"a static pod did not show up":                                   {`cannot write static pod: "etcd" in namespace: "a": read-only file system`},
	"a node went unready and never became ready again":               {"Node a went unready at noon, then became ready"},
	"a node went unready several times":                              {"Node a went unready once"},
	"unreasonably long poll interval":                                {"unreasonably long host name"},
	"etcdserver: {refusal}":                                          {"etcdserver: request is too large", "the raft leader changed"},
	"cannot pull {image}: {error}":                                   {"reading manifest file in a folder: permission denied"},
	"back-off pulling {image}":                                       {`error pulling image "a"`},
	"{kind} {name} is invalid{field}":                                {`the flag "a" is invalid here`},
	"{unit}.service failed":                                          {"crio.service: Succeeded."},
	"no lease is free in {pool}":                                     {`failed to acquire lease for "a": status 503`},
	"{error}":                                                        {"failed to acquire lease openshift-dns/lock: context deadline exceeded"},
	"cannot get the CLI image: {error}":                              {"failed to get CLI version: EOF"},
	"cannot import the image stream: {error}":                        {"unable to import image a: EOF"},
	"cannot import the input image {name}":                           {"unable to import tag latest"},
	"a pod stayed pending on the build farm":                         {"claim pending for more than 1h"},
	"cannot connect to {name}":                                       {"HTTPSConnectionPool(host='a', port=443): Read timed out"},
	"make {name} failed":                                             {"make sure that [a] has no Error"},
	"an artifact is too large to read":                               {"Malformed artifacts: a.xml: unexpected EOF"},
	"the process did not finish in time":                             {"Process did not finish its clean-up"},
	"the process was interrupted":                                    {"Entrypoint received no command"},
	"step {step} failed":                                             {`"e2e" pod "e2e-a" failed: the pod was deleted`},
	"tests failed":                                                   {"disks: 2 fail, the rest are slow"},
	"{test}":                                                         {"Passed 3 times in a row"},
	"too few of the aggregated runs got as far as the tests":         {"we require at least 3 masters"},
}

func TestEverySentenceHasANearMiss(t *testing.T) {
	for _, row := range sentences {
		if len(nearMisses[row.title]) == 0 {
			t.Errorf("%q has no near miss", row.title)
		}
		for _, text := range nearMisses[row.title] {
			if _, ok := row.match(fold(text)); ok {
				t.Errorf("%q takes %q", row.title, text)
			}
		}
	}
}

func TestPollIntervalBelongsToTheDaemonThatLoggedIt(t *testing.T) {
	got := Of("", "Feb 03 04:05:06 worker-1 ovsdb-server[7]: ovs|00042|timeval|WARN|Unreasonably long 1200ms poll interval")
	if got.Component != "ovsdb-server" {
		t.Errorf("got %+v", got)
	}
}
