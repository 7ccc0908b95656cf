package main

import (
	"slices"
	"testing"

	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// The release with classifier 6 wrote this backup of seven made-up runs, whose signatures
// have since been merged, split and renamed. Five had a bug, and a rule took the last.
func TestIDsRulesAndLinksOfClassifier6StillLead(t *testing.T) {
	t.Parallel()
	s := newSite(t, citest.New().Serve(t), "--database-url", storetest.EmptyURL(t))
	s.start("restore", "testdata/classifier-6.backup").want(0, "Restored")
	s.start("sync").want(0, "0 new runs")
	_, url := s.serve("--no-sync")
	type signature struct {
		ID, Title string
		Bugs      []struct{ Key string }
	}
	type run struct {
		BuildID string `json:"build_id"`
		Cause   string
	}
	causes := listed(t, url+"/api/v1/runs", func(r run) string { return r.BuildID + " " + r.Cause })
	for _, c := range []struct{ oldID, build, title, bug string }{
		{"1ad300fc80a9", "1001", "etcdserver: leader changed", "OCPBUGS-1"},
		{"2c81318626d4", "1002", "etcdserver: leader changed", "OCPBUGS-2"},
		{"122300fe3f3e", "1003", "Gateway public is invalid: spec.listeners: Required value", "OCPBUGS-3"},
		{"5f1ac8c52761", "1006", "shards route: expected false to be true", "OCPBUGS-4"},
		{"24b2fc379e89", "1007", "The fast pool is down", "OCPBUGS-5"},
		{"24b2fc379e89", "1007", "The fast pool is down", "OCPBUGS-5"},
	} {
		got := getJSON[signature](t, url+"/api/v1/signatures/"+c.oldID)
		hasBug := slices.ContainsFunc(got.Bugs, func(bug struct{ Key string }) bool { return bug.Key == c.bug })
		if got.Title != c.title || !hasBug || !slices.Contains(causes, c.build+" "+got.ID) {
			t.Errorf("%s leads to %+v; want %q with %s, as the cause of %s in %q", c.oldID, got, c.title, c.bug, c.build, causes)
		}
	}
}
