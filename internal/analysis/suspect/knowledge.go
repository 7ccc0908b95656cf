package suspect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// This file holds all that the ranking knows about OpenShift. Names are as short returns them.

const (
	operatingSystem = "the OS"
	testRepository  = "origin"
	testRunner      = "openshift-tests"
)

// generalTests maps the images whose tests exercise every component to their repositories.
// Any other image that ships tests tests its own component.
var generalTests = map[string]string{"tests": testRepository, "hyperkube": "kubernetes"}

// parts lists what a component runs or is built from, where the name does not say so.
var parts = map[string][]string{
	"apiserver":                  {"kubernetes", "kube-apiserver"},
	"authentication":             {"oauth-server", "oauth-apiserver", "oauth-proxy"},
	"baremetal":                  {"ironic", "ironic-agent", "baremetal-runtimecfg"},
	"cloud-controller-manager":   {"cloud-provider-aws", "cloud-provider-azure", "cloud-provider-gcp", "cloud-provider-vsphere"},
	"dns":                        {"coredns"},
	"image-registry":             {"docker-registry"},
	"ingress":                    {"router"},
	"kube-apiserver":             {"kubernetes"},
	"kube-controller-manager":    {"kubernetes", "policy-controller"},
	"kube-scheduler":             {"kubernetes"},
	"kubelet":                    {"kubernetes", "machine-config", operatingSystem},
	"machine-api":                {"machine-api-provider-aws", "machine-api-provider-azure", "machine-api-provider-gcp"},
	"machine-config":             {operatingSystem},
	"monitoring":                 {"prometheus", "prometheus-alertmanager", "thanos", "kube-state-metrics", "metrics-server", "monitoring-plugin"},
	"network":                    {"ovn-kubernetes", "sdn", "multus-cni", "network-metrics-daemon", "cloud-network-config-controller"},
	"networking":                 {"network", "ovn-kubernetes", "multus-cni"},
	"olm":                        {"operator-framework-operator-controller", "operator-framework-olm"},
	"operator-lifecycle-manager": {"operator-framework-olm"},
	"ovn-kubernetes":             {"network"},
	"router":                     {"ingress"},
	"routing":                    {"ingress", "router"},
	"storage":                    {"csi", "csi-snapshot-controller", "aws-ebs-csi-driver", "azure-disk-csi-driver", "gcp-pd-csi-driver"},
}

// unitParts are where a node's systemd units come from.
var unitParts = []string{"machine-config", operatingSystem}

// areas lists the components that each group's tests exercise.
var areas = map[string][]string{
	"api-machinery":     {"kubernetes", "kube-apiserver", "apiserver", "config-api"},
	"apps":              {"kubernetes", "kube-controller-manager", "controller-manager"},
	"auth":              {"authentication", "oauth-server", "oauth-apiserver", "service-ca"},
	"builds":            {"builder", "controller-manager", "samples"},
	"cli":               {"oc", "must-gather"},
	"cluster-lifecycle": {"version", "machine-api", "machine-config", "machine-approver"},
	"etcd":              {"etcd"},
	"imageregistry":     {"image-registry"},
	"installer":         {"installer"},
	"instrumentation":   {"monitoring", "prometheus", "thanos", "telemeter"},
	"mco":               {"machine-config", operatingSystem},
	"network":           {"network", "ovn-kubernetes", "sdn", "multus-cni", "dns"},
	"network-edge":      {"ingress", "router", "dns", "coredns"},
	"node":              {"kubernetes", "machine-config", "node-tuning", operatingSystem},
	"olmv1":             {"olm", "operator-framework-operator-controller"},
	"operator":          {"operator-framework-olm", "operator-marketplace"},
	"scheduling":        {"kubernetes", "kube-scheduler"},
	"storage":           {"storage", "csi", "csi-snapshot-controller", "kubernetes"},
}

// jobParts lists what only the jobs with a word in their name run.
var jobParts = []struct {
	word  string
	names []string
}{
	{"hypershift", []string{"hypershift"}},
	{"metal", []string{"baremetal", "ironic", "ironic-agent", "baremetal-runtimecfg"}},
	{"microshift", []string{"microshift"}},
	{"sdn", []string{"sdn"}},
	{"techpreview", []string{"config-api"}}, // the feature gates
}

// platforms maps a word of a job, a repository or a subject to the platform that it names.
var platforms = map[string]string{
	"aws": "AWS", "ec2": "AWS", "azure": "Azure", "aks": "Azure", "gcp": "GCP", "gke": "GCP",
	"vsphere": "vSphere", "openstack": "OpenStack", "nutanix": "Nutanix", "powervs": "PowerVS", "ibmcloud": "IBM Cloud",
	"metal": "bare metal", "baremetal": "bare metal", "ironic": "bare metal", "metal3": "bare metal",
}

func platformsIn(text string) (named []string) {
	for _, w := range token.FindAllString(strings.ToLower(text), -1) {
		if p := platforms[w]; p != "" && !slices.Contains(named, p) {
			named = append(named, p)
		}
	}
	return named
}

func jobPlatforms(jobs []string) []string {
	if slices.ContainsFunc(jobs, func(job string) bool { return platformsIn(job) == nil }) {
		return nil
	}
	return platformsIn(strings.Join(jobs, " "))
}

var (
	chore     = regexp.MustCompile(`(?i)\b(?:owners|readme|docs?|documentation|typos?|lint|linter|golangci|codecov|unit tests?)\b|^(?:\S+: )?ci[:(]`)
	aboutTest = regexp.MustCompile(`(?i)\b(?:e2e|tests?|testing)\b`)
)

// isChore reports whether a subject is about something that is not shipped. In the tests' repository, tests are.
func isChore(c ci.Change) bool {
	return chore.MatchString(c.Subject) || !strings.HasSuffix(c.Repo, "/"+testRepository) && aboutTest.MatchString(c.Subject)
}
