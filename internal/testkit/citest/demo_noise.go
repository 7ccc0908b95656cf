package citest

import (
	"fmt"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// bystanders are the repositories of the pull requests that break nothing, with what they work on.
var bystanders = []struct {
	repo  string
	parts []string
}{
	{"console", []string{"the topology view", "the pod terminal", "dynamic plugins", "the project selector"}},
	{"installer", []string{"the vSphere failure domains", "Azure disk encryption", "the agent ISO", "GCP labels"}},
	{"hypershift", []string{"node pool scaling", "the konnectivity agent", "hosted backups"}},
	{"origin", []string{"the image ecosystem suite", "the build suite", "the interval charts"}},
	{"oc", []string{"oc adm inspect", "oc image mirror", "shell completion"}},
	{"cluster-monitoring-operator", []string{"the alert runbooks", "remote write", "the Thanos querier"}},
	{"cluster-etcd-operator", []string{"the defragmentation schedule", "snapshot retention"}},
	{"cluster-kube-apiserver-operator", []string{"audit profiles", "the flow schemas"}},
	{"csi-operator", []string{"the EFS driver", "volume snapshots", "the SMB sidecars"}},
	{"machine-api-operator", []string{"spot instances", "machine health checks"}},
	{"operator-framework-olm", []string{"catalog polling", "bundle unpacking"}},
	{"cluster-image-registry-operator", []string{"the pruner", "S3 tags"}},
	{"multus-cni", []string{"the thick plugin", "attachment status"}},
	{"cluster-node-tuning-operator", []string{"performance profiles", "huge pages"}},
	{"cluster-version-operator", []string{"conditional updates", "capability defaults"}},
	{"cluster-samples-operator", []string{"the sample templates"}},
}

var subjects = []string{
	"Add metrics for %s", "Fix a nil pointer in %s", "Document %s", "Add unit tests for %s", "Simplify %s",
	"Promote %s to the default feature set", "Validate the settings of %s", "Update the dependencies of %s",
}

func (p *planner) planBystanders() {
	number := 91000
	for _, release := range []struct {
		name  string
		pulls int
	}{{"4.22", 380}, {"4.21", 60}, {"4.20", 30}, {"4.16", 30}} {
		for i := range release.pulls {
			b := bystanders[p.dice.IntN(len(bystanders))]
			number += 1 + p.dice.IntN(3)
			change := PullRequest(b.repo, number, fmt.Sprintf(subjects[p.dice.IntN(len(subjects))], b.parts[p.dice.IntN(len(b.parts))]))
			if i%12 == 0 {
				change = ci.Change{Kind: ci.RebuiltImage, Repo: change.Repo, Images: change.Images}
			}
			p.merge(release.name, 384*(1-(float64(i)+p.dice.Float64())/float64(release.pulls)), change)
		}
	}
	// The repositories of the culprits are busy at other times too.
	p.merge("4.22", 350, PullRequest(mco, 90652, "Add a metric for drained nodes"))
	p.merge("4.22", 160, PullRequest(mco, 90790, "Validate kernel arguments in the admission policy"))
	p.merge("4.22", 70, PullRequest(mco, 90833, "Prune unused rendered configs"))
	p.merge("4.22", 210, PullRequest("cluster-ingress-operator", 90321, "Expose the idle timeout of the load balancer"))
	p.merge("4.22", 17, PullRequest("cluster-ingress-operator", 90360, "Update OWNERS"))
	p.merge("4.22", 135, osUpdate(3))
}

// disturb gives about one 4.22 run in eight an everyday failure, and reports whether it did.
func (p *planner) disturb(r *Run, tag ci.Tag) bool {
	// The payloads that the stories are about are rejected for one reason only.
	if tag.Release != "4.22" || p.OpenRegression.afflicts(tag) || (p.MasterDegraded.afflicts(tag) && tag.BuiltAt.Before(p.ago(290))) {
		return false
	}
	onAWS := strings.Contains(r.Job, "-aws")
	switch roll := p.dice.IntN(200); {
	case roll < 7 && onAWS:
		r.Fault = LeaseFault()
	case roll < 7:
		r.Fault = &Fault{
			Phase: ci.PhaseInfrastructure, Reason: "pod_pending",
			Message: "pod pending for more than 1h0m0s: 0/{n} nodes are available: insufficient memory",
		}
	case roll < 11 && onAWS:
		r.Fault = InstallFault("failed to create the bootstrap machine: InsufficientInstanceCapacity: the availability zone has no capacity for this instance type")
	case roll < 17:
		r.Fault = TestFault(DisruptionTest, "kube-api-new-connections was unreachable during disruption: for at least {n}s (maxAllowed=7s)")
	case roll < 21:
		r.Fault = TestFault(VolumeTest, "fail [k8s.io/kubernetes/test/e2e/storage/csi.go:3{n}]: Multi-Attach error for volume \"pvc-{uuid}\" Volume is already attached to another node")
	case roll < 24:
		r.Outcome = ci.Aborted
	case roll < 25:
		r.Outcome = ci.Errored
	case roll < 26:
		r.Outcome = ci.Failed
	default:
		return false
	}
	return true
}

var standingFlakes = []struct {
	Test
	percent int
}{
	{Test{EventsTest, "1 events happened too frequently\n\nevent happened {n} times, something is wrong: namespace/openshift-etcd pod/etcd-guard-{node} - reason/ProbeError Readiness probe error: connection refused"}, 22},
	{Test{RestartsTest, "1 containers with multiple restarts\n\nnamespace/openshift-monitoring pod/metrics-server-{pod} container/metrics-server restarted 4 times"}, 11},
	{Test{WatchTest, "fail [k8s.io/kubernetes/test/e2e/apimachinery/watch.go:2{n}]: the watch closed early: too old resource version: {n}114 ({n}980)"}, 5},
}

func (p *planner) addFlakes(r *Run) {
	for _, flake := range standingFlakes {
		if p.dice.IntN(100) < flake.percent {
			r.Flakes = append(r.Flakes, flake.Test)
		}
	}
	if p.dice.IntN(100) < 7 {
		r.Informing = append(r.Informing, Test{
			"[sig-node] Swap should stay within a burstable pod's limit",
			"fail [github.com/openshift/origin/test/extended/node/swap.go:{n}]: the pod used {n}Mi of swap, above its limit of 16Mi",
		})
	}
}
