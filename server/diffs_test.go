package server_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web/view"
)

// jammedPayload returns a CI whose last payload fails with some pull requests, and their diffs. The first wrote the error.
func jammedPayload(pulls int) (world *citest.CI, tag string, diffs map[string]string) {
	const message = "the flywheel gasket has melted shut"
	world, diffs = citest.New(), map[string]string{}
	dice := rand.New(rand.NewPCG(1, 2))
	var changes []ci.Change
	for n := range pulls {
		lines := make([]string, 100)
		for i := range lines {
			lines[i] = benchtest.LogLine(dice)
		}
		changes = append(changes, citest.PullRequest(fmt.Sprint("part", n), n+1, "Polish it"))
		diffs[changes[n].URL] = citest.Diff("pkg/sync.go", lines...)
	}
	diffs[changes[0].URL] = citest.Diff("pkg/spin.go", `return errors.New("`+message+` <script>")`)
	for n := range 5 {
		tag = citest.Tag("4.22.0-0.nightly", time.Date(2026, 6, 1+n, 8, 0, 0, 0, time.UTC))
		payload, run := citest.Payload{Tag: tag}, citest.Run{Payload: tag, Gate: citest.Blocking}
		if n == 4 {
			payload.Changes, run.Fault = changes, citest.OperatorFault("dns", "Jammed", message)
		}
		world.AddPayload(payload)
		for range 3 {
			world.AddRun(run)
		}
	}
	return world, tag, diffs
}

func TestAPayloadQuotesTheDiffOrSaysThatItIsUnread(t *testing.T) {
	t.Parallel()
	world, tag, diffs := jammedPayload(5)
	site := servertest.Synced(t, servertest.Upstream{CI: world, Diffs: diffs})
	page := servertest.JSON[view.PayloadPage](site.Get("/api/v1/payloads/" + tag))
	if s := page.Suspects[0]; page.Advice != ci.Revert || len(s.Evidence) == 0 || s.Evidence[0].Path != "pkg/spin.go" || s.Author == nil || page.Diffs.Unread != 0 {
		t.Errorf("got %s, %+v and %+v", page.Advice, s, page.Diffs)
	}
	site.Get("/payloads/"+tag).Want(http.StatusOK, "pkg/spin.go", `Added return errors.New("the flywheel gasket has melted shut <script>")`)

	servertest.Synced(t, servertest.Upstream{CI: world}).Get("/payloads/"+tag).Want(http.StatusOK, "5 of 5 diffs unread", "No change stands out")
}

func TestAnAggregatorsLinesAboutOtherTestsAreNoClue(t *testing.T) {
	t.Parallel()
	const otherTest = "the flywheel gasket should not fail to spin"
	world, change := citest.New(), citest.PullRequest("widget", 1, "Polish it")
	world.AddPayload(citest.Payload{Tag: bisected(0)})
	world.AddRun(citest.Run{Job: citest.AggregatorJob, Payload: bisected(0), Gate: citest.Blocking})
	world.AddPayload(citest.Payload{Tag: bisected(1), Changes: []ci.Change{change}})
	world.AddRun(citest.Run{Job: citest.AggregatorJob, Payload: bisected(1), Gate: citest.Blocking, Outcome: ci.Failed, Files: map[string]string{
		"build-log.txt": "error: " + otherTest + "\nTest Failed! suite=[openshift-tests], testCase=it spins" +
			"\nMessage: Passed 2 times, failed 0 times, skipped 0 times: we require at least 6 attempts to have a chance at success\n",
	}})
	site := servertest.Synced(t, servertest.Upstream{CI: world, Diffs: map[string]string{change.URL: citest.Diff("pkg/spin.go", `log("`+otherTest+`")`)}})
	page := servertest.JSON[view.PayloadPage](site.Get("/api/v1/payloads/" + bisected(1)))
	if len(page.Causes) != 1 || page.Diffs.Unread != 0 || len(page.Suspects) != 1 || len(page.Suspects[0].Evidence) > 0 || len(page.NamedSuspects) > 0 {
		t.Errorf("want one cause, and a change that is ranked without a clue:\n%s", page.Text)
	}
}

// BenchmarkRatioDiffs compares a payload's page with 200 diffs of 100 lines to the same page with none.
func BenchmarkRatioDiffs(b *testing.B) {
	world, tag, diffs := jammedPayload(200)
	sites := []*servertest.Site{servertest.Synced(b, servertest.Upstream{CI: world}), servertest.Synced(b, servertest.Upstream{CI: world, Diffs: diffs})}
	if page := servertest.JSON[view.PayloadPage](sites[1].Get("/api/v1/payloads/" + tag)); page.Diffs.Unread != 0 {
		b.Fatalf("%+v", page.Diffs)
	}
	var times [2][]time.Duration
	for b.Loop() {
		for i, site := range sites {
			began := time.Now()
			site.Get("/payloads/" + tag).Want(http.StatusOK)
			times[i] = append(times[i], time.Since(began))
		}
	}
	median := func(times []time.Duration) float64 { return float64(slices.Sorted(slices.Values(times))[len(times)/2]) }
	b.ReportMetric(median(times[1])/median(times[0]), "with/without")
}
