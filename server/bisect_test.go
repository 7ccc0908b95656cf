package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	bisectedStream = "4.22.0-0.nightly"
	bisectedJob    = "periodic-ci-openshift-release-main-ci-4.22-e2e-aws-ovn-upgrade"
	bisectedTest   = "[sig-storage] a volume survives the upgrade"
)

func bisected(n int) string {
	return citest.Tag(bisectedStream, time.Date(2026, 6, 1, 8, 0, 0, 0, time.UTC).Add(time.Duration(n)*8*time.Hour))
}

// bisectSite has 24 payloads. An operator fails from the 8th until the 12th. A test
// fails from the 19th on, which like the 18th has no runs. One run gets no lease.
func bisectSite(t *testing.T) *servertest.Site {
	t.Helper()
	c := citest.New()
	for n := range 24 {
		c.AddPayload(citest.Payload{Tag: bisected(n), Changes: []ci.Change{citest.PullRequest("console", 100+n, "Tidy up")}})
		for i := range 3 {
			run := citest.Run{Job: bisectedJob, Payload: bisected(n)}
			switch {
			case n == 18 || n == 19:
				continue
			case n == 3 && i == 0:
				run.Fault = citest.LeaseFault()
			case n >= 8 && n < 12:
				run.Fault = citest.OperatorFault("etcd", "MembersDown", "quorum was lost on {node}")
			case n >= 19:
				run.Fault = citest.TestFault(bisectedTest, "the volume is stuck in detaching")
			}
			c.AddRun(run)
		}
	}
	return servertest.Synced(t, servertest.Upstream{CI: c})
}

func TestBisect(t *testing.T) {
	t.Parallel()
	site := bisectSite(t)
	listed := servertest.JSON[view.List[view.Regression]](site.Get("/api/v1/regressions")).Items
	if len(listed) != 2 {
		t.Fatalf("listed %+v, want two regressions", listed)
	}
	volume, etcd := *listed[0].SignatureID, *listed[1].SignatureID

	type bounds struct{ LastGood, FirstBad, FixedIn string }
	open, fixed := bounds{bisected(17), bisected(20), ""}, bounds{bisected(7), bisected(8), bisected(12)}
	boundsOf := func(r view.Regression) bounds {
		return bounds{view.Value(r.Ranges[0].LastGood), r.Ranges[0].FirstBad, view.Value(r.Ranges[0].FixedIn)}
	}

	t.Run("the list", func(t *testing.T) {
		if diff := cmp.Diff([]bounds{open, fixed}, view.Map(listed, boundsOf)); diff != "" {
			t.Errorf("ranges (-want +got):\n%s", diff)
		}
		first := servertest.JSON[view.List[view.Regression]](site.Get("/api/v1/regressions?limit=1"))
		second := servertest.JSON[view.List[view.Regression]](site.Get("/api/v1/regressions?limit=1&cursor=" + *first.NextCursor))
		if diff := cmp.Diff(listed, slices.Concat(first.Items, second.Items)); diff != "" || second.NextCursor != nil {
			t.Errorf("in two parts, with cursor %v (-want +got):\n%s", second.NextCursor, diff)
		}
		for query, want := range map[string]int{
			"open=true": 1, "signature=" + etcd: 1, "verdict=outage": 0, "stream=4.22.0-0.ci": 0, "stream=" + bisectedStream: 2, "window=24h": 1,
		} {
			if got := servertest.JSON[view.List[view.Regression]](site.Get("/api/v1/regressions?" + query)).Items; len(got) != want {
				t.Errorf("%s: %d regressions, want %d", query, len(got), want)
			}
		}
		site.Get("/api/v1/regressions?cursor=x").Want(http.StatusBadRequest, "cursor")
		site.Get("/regressions").Want(http.StatusOK, "1 open, 1 ended", "stuck in detaching", "quorum was lost")
		site.Get("/regressions?verdict=outage").Want(http.StatusOK, "None that matches these filters is open")
		site.Get("/signatures/"+etcd).Want(http.StatusOK, "fixed regression", listed[1].Summary)
		site.Get("/").Want(http.StatusOK, listed[0].Summary)
	})

	t.Run("each kind of subject", func(t *testing.T) {
		for query, want := range map[string][]bounds{
			"signature=" + etcd:                                {fixed},
			"signature=" + volume:                              {open},
			"search=quorum+was+lost":                           {fixed},
			"job=e2e-aws-ovn-upgrade":                          {open, fixed},
			"stream=" + bisectedStream + "&to=" + bisected(16): {fixed},
			"job=" + bisectedJob + "&from=" + bisected(13):     {open},
			"signature=" + volume + "&good=" + bisected(19):    {{bisected(19), bisected(20), ""}},
			"signature=" + volume + "&bad=" + bisected(18):     {{bisected(17), bisected(18), ""}},
			"signature=" + volume + "&platform=aws&window=all": {open},
		} {
			b := servertest.JSON[view.Bisection](site.Get("/api/v1/bisect?" + query))
			if diff := cmp.Diff(want, view.Map(b.Rises, func(r view.Rise) bounds { return boundsOf(r.Regression) })); diff != "" {
				t.Errorf("%s (-want +got):\n%s", query, diff)
			}
			site.Get("/bisect?"+query).Want(http.StatusOK, b.Answer)
		}
		b := servertest.JSON[view.Bisection](site.Get("/api/v1/bisect?test=" + url.QueryEscape(bisectedTest)))
		if len(b.Rises) != 1 || boundsOf(b.Rises[0].Regression) != open {
			t.Errorf("the test: got %q", b.Answer)
		}
	})

	t.Run("what it shows", func(t *testing.T) {
		b := servertest.JSON[view.Bisection](site.Get("/api/v1/bisect?signature=" + etcd))
		if b.Rate.Runs != 65 || b.Rate.Failures != 12 || b.Excluded != 1 || len(b.Histories[0].Payloads) != 24 {
			t.Errorf("%d of %d runs, %d excluded, %d payloads", b.Rate.Failures, b.Rate.Runs, b.Excluded, len(b.Histories[0].Payloads))
		}
		if b.Answer != listed[1].Summary {
			t.Errorf("the page says %q, and the list %q", b.Answer, listed[1].Summary)
		}
		b = servertest.JSON[view.Bisection](site.Get("/api/v1/bisect?signature=" + volume))
		rerun := b.Rises[0].Reruns[len(b.Rises[0].Reruns)-1]
		if rerun.Payload != bisected(18) && rerun.Payload != bisected(19) || !strings.Contains(rerun.Command, rerun.Payload) {
			t.Errorf("rerun %+v, want one of the payloads without runs", rerun)
		}
		for _, want := range []string{bisected(20) + "?from=" + bisected(17), "No change stands out", rerun.Command} {
			if !strings.Contains(b.Text, want) {
				t.Errorf("the text lacks %q:\n%s", want, b.Text)
			}
		}
		if ranked := b.Rises[0].Suspects; len(ranked) != 3 || strings.Contains(b.Text, ranked[0].URL) {
			t.Errorf("want three changes ranked, and none named without a clue: %+v\n%s", ranked, b.Text)
		}
	})

	t.Run("marks that the runs contradict", func(t *testing.T) {
		for _, mark := range []string{"good=" + bisected(10), "bad=" + bisected(2), "good=" + bisected(9) + "&bad=" + bisected(15)} {
			b := servertest.JSON[view.Bisection](site.Get("/api/v1/bisect?signature=" + etcd + "&" + mark))
			if len(b.Conflicts) != strings.Count(mark, "=") || b.Answer != listed[1].Summary || !strings.Contains(b.Text, "Marked as") {
				t.Errorf("%s: want a conflict for each mark, and the listed answer:\n%s", mark, b.Text)
			}
			site.Get("/bisect?signature="+etcd+"&"+mark).Want(http.StatusOK, "The runs conflict with")
		}
	})

	t.Run("two payloads of a stream", func(t *testing.T) {
		pair := func(good, bad int) string {
			return "/bisect?stream=" + bisectedStream + "&good=" + bisected(good) + "&bad=" + bisected(bad)
		}
		b := servertest.JSON[view.Bisection](site.Get("/api/v1" + pair(5, 9)))
		if len(b.Rises) != 1 || b.Answer != listed[1].Summary || len(b.Histories[0].Payloads) != 5 {
			t.Errorf("want the regression and the payloads between the two:\n%s", b.Text)
		}
		text := site.Get(pair(5, 9)).Text()
		if at := strings.Index(text, "The two payloads compared"); at < 0 || at > strings.Index(text, "fixed regression") {
			t.Error("the page does not open with the comparison")
		}
		site.Get(pair(13, 16)).Want(http.StatusOK, "No listed regression began")
		// The 18th has no runs, so the two share no job.
		if b := servertest.JSON[view.Bisection](site.Get("/api/v1" + pair(9, 18))); b.Comparison.Good.Runs != 0 {
			t.Errorf("%d runs of a job that only one payload ran are compared", b.Comparison.Good.Runs)
		}
	})

	t.Run("plain answers", func(t *testing.T) {
		of := "signature=" + etcd + "&"
		for _, c := range []struct {
			query  string
			status int
			want   string
		}{
			{of + "from=" + bisected(9) + "&to=" + bisected(9), http.StatusOK, "Not enough runs to bisect: 3 of 3 runs"},
			{of + "platform=gcp", http.StatusOK, "Not enough runs: none"},
			{of + "from=" + bisected(13), http.StatusOK, "Not seen"},
			{of + "good=" + bisected(9) + "&bad=" + bisected(2), http.StatusBadRequest, "window is reversed"},
			{of + "from=" + bisected(9) + "&to=" + bisected(2), http.StatusBadRequest, "window is reversed"},
			{of + "window=2026-06-09..2026-06-01", http.StatusBadRequest, "ends before it begins"},
			{of + "good=" + bisected(2) + "&bad=" + bisected(2), http.StatusBadRequest, "cannot be both"},
			{of + "bad=" + bisected(99), http.StatusNotFound, "bad payload is unknown"},
			{of + "good=yesterday", http.StatusBadRequest, "good payload is unknown"},
			{of + "test=x", http.StatusBadRequest, "only one of"},
			{"signature=nothing", http.StatusNotFound, "signature has the id"},
			{"test=nothing", http.StatusNotFound, "has a test named"},
			{"job=nothing", http.StatusNotFound, "in its name"},
			{"search=(", http.StatusBadRequest, "missing closing"},
		} {
			site.Get("/bisect?"+c.query).Want(c.status, c.want)
			site.Get("/api/v1/bisect?"+c.query).Want(c.status, c.want)
		}
		site.Get("/bisect").Want(http.StatusOK, "A signature")
		site.Get("/api/v1/bisect").Want(http.StatusBadRequest, "say what to bisect")
	})
}

func TestANarrowedBisectionWarnsOfTheOverallVerdict(t *testing.T) {
	t.Parallel()
	c := citest.New()
	for _, release := range []string{"4.20", "4.21", "4.22"} {
		for n := range 10 {
			tag := strings.Replace(bisected(n), "4.22", release, 1)
			c.AddPayload(citest.Payload{Tag: tag})
			for range 3 {
				run := citest.Run{Job: strings.Replace(bisectedJob, "4.22", release, 1), Payload: tag}
				if n == 5 || n == 6 {
					run.Fault = citest.OperatorFault("insights", "UploadFailed", "the gateway is down")
				}
				c.AddRun(run)
			}
		}
	}
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	outage := servertest.JSON[view.List[view.Regression]](site.Get("/api/v1/regressions")).Items[0]
	if outage.Verdict != ci.VerdictOutage || len(outage.Suspects)+len(outage.Ranges) > 0 {
		t.Fatalf("got %+v, want an outage without ranges or suspects", outage)
	}
	site.Get("/bisect?stream="+bisectedStream+"&signature="+*outage.SignatureID).
		Want(http.StatusOK, "A regression, introduced by "+bisected(5), "All runs together say otherwise. "+outage.Summary)
}

func TestAStandingFlakeThatFailsOneRunIsNoRegression(t *testing.T) {
	t.Parallel()
	const message = "the volume is stuck in detaching"
	c := citest.New()
	for n := range 24 {
		c.AddPayload(citest.Payload{Tag: bisected(n), Changes: []ci.Change{citest.PullRequest("cluster-storage-operator", 100+n, "Detach a volume sooner")}})
		for i := range 3 {
			run := citest.Run{Job: bisectedJob, Payload: bisected(n)}
			if i == 0 && n == 22 {
				run.Fault = citest.TestFault(bisectedTest, message)
			} else if i == 0 {
				run.Flakes = []citest.Test{{Name: bisectedTest, Message: message}}
			}
			c.AddRun(run)
		}
	}
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	cause := servertest.JSON[view.PayloadPage](site.Get("/api/v1/payloads/" + bisected(22))).Causes[0]
	if cause.Standing != "flake" || !strings.Contains(cause.Why, "passed on retry on 22 payloads") || len(cause.Suspects) > 0 {
		t.Errorf("the payload's page says %s, %q, with %d suspects; want a flake without any", cause.Standing, cause.Why, len(cause.Suspects))
	}
	b := servertest.JSON[view.Bisection](site.Get("/api/v1" + cause.BisectURL))
	if len(b.Rises) > 0 || !strings.Contains(b.Answer, "A standing flake") || !strings.Contains(b.Answer, "24 of 72 runs") {
		t.Errorf("the bisection says %q, with %d rises; want a standing flake in 24 of 72 runs", b.Answer, len(b.Rises))
	}
}

func TestEachPayloadsBisectLinkLeadsWithItsOwnRange(t *testing.T) {
	t.Parallel()
	c := citest.New()
	// One error strikes six streams once each, which is more payloads than a signature's page assesses.
	var struck []string
	for minor := 17; minor <= 22; minor++ {
		release := fmt.Sprint("4.", minor)
		for n := range 6 {
			tag := strings.Replace(bisected(n), "4.22", release, 1)
			c.AddPayload(citest.Payload{Tag: tag})
			run := citest.Run{Job: strings.Replace(bisectedJob, "4.22", release, 1), Payload: tag}
			if n == 5 {
				// Runs that are weeks apart cannot be an outage.
				run.Start = ci.TagOf(tag).BuiltAt.AddDate(0, 0, 15*(minor-17)).Add(time.Hour)
				run.Fault, struck = citest.TestFault(bisectedTest, "the volume is stuck in detaching"), append(struck, tag)
			}
			c.AddRun(run)
		}
	}
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	for _, tag := range struck {
		cause := servertest.JSON[view.PayloadPage](site.Get("/api/v1/payloads/" + tag)).Causes[0]
		link := regexp.MustCompile(`window=[^&]*`).ReplaceAllString(cause.BisectURL, "window=all")
		b := servertest.JSON[view.Bisection](site.Get("/api/v1" + link))
		if len(cause.Ranges) == 0 || len(b.Rises) == 0 {
			t.Fatalf("%s has %d ranges, and its link %d rises; want both", tag, len(cause.Ranges), len(b.Rises))
		}
		if diff := cmp.Diff(cause.Ranges, b.Rises[0].Ranges); diff != "" {
			t.Errorf("%s (-payload +bisect):\n%s", tag, diff)
		}
	}
}

func TestABisectionSaysWhenItsRiseSparedThePayload(t *testing.T) {
	t.Parallel()
	c := citest.New()
	for n := range 60 {
		c.AddPayload(citest.Payload{Tag: bisected(n)})
		for i := range 3 {
			run := citest.Run{Job: bisectedJob, Payload: bisected(n)}
			if i == 0 && n%6 == 0 || n >= 50 {
				run.Fault = citest.TestFault(bisectedTest, "the volume is stuck in detaching")
			}
			c.AddRun(run)
		}
	}
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	link := servertest.JSON[view.PayloadPage](site.Get("/api/v1/payloads/" + bisected(30))).Causes[0].BisectURL
	site.Get(link).Want(http.StatusOK, "On "+bisected(30)+" it is a standing flake", "A regression, introduced by "+bisected(50))
}
