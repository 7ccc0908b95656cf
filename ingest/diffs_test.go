package ingest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker/trackertest"
)

// withDiffs returns a rig whose last payload fails with ten pull requests, and a GitHub that has their diffs.
// The last is the culprit, and has too many files to be had whole.
func withDiffs(t *testing.T) (*rig, *trackertest.Fake) {
	t.Helper()
	r, diffs := newRig(t, citest.New()), map[string]string{}
	var changes []ci.Change
	for n := range 9 {
		changes = append(changes, citest.PullRequest("console", n+1, "Tidy the menu"))
		diffs[changes[n].URL] = citest.Diff("menu.go", "sort(entries)")
	}
	culprit := citest.PullRequest("cluster-dns-operator", 50, "Polish it")
	diffs[culprit.URL] = citest.Diff("a.go", `fail("the flywheel gasket has melted shut")`) + strings.Repeat(citest.Diff("vendor/k8s.io/api/x.go", "x"), 300)
	for n := range 4 {
		r.addNightly(n, nil)
	}
	r.addNightly(4, citest.OperatorFault("dns", "Jammed", "the flywheel gasket has melted shut"), append(changes, culprit)...)
	github := trackertest.New()
	github.SetPulls(diffs, citest.PullRequest("cluster-dns-operator", 51, `Revert "Polish it"`))
	return r, github
}

func (r *rig) useGitHub(handler http.Handler, token tracker.Token) *httptest.Server {
	r.t.Helper()
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	var err error
	if r.opts.Trackers, err = tracker.New(tracker.Options{JiraURL: server.URL, BugzillaURL: server.URL, GitHubURL: server.URL, GitHubToken: token}); err != nil {
		r.t.Fatal(err)
	}
	return server
}

func TestDiffsAreReadOnceAfterGitHubIsBack(t *testing.T) {
	t.Parallel()
	r, github := withDiffs(t)
	r.useGitHub(github, trackertest.Token).Close()
	if s := r.sync(); !s.Complete() || !strings.Contains(fmt.Sprint(s.Warnings), "10 of 10 diffs are unread") {
		t.Errorf("with GitHub down: %+v", s)
	}
	r.useGitHub(github, trackertest.Token)
	r.sync()
	r.want(`SELECT count(*) FROM pulls WHERE diff IS NOT NULL AND author <> '' AND problem = ''`, "10")
	r.want(`SELECT concat_ws(' ', diff -> 'modules', open_revert LIKE '%/pull/51') FROM pulls WHERE url LIKE '%/50'`, `["k8s.io/api"] t`)
	before := github.Requests()
	if r.sync(); github.Requests() > before+1 {
		t.Errorf("the next pass made %d requests, want only the one for an open revert", github.Requests()-before)
	}
}

func TestNoQuotaGoesToPayloadsBeforeSince(t *testing.T) {
	t.Parallel()
	r, github := newRig(t, citest.New()), trackertest.New()
	// One failed run is too few for a listed regression, whose diffs would be read at any age.
	r.addNightly(0, nil)
	r.AddPayload(citest.Payload{Tag: nightly(1), Changes: []ci.Change{citest.PullRequest("console", 1, "Tidy the menu")}})
	r.AddRun(citest.Run{Payload: nightly(1), Gate: citest.Blocking, Fault: citest.OperatorFault("dns", "Jammed", "the gasket melted")})
	r.sync()
	r.useGitHub(github, trackertest.Token)
	early := r.opts.Since
	r.opts.Since = time.Now()
	if r.sync(); github.Requests() > 0 {
		t.Errorf("it made %d requests for a stream that has retired", github.Requests())
	}
	r.opts.Since = early
	if r.sync(); github.Requests() == 0 {
		t.Error("it made no request once the payload was within its reach again")
	}
}

func TestDiffsLeaveQuotaForBugsAndGoLikeliestFirst(t *testing.T) {
	t.Parallel()
	r, github := withDiffs(t)
	var sent atomic.Int64
	r.useGitHub(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("X-RateLimit-Remaining", strconv.FormatInt(15-sent.Add(1), 10))
		w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10))
		github.ServeHTTP(w, req)
	}), "")
	if s := r.sync(); !s.Complete() || sent.Load() > 10 {
		t.Errorf("after %d requests: %+v", sent.Load(), s)
	}
	r.want(`SELECT diff IS NOT NULL FROM pulls WHERE url LIKE '%/50'`, "true")
	r.want(`SELECT DISTINCT problem LIKE '%kept for bugs%FLAKETRAIL_GITHUB_TOKEN%' FROM pulls WHERE diff IS NULL`, "true")
}

func TestOneRefusedDiffStarvesNoOther(t *testing.T) {
	t.Parallel()
	r, github := withDiffs(t)
	r.useGitHub(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.HasSuffix(req.URL.Path, "/50") {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		github.ServeHTTP(w, req)
	}), "")
	r.sync()
	r.want(`SELECT problem FROM pulls WHERE diff IS NULL`, "GitHub answered with HTTP 500.")
}

func TestASilentGitHubIsGivenUpOnAndTheSyncEndsWell(t *testing.T) {
	t.Parallel()
	r, _ := withDiffs(t)
	var sent atomic.Int64
	r.useGitHub(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		sent.Add(1)
		<-req.Context().Done()
	}), trackertest.Token)
	if s := r.sync(); !s.Complete() || !strings.Contains(fmt.Sprint(s.Warnings), "10 of 10 diffs are unread") || sent.Load() >= 10 {
		t.Errorf("after %d requests: %+v", sent.Load(), s)
	}
	r.want(`SELECT DISTINCT problem FROM pulls`, "GitHub did not answer in time.")
}
