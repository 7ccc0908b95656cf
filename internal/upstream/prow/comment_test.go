package prow

import (
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestTheCommentThatRunsJobs(t *testing.T) {
	t.Parallel()
	const aggregator = "aggregated-aws-ovn-upgrade-4.22-micro-release-openshift-release-analysis-aggregator"
	for _, c := range []struct{ repo, always, atTimes, want string }{
		{"openshift/api", "a b", "c", "/payload-job a b"},
		{"openshift/api", "a b c d e f", "", "/payload-job a b c d e"},
		{"openshift/api", "", "c d", "/payload-aggregate c 10"},
		{"openshift/api", aggregator, "a\n/approve", ""},
		{ci.StepRepo, "a", "c", "/pj-rehearse a c"},
	} {
		if got := TestComment(c.repo, strings.Split(c.always, " "), strings.Split(c.atTimes, " ")); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
