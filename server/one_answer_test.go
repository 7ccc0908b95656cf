package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web/view"
)

// rangeText leaves out the confidence, which differs a little with the payloads that are in view.
func rangeText(r view.Range) string {
	return fmt.Sprintf("(%s, %s]", view.Value(r.LastGood), r.FirstBad)
}

// claimText is a verdict with its ranges and its first suspect.
func claimText(verdict ci.Verdict, ranges []view.Range, suspects []view.Suspect) string {
	parts := slices.Sorted(slices.Values(view.Map(ranges, rangeText)))
	if len(suspects) > 0 {
		parts = append(parts, suspects[0].URL)
	}
	return string(verdict) + " " + strings.Join(parts, " ")
}

func claimOf(r view.Regression) string { return claimText(r.Verdict, r.Ranges, r.Suspects) }

// wantOneAnswer follows every listed regression, and every cause of every
// payload, to each route that speaks of it. It returns how many causes had a range.
func wantOneAnswer(t *testing.T, site *servertest.Site) (ranged int) {
	t.Helper()
	front := servertest.JSON[view.Overview](site.Get("/api/v1/overview"))
	listed := servertest.JSON[view.List[view.Regression]](site.Get("/api/v1/regressions")).Items
	for _, g := range front.Regressions {
		if !slices.Contains(view.Map(listed, claimOf), claimOf(g)) {
			t.Errorf("the front page says %s, which is not listed", claimOf(g))
		}
	}
	for _, g := range listed {
		wantClaim(t, site, *g.SignatureID, "all", claimOf(g))
	}
	asked := map[string]bool{}
	for _, stream := range servertest.JSON[view.List[view.StreamSummary]](site.Get("/api/v1/streams?window=all")).Items {
		for _, p := range servertest.JSON[view.List[view.PayloadRate]](site.Get("/api/v1/streams/" + stream.Name + "/payloads?limit=500")).Items {
			if p.Phase != ci.Rejected && p.Failures == 0 {
				continue
			}
			page := servertest.JSON[view.PayloadPage](site.Get("/api/v1/payloads/" + p.Tag))
			for _, c := range page.Causes {
				claim := causeClaim(c, p.Tag)
				if key := fmt.Sprint(c.SignatureID, c.Standing, claim); !asked[key] {
					asked[key], ranged = true, ranged+min(len(c.Ranges), 1)
					wantCause(t, site, p.Tag, c, claim)
				}
			}
		}
	}
	return ranged
}

// causeClaim is empty for a cause without a verdict. It lacks the suspect while the
// range reaches past the payload, whose page leaves out the changes that came later.
func causeClaim(c view.PayloadCause, tag string) string {
	switch {
	case c.Standing == "outage" || c.Standing == "source-version":
		return claimText(ci.Verdict(c.Standing), c.Ranges, c.Suspects)
	case len(c.Ranges) == 0:
		return ""
	case c.Ranges[0].FirstBad > tag:
		c.Suspects = nil
	}
	return claimText(ci.VerdictRegression, c.Ranges, c.Suspects)
}

func wantCause(t *testing.T, site *servertest.Site, tag string, c view.PayloadCause, claim string) {
	t.Helper()
	b := servertest.JSON[view.Bisection](site.Get("/api/v1" + c.BisectURL))
	if c.Open && b.Result == view.Steady {
		t.Errorf("%s calls %q %s, and its bisection says: %s", tag, c.Title, c.Standing, b.Answer)
	}
	if claim != "" {
		_, window, _ := strings.Cut(c.BisectURL, "window=")
		wantClaim(t, site, c.SignatureID, window, claim)
	}
}

// wantClaim checks that a signature's page, its bisection and its draft make a claim, and give one rate.
func wantClaim(t *testing.T, site *servertest.Site, id, window, claim string) {
	t.Helper()
	page := servertest.JSON[view.SignaturePage](site.Get("/api/v1/signatures/" + id + "?window=" + window))
	b := servertest.JSON[view.Bisection](site.Get("/api/v1/bisect?signature=" + id + "&window=" + window))
	for route, claims := range map[string][]string{
		"page":      view.Map(page.Regressions, claimOf),
		"bisection": view.Map(b.Rises, func(r view.Rise) string { return claimOf(r.Regression) }),
	} {
		if !slices.ContainsFunc(claims, func(c string) bool { return strings.HasPrefix(c, claim) }) {
			t.Errorf("%q: its %s says %q, want %q", page.Title, route, claims, claim)
		}
	}
	if page.Total.Runs != b.Rate.Runs || page.Total.Failures != b.Rate.Failures {
		t.Errorf("%q: %d of %d on its page, %d of %d in its bisection", page.Title, page.Total.Failures, page.Total.Runs, b.Rate.Failures, b.Rate.Runs)
	}
	if len(page.Regressions) != 1 {
		return // a draft has room for the first few only
	}
	draft := servertest.JSON[view.Draft](site.Get("/api/v1/signatures/" + id + "/draft")).Text
	for _, word := range strings.Fields(claim)[1:] {
		word = strings.Trim(word, "(,]")
		// A bug names no suspect that does not stand out.
		weak := slices.ContainsFunc(page.Regressions[0].Suspects, func(s view.Suspect) bool { return s.URL == word && !s.StandsOut })
		if strings.Contains(draft, word) == weak {
			t.Errorf("the draft of %q holds %s: %t\n%s", page.Title, word, weak, draft)
		}
	}
}

func TestOneAnswerInTheDemo(t *testing.T) {
	t.Parallel()
	site := servertest.Synced(t, servertest.Upstream{CI: citest.Demo(time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC)).CI})
	if ranged := wantOneAnswer(t, site); ranged < 8 {
		t.Errorf("only %d causes have a range", ranged)
	}
}

// Only the micro job runs the volume test, which fails from the 12th payload on. An operator
// fails the last two payloads once each, and an aggregator fails the last one.
func TestOneAnswerWhenJobsRunDifferentTests(t *testing.T) {
	t.Parallel()
	const passed = `<testsuite name="openshift-tests"><testcase name="` + bisectedTest + `"/></testsuite>`
	c := citest.New()
	for n := range 16 {
		c.AddPayload(citest.Payload{Tag: bisected(n), Changes: []ci.Change{citest.PullRequest("console", 100+n, "Tidy up")}})
		micro := citest.Run{Job: citest.MicroJob, Payload: bisected(n), Gate: citest.Blocking}
		minor := citest.Run{Job: citest.MinorJob, Payload: bisected(n), Gate: citest.Blocking}
		judge := citest.Run{Job: citest.AggregatorJob, Payload: bisected(n), Gate: citest.Blocking}
		if n >= 12 {
			micro.Fault = citest.TestFault(bisectedTest, "the volume is stuck in detaching")
		} else {
			micro.Files = map[string]string{"artifacts/e2e-aws-ovn-upgrade/openshift-e2e-test/artifacts/junit/junit_volumes.xml": passed}
		}
		if n >= 14 {
			minor.Fault = citest.OperatorFault("etcd", "MembersDown", "quorum was lost on {node}")
		}
		if n == 15 {
			judge.Outcome, judge.Judged = ci.Failed, []citest.Judgement{{Test: "the console stays up"}}
		}
		for _, run := range []citest.Run{micro, micro, minor, judge} {
			c.AddRun(run)
		}
	}
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	if ranged := wantOneAnswer(t, site); ranged < 3 {
		t.Errorf("only %d causes have a range", ranged)
	}
	volume := servertest.JSON[view.List[view.Regression]](site.Get("/api/v1/regressions")).Items[0]
	if b := servertest.JSON[view.Bisection](site.Get("/api/v1/bisect?signature=" + *volume.SignatureID)); b.Rate.Failures != 8 || b.Rate.Runs != 32 {
		t.Errorf("%d of %d runs showed it, want 8 of the micro job's 32", b.Rate.Failures, b.Rate.Runs)
	}
	site.Get("/api/v1/signatures/"+*volume.SignatureID+"/draft").Want(http.StatusOK, "a volume survives the upgrade")
}

func TestAnOutsideFaultIsBlamedOnNoChange(t *testing.T) {
	t.Parallel()
	c := citest.New()
	for n := range 2 {
		c.AddPayload(citest.Payload{Tag: bisected(n), Changes: []ci.Change{citest.PullRequest("console", 100+n, "Tidy up")}})
		for i := range 12 {
			run := citest.Run{Payload: bisected(n), Gate: citest.Blocking}
			if n == 1 && i >= 8 {
				run.Fault = citest.OperatorFault("insights", "UploadFailed", "the gateway answered 503")
			}
			c.AddRun(run)
		}
	}
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	cause := servertest.JSON[view.PayloadPage](site.Get("/api/v1/payloads/" + bisected(1))).Causes[0]
	if b := servertest.JSON[view.Bisection](site.Get("/api/v1" + cause.BisectURL)); cause.Standing != "outside" || len(b.Rises) > 0 {
		t.Errorf("the payload calls it %s, and its bisection says: %s", cause.Standing, b.Answer)
	}
}

func TestAChangelogAcrossPrunedPayloadsCarriesNoRevert(t *testing.T) {
	t.Parallel()
	c := citest.New()
	for n := range 16 {
		change := citest.PullRequest("console", 100+n, "Tidy up")
		payload := citest.Payload{Tag: bisected(n), Changes: []ci.Change{change}}
		if n == 12 { // as the release controller lists it once its own payload, the 8th, is gone
			payload.Changes = append(payload.Changes, citest.PullRequest("cluster-etcd-operator", 800, "Log the quorum's members"))
		}
		c.AddPayload(payload)
		run := citest.Run{Payload: payload.Tag, Gate: citest.Blocking}
		if n >= 12 {
			run.Fault = citest.OperatorFault("etcd", "MembersDown", "quorum was lost on {node}")
		}
		for range 3 {
			c.AddRun(run)
		}
		if n >= 8 && n < 12 {
			c.Prune(payload.Tag)
		}
	}
	got := servertest.JSON[view.PayloadPage](servertest.Synced(t, servertest.Upstream{CI: c}).Get("/api/v1/payloads/" + bisected(12)))
	if got.Advice != ci.Investigate || got.Suspects[0].Probability > 0.2 || !strings.Contains(got.Text, "were pruned") {
		t.Errorf("want the change at one payload in five, and why:\n%s", got.Text)
	}
}

// closedByJobResults returns the regression of a fault from the fifth payload on, once the runs before it are gone.
func closedByJobResults(t *testing.T, payloads, runs int, fault *citest.Fault) (*servertest.Site, view.Regression) {
	t.Helper()
	c := citest.New()
	for n := range payloads {
		c.AddPayload(citest.Payload{Tag: bisected(n), Changes: []ci.Change{citest.PullRequest("console", 100+n, "Tidy up")}})
		for range runs {
			run := citest.Run{Job: citest.MicroJob, Payload: bisected(n), Gate: citest.Blocking}
			if n >= 5 {
				run.Fault = fault
			}
			c.AddRun(run)
		}
	}
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	fifth, _ := ci.ParseTag(bisected(5))
	for _, statement := range []string{`DELETE FROM runs WHERE started_at < $1`, `UPDATE runs SET analysed = false WHERE started_at > $1`} {
		if _, err := site.Store.Pool().Exec(t.Context(), statement, fifth.BuiltAt); err != nil {
			t.Fatal(err)
		}
	}
	if err := site.Store.Analyst().Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
	g := servertest.JSON[view.List[view.Regression]](site.Get("/api/v1/regressions")).Items[0]
	if view.Value(g.Ranges[0].LastGood) != bisected(4) || strings.Contains(g.Summary, "against") {
		t.Errorf("want the range closed without earlier runs, got %s: %s", claimOf(g), g.Summary)
	}
	return site, g
}

func TestJobResultsCloseAListedRange(t *testing.T) {
	t.Parallel()
	site, _ := closedByJobResults(t, 8, 4, citest.OperatorFault("etcd", "MembersDown", "quorum was lost on {node}"))
	wantOneAnswer(t, site)
}

func TestJobResultsCloseTheRangeOfAnOutsideFault(t *testing.T) {
	t.Parallel()
	if _, g := closedByJobResults(t, 7, 10, citest.OperatorFault("insights", "UploadFailed", "the gateway answered 503")); len(g.Suspects) > 0 {
		t.Errorf("want no suspect, got %s", claimOf(g))
	}
}
