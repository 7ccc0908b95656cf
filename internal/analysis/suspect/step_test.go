package suspect

import (
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestAChangeToAStepIsNamedOnlyIfItFits(t *testing.T) {
	t.Parallel()
	onset := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	const folder = "ci-operator/step-registry/cloud/prepare/"
	for name, tc := range map[string]struct {
		hours    int // from the onset to the merge
		ownError bool
		file     string // empty if the diff is unread
		want     bool
	}{
		"just before":          {-1, true, folder + "cloud-prepare-commands.sh", true},
		"with its diff unread": {-1, true, "", true},
		"before a pass":        {-9, true, "", false},
		"after the onset":      {1, true, "", false},
		"a test failed":        {-1, false, "", false},
		"a step beneath it":    {-1, true, folder + "proxy/cloud-prepare-proxy-commands.sh", false},
	} {
		change := ci.Change{Kind: ci.PullRequest, Repo: ci.StepRepo, Number: 7, URL: "release/7", Subject: "Tidy up"}
		e := Evidence{Excerpt: "the pool has run dry", Step: Step{
			Name: "cloud-prepare", OwnError: tc.ownError, Onset: onset, LastPassed: onset.Add(-5 * time.Hour),
			Changes: []ci.StepChange{{Change: change, MergedAt: onset.Add(time.Duration(tc.hours) * time.Hour)}},
		}}
		if tc.file != "" {
			diff := ci.Diff{Files: []ci.DiffFile{{Path: tc.file, Lines: []string{"+sleep 5"}}}}
			e.Overlaps = NewDiffs(e.Step.Pulls(), map[string]ci.Diff{change.URL: diff}).Match(e.Text(), "")
		}
		got := Rank(e)
		if StepLeads(got) != tc.want || len(got) > 0 && Convicts(got[0], true) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestTheOSImageIsNamedForAPackageThatFails(t *testing.T) {
	t.Parallel()
	image := ci.Change{Kind: ci.OSImage, Packages: []ci.Package{{Name: "cri-o"}, {Name: "openvswitch3.5"}, {Name: "systemd"}, {Name: "which"}}}
	for title, want := range map[string]bool{
		"crio hung while it stopped a sandbox": true,
		"ovs-vswitchd dropped its flows":       true,
		"the step which failed":                false,
		"systemd[1]: the shop stopped":         false,
		"the crio-proxy pod crashed":           false,
	} {
		got := Rank(Evidence{Signature: ci.Signature{Title: title}, Streams: []Stream{{Payloads: []Payload{{Probability: 1, Known: true, Changes: []ci.Change{image}}}}}})
		if got[0].StandsOut() != want {
			t.Errorf("%s: %+v", title, got[0])
		}
	}
}
