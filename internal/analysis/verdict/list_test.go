package verdict_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestListPutsEffectsBeneathTheirCause(t *testing.T) {
	t.Parallel()
	rise := func(day float64, asEffect int, ledBy map[string]int) []verdict.Rise {
		return []verdict.Rise{{
			Streams: []string{nightly}, BeganAt: at(day), LastSeenAt: at(20), Evidence: 20,
			Before: verdict.Count{Runs: 30}, During: verdict.Count{Runs: 30, Shown: 20}, AsEffect: asEffect, LedBy: ledBy,
		}}
	}
	rises := map[string][]verdict.Rise{
		"cause":             rise(5, 0, map[string]int{"cause": 20}),
		"other cause":       rise(6, 0, map[string]int{"other cause": 19, "cause": 1}),
		"effect":            rise(9, 20, map[string]int{"cause": 20}),
		"umbrella":          rise(5, 20, map[string]int{"cause": 9, "other cause": 9}),
		"second test":       rise(5, 0, map[string]int{"cause": 15, "second test": 5}),
		"later fault":       rise(15, 0, map[string]int{"cause": 15, "later fault": 5}),
		"effect of a flake": rise(5, 20, map[string]int{"flake": 20}),
		"flakes more":       rise(5, 0, nil),
		"always flakes":     rise(0, 0, nil),
		"seen twice":        rise(5, 0, map[string]int{"seen twice": 2}),
		"weak":              rise(5, 0, map[string]int{"weak": 20}),
	}
	rises["always flakes"][0].OpenLeft, rises["weak"][0].Evidence = true, 4
	rises["seen twice"][0].During = verdict.Count{Runs: 2, Shown: 2}
	verdict.List(rises, 1000)
	got := map[string][]string{}
	for id, r := range rises {
		if r[0].Listed {
			got[id] = r[0].Effects
		}
	}
	if diff := cmp.Diff(map[string][]string{
		"cause": {"second test", "effect", "umbrella"}, "other cause": {"umbrella"}, "later fault": nil, "flakes more": nil,
	}, got); diff != "" {
		t.Errorf("listed, with effects (-want +got):\n%s", diff)
	}
}

func TestJoinFollowsARegressionAcrossWindows(t *testing.T) {
	t.Parallel()
	day := func(n int) time.Time { return verdict.PeriodStart(700).AddDate(0, 0, n) }
	rise := func(began, lastSeen int, r ci.Range) verdict.Rise {
		r.Stream = nightly
		return verdict.Rise{
			Verdict: ci.VerdictRegression, Streams: []string{nightly}, Ranges: []ci.Range{r}, Listed: true,
			BeganAt: day(began), LastSeenAt: day(lastSeen), OpenLeft: r.LastGood == "", Ended: r.FixedIn != "",
		}
	}
	fall := rise(56, 90, ci.Range{FirstBad: "m", FixedIn: "z"})
	fall.Listed = false
	all := map[int]bool{699: true, 700: true, 701: true, 702: true, 703: true}
	type windows = map[int][]verdict.Rise
	for _, c := range []struct {
		name   string
		rises  windows
		exists map[int]bool
		want   []string
	}{
		{"an early onset is the first window's", windows{
			700: {rise(3, 27, ci.Range{LastGood: "a", FirstBad: "b"})}, 701: {rise(3, 40, ci.Range{LastGood: "a", FirstBad: "c", FixedIn: "z"})},
		}, all, []string{"a-b z"}},
		{"a late onset is the next window's", windows{
			700: {rise(26, 27, ci.Range{LastGood: "a", FirstBad: "e"})}, 701: {rise(26, 55, ci.Range{LastGood: "c", FirstBad: "d"})},
		}, all, []string{"c-d "}},
		{"the next window can refute it", windows{700: {rise(26, 27, ci.Range{LastGood: "a", FirstBad: "e"})}}, all, nil},
		{"the newest window stands", windows{700: {rise(26, 27, ci.Range{LastGood: "a", FirstBad: "e"})}}, map[int]bool{700: true}, []string{"a-e "}},
		{"a fall months later fixes it", windows{700: {rise(3, 27, ci.Range{LastGood: "a", FirstBad: "b"})}, 703: {fall}}, all, []string{"a-b z"}},
		{"a fall alone is nothing", windows{703: {fall}}, all, nil},
		{"it can come back", windows{
			700: {rise(3, 9, ci.Range{LastGood: "a", FirstBad: "b", FixedIn: "c"})}, 702: {rise(60, 80, ci.Range{LastGood: "x", FirstBad: "y"})},
		}, all, []string{"a-b c", "x-y "}},
	} {
		var got []string
		for _, r := range verdict.Join(c.rises, c.exists) {
			got = append(got, r.Ranges[0].LastGood+"-"+r.Ranges[0].FirstBad+" "+r.Ranges[0].FixedIn)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}
