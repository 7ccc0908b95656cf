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
	// PullSpec and FromPullSpec are the release controller's; they default to what the tags suggest.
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
	architecture := cmp.Or(architectureOf(r.Payload), ParseJob(r.Job).Variant.Architecture)
	variable := "RELEASE_IMAGE_"
	if architecture != "amd64" {
		variable += strings.ToUpper(architecture) + "_"
	}
	request.Options.Env[variable+"LATEST"] = cmp.Or(r.PullSpec, pullSpec(r.Payload, architecture))
	if r.FromPayload != "" {
		request.Options.Env[variable+"INITIAL"] = cmp.Or(r.FromPullSpec, pullSpec(r.FromPayload, architecture))
	}
	body, _ := json.Marshal(request) // strings always encode
	// With JSON's own escape for the quote, nothing in the body can end the shell's.
	quoted := "'" + strings.ReplaceAll(string(body), "'", `\u0027`) + "'"
	return `curl -X POST -H "Authorization: Bearer $(oc whoami -t)" -d ` + quoted + " " + gangway
}

// architectureOf is empty for a released tag, which all architectures share.
func architectureOf(payload string) string {
	tag, ok := ci.ParseTag(payload)
	if !ok || tag.BuiltAt.IsZero() {
		return ""
	}
	return firstClue(tag.Stream+"-", architectures, "amd64")
}

// pullSpec is where the release controller usually publishes a payload.
func pullSpec(payload, architecture string) string {
	tag, _ := ci.ParseTag(payload)
	major, _, _ := strings.Cut(payload, ".")
	switch {
	case strings.Contains(payload, "scos"):
		return "registry.ci.openshift.org/origin/release-scos:" + payload
	case strings.Contains(payload, "okd"):
		return "registry.ci.openshift.org/origin/release:" + payload
	case tag.BuiltAt.IsZero():
		machine := cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[architecture], architecture)
		return "quay.io/openshift-release-dev/ocp-release:" + payload + "-" + machine
	}
	namespace, repository := "ocp", "release"
	if major != "4" {
		repository += "-" + major
	}
	if architecture != "amd64" {
		namespace, repository = namespace+"-"+architecture, repository+"-"+architecture
	}
	return "registry.ci.openshift.org/" + namespace + "/" + repository + ":" + payload
}
