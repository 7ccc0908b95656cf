package prow

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const noUpgrade = "none"

var (
	jobName = regexp.MustCompile(`^\w[\w.-]{0,254}$`)
	// The first group catches the version of something that is not OpenShift.
	versionInName = regexp.MustCompile(`(rhel-?|rhcos-?|k8s-|go-?)?(\d{1,4})\.(\d{1,4})`)
	statedUpgrade = regexp.MustCompile(`\d\.\d+-(minor|major)`)
	notMultiArch  = strings.NewReplacer("-multiarch", "", "-multi-network-", "-", "-multitenant", "", "-multi-zone", "",
		"-multizone", "", "-multi-nic", "", "-multi-vcenter", "", "-multi-cidr", "", "-multisubnets", "", "-multi-disk", "")
)

func validJob(name string) bool { return jobName.MatchString(name) }

// IsAggregator reports whether a job only judges the runs of others.
func IsAggregator(job string) bool {
	return strings.HasPrefix(job, "aggregated-") || strings.HasPrefix(job, "aggregator-") ||
		strings.HasSuffix(job, "-analysis-aggregator") || strings.HasSuffix(job, "-analysis-all")
}

// clue is a value of a variant and the parts of a name that give it.
type clue struct {
	value string
	parts []string
}

// In each list the first match wins.
var (
	platforms = []clue{
		{"external-aws", []string{"-e2e-external-aws"}}, {"rosa", []string{"-rosa-"}}, {"aws", []string{"-aws"}},
		{"aro", []string{"-aro-"}}, {"azure", []string{"-azure", "-aks-"}}, {"gcp", []string{"-gcp"}},
		{"libvirt", []string{"-libvirt"}}, {"metal", []string{"-metal", "-baremetal"}}, {"nutanix", []string{"-nutanix"}},
		{"openstack", []string{"-openstack"}}, {"ovirt", []string{"-ovirt"}}, {"vsphere", []string{"-vsphere"}},
		{"alibaba", []string{"-alibaba"}}, {"ibmcloud", []string{"-ibmcloud"}}, {"powervs", []string{"-powervs"}},
	}
	architectures = []clue{
		{"arm64", []string{"-arm64", "-multi-a-a-", "-arm-"}}, {"ppc64le", []string{"-ppc64le", "-multi-p-p-"}},
		{"s390x", []string{"-s390x", "-multi-z-z-"}}, {"multi", []string{"-heterogeneous", "-multi-"}},
	}
	networks   = []clue{{"ovn", []string{"-ovn"}}, {"sdn", []string{"-sdn"}}, {"cilium", []string{"-cilium"}}}
	topologies = []clue{
		{"single", []string{"-single-node", "-sno-"}}, {"external", []string{"-hypershift", "-hcp"}}, {"compact", []string{"-compact"}},
	}
	featureSets = []clue{{"techpreview", []string{"-techpreview", "-tp-"}}}
)

func firstClue(name string, clues []clue, otherwise string) string {
	for _, c := range clues {
		if slices.ContainsFunc(c.parts, func(part string) bool { return strings.Contains(name, part) }) {
			return c.value
		}
	}
	return otherwise
}

// ParseJob reads a job's name much as Sippy does. The name does not give the stream.
func ParseJob(name string) ci.Job {
	padded := "-" + strings.ToLower(name) + "-"
	job := ci.Job{Name: name, Family: strings.Replace(name, "-master-", "-main-", 1)}
	versions := versionsIn(padded)
	network := ""
	if len(versions) > 0 {
		newest := versions[len(versions)-1]
		job.Release, network = newest.String(), "ovn"
		if newest.compare(version{4, 12}) < 0 {
			network = "sdn"
		}
	}
	job.Variant = ci.Variant{
		Platform:     firstClue(padded, platforms, ""),
		Architecture: firstClue(notMultiArch.Replace(padded), architectures, "amd64"),
		Network:      firstClue(padded, networks, network),
		Topology:     firstClue(padded, topologies, "ha"),
		FeatureSet:   firstClue(padded, featureSets, "default"),
	}
	job.Variant.Upgrade, job.Variant.FromRelease = upgradeOf(padded, versions)
	return job
}

func upgradeOf(name string, versions []version) (kind, fromRelease string) {
	if !strings.Contains(name, "-upgrade") {
		return noUpgrade, ""
	}
	var oldest, newest version
	if len(versions) > 0 {
		oldest, newest = versions[0], versions[len(versions)-1]
		fromRelease = oldest.String()
	}
	switch {
	case strings.Contains(name, "-upgrade-out-of-change"):
		return "micro-downgrade", fromRelease
	case len(versions) > 2 || (oldest.major == newest.major && newest.minor-oldest.minor > 1):
		return "multi", fromRelease
	case oldest.major != newest.major:
		return "major", fromRelease
	case oldest != newest:
		return "minor", fromRelease
	}
	stated := statedUpgrade.FindStringSubmatch(name)
	switch {
	case stated == nil:
		return "micro", fromRelease
	case stated[1] == "minor" && newest.minor > 0:
		return "minor", version{newest.major, newest.minor - 1}.String()
	}
	return stated[1], ""
}

type version struct{ major, minor int }

func (v version) String() string { return fmt.Sprintf("%d.%d", v.major, v.minor) }

func (v version) compare(other version) int {
	return cmp.Or(cmp.Compare(v.major, other.major), cmp.Compare(v.minor, other.minor))
}

// versionsIn returns the distinct releases in a name, oldest first.
func versionsIn(name string) (versions []version) {
	for _, m := range versionInName.FindAllStringSubmatch(name, -1) {
		if m[1] == "" {
			major, _ := strconv.Atoi(m[2]) // at most four digits
			minor, _ := strconv.Atoi(m[3])
			versions = append(versions, version{major, minor})
		}
	}
	slices.SortFunc(versions, version.compare)
	return slices.Compact(versions)
}
