package citest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// operators has each operator's bug component, and what it says when another's fault drags it down.
var operators = map[string]struct{ owner, reason, message string }{
	"authentication":      {"apiserver-auth", "OAuthServerDeployment_UnavailablePod", "OAuthServerDeploymentDegraded: 1 of 3 requested instances are unavailable for oauth-openshift.openshift-authentication"},
	"console":             {"Management Console", "RouteHealth_FailedGet", "RouteHealthDegraded: console route is not answering: context deadline exceeded"},
	"dns":                 {"DNS", "DNSDegraded", "DNS default is degraded"},
	"etcd":                {"Etcd", "NodeController_MasterNodesReady", `NodeControllerDegraded: The master nodes not ready: node "{node}" not ready`},
	"ingress":             {"Routing", "IngressDegraded", "The default ingress controller has 1 of 2 replicas available"},
	"insights":            {"Insights Operator", "PeriodicGatherFailed", "The last gathering did not finish"},
	"kube-apiserver":      {"kube-apiserver", "NodeController_MasterNodesReady", `NodeControllerDegraded: The master nodes not ready: node "{node}" not ready`},
	"machine-config":      {"Machine Config Operator", "RequiredPoolsFailed", "Unable to apply {to}: pool master is not ready"},
	"monitoring":          {"Monitoring", "UpdatingNodeExporterFailed", "waiting for DaemonSet openshift-monitoring/node-exporter: 1 node is unavailable"},
	"network":             {"Networking", "RolloutHung", `DaemonSet "/openshift-multus/multus" rollout is not making progress`},
	"openshift-apiserver": {"openshift-apiserver", "APIServerDeployment_UnavailablePod", "APIServerDeploymentDegraded: 1 of 3 requested instances are unavailable for apiserver.openshift-apiserver"},
}

// condition is an operator's Degraded condition at the end of the run.
type condition struct {
	operator, reason, message string
	degraded                  bool
	since                     time.Time
}

// strikesAt is in the middle of the upgrade.
func (w *writer) strikesAt() time.Time { return w.Start.Add(82 * time.Minute) }

func (w *writer) conditions() (conditions []condition) {
	fault := w.fault()
	names := slices.Concat(slices.Collect(maps.Keys(operators)), fault.Effects, []string{fault.Operator})
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		c := condition{operator: name, reason: "AsExpected", since: w.Start.Add(30 * time.Minute)}
		switch place := slices.Index(fault.Effects, name); {
		case name == "":
			continue
		case name == fault.Operator:
			c.degraded, c.reason, c.message, c.since = true, cmp.Or(fault.Reason, "Degraded"), fault.Message, w.strikesAt()
		case place >= 0:
			known := operators[name]
			c.degraded, c.since = true, w.strikesAt().Add(time.Duration(6+3*place)*time.Minute)
			c.reason, c.message = cmp.Or(known.reason, "UnavailablePod"), cmp.Or(known.message, "1 of 3 requested instances are unavailable")
		}
		c.message = w.fill(c.message)
		conditions = append(conditions, c)
	}
	return conditions
}

func (w *writer) blame() string {
	return fmt.Sprintf("Cluster operator %s is degraded", cmp.Or(w.fault().Blamed, w.fault().Operator))
}

func conditionJSON(kind string, holds bool, reason, message string, since time.Time) fields {
	status := "False"
	if holds {
		status = "True"
	}
	return fields{"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": rfc3339(since)}
}

func resource(kind, name string, status fields) fields {
	return fields{"kind": kind, "metadata": fields{"name": name}, "status": status}
}

func listJSON(items ...fields) string {
	return toJSON(fields{"apiVersion": "v1", "kind": "List", "items": items})
}

// gather writes what the post phase collects from the cluster.
func (w *writer) gather(folder string, s step) {
	fault := w.fault()
	if fault.Phase == ci.PhaseInstall {
		return // there is no cluster to ask
	}
	installed, began := w.Start.Add(40*time.Minute), w.Start.Add(48*time.Minute)
	stuck := fault.Phase == ci.PhaseUpgrade && fault.Operator != ""
	latest := fields{"version": w.target(), "state": "Completed", "startedTime": rfc3339(began), "completionTime": rfc3339(began.Add(55 * time.Minute))}
	failing := conditionJSON("Failing", false, "", "", installed)
	if stuck {
		latest["state"], latest["completionTime"] = "Partial", nil
		failing = conditionJSON("Failing", true, "ClusterOperatorDegraded", w.blame(), w.strikesAt().Add(40*time.Minute))
	}
	w.files[folder+"clusterversion.json"] = listJSON(resource("ClusterVersion", "version", fields{
		"desired":    fields{"version": w.target()},
		"conditions": []fields{failing, conditionJSON("Progressing", stuck, "", "", began)},
		"history":    []fields{latest, {"version": w.source(), "state": "Completed", "startedTime": rfc3339(w.Start), "completionTime": rfc3339(installed)}},
	}))

	var clusterOperators, nodes []fields
	for _, c := range w.conditions() {
		clusterOperators = append(clusterOperators, resource("ClusterOperator", c.operator, fields{"conditions": []fields{
			conditionJSON("Available", true, "AsExpected", "", installed), conditionJSON("Degraded", c.degraded, c.reason, c.message, c.since),
		}}))
	}
	w.files[folder+"clusteroperators.json"] = listJSON(clusterOperators...)

	for i, name := range w.nodes {
		ready := conditionJSON("Ready", true, "KubeletReady", "kubelet is posting ready status", installed)
		if i == 0 && stuck && slices.Contains(fault.Effects, "etcd") { // etcd's own message says so
			ready = conditionJSON("Ready", false, "NodeStatusUnknown", "Kubelet stopped posting node status.", w.strikesAt().Add(-time.Minute))
		}
		nodes = append(nodes, resource("Node", name, fields{"conditions": []fields{ready}}))
		if !w.NoJournal {
			w.files[folder+"nodes/"+name+"/journal"] = string(gzipped(w.journal(name, i == 0, s.start)))
		}
	}
	w.files[folder+"nodes.json"] = listJSON(nodes...)
	w.files[folder+"machineconfigpools.json"] = listJSON(resource("MachineConfigPool", "master", fields{
		"machineCount": len(w.nodes),
		"conditions":   []fields{conditionJSON("Updated", !stuck, "", "", began), conditionJSON("Degraded", false, "", "", installed)},
	}))
}

// chatter is what every node logs, with the warnings and errors of a healthy one.
var chatter = []string{
	"systemd[1]: Started Kubernetes Kubelet.",
	"systemd[1]: Finished Configures OVS with proper host networking configuration.",
	`crio[2011]: level=info msg="Pulled image: quay.io/simulated/release@sha256:{hash}{hash}"`,
	`kubenswrapper[2140]: I{klog}    2140 kubelet.go:2421] "SyncLoop ADD" pod="openshift-dns/dns-default-{pod}"`,
	`kubenswrapper[2140]: W{klog}    2140 prober.go:107] "Probe failed" probeType="Readiness" output="dial tcp {ip}:8443: connect: connection refused"`,
	`kubenswrapper[2140]: E{klog}    2140 remote_runtime.go:432] "ContainerStatus from runtime service failed" err="No such container: {hash}"`,
	"chronyd[1044]: Selected source {ip}",
	"NetworkManager[1187]: <warn>  device (veth{n}): link is not ready yet",
}

func (w *writer) journal(node string, struck bool, until time.Time) string {
	var text strings.Builder
	host, _, _ := strings.Cut(node, ".")
	write := func(at time.Time, lines []string) {
		for _, line := range lines {
			at = at.Add(time.Duration(200+w.dice.IntN(3000)) * time.Millisecond)
			text.WriteString(at.Format("Jan 02 15:04:05.000000 ") + host + " " + stamped(w.fill(line), at) + "\n")
		}
	}
	write(w.Start.Add(20*time.Minute), chatter)
	if struck {
		write(w.strikesAt().Add(-3*time.Minute), w.fault().Journal)
	}
	write(until.Add(-10*time.Minute), chatter[2:])
	return text.String()
}

// stamped puts a time into the headers of klog's and the journal's lines.
func stamped(text string, at time.Time) string {
	return strings.NewReplacer("{klog}", at.Format("0102 15:04:05.000000"), "{syslog}", at.Format("Jan 02 15:04:05")+" master-0").Replace(text)
}
