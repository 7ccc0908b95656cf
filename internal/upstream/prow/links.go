package prow

import (
	"net/url"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// The sites that people open. The program itself never asks them for anything.
const (
	deck   = "https://prow.ci.openshift.org"
	gcsweb = "https://gcs.ci.openshift.org"
	sippy  = "https://sippy.dptools.openshift.org/sippy-ng"
)

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// RunURL is the run's page in Prow. It is empty for a local folder.
func RunURL(at ci.Location) string {
	if at.Bucket == "" || at.Path == "" {
		return ""
	}
	return deck + escapePath("/view/gs/"+at.Bucket+"/"+at.Path)
}

// ArtifactURL shows one of the run's files, or all of them if name is empty. It is empty for a local folder.
func ArtifactURL(at ci.Location, name string) string {
	if at.Bucket == "" || at.Path == "" {
		return ""
	}
	return gcsweb + escapePath("/gcs/"+at.Bucket+"/"+at.Path+"/"+name)
}

// JobHistoryURL is Prow's list of the runs of this run's job. It is empty for a local folder.
func JobHistoryURL(at ci.Location) string {
	if at.Bucket == "" {
		return ""
	}
	root := runsRoot
	if at.Path != runsRoot+at.Job+"/"+at.BuildID {
		root = linksRoot
	}
	return deck + escapePath("/job-history/gs/"+at.Bucket+"/"+root+at.Job)
}

// SippyRunURL is Sippy's chart of the run's intervals.
func SippyRunURL(run ci.RunKey) string {
	return sippy + "/job_runs/" + url.PathEscape(run.BuildID) + "/" + url.PathEscape(run.Job) + "/intervals"
}

// SippyPayloadURL is Sippy's page of a payload. It is empty for a name that is no tag.
func SippyPayloadURL(payload string) string {
	tag, ok := ci.ParseTag(payload)
	if !ok {
		return ""
	}
	return sippy + "/release/" + tag.Release + "/tags/" + tag.Name
}

// SippyTestURL is Sippy's analysis of a test in a release.
func SippyTestURL(release, test string) string {
	return sippy + "/tests/" + url.PathEscape(release) + "/analysis?" + url.Values{"test": {test}}.Encode()
}
