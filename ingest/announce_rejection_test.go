package ingest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
)

// addGated adds a payload with one run of a blocking job, which the fault fails.
func (r *rig) addGated(tag string, fault *citest.Fault) {
	r.AddPayload(citest.Payload{Tag: tag, Changes: []ci.Change{citest.PullRequest("console", 100, "Tidy the menu")}})
	r.AddRun(citest.Run{Payload: tag, Gate: citest.Blocking, Fault: fault})
}

const announcedPayloads = `SELECT kind || ' ' || title FROM events WHERE NOT silent AND signature_id = '' ORDER BY id`

func TestARejectionIsToldOnceAndSoIsAChangeOfItsAdvice(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	r.opts.PublicURL = "https://trail.example/"
	c := r.addChannel()
	r.addGated(nightly(0), nil)
	r.wantNews(c)

	r.addGated(nightly(1), dnsFault)
	r.wantNews(c, "Payload rejected")
	r.wantNews(c)
	brief := strings.Split(r.column(`SELECT body FROM events WHERE kind = 'rejected'`)[0], "\n")
	if len(brief) != 5 || !strings.HasSuffix(brief[0], "Investigate.") || brief[4] != "https://trail.example/payloads/"+nightly(1) {
		t.Errorf("the brief is %q", brief)
	}
	for _, part := range []string{"/payloads/" + nightly(1) + "|Payload rejected>", "1 blocking job failed", "no DNS pod is ready", "No suspect: ", "No bug is linked."} {
		if !strings.Contains(c.last, part) {
			t.Errorf("Slack was not told %q in %s", part, c.last)
		}
	}

	// A bug changes the brief, and not the advice.
	r.linkCause("OCPBUGS-1")
	r.wantNews(c)

	said, err := r.opts.Store.Analyst().Draw(t.Context(), ci.Conclusion{Payload: nightly(1), Kind: ci.ConfirmSuspect, Actor: "kim"}, "openshift/console#100", "")
	if err == nil {
		_, _, err = r.opts.Store.Conclude(t.Context(), said)
	}
	if err != nil {
		t.Fatal(err)
	}
	r.wantNews(c, "Advice changed")
	if !strings.Contains(c.last, "Revert openshift/console#100") || !strings.Contains(c.last, "OCPBUGS-1") {
		t.Errorf("the follow-up is %s", c.last)
	}
	r.wantNews(c)
	r.want(announcedPayloads, "rejected "+nightly(1), "advice-changed "+nightly(1))
}

func TestOnlyTheChosenStreamsAreAnnounced(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	r.opts.AnnounceStreams = []string{`.*\.nightly`}
	c := r.addChannel()
	r.addGated(nightly(0), nil)
	r.wantNews(c)

	r.addGated(nightly(1), citest.LeaseFault())
	r.addGated(strings.Replace(nightly(1), "nightly", "ci", 1), citest.LeaseFault())
	r.wantNews(c, "Payload rejected")

	// Choosing a stream later does not bring up its past.
	r.opts.AnnounceStreams = nil
	r.wantNews(c)
	r.want(announcedPayloads, "rejected "+nightly(1))
}

func TestNoBackfillAnnouncesARejection(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	c := r.addChannel()
	for n := range 3 {
		r.addGated(nightly(n), citest.LeaseFault())
	}
	r.opts.Since = firstBuild.Add(12 * time.Hour)
	r.wantNews(c)
	r.opts.Since = time.Time{}
	r.wantNews(c)
	r.want(`SELECT title FROM events WHERE kind = 'rejected' AND silent ORDER BY id`, nightly(2), nightly(0), nightly(1))
}

func TestARejectionIsToldBetweenPasses(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	c := r.addChannel()
	r.addGated(nightly(0), nil)
	r.AddPayload(citest.Payload{Tag: nightly(1), Phase: ci.Ready})
	r.wantNews(c)

	r.addGated(nightly(1), dnsFault)
	r.start("") // the workers
	if err := r.ingester().WatchAt(t.Context(), firstBuild.Add(12*time.Hour)); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(c.last, "no DNS pod is ready") {
		t.Errorf("before the next pass, Slack was told %q", c.last)
	}
	r.wantNews(c, "Payload rejected")
}
