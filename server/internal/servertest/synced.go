package servertest

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker/trackertest"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// Upstream is a made-up outside world.
type Upstream struct {
	StepChanges map[string][]ci.StepChange
	Diffs       map[string]string // of pull requests, by URL
	OpenPulls   []ci.Change
	CI          *citest.CI
	Jobs        string   // the jobs to follow; all by default
	Blocking    bool     // also read the failures of other blocking jobs
	Bugs        []ci.Bug // what its trackers hold
}

// Synced starts a server that has synced with an upstream once, through the real pipeline.
func Synced(t testing.TB, up Upstream) *Site {
	t.Helper()
	held := trackertest.Holding(up.Bugs)
	held.SetStepChanges(up.StepChanges)
	held.SetPulls(up.Diffs, up.OpenPulls...)
	url, fake := up.CI.Serve(t), httptest.NewServer(held)
	t.Cleanup(fake.Close)
	trackers, err := tracker.New(tracker.Options{JiraURL: fake.URL, JiraProject: "OCPBUGS", BugzillaURL: fake.URL, GitHubURL: fake.URL})
	if err != nil {
		t.Fatal(err)
	}
	if up.Jobs == "" {
		up.Jobs = ".*"
	}
	db := storetest.New(t)
	ingester, err := ingest.New(ingest.Options{
		Store: db, GCSEndpoint: url, ReleaseControllers: []string{url}, Jobs: up.Jobs, Blocking: up.Blocking, Trackers: trackers,
		Fetch: fetch.Options{Backoff: time.Millisecond}, Logger: logger(t),
	})
	if err != nil {
		t.Fatal(err)
	}
	site := New(t, server.Options{Store: db, Queue: ingester, Trackers: trackers, Follows: ingester.Follows})
	site.ingester = ingester
	site.Sync()
	return site
}

// Sync makes another pass over the upstream of a Synced site.
func (s *Site) Sync() {
	s.t.Helper()
	if _, err := s.ingester.Sync(s.t.Context(), ingest.SyncOptions{}); err != nil {
		s.t.Fatal(err)
	}
}
