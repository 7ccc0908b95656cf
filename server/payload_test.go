package server_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web/view"
)

func TestPayload(t *testing.T) {
	t.Parallel()
	const (
		unfollowed = "periodic-ci-openshift-release-main-nightly-4.22-e2e-metal-ipi"
		markup     = "<script>alert(1)</script>"
	)
	tag := func(n int) string {
		return citest.Tag("4.22.0-0.nightly", time.Date(2026, 6, 1+n, 8, 0, 0, 0, time.UTC))
	}
	accepted, broken, leased, pruned := tag(2), tag(3), tag(1), citest.Tag("4.22.0-0.ci", time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC))
	culprit := citest.PullRequest("cluster-etcd-operator", 7, "Shorten the quorum guard "+markup)
	jobs := []string{citest.MicroJob, citest.MinorJob, citest.SingleNodeJob}

	c := citest.New()
	for n := range 4 {
		payload := citest.Payload{Tag: tag(n), Changes: []ci.Change{citest.PullRequest("console", 100+n, "Tidy up")}}
		if payload.Tag == broken {
			payload.Changes = append(payload.Changes, culprit)
		}
		c.AddPayload(payload)
		for i, job := range jobs {
			run := citest.Run{Job: job, Payload: payload.Tag, Gate: citest.Blocking}
			if payload.Tag == broken {
				run.Fault = citest.OperatorFault("etcd", "MembersDown", "quorum was lost on {node}", "authentication")
			} else if payload.Tag == leased && i == 0 {
				run.Fault = citest.LeaseFault()
			}
			c.AddRun(run)
		}
	}
	metal := c.AddRun(citest.Run{Job: unfollowed, Payload: leased, Gate: citest.Blocking, Fault: citest.LeaseFault()})
	c.AddRun(citest.Run{Payload: pruned})
	site := servertest.Synced(t, servertest.Upstream{CI: c, Jobs: ".*upgrade.*"})
	explain := func(tag string) view.PayloadPage {
		return servertest.JSON[view.PayloadPage](site.Get("/api/v1/payloads/" + tag))
	}

	got := explain(broken)
	if got.Advice != ci.Revert || got.Suspects[0].URL != culprit.URL || len(got.Causes) != 1 {
		t.Fatalf("want one cause, and the culprit reverted:\n%s", got.Text)
	}
	if cause := got.Causes[0]; cause.Standing != advice.New || len(cause.Blocked) != 3 || len(cause.Effects) == 0 ||
		!strings.Contains(cause.Excerpt, "quorum was lost") || view.Value(cause.Ranges[0].LastGood) != accepted {
		t.Errorf("the cause is %+v", cause)
	}
	page := site.Get("/payloads/"+broken).Want(http.StatusOK, "Revert openshift/cluster-etcd-operator#7", "quorum was lost", "passed the payload before", "3 failed of 3", "Tidy up")
	if strings.Contains(page.Body, markup) {
		t.Error("a subject became markup")
	}
	site.Get(got.Causes[0].BisectURL).Want(http.StatusOK, "quorum was lost")

	// A job that is not followed keeps the advice from clearing the payload, until its run is ingested.
	got = explain(leased)
	if got.Advice != ci.Investigate || len(got.Unread) != 1 || !strings.Contains(view.Value(got.Unread[0].Command), metal.BuildID) {
		t.Fatalf("want the unfollowed job named, with a command:\n%s", got.Text)
	}
	site.Get("/payloads/"+leased).Want(http.StatusOK, "its job is not followed", "add "+unfollowed+" to --jobs")
	site.Send(http.MethodPost, "/api/v1/runs", map[string]string{"url": *got.Unread[0].URL}).Want(http.StatusOK)
	if got = explain(leased); got.Advice != ci.RevertNothing || got.Causes[0].Standing != advice.Infrastructure || len(got.Reruns) != 1 {
		t.Errorf("want nothing reverted, and a rerun:\n%s", got.Text)
	}

	site.Get("/payloads/"+accepted).Want(http.StatusOK, "Revert nothing", "was accepted")
	site.Get("/payloads/"+tag(0)).Want(http.StatusOK, "no earlier payload")
	site.Get("/payloads/"+pruned).Want(http.StatusOK, "job results are not known", "probably pruned")
	site.Get("/payloads/"+tag(9)).Want(http.StatusNotFound, "is not stored")
	site.Get("/api/v1/payloads/last-night").Want(http.StatusNotFound, "is not the tag of a payload")
}

func TestAnAggregatorWithoutItsMembers(t *testing.T) {
	t.Parallel()
	tag := citest.Tag("4.22.0-0.nightly", time.Date(2026, 6, 1, 8, 0, 0, 0, time.UTC))
	c := citest.New()
	c.AddPayload(citest.Payload{Tag: tag})
	c.AddRun(citest.Run{Job: citest.SingleNodeJob, Payload: tag})
	c.AddRun(citest.Run{
		Job: citest.AggregatorJob, Payload: tag, Gate: citest.Blocking, Outcome: ci.Failed,
		Judged: []citest.Judgement{{Test: "the console stays up"}, {Test: "the registry stays up"}, {Test: "the router stays up"}},
	})
	site := servertest.Synced(t, servertest.Upstream{CI: c, Jobs: ".*"})

	got := servertest.JSON[view.PayloadPage](site.Get("/api/v1/payloads/" + tag))
	if len(got.Causes) != 3 || strings.Contains(got.Summary, "other cause") || !strings.Contains(got.Text, "With it came 2 more failures") {
		t.Fatalf("want three verdicts told as one:\n%s", got.Text)
	}
	site.Get("/payloads/"+tag).Want(http.StatusOK, "2 more failures that came with it", "the router stays up")

	// The run that passed could never have shown a verdict, so it makes no rate of zero.
	for _, path := range []string{"/signatures/" + got.Causes[0].SignatureID, got.Causes[0].BisectURL} {
		page := site.Get(path).Want(http.StatusOK, "verdict of an aggregator", "How it stands on", "own results")
		if strings.Contains(page.Body, "0 of 1") || strings.Contains(page.Body, "Never seen") || strings.Contains(page.Body, "0 runs") {
			t.Errorf("%s counts a run as clean", path)
		}
	}
}
