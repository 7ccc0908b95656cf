package prow

import (
	"encoding/json"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/literal"
)

const periodic = "periodic-ci-openshift-release-main-"

func TestBuildIDs(t *testing.T) {
	t.Parallel()
	if got, _ := BuildTime("1284116256667996160"); got.Format(time.RFC3339Nano) != "2020-07-17T13:22:27.973Z" {
		t.Errorf("got %s", got)
	}
	for _, id := range []string{"754", "", "latest-build", "9999999999999999999"} {
		if _, ok := BuildTime(id); ok {
			t.Errorf("%q has a time", id)
		}
	}
	for at, want := range map[time.Time]string{
		time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC): "2105447600747446272",
		time.Date(2018, 1, 1, 0, 0, 0, 0, time.UTC):  "",
		{}: "",
	} {
		if got := BuildIDAt(at); got != want {
			t.Errorf("%s: got %q, want %q", at, got, want)
		}
	}
	if !slices.IsSortedFunc([]string{"9", "10", "754", "2105447600747446272"}, CompareBuildIDs) {
		t.Error("ids are not ordered as numbers")
	}
}

func TestParseJob(t *testing.T) {
	t.Parallel()
	// Release, platform, architecture, network, topology, upgrade, feature set and the release upgraded from.
	for name, want := range map[string]string{
		periodic + "ci-4.22-e2e-aws-ovn-upgrade":                                              "4.22 aws amd64 ovn ha micro default 4.22",
		periodic + "ci-4.10-upgrade-from-stable-4.9-e2e-aws-upgrade":                          "4.10 aws amd64 sdn ha minor default 4.9",
		periodic + "ci-5.0-upgrade-from-stable-4.22-e2e-gcp-ovn-rt-upgrade":                   "5.0 gcp amd64 ovn ha major default 4.22",
		periodic + "nightly-4.22-upgrade-from-stable-4.20-e2e-aws-ovn-upgrade-paused":         "4.22 aws amd64 ovn ha multi default 4.20",
		periodic + "ci-5.0-e2e-azure-ovn-upgrade-out-of-change":                               "5.0 azure amd64 ovn ha micro-downgrade default 5.0",
		periodic + "ci-5.0-e2e-aws-upgrade-ovn-single-node":                                   "5.0 aws amd64 ovn single micro default 5.0",
		periodic + "ci-4.22-e2e-vsphere-techpreview-rhcos10.1":                                "4.22 vsphere amd64 ovn ha none techpreview ",
		periodic + "nightly-4.22-e2e-external-aws-multi-network-compact":                      "4.22 external-aws amd64 ovn compact none default ",
		"periodic-ci-openshift-multiarch-main-nightly-5.0-ocp-e2e-upgrade-aws-ovn-arm64":      "5.0 aws arm64 ovn ha micro default 5.0",
		"periodic-ci-openshift-multiarch-main-nightly-5.0-ocp-e2e-aws-ovn-multi-x-ax":         "5.0 aws multi ovn ha none default ",
		"periodic-ci-openshift-multiarch-main-nightly-5.0-ocp-e2e-ovn-libvirt-multi-z-z":      "5.0 libvirt s390x ovn ha none default ",
		"periodic-ci-openshift-hypershift-release-4.22-periodics-e2e-aks":                     "4.22 azure amd64 ovn external none default ",
		"aggregated-aws-ovn-upgrade-4.22-minor-release-openshift-release-analysis-aggregator": "4.22 aws amd64 ovn ha minor default 4.21",
		"aggregated-aws-ovn-upgrade-5.0-major-release-openshift-release-analysis-aggregator":  "5.0 aws amd64 ovn ha major default ",
		"release-openshift-origin-installer-e2e-aws-upgrade":                                  " aws amd64  ha micro default ",
		"release-openshift-origin-installer-e2e-aws-upgrade-4.19-to-4.20-to-4.21-ci":          "4.21 aws amd64 ovn ha multi default 4.19",
	} {
		job := ParseJob(name)
		got := job.Release
		for _, d := range ci.Dimensions {
			got += " " + job.Variant.Get(d)
		}
		if got != want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, want)
		}
	}
	renamed := periodic + "ci-4.22-e2e-aws-ovn-upgrade"
	if old := ParseJob(strings.Replace(renamed, "main", "master", 1)); old.Family != renamed || ParseJob(renamed).Family != renamed {
		t.Errorf("the old name has family %q", old.Family)
	}
}

func TestDefaultJobs(t *testing.T) {
	t.Parallel()
	pattern, err := literal.CompileJobs(DefaultJobs)
	if err != nil {
		t.Fatal(err)
	}
	for job, want := range map[string]bool{
		periodic + "ci-5.0-upgrade-from-stable-4.22-e2e-aws-ovn-upgrade":                     true,
		periodic + "nightly-5.0-e2e-aws-ovn-upgrade-fips":                                    true,
		periodic + "ci-5.0-e2e-aws-upgrade-ovn-single-node":                                  true,
		"periodic-ci-openshift-release-master-ci-4.18-e2e-aws-ovn-upgrade":                   true,
		"aggregated-aws-ovn-upgrade-5.0-micro-release-openshift-release-analysis-aggregator": true,
		"aggregated-gcp-ovn-upgrade-5.0-micro-release-openshift-release-analysis-aggregator": false,
		periodic + "nightly-5.0-e2e-aws-ovn-serial":                                          false,
		"rehearse-7-" + periodic + "ci-5.0-e2e-aws-ovn-upgrade":                              false,
		"openshift-origin-12345-ci-4.22-e2e-aws-ovn-upgrade":                                 false,
	} {
		if pattern.Matches(job) != want {
			t.Errorf("%s: want %v", job, want)
		}
	}
	if len(pattern.Prefixes()) != 7 || !slices.Contains(pattern.Prefixes(), periodic+"nightly-") {
		t.Errorf("it lists %q", pattern.Prefixes())
	}
}

func TestParseRunURL(t *testing.T) {
	t.Parallel()
	for _, path := range []string{
		"logs/job-4.22/2105447600747446272", "pr-logs/pull/org_repo/7/job-4.22/2105447600747446272",
		"pr-logs/pull/7/job-4.22/2105447600747446272", "pr-logs/pull/batch/job-4.22/2105447600747446272",
	} {
		want := ci.Location{RunKey: ci.RunKey{Job: "job-4.22", BuildID: "2105447600747446272"}, Bucket: "results", Path: path}
		for _, form := range []string{
			"https://prow.example/view/gs/results/PATH", "https://prow.example/view/gcs/results/PATH#1:build-log.txt%3A12",
			"https://gubernator.example/build/results/PATH/", "https://gcsweb.example/gcs/results/PATH/artifacts/logs/other/5/",
			"https://storage.example/results/PATH/build-log.txt?x=/logs/a/1", "https://console.example/storage/browser/results/PATH;tab=objects",
			"https://storage.example/storage/v1/b/results/o/" + strings.ReplaceAll(path, "/", "%2F") + "%2Fstarted.json?alt=media",
			"gs://results/PATH", " <gs://results/PATH>\r\n", "prow.example/view/gs/results/PATH.",
		} {
			link := strings.Replace(form, "PATH", path, 1)
			if got, err := ParseRunURL(link); err != nil || got != want {
				t.Errorf("%q: got %+v, %v", link, got, err)
			}
		}
	}
	if got, err := ParseRunURL("gs://results/pr-logs/directory/job/12.txt"); err != nil || got.BuildID != "12" || got.Path != "" {
		t.Errorf("a link object gave %+v, %v", got, err)
	}
	for link, want := range map[string]string{
		"https://prow.example/job-history/gs/results/logs/job":              "names a job",
		"https://prow.example/job-history/gs/results/pr-logs/directory/job": "names a job",
		"gs://results/logs/job/latest-build.txt":                            "not a link to a run",
		"gs://results/logs/../12":                                           "not a link to a run",
		"gs://results/pr-logs/pull/org_repo/7":                              "not a link to a run",
		"":                                                                  "not a link to a run",
	} {
		if _, err := ParseRunURL(link); !errors.Is(err, ci.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", link, err, want)
		}
	}
}

func TestFindRunURLs(t *testing.T) {
	t.Parallel()
	const one, two = "https://prow.example/view/gs/results/logs/job/1", "gs://results/logs/job/2"
	var got []string
	for _, link := range FindRunURLs("See [this](" + one + "), " + one + "/build-log.txt and " + two + ". Not https://example.com/logs/x.") {
		got = append(got, link.URL)
	}
	if diff := cmp.Diff([]string{one, two}, got); diff != "" {
		t.Error(diff)
	}
}

// Whatever is accepted, its link to Prow names the same run.
func FuzzParseRunURL(f *testing.F) {
	f.Add("https://prow.example/view/gs/results/logs/job/1#x")
	f.Add("gs://results/pr-logs/pull/org_repo/7/job/12/")
	f.Fuzz(func(t *testing.T, text string) {
		FindRunURLs(text)
		at, err := ParseRunURL(text)
		if err != nil || at.Path == "" {
			return
		}
		if again, err := ParseRunURL(RunURL(at)); err != nil || again.RunKey != at.RunKey {
			t.Errorf("%q gives %+v, whose link gives %+v, %v", text, at, again, err)
		}
	})
}

func TestLinks(t *testing.T) {
	t.Parallel()
	key := ci.RunKey{Job: "job", BuildID: "1"}
	run, presubmit := ci.Location{RunKey: key, Bucket: "b", Path: "logs/job/1"}, ci.Location{RunKey: key, Bucket: "b", Path: "pr-logs/pull/7/job/1"}
	local := ci.Location{RunKey: key}
	for _, c := range [][2]string{
		{RunURL(run), deck + "/view/gs/b/logs/job/1"},
		{ArtifactURL(run, "a b#.txt"), gcsweb + "/gcs/b/logs/job/1/a%20b%23.txt"},
		{JobHistoryURL(run), deck + "/job-history/gs/b/logs/job"},
		{JobHistoryURL(presubmit), deck + "/job-history/gs/b/pr-logs/directory/job"},
		{SippyPayloadURL("4.22.1"), sippy + "/release/4.22/tags/4.22.1"},
		{SippyTestURL("4.22", "[a] b&c"), sippy + "/tests/4.22/analysis?test=%5Ba%5D+b%26c"},
		{RunURL(local) + ArtifactURL(local, "x") + JobHistoryURL(local) + SippyPayloadURL("x"), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestRerunCommand(t *testing.T) {
	t.Parallel()
	const arm, five = "4.22.0-0.nightly-arm64-2026-06-01-000000", "5.0.0-0.ci-2026-06-01-000000"
	for _, c := range []struct {
		rerun Rerun
		want  map[string]string
	}{
		{Rerun{Job: `it's $(echo odd) "\`, Payload: five, PullSpec: "proxy:" + five, FromPayload: "4.22.1"}, map[string]string{
			"RELEASE_IMAGE_LATEST":  "proxy:" + five,
			"RELEASE_IMAGE_INITIAL": "quay.io/openshift-release-dev/ocp-release:4.22.1-x86_64",
		}},
		{Rerun{Job: "job", Payload: arm, PullSpec: "given"}, map[string]string{"RELEASE_IMAGE_ARM64_LATEST": "given"}},
		{Rerun{Job: "job", Payload: "5.0.0-0.nightly-multi-2026-06-01-000000", PullSpec: "new", FromPayload: five, FromPullSpec: "old"}, map[string]string{
			"RELEASE_IMAGE_MULTI_LATEST": "new", "RELEASE_IMAGE_MULTI_INITIAL": "old", "RELEASE_IMAGE_LATEST": "new", "RELEASE_IMAGE_INITIAL": "old",
		}},
		{Rerun{Job: "job", Payload: five, PullSpec: "given"}, map[string]string{"RELEASE_IMAGE_LATEST": "given"}},
	} {
		// A shell in which curl and oc are functions shows what would be sent.
		shell := exec.CommandContext(t.Context(), "sh", "-c", `curl() { printf %s "$6"; }; oc() { :; }; `+RerunCommand(c.rerun))
		shell.Env = []string{"PATH=" + t.TempDir()}
		body, err := shell.Output()
		var sent struct {
			Job     string                           `json:"job_name"`
			Options struct{ Envs map[string]string } `json:"pod_spec_options"`
		}
		if err := errors.Join(err, json.Unmarshal(body, &sent)); err != nil || sent.Job != c.rerun.Job {
			t.Errorf("it sends %s (%v)", body, err)
		}
		if diff := cmp.Diff(c.want, sent.Options.Envs); diff != "" {
			t.Error(diff)
		}
	}
}
