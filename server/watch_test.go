package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	watchedStream = "4.22.0-0.nightly"
	watchedFlake  = "[sig-network] Gateways should answer throughout an upgrade"
	watchedError  = "the router's certificate is signed by an unknown authority"
)

// watch is a small CI whose every figure can be worked out by eye.
type watch struct {
	*servertest.Site
	ci *citest.CI
	// The payloads, oldest first. The first was built a month before the others.
	old, good, mixed, bad, untested               string
	oldRun, badRun, flaky, unexplained, presubmit ci.Location
}

func newWatch(t *testing.T) watch {
	t.Helper()
	day := func(n int) string { return citest.Tag(watchedStream, time.Date(2026, 6, n, 8, 0, 0, 0, time.UTC)) }
	w := watch{ci: citest.New(), old: day(-20), good: day(10), mixed: day(11), bad: day(12), untested: day(13)}
	for _, tag := range []string{w.old, w.good, w.mixed} {
		w.ci.AddPayload(citest.Payload{Tag: tag})
	}
	w.ci.AddPayload(citest.Payload{Tag: w.bad, Changes: []ci.Change{citest.PullRequest("router", 7, "Rotate the certificate")}})
	w.ci.AddPayload(citest.Payload{Tag: w.untested, Phase: ci.Ready})
	ingress := citest.OperatorFault("ingress", "RouterDegraded", watchedError, "console")

	w.oldRun = w.ci.AddRun(citest.Run{Payload: w.old, Gate: citest.Blocking, Fault: citest.OperatorFault("dns", "DNSDegraded", "no upstream resolver answered")})

	w.flaky = w.ci.AddRun(citest.Run{Payload: w.good, Gate: citest.Blocking, Flakes: []citest.Test{{Name: watchedFlake, Message: "error: no endpoints for service web"}}})
	w.ci.AddRun(citest.Run{Payload: w.good, Job: citest.SingleNodeJob})

	w.ci.AddRun(citest.Run{Payload: w.mixed, Gate: citest.Blocking})
	w.ci.AddRun(citest.Run{Payload: w.mixed, Job: citest.MinorJob, Fault: citest.LeaseFault()})
	w.ci.AddRun(citest.Run{Payload: w.mixed, Job: citest.MinorJob, Outcome: ci.Aborted})
	w.unexplained = w.ci.AddRun(citest.Run{Payload: w.mixed, Job: citest.SingleNodeJob, Outcome: ci.Failed})

	w.badRun = w.ci.AddRun(citest.Run{
		Payload: w.bad, From: w.good, Gate: citest.Blocking, Fault: ingress, Start: time.Date(2026, 6, 12, 8, 10, 0, 0, time.UTC),
	})
	w.ci.AddRun(citest.Run{Payload: w.bad, Job: citest.MinorJob, Fault: ingress})
	w.ci.AddRun(citest.Run{Payload: w.bad, Job: citest.MinorJob})
	w.ci.AddRun(citest.Run{Payload: w.bad, Job: citest.SingleNodeJob, Fault: citest.InstallFault("failed to create the bootstrap machine: quota exceeded")})
	w.ci.AddRun(citest.Run{Payload: w.bad, Job: citest.AggregatorJob})
	w.presubmit = w.ci.AddRun(citest.Run{Pull: ci.Pull{Repo: "openshift/router", Number: 7}, Start: time.Date(2026, 6, 11, 20, 0, 0, 0, time.UTC), Fault: ingress})

	w.Site = servertest.Synced(t, servertest.Upstream{CI: w.ci})
	return w
}

func (w watch) run(at ci.Location) view.RunPage {
	return servertest.JSON[view.RunPage](w.Get("/api/v1" + web.RunURL(at.Job, at.BuildID)))
}

// cause returns the id of a run's leading signature.
func (w watch) cause(at ci.Location) string { return view.Value(w.run(at).Cause) }

func TestFrontPageSaysWhatNeedsAttention(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	w.Get("/").Want(http.StatusOK, watchedStream, "1 rejected", "Why was "+web.ShortTag(w.bad)+" rejected?", "Synced")

	isNew := func(id string) bool {
		for _, s := range servertest.JSON[view.Overview](w.Get("/api/v1/overview?window=14d")).NewCauses {
			if s.ID == id {
				return true
			}
		}
		return false
	}
	if !isNew(w.cause(w.badRun)) || isNew(w.cause(w.oldRun)) {
		t.Error("want the window's new cause listed, and not the one from before it")
	}
	lost := map[string]int{}
	for _, c := range servertest.JSON[view.Triage](w.Get("/api/v1/triage?window=14d")).NoBug {
		lost[c.SignatureID] = c.RunsLost
	}
	for _, s := range servertest.JSON[view.Overview](w.Get("/api/v1/overview?window=14d")).NewCauses {
		if s.Led != lost[s.ID] {
			t.Errorf("%q led %d runs on the front page, and %d in triage", s.Title, s.Led, lost[s.ID])
		}
	}
	if _, err := w.Store.LinkBug(t.Context(), store.BugLink{SignatureID: w.cause(w.badRun), Bug: ci.BugRef{Tracker: ci.Jira, Key: "OCPBUGS-1"}, Actor: "test"}); err != nil {
		t.Fatal(err)
	}
	if isNew(w.cause(w.badRun)) {
		t.Error("a cause with a bug is still listed as having none")
	}
}
