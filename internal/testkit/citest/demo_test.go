package citest_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/literal"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
)

func TestDemoTellsTheSameStoryAtAnyTime(t *testing.T) {
	t.Parallel()
	a, b := citest.Demo(now).Incidents(), citest.Demo(now.Add(1234*time.Hour+17*time.Minute)).Incidents()
	sameJob := func(x, y ci.RunKey) bool { return x.Job == y.Job }
	for i := range a {
		if len(a[i].Runs) < 9 || !slices.EqualFunc(a[i].Runs, b[i].Runs, sameJob) {
			t.Errorf("%s strikes %d runs at one time and %d at another", a[i].Name, len(a[i].Runs), len(b[i].Runs))
		}
	}
}

func TestDemoHasItsShapes(t *testing.T) {
	t.Parallel()
	demo := citest.Demo(now)
	bucket, controller := clients(t, demo.CI)
	runs := readAll(t, bucket)
	t.Logf("%d runs", len(runs))
	for _, run := range runs {
		if run.StartedAt.Before(demo.Since) || run.StartedAt.After(now) || run.FinishedAt.After(now) {
			t.Errorf("%s lies outside the demo's time", run.RunKey)
		}
	}

	between := func(run ci.Run, incident *citest.Incident, stream string) bool {
		fixed := incident.FixedIn[stream]
		return strings.HasPrefix(run.Payload, stream+"-2") && run.Payload >= incident.FirstBad[stream] && (fixed == "" || run.Payload < fixed)
	}
	for _, c := range []struct {
		incident        *citest.Incident
		stream, jobPart string
		low, high       float64
	}{
		{demo.MasterDegraded, citest.NightlyStream, "", 0.5, 0.62},
		{demo.MasterDegraded, citest.CIStream, "", 0.45, 0.62}, // everyday failures take some runs first
		{demo.OVSCascade, citest.S390xStream, "-ovn", 1, 1},
		{demo.OVSCascade, citest.S390xStream, "-sdn", 0, 0},
		{demo.OVSCascade, citest.ZStream, "", 0, 0},
		{demo.HANodeTimeout, citest.HAStream, "", 0.25, 0.25},
		{demo.HANodeTimeout, citest.HAStream, "single-node", 0, 0},
		{demo.ControllersRace, citest.SourceStream, "", 0.1, 0.1},
		{demo.SDNNotRestarted, citest.ZStream, "-sdn", 0.6, 0.8},
		{demo.OpenRegression, citest.NightlyStream, "", 0.8, 0.9},
	} {
		var exposed, struck float64
		for _, run := range runs {
			if run.Counts() && strings.Contains(run.Job, c.jobPart) && between(run, c.incident, c.stream) {
				exposed++
				if slices.Contains(c.incident.Runs, run.RunKey) {
					struck++
				}
			}
		}
		if exposed == 0 || struck/exposed < c.low || struck/exposed > c.high {
			t.Errorf("%s fails %v of %v runs in %s%s, want a rate from %v to %v", c.incident.Name, struck, exposed, c.stream, c.jobPart, c.low, c.high)
		}
	}

	for _, incident := range demo.Incidents() {
		pattern := must(literal.CompileJobs(incident.Jobs))
		if i := slices.IndexFunc(incident.Runs, func(run ci.RunKey) bool { return !pattern.Matches(run.Job) }); i >= 0 {
			t.Errorf("%s: its pattern misses %s", incident.Name, incident.Runs[i].Job)
		}
		if incident.Bug != "" && !slices.ContainsFunc(demo.Bugs, func(b ci.Bug) bool { return b.Key == incident.Bug }) {
			t.Errorf("%s: no tracker holds %s", incident.Name, incident.Bug)
		}
		for stream, tag := range incident.FirstBad {
			payloads := must(controller.Payloads(t.Context(), stream))
			i := slices.IndexFunc(payloads, func(p ci.Payload) bool { return p.Tag == tag })
			changes := must(controller.Changelog(t.Context(), payloads[i-1].Tag, tag)).Changes
			if !slices.ContainsFunc(changes, func(c ci.Change) bool { return c.URL == incident.Culprit }) {
				t.Errorf("%s: the changelog of %s lacks the culprit", incident.Name, tag)
			}
		}
		if tag, ok := ci.ParseTag(incident.Payload); ok {
			if got := must(controller.Detail(t.Context(), ci.Payload{Tag: tag.Name, Stream: tag.Stream})).Phase; got != ci.Rejected {
				t.Errorf("%s: %s is %s, want it rejected", incident.Name, tag.Name, got)
			}
		}
	}
}
