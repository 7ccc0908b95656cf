package ingest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/slack"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker/trackertest"
	"github.com/flaketrail/flaketrail/store"
)

var dnsFault = citest.OperatorFault("dns", "NoPods", "no DNS pod is ready")

// addNightly adds payload n with four runs that all show the fault, or all pass.
func (r *rig) addNightly(n int, fault *citest.Fault, changes ...ci.Change) {
	r.AddPayload(citest.Payload{Tag: nightly(n), Changes: changes})
	for range 4 {
		r.AddRun(citest.Run{Payload: nightly(n), Fault: fault})
	}
}

func (r *rig) linkCause(key string) {
	r.t.Helper()
	link := store.BugLink{SignatureID: r.column(`SELECT max(cause_id) FROM runs`)[0], Bug: ci.BugRef{Tracker: ci.Jira, Key: key}}
	if _, err := r.opts.Store.LinkBug(r.t.Context(), link); err != nil {
		r.t.Fatal(err)
	}
}

func TestRefreshReportsATrackersTroubleAndKeepsTheLink(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	r.addNightly(0, dnsFault)
	r.sync()
	r.linkCause("OCPBUGS-1")
	fake := trackertest.New(trackertest.Bug{Key: "OCPBUGS-1", Title: "No DNS"})
	server := httptest.NewServer(fake)
	defer server.Close()
	// Each pass has new clients, as each run of the sync command does.
	pass := func(token tracker.Token, warning string, bugs ...string) {
		t.Helper()
		var err error
		if r.opts.Trackers, err = tracker.New(tracker.Options{JiraURL: server.URL, JiraToken: token, BugzillaURL: server.URL, GitHubURL: server.URL}); err != nil {
			t.Fatal(err)
		}
		summary := r.sync()
		if got := fmt.Sprint(summary.Warnings); !summary.Complete() || !strings.Contains(got, warning) || warning == "" && got != "[]" {
			t.Errorf("complete %t, warnings %s; want %q", summary.Complete(), got, warning)
		}
		r.want(`SELECT concat_ws('/', key, lookup, title, duplicate_of) FROM bugs ORDER BY key`, bugs...)
		r.want(`SELECT error <> '' FROM sources WHERE name = 'Jira'`, fmt.Sprint(warning != ""))
	}

	pass("", "", "OCPBUGS-1/found/No DNS/")
	pass("expired", "refused flaketrail's credentials", "OCPBUGS-1/bad-credentials/No DNS/")
	fake.Set(trackertest.Bug{Key: "OCPBUGS-1", Title: "No DNS", Restricted: true})
	pass(trackertest.Token, "", "OCPBUGS-1/restricted//")
	fake.Set(trackertest.Bug{Key: "OCPBUGS-1", Resolution: "Duplicate", DuplicateOf: "OCPBUGS-2"}, trackertest.Bug{Key: "OCPBUGS-2", Title: "First"})
	pass("", "", "OCPBUGS-1/found//OCPBUGS-2", "OCPBUGS-2/found/First/")

	fake.SetLimit(trackertest.Limit{Requests: 1, RetryAfter: time.Hour})
	before := fake.Requests()
	for range 2 {
		pass("", "rate limit", "OCPBUGS-1/rate-limited//OCPBUGS-2", "OCPBUGS-2/rate-limited/First/")
	}
	if asked := fake.Requests() - before; asked != 1 {
		t.Errorf("%d requests were made under the rate limit; want 1", asked)
	}

	if _, err := r.opts.Store.Pool().Exec(t.Context(), `DELETE FROM links; DELETE FROM link_statements; UPDATE bugs SET read_at = now() - interval '1 hour'`); err != nil {
		t.Fatal(err)
	}
	r.sync()
	r.want(`SELECT lookup || title FROM bugs`, "pending", "pending")
}

// channel is a Slack webhook that keeps the heading of each message, and all of the last one.
type channel struct {
	mu       sync.Mutex
	down     bool
	headings []string
	last     string
}

func (c *channel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var message struct{ Text string }
	body, err := io.ReadAll(r.Body)
	if c.down || err != nil || json.Unmarshal(body, &message) != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	heading, _, _ := strings.Cut(message.Text, ":")
	c.headings, c.last = append(c.headings, heading), string(body)
}

func (c *channel) setDown(down bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.down = down
}

func (r *rig) addChannel() *channel {
	c := &channel{}
	server := httptest.NewServer(c)
	r.t.Cleanup(server.Close)
	r.opts.Slack, _ = slack.New(server.URL)
	return c
}

// wantNews makes a pass in two processes, and checks all that was posted since the last call.
func (r *rig) wantNews(c *channel, want ...string) {
	r.t.Helper()
	var processes sync.WaitGroup
	for _, in := range []*ingest.Ingester{r.ingester(), r.ingester()} {
		processes.Go(func() {
			if _, err := in.Sync(r.t.Context(), ingest.SyncOptions{}); err != nil {
				r.t.Error(err)
			}
		})
	}
	processes.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if diff := cmp.Diff(want, slices.Sorted(slices.Values(c.headings)), cmpopts.EquateEmpty()); diff != "" {
		r.t.Errorf("messages (-want +got):\n%s", diff)
	}
	c.headings = nil
}

func TestEachEventIsAnnouncedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	c := r.addChannel()
	for n := range 6 {
		r.addNightly(n, nil)
	}
	r.wantNews(c)

	r.addNightly(6, dnsFault, citest.PullRequest("cluster-dns-operator", 1, "Run fewer pods"))
	r.addNightly(7, dnsFault)
	c.setDown(true)
	r.wantNews(c)
	c.setDown(false)
	r.wantNews(c, "New regression")
	r.addNightly(8, dnsFault)
	r.wantNews(c)

	r.addNightly(9, nil, citest.PullRequest("cluster-dns-operator", 2, `Revert "Run fewer pods"`))
	r.wantNews(c, "Fix verified")
	r.addNightly(10, nil)
	r.wantNews(c)

	r.AddPayload(citest.Payload{Tag: nightly(11)})
	r.AddRun(citest.Run{Payload: nightly(11), Fault: dnsFault})
	r.wantNews(c, "Fault came back")
	r.AddRun(citest.Run{Payload: nightly(10), Start: firstBuild.Add(90 * time.Hour), Fault: dnsFault})
	r.wantNews(c)
	r.AddRun(citest.Run{Payload: nightly(10), Start: firstBuild.Add(91 * time.Hour), Fault: dnsFault})
	r.wantNews(c)
	r.want(`SELECT count(*) FROM regressions`, "2")
}

func TestAStopDuringAPostDoesNotRepeatIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	r.addNightly(0, nil)
	r.sync()
	if err := r.opts.Store.RecordEvent(t.Context(), store.Notice{Event: ci.Event{Kind: ci.StaleData, Title: "No runs"}}); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { stop() }))
	defer webhook.Close()
	r.opts.Slack, _ = slack.New(webhook.URL)
	if _, err := r.ingester().Sync(ctx, ingest.SyncOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("Sync = %v; want it stopped", err)
	}
	r.want(`SELECT posted_at IS NOT NULL FROM events`, "true")
}

func TestABackfillAnnouncesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	c := r.addChannel()
	for n := range 6 {
		r.addNightly(n, nil)
	}
	r.addNightly(6, dnsFault, citest.PullRequest("cluster-dns-operator", 1, "Run fewer pods"))
	r.addNightly(7, dnsFault)
	r.addNightly(8, nil, citest.PullRequest("cluster-dns-operator", 2, "Revert #1"))

	r.SetTrouble(citest.Trouble{Down: http.StatusForbidden}) // a pass that stores nothing is no backfill
	r.wantNews(c)
	r.SetTrouble(citest.Trouble{})
	r.wantNews(c)
	r.addNightly(9, nil)
	r.wantNews(c)
	r.want(`SELECT kind FROM events WHERE silent ORDER BY kind`, "fixed", "regression")
}

func TestStaleDataIsAnnouncedOncePerSpell(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	r.opts.ReleaseControllers = nil
	c := r.addChannel()
	r.addNightly(0, nil)
	r.wantNews(c)

	for range 2 {
		r.SetTrouble(citest.Trouble{Down: http.StatusForbidden})
		r.opts.StaleAfter = time.Hour
		r.wantNews(c)
		r.opts.StaleAfter = time.Nanosecond
		r.wantNews(c, "Data is stale")
		r.SetTrouble(citest.Trouble{})
		r.wantNews(c)
	}

	if _, err := r.opts.Store.Pool().Exec(t.Context(), `UPDATE announcer SET arrived_at = now() - interval '3 days'`); err != nil {
		t.Fatal(err)
	}
	r.wantNews(c, "Data is stale")
}
