package matrix_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/analysis/matrix"
	"github.com/flaketrail/flaketrail/internal/ci"
)

var (
	noon  = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	fault = ci.Signature{ID: "f", Title: "the fault"}
	ovn   = ci.VariantFilter{ci.Network: "ovn"}
)

// runs makes a run of the job for each letter: passed, or failed in the upgrade, the install or an unknown phase.
func runs(network, from, to, outcomes string) []matrix.Run {
	var made []matrix.Run
	for _, outcome := range outcomes {
		r := matrix.Run{
			Job:    ci.Job{Name: network, Family: network, Variant: ci.Variant{Network: network}},
			Stream: "s", From: from, To: to, StartedAt: noon, Phase: ci.PhaseTest,
		}
		if outcome != 'p' {
			r.Failed, r.Cause, r.Phase = true, fault, map[rune]ci.Phase{'f': ci.PhaseUpgrade, 'i': ci.PhaseInstall}[outcome]
		}
		made = append(made, r)
	}
	return made
}

// elsewhere gives a job the same outcomes on ten other edges.
func elsewhere(network, outcomes string) (made []matrix.Run) {
	for i := range 10 {
		made = append(made, runs(network, "other", strconv.Itoa(i), outcomes)...)
	}
	return made
}

func rise(verdict ci.Verdict, confined ci.VariantFilter) []ci.Regression {
	return []ci.Regression{{Signature: fault, Verdict: verdict, ConfinedTo: confined, BeganAt: noon, Streams: []string{"s"}}}
}

func TestAnEdgeIsBadOnlyWhereItsRunsSupportIt(t *testing.T) {
	t.Parallel()
	edge := func(network, outcomes string) []matrix.Run { return runs(network, "a", "b", outcomes) }
	ended := rise(ci.VerdictRegression, nil)
	ended[0].BeganAt, ended[0].EndedAt = noon.AddDate(0, 0, -2), noon.AddDate(0, 0, -1)
	for name, tt := range map[string]struct {
		runs  []matrix.Run
		rises []ci.Regression
		want  *matrix.Finding
	}{
		"one failure":                 {runs: slices.Concat(edge("ovn", "f"), elsewhere("ovn", "pp"))},
		"one failure of a regression": {runs: edge("ovn", "f"), rises: rise(ci.VerdictRegression, nil)},
		"a regression in a minority":  {runs: edge("ovn", "ffppp"), rises: rise(ci.VerdictRegression, nil)},
		"a regression that had ended": {runs: edge("ovn", "ff"), rises: ended},
		"an outage":                   {runs: slices.Concat(edge("ovn", "fffff"), elsewhere("ovn", "pp")), rises: rise(ci.VerdictOutage, nil)},
		"failed installs":             {runs: slices.Concat(edge("ovn", "iiiii"), elsewhere("ovn", "pp"))},
		"a job that often fails":      {runs: slices.Concat(edge("ovn", "fff"), elsewhere("ovn", "pf"))},
		"a job that always fails":     {runs: slices.Concat(edge("ovn", "ffffff"), elsewhere("ovn", "ff"))},
		"a regression in its variant": {
			runs: slices.Concat(edge("ovn", "ff"), edge("sdn", "pppp")), rises: rise(ci.VerdictRegression, ovn),
			want: &matrix.Finding{Verdict: ci.VerdictRegression, Cause: fault, ConfinedTo: ovn, Failures: 2, Runs: 2},
		},
		"more failures than usual": {
			runs: slices.Concat(edge("ovn", "fffpi"), elsewhere("ovn", "pp")),
			want: &matrix.Finding{Cause: fault, Failures: 3, Runs: 4},
		},
		"more failures than usual in one job": {
			runs: slices.Concat(edge("ovn", "fff"), edge("sdn", "pppp"), elsewhere("ovn", "pp")),
			want: &matrix.Finding{Cause: fault, Job: "ovn", Failures: 3, Runs: 3},
		},
		"one failure from a bad source": {
			runs: slices.Concat(edge("ovn", "f"), runs("ovn", "a", "c", "ffp")), rises: rise(ci.VerdictSourceVersion, nil),
			want: &matrix.Finding{Verdict: ci.VerdictSourceVersion, Cause: fault, Failures: 3, Runs: 4},
		},
		"a pass from a bad source": {runs: slices.Concat(edge("ovn", "p"), runs("ovn", "a", "c", "fff")), rises: rise(ci.VerdictSourceVersion, nil)},
	} {
		got := matrix.Build(tt.runs, tt.rises).Edges[0]
		if diff := cmp.Diff(tt.want, got.Bad); diff != "" || got.From != "a" || got.To != "b" {
			t.Errorf("%s: edge %s to %s (-want +got):\n%s", name, got.From, got.To, diff)
		}
	}
}

func TestRunsThatStoppedEarlyAreCountedApart(t *testing.T) {
	t.Parallel()
	got := matrix.Build(runs("ovn", "a", "b", "pffi?"), rise(ci.VerdictOutage, nil))
	count := matrix.Count{Runs: 3, Failures: 2, Early: 1, Unplaced: 1, Outage: 2}
	want := matrix.Matrix{Sources: []matrix.Source{{Tag: "a", Count: count}}, Edges: []matrix.Edge{{From: "a", To: "b", Count: count}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
