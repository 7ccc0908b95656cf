package ingest_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/store"
)

// The analysis is given stored runs directly: three of one job on a nightly a day.
const runsPerDay = 3

var analysisStart = verdict.PeriodStart(verdict.PeriodOf(firstBuild))

func daily(day int) string { return citest.Tag("4.22.0-0.nightly", analysisStart.AddDate(0, 0, day)) }

// runsOf returns the runs of the days from one to before another. The first of a run's faults is its cause.
func runsOf(from, to int, faults func(day, n int) []string) []store.RunRecord {
	job := prow.ParseJob("periodic-ci-openshift-release-main-ci-4.22-e2e-aws-ovn-upgrade")
	var records []store.RunRecord
	for day := from; day < to; day++ {
		for n := range runsPerDay {
			started := analysisStart.AddDate(0, 0, day).Add(time.Duration(n+1) * time.Minute)
			record := store.RunRecord{Job: job, Classifier: signature.Version, Report: ci.Report{Phase: ci.PhaseTest}, Run: ci.Run{
				Location: ci.Location{RunKey: ci.RunKey{Job: job.Name, BuildID: fmt.Sprint(1000 + day*runsPerDay + n)}},
				Kind:     ci.Periodic, Outcome: ci.Success, StartedAt: started, FinishedAt: started.Add(time.Hour), Payload: daily(day), Settled: true,
			}}
			role := ci.Cause
			for _, fault := range faults(day, n) {
				record.Run.Outcome, record.Report.Phase = ci.Failed, ci.PhaseUpgrade
				record.Report.Failures = append(record.Report.Failures, ci.Failure{
					Signature: ci.Signature{ID: fault, Title: fault}, Role: role, Phase: ci.PhaseUpgrade, Excerpt: fault,
				})
				role = ci.Effect
			}
			records = append(records, record)
		}
	}
	return records
}

// analyse stores runs, analyses them, and returns every regression.
func (r *rig) analyse(records []store.RunRecord) []ci.Regression {
	r.t.Helper()
	for _, record := range records {
		if err := r.opts.Store.SaveRun(r.t.Context(), record); err != nil {
			r.t.Fatal(err)
		}
	}
	if err := r.ingester().Analyse(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
	found, err := r.opts.Store.Regressions(r.t.Context(), store.RegressionFilter{})
	if err != nil {
		r.t.Fatal(err)
	}
	return found
}

func spell(regressions []ci.Regression) (all []string) {
	for _, g := range regressions {
		s := fmt.Sprintf("%s %s lost %d", g.Signature.ID, g.Verdict, g.RunsLost)
		for _, r := range g.Ranges {
			s += fmt.Sprintf(" (%s, %s] %s", r.LastGood, r.FirstBad, r.FixedIn)
		}
		for _, effect := range g.Effects {
			s += " with " + effect.ID
		}
		all = append(all, s)
	}
	return all
}

// longStory has a regression that outlasts two windows, and a short one across the edge of a period.
func longStory(day, n int) []string {
	switch {
	case n == 0 && day >= 9 && day < 92:
		return []string{"long"}
	case n > 0 && day >= 54 && day < 59:
		return []string{"short", "degraded"}
	case n == 1 && day%7 == 3:
		return []string{"flake"}
	}
	return nil
}

func TestAnalysisDoesNotDependOnTheOrderOfRuns(t *testing.T) {
	t.Parallel()
	records := runsOf(0, 114, longStory)
	want := newRig(t, citest.New()).analyse(records)
	if len(want) != 2 || want[0].Signature.ID != "short" || len(want[0].Effects) != 1 || want[0].Ranges[0].FixedIn != daily(59) ||
		want[1].Ranges[0].LastGood >= daily(9) || want[1].Ranges[0].FirstBad < daily(9) || want[1].Ranges[0].FixedIn != daily(92) {
		t.Fatalf("got %q, want the short regression with its effect, and the long one with its fix", spell(want))
	}

	backwards, shuffled := slices.Clone(records), slices.Clone(records)
	slices.Reverse(backwards)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	for name, order := range map[string][]store.RunRecord{"forwards": records, "backwards": backwards, "shuffled": shuffled} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, citest.New())
			var got []ci.Regression
			for batch := range slices.Chunk(order, 41) {
				got = r.analyse(batch)
			}
			if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(ci.Regression{}, "ID")); diff != "" {
				t.Errorf("regressions (-at once +in batches):\n%s", diff)
			}
		})
	}
}

func brokenFrom20To26(day, _ int) []string {
	if day >= 20 && day < 26 {
		return []string{"fault"}
	}
	return nil
}

func TestARegressionKeepsItsIDUntilItsFailuresGo(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	want := func(got []ci.Regression, id int64, spelt string) {
		t.Helper()
		if len(got) != 1 || got[0].ID != id || spell(got)[0] != spelt {
			t.Fatalf("got %q in %+v, want %q with id %d", spell(got), got, spelt, id)
		}
	}
	wide := r.analyse(slices.Concat(runsOf(0, 18, brokenFrom20To26), runsOf(22, 24, brokenFrom20To26)))
	want(wide, 1, fmt.Sprintf("fault regression lost 6 (%s, %s] ", daily(17), daily(22)))
	want(r.analyse(runsOf(18, 22, brokenFrom20To26)), 1, fmt.Sprintf("fault regression lost 12 (%s, %s] ", daily(19), daily(20)))
	// These runs begin a new window.
	fixed := r.analyse(runsOf(24, 32, brokenFrom20To26))
	want(fixed, 1, fmt.Sprintf("fault regression lost 18 (%s, %s] %s", daily(19), daily(20), daily(26)))
	if fixed[0].Open() {
		t.Error("the fixed regression is open")
	}

	if got := r.analyse(runsOf(20, 26, func(int, int) []string { return nil })); len(got) > 0 {
		t.Errorf("got %q after its runs were read again as passes", spell(got))
	}
}

// The versions of all the rows that the analysis may write.
const analysisRows = `
	SELECT xmin::text FROM findings UNION ALL SELECT xmin::text FROM regressions UNION ALL SELECT xmin::text FROM runs
	UNION ALL SELECT xmin::text FROM payloads UNION ALL SELECT xmin::text FROM analysed_windows UNION ALL SELECT 'stale' FROM analysis_backlog`

func TestAnalysisWritesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	r.analyse(runsOf(0, 90, brokenFrom20To26))
	before := r.column(analysisRows)
	r.analyse(nil)
	r.want(analysisRows, before...)

	const old = `SELECT xmin FROM findings UNION ALL SELECT xmin FROM regressions`
	before = r.column(old)
	r.analyse(runsOf(90, 91, brokenFrom20To26))
	r.want(old, before...)
}

func TestAnInterruptedAnalysisLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	want := spell(r.analyse(runsOf(0, 30, brokenFrom20To26)))
	exec := func(statement string) {
		t.Helper()
		if _, err := r.opts.Store.Pool().Exec(context.Background(), statement); err != nil {
			t.Fatal(err)
		}
	}
	exec(`CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''killed''; END'`)
	for _, write := range []string{"INSERT ON analysis_backlog", "INSERT ON findings", "INSERT ON regressions", "DELETE ON analysis_backlog"} {
		exec(`TRUNCATE findings, regressions, analysed_windows; UPDATE runs SET analysed = false`)
		exec(`CREATE TRIGGER die BEFORE ` + write + ` EXECUTE FUNCTION die()`)
		if err := r.ingester().Analyse(t.Context()); err == nil {
			t.Fatalf("the analysis went through without %s", write)
		}
		exec(`DROP TRIGGER die ON ` + write[len("INSERT ON "):])
		if diff := cmp.Diff(want, spell(r.analyse(nil))); diff != "" || len(want) != 1 {
			t.Errorf("after dying at %s (-want +got):\n%s", write, diff)
		}
	}
}
