package server_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web/view"
)

// mixedHistory has jobs that run different tests, and runs that die early or leave no results.
func mixedHistory(seed uint64) *citest.CI {
	c, random := citest.New(), rand.New(rand.NewPCG(seed, 1))
	pick := func(results string) rune { return rune(results[random.IntN(len(results))]) }
	for day := range 8 {
		built := time.Date(2026, 6, 1+day, 0, 0, 0, 0, time.UTC)
		tag := citest.Tag(citest.NightlyStream, built)
		c.AddPayload(citest.Payload{Tag: tag})
		for i := range 6 {
			run := citest.Run{Job: awsAfterRename, Payload: tag, From: "4.21.6", Start: built.Add(time.Duration(i+1) * time.Minute)}
			results := map[string]rune{volumeTest: pick("ppprf"), rareTest: pick("---r")}
			if i%2 == 0 {
				run.Job, results = gcpUpgrade, map[string]rune{routeTest: pick("ppf"), volumeTest: pick("---pf")}
			}
			switch pick("ttttlu") {
			case 'l':
				run.Fault = citest.LeaseFault()
			case 'u':
				run.Outcome = ci.Failed
			default:
				run.Files = map[string]string{"artifacts/e2e/test/artifacts/junit_trend.xml": resultFile("trend", results)}
				if results[volumeTest] == 'f' || results[routeTest] == 'f' {
					run.Outcome = ci.Failed
				}
			}
			c.AddRun(run)
		}
	}
	return c
}

func sumRates[T any](parts []T, rate func(T) view.Rate) (sum ci.Count) {
	for _, part := range parts {
		sum = sum.Plus(ci.Count{Runs: rate(part).Runs, Shown: rate(part).Failures})
	}
	return sum
}

func TestASignatureHasOneRateAndOneLossEverywhere(t *testing.T) {
	t.Parallel()
	site := servertest.Synced(t, servertest.Upstream{CI: mixedHistory(3)})
	causes := servertest.JSON[view.Triage](site.Get("/api/v1/triage?window=all")).NoBug
	if len(causes) < 3 {
		t.Fatalf("the history has %d causes, want at least 3", len(causes))
	}
	charted := func(streams []view.SignatureRate) ci.Count {
		return sumRates(streams[0].Payloads, func(p view.PayloadShare) view.Rate { return p.Rate })
	}
	for i, cause := range causes {
		id, key := cause.SignatureID, fmt.Sprint("OCPBUGS-", i+1)
		servertest.JSON[view.LinkChange](site.Send(http.MethodPost, "/api/v1/signatures/"+id+"/bugs", view.RefBody{Ref: key}))
		for _, filter := range []string{"window=all", "window=all&job=" + gcpUpgrade, "window=2026-06-03..2026-06-06"} {
			page := servertest.JSON[view.SignaturePage](site.Get("/api/v1/signatures/" + id + "?" + filter))
			if page.Led == 0 {
				continue
			}
			want := ci.Count{Runs: page.Total.Runs, Shown: page.Total.Failures}
			bisected := servertest.JSON[view.Bisection](site.Get("/api/v1/bisect?signature=" + id + "&" + filter)).Rate
			bug := servertest.JSON[view.BugPage](site.Get("/api/v1/bugs/" + key + "?" + filter))
			rates := map[string]ci.Count{"chart": charted(page.Streams), "bisect": {Runs: bisected.Runs, Shown: bisected.Failures}, "bug": charted(bug.Streams)}
			lost := map[string]int{"bug": bug.RunsLost}
			if !strings.ContainsAny(filter, "&.") {
				lost["triage"] = cause.RunsLost
			}
			for _, f := range servertest.JSON[view.FlakeList](site.Get("/api/v1/flakes?of=signatures&by=lost&" + filter)).Items {
				if *f.SignatureID == id {
					rates["flakes"], lost["flakes"] = ci.Count{Runs: f.Runs, Shown: f.Flaked + f.Failed}, f.Lost
				}
			}
			for _, row := range servertest.JSON[view.StreamPage](site.Get("/api/v1/streams/" + citest.NightlyStream + "?" + filter)).Causes {
				if row.ID == id {
					rates["stream"] = sumRates(row.Cells, func(c view.HeatCell) view.Rate { return view.NewRate(c.Failures, c.Runs) })
				}
			}
			for _, where := range []string{"chart", "bisect", "bug", "flakes", "stream"} {
				if rates[where] != want {
					t.Errorf("%s, %s: %s has %+v, and its page %+v", cause.Title, filter, where, rates[where], want)
				}
			}
			for where, runs := range lost {
				if runs != page.Led {
					t.Errorf("%s, %s: %s has %d runs lost, and it led %d", cause.Title, filter, where, runs, page.Led)
				}
			}
		}
	}
}
