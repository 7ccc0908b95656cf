package citest

import (
	"fmt"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	mco = "machine-config-operator"

	masterBug       = "OCPBUGS-90412"
	masterBugTarget = "OCPBUGS-90398"
	ovsBug          = "OCPBUGS-90527"
	raceBug         = "OCPBUGS-90105"
	sourceBug       = "OCPBUGS-90611"
	haBug           = "BZ-9000233"
	sdnBug          = "openshift/sdn#90042"

	// The outage, in hours before the demo's end.
	outageBegan, outageEnded = 192, 176

	ovsCulprit = 90431

	nodeStep        = "workers-rhel-upgrade"
	controllersStep = "control-plane-restart"
)

func (p *planner) planIncidents() {
	const jobsOf422 = `.*-4\.22-.*`
	p.MasterDegraded = &Incident{
		Name: "master-degraded", Jobs: jobsOf422 + "|pull-.*", Bug: masterBug, percent: 60,
		culprit: p.merge("4.22", 304, PullRequest(mco, 90697, "daemon: keep the pending config on a separate mount")),
		fix:     p.merge("4.22", 232, PullRequest(mco, 90741, "daemon: flush the pending config before the reboot", masterBugTarget)),
	}
	// Only the ci stream tells this one from the culprit: they share a nightly.
	p.merge("4.22", 309, PullRequest(mco, 90688, "controller: log why a pool is paused"))
	p.merge("4.22", 303, osUpdate(2))

	p.OVSCascade = &Incident{
		Name: "ovs-cascade", Jobs: `.*-4\.16-.*`, Bug: ovsBug, percent: 100,
		culprit: p.merge("4.16", 240, PullRequest(mco, ovsCulprit, "configure-ovs: clone the connection profile of the default interface")),
		fix:     p.merge("4.16", 150, PullRequest(mco, 90458, "configure-ovs: keep the subchannels of a qeth device", ovsBug)),
	}
	p.OVSCascade.fix.lateIn = S390xStream

	p.HANodeTimeout = &Incident{Name: "ha-node-timeout", Jobs: `.*-4\.20-.*`, Bug: haBug}

	p.ControllersRace = &Incident{
		Name: "controllers-race", Jobs: `.*-ci-4\.21-.*`, Bug: raceBug,
		fix: p.merge("4.21", 12, PullRequest("openshift-controller-manager", 90317, "Wait for the API server before asking for tokens", raceBug)),
	}

	p.SDNNotRestarted = &Incident{
		Name: "sdn-not-restarted", Jobs: `.*-4\.16-.*`, Bug: sdnBug, percent: 70,
		culprit: p.merge("4.16", 112, PullRequest("sdn", 90039, "Pass the port number to the pod setup script")),
	}

	p.Outage = &Incident{Name: "outage", Jobs: ".*", percent: 90}
	p.merge("4.22", outageBegan+3, PullRequest("insights-operator", 90114, "Gather the names of unused storage classes"))

	p.SourceVersion = &Incident{
		Name: "source-version", Jobs: `.*-4\.2[12]-.*`, Bug: sourceBug, percent: 90,
		culprit: p.merge("4.21", 145, PullRequest("cluster-network-operator", 90260, "Store the ovnkube-node database in a new schema")),
		fix:     p.merge("4.21", 100, PullRequest("cluster-network-operator", 90271, `Revert "Store the ovnkube-node database in a new schema"`, sourceBug)),
	}

	p.OpenRegression = &Incident{
		Name: "open-regression", Jobs: jobsOf422, percent: 85,
		culprit: p.merge("4.22", 39, PullRequest("cluster-ingress-operator", 90354, "Serve the canary route with a rotating certificate")),
	}
}

func osUpdate(n int) ci.Change {
	return ci.Change{Kind: ci.OSImage, URL: fmt.Sprintf("https://rhcos.example/diff/%d", n), Packages: []ci.Package{
		{Name: "kernel", Old: fmt.Sprintf("5.14.0-%d.el9", 900+n), New: fmt.Sprintf("5.14.0-%d.el9", 901+n)},
		{Name: "chrony", Old: fmt.Sprintf("4.6-%d.el9", n+1), New: fmt.Sprintf("4.6-%d.el9", n+2)},
	}}
}

// dragsDown gives a fault some of its possible effects, and lets the version operator name any of them.
func (p *planner) dragsDown(fault *Fault, operators ...string) *Fault {
	fault.Effects = operators[:p.dice.IntN(len(operators)+1)]
	if len(fault.Effects) > 0 && p.dice.IntN(2) == 0 {
		fault.Blamed = fault.Effects[len(fault.Effects)-1]
	}
	return fault
}

func (p *planner) masterDegraded() *Fault {
	return p.dragsDown(OperatorFault("machine-config", "RequiredPoolsFailed",
		`Unable to apply {to}: error during syncRequiredMachineConfigPools: pool master is degraded: `+
			`Node {node} is reporting: "pending config rendered-master-{hash} is missing after the reboot"`),
		"openshift-apiserver", "authentication")
}

func (p *planner) ingressCanary() *Fault {
	return p.dragsDown(OperatorFault("ingress", "IngressDegraded",
		`The "default" ingress controller reports Degraded=True: CanaryChecksRepetitiveFailures: `+
			`error sending canary HTTP request: tls: failed to verify certificate: x509: certificate signed by unknown authority`),
		"console", "authentication")
}

func (p *planner) oldSchema() *Fault {
	return p.dragsDown(OperatorFault("network", "RolloutHung",
		`DaemonSet "/openshift-ovn-kubernetes/ovnkube-node" rollout is not making progress - pod ovnkube-node-{pod} is in CrashLoopBackOff State`),
		"dns", "monitoring")
}

func gatewayDown() *Fault {
	return TestFault(InsightsTest, "fail [github.com/openshift/insights-operator/test/upload.go:{n}]: "+
		"unable to upload the archive: the Insights gateway answered 503 Service Unavailable (request {uuid})")
}

func ovsCascade() *Fault {
	fault := OperatorFault("machine-config", "RequiredPoolsFailed",
		"Unable to apply {to}: timed out waiting for the condition during syncRequiredMachineConfigPools: pool master is behind: "+
			"controller version mismatch for rendered-master-{hash} expected "+commitOf("openshift/"+mco, ovsCulprit)+" has "+commitOf("openshift/"+mco, 0),
		"etcd", "kube-apiserver", "openshift-apiserver", "authentication", "network", "monitoring")
	fault.Blamed = "openshift-apiserver"
	fault.Journal = []string{
		"systemd[1]: Starting Configures OVS with proper host networking configuration...",
		"configure-ovs.sh[1302]: + nmcli connection up ovs-if-phys0",
		"configure-ovs.sh[1302]: + exit 1",
		"systemd[1]: ovs-configuration.service: Main process exited, code=exited, status=1/FAILURE",
		"systemd[1]: ovs-configuration.service: Failed with result 'exit-code'.",
		"systemd[1]: Failed to start Configures OVS with proper host networking configuration.",
	}
	return fault
}

func haNodeTimeout() *Fault {
	var log strings.Builder
	log.WriteString("TASK [openshift_node : Wait for node to be ready] ******************************\n")
	for left := 36; left > 0; left-- {
		fmt.Fprintf(&log, "FAILED - RETRYING: Wait for node to be ready (%d retries left).\n", left)
	}
	var images []fields
	for i := range 24 {
		images = append(images, fields{"names": []string{fmt.Sprintf("quay.io/simulated/image-%d@sha256:{hash}{hash}", i)}, "sizeBytes": 1e8 + i*7919})
	}
	node := fields{
		"kind": "Node", "metadata": fields{"name": "{node}", "uid": "{uuid}", "resourceVersion": "{n}{n}"},
		"status": fields{"addresses": []fields{{"type": "InternalIP", "address": "{ip}"}}, "images": images},
	}
	log.WriteString("fatal: [{node}]: FAILED! => " + toJSON(fields{
		"attempts": 36, "changed": false, "results": fields{"cmd": "oc get node {node} -o json", "results": []fields{node}, "returncode": 0},
	}))
	log.WriteString("\nPLAY RECAP *********************************************************************\n{node} : ok={n} changed=9 unreachable=0 failed=1")
	return &Fault{Phase: ci.PhaseTest, Step: nodeStep, Message: log.String()}
}

func controllersRace() *Fault {
	journal := []string{
		"podman[3120]: Error: No such container: openshift-controllers",
		"openshift-controllers[3188]: F{klog}       1 client_builder.go:1{n}] unable to get token for service account: timed out waiting for the condition",
		"systemd[1]: openshift-controllers.service: Main process exited, code=exited, status=255/EXCEPTION",
		"systemd[1]: openshift-controllers.service: Scheduled restart job, restart counter is at 1.",
		"systemd[1]: Started OpenShift controllers.",
	}
	log := "RUNNING HANDLER [restart the controllers] **************************************\n" +
		`fatal: [{node}]: FAILED! => {"changed": false, "msg": "Unable to start service openshift-controllers: its control process exited with an error code."}` +
		"\n\nThe unit's last lines:\n{syslog} " + strings.Join(journal, "\n{syslog} ")
	return &Fault{Phase: ci.PhaseTest, Step: controllersStep, Message: log, Journal: journal}
}

func sdnNotRestarted() *Fault {
	fault := TestFault(DeploymentTest, "fail [k8s.io/kubernetes/test/e2e/apps/deployment.go:1{n}]: "+
		`deployment "rollout-check" exceeded its progress deadline`)
	fault.Journal = []string{
		"rpm-ostree[5120]: Upgraded: openshift-sdn-4.16.0-{n}.el9",
		`openshift-sdn-node[2290]: W{klog}    2290 pod.go:212] pod setup script said: ovs-ofctl: -1: a port number must not be negative`,
	}
	return fault
}

func demoBugs() []ci.Bug {
	bug := func(tracker ci.Tracker, key, component, status, resolution, title string) ci.Bug {
		return ci.Bug{
			BugRef: ci.BugRef{Tracker: tracker, Key: key}, Lookup: ci.LookupFound,
			Title: title, Component: component, Status: status, Resolution: resolution, Closed: resolution != "",
		}
	}
	duplicate := bug(ci.Jira, masterBug, "Machine Config Operator", "Closed", "Duplicate", "Upgrade stops with the master pool degraded")
	duplicate.DuplicateOf = masterBugTarget
	return []ci.Bug{
		duplicate,
		bug(ci.Jira, masterBugTarget, "Machine Config Operator", "Verified", "", "The daemon loses its pending config across a reboot"),
		bug(ci.Jira, ovsBug, "Networking / ovn-kubernetes", "Verified", "", "ovs-configuration.service fails after the reboot on s390x"),
		bug(ci.Jira, raceBug, "openshift-controller-manager", "ON_QA", "", "Controllers exit when they start before the API server"),
		bug(ci.Jira, sourceBug, "Networking / cluster-network-operator", "ON_QA", "", "ovnkube-node crash-loops when upgrading from recent 4.21 builds"),
		bug(ci.Jira, OpenBug, "Networking / router", "New", "", "Ingress canary checks fail with an unknown certificate authority"),
		bug(ci.Bugzilla, haBug, "Installer", "CLOSED", "WORKSFORME", "Wait for node to be ready always times out on HA clusters"),
		bug(ci.GitHub, sdnBug, "", "open", "", "Deployments time out until the SDN process is restarted"),
	}
}
