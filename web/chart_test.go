package web

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/a-h/templ"
	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/web/view"
)

func TestARangeCoversThePayloadsAfterTheLastGoodOne(t *testing.T) {
	tags := []string{"a", "b", "c", "d"}
	for _, c := range []struct {
		r    view.StreamRange
		want []string
	}{
		{view.StreamRange{LastGood: new("a"), FirstBad: "c"}, []string{"0.25-0.75"}},
		{view.StreamRange{FirstBad: "b", FixedIn: new("d")}, []string{"0-0.5", "0.75-1"}},
		{view.StreamRange{LastGood: new("older"), FirstBad: "a"}, []string{"0-0.25"}},
		{view.StreamRange{FirstBad: "older", FixedIn: new("b")}, []string{"0.25-0.5"}},
	} {
		p := plot{rateChart: rateChart{
			Bars:  view.Map(tags, func(tag string) payloadBar { return payloadBar{Payload: tag} }),
			Marks: rangeMarks([]view.StreamRange{c.r}, tags, func(view.StreamRange) (string, string, string) { return "", "", "" }),
		}}
		p.placeMarks()
		if diff := cmp.Diff(c.want, view.Map(p.marks, func(m placedMark) string { return fmt.Sprint(m.from, "-", m.to) })); diff != "" {
			t.Errorf("first bad %s (-want +got):\n%s", c.r.FirstBad, diff)
		}
	}
}

func TestChartsDrawMissingDataAsMissing(t *testing.T) {
	for _, c := range []struct {
		chart templ.Component
		want  string
	}{
		{rateChart{}, "No payloads"},
		{rateChart{Bars: []payloadBar{{Payload: "a"}}}, "a: no runs"},
		{heatMap{Columns: []string{"a"}, Rows: []heatRow{{Cells: []heatCell{{}}}}}, "No runs that could have shown it"},
		{sparkline("nothing", []float64{math.NaN(), 0}), "nothing"},
		{rateMeter(view.Rate{}), "no runs"},
	} {
		if got := renderAt(t, "/", nil, c.chart); !strings.Contains(got, c.want) || strings.Contains(got, "NaN") {
			t.Errorf("want %q and no NaN in %s", c.want, got)
		}
	}
}

func TestAMarksTextHasOnePosition(t *testing.T) {
	for want, mark := range map[string]placedMark{
		`<text y="14" x="25.00%" dx="5">`:                    {from: 0, to: 0.25},
		`<text y="14" x="0.00%" dx="5">`:                     {payloadMark: payloadMark{Fix: true}, from: 0, to: 0.25},
		`<text y="14" x="75.00%" dx="-5" text-anchor="end">`: {from: 0.75, to: 1},
	} {
		if got := renderAt(t, "/", nil, markText(mark, 14)); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want it to start with %s", got, want)
		}
	}
}

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{compactTag("4.22.0-0.nightly-s390x-2026-06-01-080000"), "4.22 nightly-s390x 06-01-080000"}, {compactTag("4.18.8"), "4.18.8"},
		{BugURL("a/b#1"), "/bugs/a%2Fb%231"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
