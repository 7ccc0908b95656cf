package server_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func followedTag(n int) string {
	return citest.Tag("4.22.0-0.ci", time.Date(2026, 6, 1, 12*n, 0, 0, 0, time.UTC))
}

func TestAnAggregatorShowsItsMembersAndItsStreamIsOnTheFrontPage(t *testing.T) {
	t.Parallel()
	const test, extra = "[sig-node] kubelets should report", "[sig-cli] plugins should load"
	c, tag := citest.New(), followedTag(0)
	c.AddPayload(citest.Payload{Tag: tag})
	failed := c.AddRun(citest.Run{Payload: tag, Fault: citest.TestFault(test, "the lease was never renewed")})
	judged := citest.Judgement{Test: test, Failed: []ci.Location{failed}, Passed: []ci.Location{c.AddRun(citest.Run{Payload: tag})}}
	informing := citest.Judgement{Test: extra, Failed: []ci.Location{failed}, Informing: true}
	at := c.AddRun(citest.Run{Job: citest.AggregatorJob, Payload: tag, Gate: citest.Blocking, Judged: []citest.Judgement{informing, judged}})

	alone := servertest.Synced(t, servertest.Upstream{CI: c, Jobs: citest.AggregatorJob})
	page := servertest.JSON[view.PayloadPage](alone.Get("/api/v1/payloads/" + tag))
	if len(page.Causes) != 1 || page.Causes[0].Title != "kubelets should report" {
		t.Errorf("without members the causes are %+v", page.Causes)
	}
	alone.Get("/").Want(http.StatusOK, "4.22.0-0.ci", page.Summary)
	alone.Get(web.RunURL(at.Job, at.BuildID)).Want(http.StatusOK, "Members", "not stored")

	whole := servertest.Synced(t, servertest.Upstream{CI: c})
	whole.Get(web.RunURL(at.Job, at.BuildID)).Want(http.StatusOK, test+" ✕ ✓", "the lease was never renewed")
}

func TestARerunUpgradesAsItsPayloadDidOrSaysWhyItCannot(t *testing.T) {
	t.Parallel()
	c, fault := citest.New(), citest.TestFault("[sig-node] kubelets should report", "the lease was never renewed")
	for n := range 4 {
		c.AddPayload(citest.Payload{Tag: followedTag(n), Changes: []ci.Change{citest.PullRequest("oc", 1+n, "Tidy up")}})
	}
	for range 2 {
		c.AddRun(citest.Run{Payload: followedTag(1), From: followedTag(0), Gate: citest.Blocking})
		c.AddRun(citest.Run{Payload: followedTag(2), From: followedTag(0), Gate: citest.Blocking})
		c.AddRun(citest.Run{Payload: followedTag(3), From: followedTag(2), Gate: citest.Blocking, Fault: fault})
	}
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	rerun := func() view.Rerun {
		page := servertest.JSON[view.PayloadPage](site.Get("/api/v1/payloads/" + followedTag(3)))
		if len(page.Reruns) != 1 {
			t.Fatalf("want one rerun in\n%s", page.Text)
		}
		return page.Reruns[0]
	}
	if r := rerun(); r.Payload != followedTag(1) || view.Value(r.FromPayload) != followedTag(0) || !strings.Contains(r.Command, ":"+followedTag(0)) {
		t.Errorf("the rerun is %+v", r)
	}
	c.Prune(followedTag(0))
	site.Sync()
	if r := rerun(); r.Command != "" {
		t.Errorf("from a pruned payload the rerun is %+v", r)
	}
	site.Get("/payloads/"+followedTag(3)).Want(http.StatusOK, "has pruned "+followedTag(0))
}

func TestWhatFailedTwiceIsNotRerunToRuleOutAFlake(t *testing.T) {
	t.Parallel()
	c, tag := citest.New(), followedTag(0)
	c.AddPayload(citest.Payload{Tag: tag})
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	for _, want := range []int{1, 0} {
		c.AddRun(citest.Run{Payload: tag, Gate: citest.Blocking, Fault: citest.TestFault("[sig-node] kubelets should report", "the lease was never renewed")})
		site.Sync()
		if reruns := servertest.JSON[view.PayloadPage](site.Get("/api/v1/payloads/" + tag)).Reruns; len(reruns) != want {
			t.Errorf("the reruns are %+v, want %d", reruns, want)
		}
	}
}

// askedSchedule notes each request for a pass.
type askedSchedule chan struct{}

func (askedSchedule) NextPass() time.Time { return time.Date(2031, 5, 6, 7, 10, 0, 0, time.UTC) }

func (s askedSchedule) SyncNow(context.Context) error {
	s <- struct{}{}
	return nil
}

func TestTheStatusPageTellsTheNextTryAndTakesARequestForOne(t *testing.T) {
	t.Parallel()
	asked := make(askedSchedule, 2)
	site := servertest.New(t, server.Options{Schedule: asked})
	_, err := site.Store.SavePayload(t.Context(), ci.Payload{Tag: followedTag(0)})
	if err := errors.Join(err, site.Store.RecordChangelogFailure(t.Context(), followedTag(0), errors.New("no clone"))); err != nil {
		t.Fatal(err)
	}
	site.Get("/status").Want(http.StatusOK, "Sync now", "07:10", followedTag(0), "no clone")
	site.PostForm("/sync", nil).Want(http.StatusOK, "A sync is starting")
	site.Do(http.MethodPost, "/api/v1/sync", nil).Want(http.StatusOK, "2031-05-06")
	if len(asked) != 2 {
		t.Errorf("%d passes were asked for", len(asked))
	}
	servertest.New(t, server.Options{}).Get("/status").Want(http.StatusOK, "makes no passes")
}
