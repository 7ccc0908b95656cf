package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web/view"
)

// These tests simulate what real histories do to the list of regressions, one kind each.

const historyPayloads = 36

func historyTime(n int) time.Time {
	return time.Date(2026, 6, 5, 0, 0, 0, 0, time.UTC).Add(time.Duration(n) * 12 * time.Hour)
}

func historyTag(n int) string { return citest.Tag(bisectedStream, historyTime(n)) }

// historyCI has two payloads a day. Shape completes each of a payload's runs.
func historyCI(runs int, shape func(n, i int, run *citest.Run)) *citest.CI {
	c := citest.New()
	for n := range historyPayloads {
		c.AddPayload(citest.Payload{Tag: historyTag(n)})
		for i := range runs {
			run := citest.Run{Payload: historyTag(n), NoJournal: true}
			shape(n, i, &run)
			c.AddRun(run)
		}
	}
	return c
}

func historySite(t *testing.T, runs int, shape func(n, i int, run *citest.Run)) *servertest.Site {
	t.Helper()
	t.Parallel()
	return servertest.Synced(t, servertest.Upstream{CI: historyCI(runs, shape)})
}

// wantListed returns the regressions that a query lists, which must have the given words in their titles, the latest first.
func wantListed(t *testing.T, site *servertest.Site, query string, titles ...string) []view.Regression {
	t.Helper()
	got := servertest.JSON[view.List[view.Regression]](site.Get("/api/v1/regressions?" + query)).Items
	if !slices.EqualFunc(got, titles, func(r view.Regression, title string) bool { return strings.Contains(r.Title, title) }) {
		t.Fatalf("listed %q, want %q", view.Map(got, func(r view.Regression) string { return r.Title + ": " + r.Summary }), titles)
	}
	return got
}

func stuckUpgrade() *citest.Fault {
	return citest.OperatorFault("etcd", "MembersDown", "quorum was lost")
}

func TestAFixIsNotBlamedForWhatItUncovers(t *testing.T) {
	site := historySite(t, 2, func(n, _ int, run *citest.Run) {
		if n >= 12 && n < 24 {
			run.Fault = stuckUpgrade()
		} else {
			run.Flakes = []citest.Test{{Name: citest.DisruptionTest, Message: "the registry stopped answering"}}
		}
	})
	r := wantListed(t, site, "minor=true", "etcd")[0].Ranges[0]
	if r.FirstBad != historyTag(12) || view.Value(r.FixedIn) != historyTag(24) {
		t.Errorf("the stuck upgrade has the range %+v", r)
	}
	flakes := servertest.JSON[view.FlakeList](site.Get("/api/v1/flakes?of=signatures&title=registry&window=all")).Items
	if len(flakes) != 1 || flakes[0].Runs != 48 || flakes[0].Flaked != 48 {
		t.Errorf("got %+v, want 48 of the 48 runs that were not stuck", flakes)
	}
}

func TestRunsThatAnotherBreakCutShortShowNoFix(t *testing.T) {
	site := historySite(t, 2, func(n, _ int, run *citest.Run) {
		if n >= 26 {
			run.Fault = citest.OperatorFault("dns", "NoPods", "no resolver is ready")
		} else if n >= 16 {
			run.Fault = stuckUpgrade()
		}
	})
	hidden := wantListed(t, site, "", "dns", "etcd")[1]
	if hidden.EndedAt != nil {
		t.Errorf("the hidden fault has ended: %s", hidden.Summary)
	}
	page := servertest.JSON[view.SignaturePage](site.Get("/api/v1/signatures/" + *hidden.SignatureID + "?window=all"))
	if rate := page.Total; rate.Runs != 52 || rate.Failures != 20 {
		t.Errorf("its rate is %+v, want 20 of the 52 runs that the other break left", rate)
	}
}

func TestAChangeOfWordingIsAShift(t *testing.T) {
	site := historySite(t, 2, func(n, i int, run *citest.Run) {
		if message := "the volume is stuck in detaching"; i == 0 {
			if n >= 20 {
				message = "the attachment was never released"
			}
			run.Fault = citest.TestFault(citest.VolumeTest, message)
		}
	})
	wantListed(t, site, "signature="+*wantShift(t, site).SignatureID)
	if front := site.Get("/").Want(http.StatusOK).Text(); strings.Contains(front, "A change of wording") {
		t.Errorf("the front page shows the shift:\n%s", front)
	}
	site.Get("/regressions?minor=true").Want(http.StatusOK, "shift of wording", "Preview a rule that merges them")

	merge := wantShift(t, site).Shift.Rule
	site.PostForm("/rules/new", url.Values{"title": {merge.Title}, "text": {merge.Text}, "test": {merge.Test}}).Want(http.StatusOK, "It changed 36 stored runs")
	site.Sync()
	wantListed(t, site, "minor=true")
}

func wantShift(t *testing.T, site *servertest.Site) view.Regression {
	t.Helper()
	all := servertest.JSON[view.List[view.Regression]](site.Get("/api/v1/regressions?minor=true")).Items
	if len(all) == 0 || view.Value(all[0].Minor) != ci.MinorShift || !strings.Contains(all[0].Shift.From.Title, "stuck in detaching") {
		t.Fatalf("listed %+v, want a shift first", all)
	}
	return all[0]
}

func TestManyWordingsThatGiveWayToOneAreNoRegression(t *testing.T) {
	words := strings.Fields("builder pusher puller signer mirror pruner tagger loader router sweeper")
	site := historySite(t, 2, func(n, i int, run *citest.Run) {
		if message := "the " + words[n%len(words)] + " refused the volume"; i == 0 {
			if n >= 20 {
				message = "the attachment was never released"
			}
			run.Fault = citest.TestFault(citest.VolumeTest, message)
		}
	})
	wantListed(t, site, "")
	wantListed(t, site, "minor=true", "never released")
}

func TestAFewQuietRunsMakeNoRegressionOfAFlake(t *testing.T) {
	site := historySite(t, 2, func(n, _ int, run *citest.Run) {
		if n >= 3 {
			run.Flakes = []citest.Test{{Name: citest.DisruptionTest, Message: "the API stopped answering"}}
		}
	})
	wantListed(t, site, "")
}

func TestANewFaultInATestThatAlwaysFlakesCountsIfItCostsRuns(t *testing.T) {
	site := historySite(t, 2, func(n, _ int, run *citest.Run) {
		run.Flakes = []citest.Test{{Name: citest.WatchTest, Message: "the watch was closed early"}}
		if n >= 26 {
			run.Fault = citest.TestFault(citest.WatchTest, "the bookmark went backwards")
		}
	})
	wantListed(t, site, "", "bookmark went backwards")

	// By default the ranking is by runs lost, and by rate it leaves out what always flakes.
	site.Get("/flakes").Want(http.StatusOK, "1 test cost runs")
	site.Get("/flakes?by=rate&window=2026-06-05..2026-06-12").Want(http.StatusOK, "0 tests flaked in under 80%")
	site.Get("/flakes?by=rate&window=2026-06-05..2026-06-12&show=all").Want(http.StatusOK, citest.WatchTest)
}

func TestRisesThatBeginTogetherAreOneRegression(t *testing.T) {
	site := historySite(t, 2, func(n, i int, run *citest.Run) {
		if n >= 20 {
			run.Flakes = []citest.Test{{Name: citest.DisruptionTest, Message: "the API stopped answering"}}
			run.Informing = []citest.Test{{Name: citest.WatchTest, Message: "the watch was closed early"}}
			if i == 0 {
				run.Fault = citest.TestFault(citest.DeploymentTest, "the rollout made no progress")
			}
		}
	})
	if effects := wantListed(t, site, "minor=true", "rollout made no progress")[0].Effects; len(effects) < 2 {
		t.Errorf("its effects are %v, want the flake and the informing failure", effects)
	}
}

func TestAFaultFromTheStartIsNoOutage(t *testing.T) {
	site := historySite(t, 2, func(n, i int, run *citest.Run) {
		if i == 0 {
			run.Job = citest.SingleNodeJob
			if n < 20 {
				run.Fault = stuckUpgrade()
			}
		}
	})
	g := wantListed(t, site, "", "etcd")[0]
	if g.Verdict != ci.VerdictRegression || g.Ranges[0].LastGood != nil || view.Value(g.Ranges[0].FixedIn) != historyTag(20) {
		t.Errorf("got %+v, want a fixed regression that is open on the left", g)
	}
}

func TestAPayloadOnWhichAJobDidNotRunIsNotGood(t *testing.T) {
	site := historySite(t, 2, func(n, i int, run *citest.Run) {
		if i == 0 && n >= 12 {
			run.Job, run.Fault = citest.SingleNodeJob, stuckUpgrade()
		}
	})
	if g := wantListed(t, site, "", "etcd")[0]; g.Ranges[0].LastGood != nil || !strings.Contains(g.Summary, "no good payload known") {
		t.Errorf("got %s, want a range that is open on the left", g.Summary)
	}
}

func TestBisectingATestLooksBackBeyondItsOnset(t *testing.T) {
	t.Parallel()
	c := citest.New()
	for n := 0; n < 88; n += 4 {
		c.AddPayload(citest.Payload{Tag: historyTag(n)})
		run := citest.Run{Payload: historyTag(n), NoJournal: true}
		if n >= 32 {
			run.Fault = citest.TestFault(citest.VolumeTest, "the volume is stuck in detaching")
		}
		c.AddRun(run)
	}
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	site.Get("/bisect?test="+url.QueryEscape(citest.VolumeTest)).Want(http.StatusOK, "14 of 14 runs showed it, against 0 of 7 before")
}

func TestABreakInOneJobIsFoundWhateverItsWords(t *testing.T) {
	words := strings.Fields("builder pusher puller signer mirror pruner tagger")
	site := historySite(t, 4, func(n, i int, run *citest.Run) {
		if i == 0 {
			run.Job = citest.SingleNodeJob
		}
		if i == 0 && n >= 22 {
			run.Fault = citest.TestFault(citest.VolumeTest, fmt.Sprintf("the %s refused the volume", words[n%len(words)]))
		} else if i > 0 && (n+i)%5 == 0 {
			run.Fault = citest.TestFault(citest.VolumeTest, "the volume is stuck in detaching")
		}
	})
	g := wantListed(t, site, "", "refused the volume")[0]
	if g.Ranges[0].FirstBad != historyTag(22) || !strings.Contains(g.Summary, "14 of 14 runs") {
		t.Errorf("got %+v", g)
	}
	site.Get("/bisect?test="+url.QueryEscape(citest.VolumeTest)).Want(http.StatusOK, "A regression", "14 of 14 runs")
}

func TestAJobThatFailsMoreThroughMixedCauses(t *testing.T) {
	words := strings.Fields("builder pusher puller signer mirror pruner tagger loader router sweeper packer linker")
	site := historySite(t, 1, func(n, _ int, run *citest.Run) {
		if n >= 24 {
			run.Fault = citest.TestFault("[sig-apps] the "+words[n-24]+" works", "the "+words[n-24]+" gave up")
		}
	})
	const jump = "12 of 12 runs failed, against 0 of 24 before"
	site.Get("/").Want(http.StatusOK, "Jobs that fail more", jump, "None has led more than one run", "Causes that led one run")
	site.Get("/jobs/"+citest.MicroJob).Want(http.StatusOK, jump)
}

func TestARegressionWhoseTestNoLongerRunsIsClosed(t *testing.T) {
	t.Parallel()
	const test = "[sig-apps] a test that is removed"
	c := historyCI(2, func(n, _ int, run *citest.Run) {
		if n < 10 {
			run.Flakes = []citest.Test{{Name: test, Message: "it was slow"}}
		} else if n < 16 {
			run.Fault = citest.TestFault(test, "the widget is missing")
		}
	})
	c.HideAfter(historyTime(20))
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	if g := wantListed(t, site, "", "widget is missing")[0]; g.EndedAt != nil {
		t.Errorf("closed after two days: %s", g.Summary)
	}
	c.HideAfter(time.Time{})
	site.Sync()
	if g := wantListed(t, site, "", "widget is missing")[0]; !g.Untested || g.EndedAt == nil || g.Ranges[0].FixedIn != nil {
		t.Errorf("got %+v, want it closed and not fixed", g)
	}
	site.Get("/regressions").Want(http.StatusOK, "0 open, 1 ended", "no longer tested")
}

func TestARunStampedAYearAheadChangesNoRegression(t *testing.T) {
	t.Parallel()
	c := historyCI(2, func(n, _ int, run *citest.Run) {
		if n >= 26 {
			run.Fault = stuckUpgrade()
		}
	})
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	want := wantListed(t, site, "open=true", "etcd")[0]
	for _, ahead := range []time.Time{historyTime(historyPayloads).AddDate(0, 3, 0), time.Now().AddDate(1, 0, 0)} {
		c.AddRun(citest.Run{
			Payload: historyTag(historyPayloads - 1), Start: historyTime(historyPayloads),
			Files: map[string]string{"started.json": fmt.Sprintf(`{"timestamp": %d}`, ahead.Unix()), "prowjob.json": ""},
		})
		site.Sync()
		if got := wantListed(t, site, "open=true", "etcd")[0]; *got.ID != *want.ID || got.Summary != want.Summary {
			t.Errorf("with a run at %s: got %s, want %s", ahead, got.Summary, want.Summary)
		}
	}
}
