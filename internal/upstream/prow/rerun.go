package prow

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const gangway = "https://gangway-ci.apps.ci.l2s4.p1.openshiftapps.com/v1/executions"

// Rerun asks for one more run of a periodic job.
type Rerun struct {
	Job         string
	Payload     string
	FromPayload string // empty leaves the source to the job
	// PullSpec and FromPullSpec are the release controller's. Only a released version's may be left out.
	PullSpec, FromPullSpec string
}

// RerunCommand returns the shell command that starts the run through Gangway, for a
// person who is logged in to the CI cluster. Each use pays for a cluster.
func RerunCommand(r Rerun) string {
	var request struct {
		Job     string `json:"job_name"`
		Type    string `json:"job_execution_type"`
		Options struct {
			Env map[string]string `json:"envs"`
		} `json:"pod_spec_options"`
	}
	request.Job, request.Type, request.Options.Env = r.Job, "1", map[string]string{}
	architecture := cmp.Or(ArchitectureOf(r.Payload), ParseJob(r.Job).Variant.Architecture)
	// For multi the release controller sets the plain pair too, and jobs read that one.
	variables := []string{"RELEASE_IMAGE_" + strings.ToUpper(architecture) + "_"}
	switch architecture {
	case "amd64":
		variables = []string{"RELEASE_IMAGE_"}
	case "multi":
		variables = append(variables, "RELEASE_IMAGE_")
	}
	for _, variable := range variables {
		request.Options.Env[variable+"LATEST"] = cmp.Or(r.PullSpec, releasedPullSpec(r.Payload, architecture))
		if r.FromPayload != "" {
			request.Options.Env[variable+"INITIAL"] = cmp.Or(r.FromPullSpec, releasedPullSpec(r.FromPayload, architecture))
		}
	}
	body, _ := json.Marshal(request) // strings always encode
	// With JSON's own escape for the quote, nothing in the body can end the shell's.
	quoted := "'" + strings.ReplaceAll(string(body), "'", `\u0027`) + "'"
	return `curl -X POST -H "Authorization: Bearer $(oc whoami -t)" -d ` + quoted + " " + gangway
}

// ArchitectureOf returns a payload's architecture. It is empty for a released tag, which all architectures share.
func ArchitectureOf(payload string) string {
	tag, ok := ci.ParseTag(payload)
	if !ok || tag.BuiltAt.IsZero() {
		return ""
	}
	return firstClue(tag.Stream+"-", architectures, "amd64")
}

// releasedPullSpec is where a released version is published.
func releasedPullSpec(version, architecture string) string {
	if strings.Contains(version, "scos") {
		return "registry.ci.openshift.org/origin/release-scos:" + version
	}
	machine := cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[architecture], architecture)
	return "quay.io/openshift-release-dev/ocp-release:" + version + "-" + machine
}
