package rule

import (
	"testing"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestAMergedRuleMatchesBothWordings(t *testing.T) {
	t.Parallel()
	const test = "[sig-storage] a volume survives"
	present, other := failureOf(test, "error: the attachment was never released"), failureOf("another test", "error: the quota is spent")
	for _, former := range []ci.Failure{failureOf(test, "error: the volume is stuck in detaching"), failureOf(test, "")} {
		r := Merge(Suggest(present), Suggest(former))
		if set := newSet(t, r); set.Match("", present) == nil || set.Match("", former) == nil || set.Match("", other) != nil {
			t.Errorf("%s should match %q and %q alone", r, present.Excerpt, former.Excerpt)
		}
	}
}
