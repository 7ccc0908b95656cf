package payloads

import (
	"slices"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/web/view"
)

func TestTheScoreStagesARevertExactlyIfItIsAdvised(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		probability float64
		advised     bool
		score       int
		begins      string
	}{
		{0.79, true, 85, "It is 79% likely;"}, {0.9, true, 90, "It fits."}, {0.9, false, 84, "It is 90% likely;"}, {0.4, false, 40, "It fits."},
	} {
		c := candidateOf(view.PayloadPage{}, view.NamedSuspect{Suspect: view.Suspect{Probability: tc.probability, Reasons: []string{"It fits."}}}, tc.advised)
		if c.ConfidenceScore != tc.score || !strings.HasPrefix(c.Rationale, tc.begins) {
			t.Errorf("%+v: the score is %d: %s", tc, c.ConfidenceScore, c.Rationale)
		}
	}
}

func TestABareLabelDoesNotUseUpTheExcerpt(t *testing.T) {
	t.Parallel()
	var c view.CauseGroup
	c.Excerpt = "Test failed\nMessage: \nit took 55 seconds"
	if lines := causeLines(view.PayloadPage{}, c); !slices.Contains(lines, "> it took 55 seconds") {
		t.Errorf("the lines are %q", lines)
	}
}

func TestAMatchingPathIsQuotedOnce(t *testing.T) {
	t.Parallel()
	var v revert
	v.cause.SignatureID, v.suspect.Evidence = "jam", []view.DiffLine{{Path: "pkg/feed.go", Text: "pkg/feed.go", Change: "path"}}
	if text := v.description(); strings.Count(text, "pkg/feed.go") != 1 {
		t.Errorf("the description is\n%s", text)
	}
}
