package ingest_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
)

// The default pattern follows none of these.
const (
	metalJob      = "periodic-ci-openshift-release-main-nightly-4.22-e2e-metal-serial"
	gcpJob        = "periodic-ci-openshift-release-main-ci-4.22-e2e-gcp-ovn-upgrade"
	gcpAggregator = "aggregated-gcp-ovn-upgrade-4.22-micro-release-openshift-release-analysis-aggregator"
)

const routesTest = "[sig-network] routes should answer"

var (
	refused = citest.TestFault(routesTest, "the router refused the handshake")
	noDisk  = citest.TestFault("[sig-storage] disks should attach", "the attacher has no free slot")
)

// reject has an aggregator with two failed members of three, and two attempts of another job, fail a payload.
func reject(c *citest.CI, tag string) {
	c.AddPayload(citest.Payload{Tag: tag})
	judged := citest.Judgement{Test: routesTest, Passed: []ci.Location{c.AddRun(citest.Run{Job: gcpJob, Payload: tag})}}
	for range 2 {
		judged.Failed = append(judged.Failed, c.AddRun(citest.Run{Job: gcpJob, Payload: tag, Fault: refused}))
		c.AddRun(citest.Run{Job: metalJob, Payload: tag, Gate: citest.Blocking, Fault: noDisk})
	}
	c.AddRun(citest.Run{Job: gcpAggregator, Payload: tag, Gate: citest.Blocking, Judged: []citest.Judgement{judged}})
}

// explains reports whether the causes of a payload that reject made are its runs' own two errors.
func explains(a advice.Answer) bool {
	var titles []string
	for _, c := range a.Causes {
		if c.Weight > 0 {
			titles = append(titles, c.Signature.Title)
		}
	}
	all := strings.Join(titles, "\n")
	return len(titles) == 2 && len(a.Unread) == 0 && strings.Contains(all, "handshake") && strings.Contains(all, "free slot")
}

// intercept puts a handler before both services. It returns whether it has answered.
func (r *rig) intercept(handle func(http.ResponseWriter, *http.Request) bool) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !handle(w, req) {
			r.ServeHTTP(w, req)
		}
	}))
	r.t.Cleanup(proxy.Close)
	r.opts.GCSEndpoint, r.opts.ReleaseControllers = proxy.URL, []string{proxy.URL}
}

func TestWhatBlockedAPayloadIsReadAndBendsNoRate(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.opts.Jobs = ""
	reject(r.CI, nightly(3))
	r.sync()
	if a := r.advise(nightly(3)); !explains(a) {
		t.Errorf("the advice is %s", a.Summary)
	}
	const counted = `SELECT count(*) FILTER (WHERE counts) || ' of ' || count(*) FROM runs`
	r.want(counted, "12 of 18")
	r.want(`SELECT count(*) FROM runs WHERE NOT followed AND outcome = 'success' AND test_set_id IS NULL`, "1")

	r.opts.Jobs = ".*"
	r.sync()
	r.want(counted, "17 of 18")
}

func TestJobsBlockingAndStreamsSayWhatIsRead(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*ingest.Options){
		"0":  func(o *ingest.Options) { o.Jobs = citest.MicroJob },
		"12": func(o *ingest.Options) { o.Jobs, o.Blocking = citest.MicroJob, true },
		"6":  func(o *ingest.Options) { o.Jobs, o.Streams = "", []string{`4\.22.*\.ci`} },
	} {
		r := newRig(t, citest.New())
		for _, stream := range []string{"4.22.0-0.nightly", "4.22.0-0.ci", "4.22.0-0.okd-scos"} {
			reject(r.CI, citest.Tag(stream, firstBuild))
		}
		change(&r.opts)
		r.sync()
		r.want(`SELECT count(*) FROM runs`, want)
	}
}

func TestAPassWithNothingNewOnlyLists(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.opts.Jobs = ""
	reject(r.CI, nightly(3))
	expired := ci.JobResult{Name: "expired", Blocking: true, State: ci.ResultFailed, Attempts: []ci.Attempt{{Job: metalJob, BuildID: "7"}}}
	r.AddPayload(citest.Payload{Tag: nightly(4), Results: []ci.JobResult{expired}})
	r.AddPayload(citest.Payload{Tag: nightly(5), Phase: ci.Ready})
	if s := r.sync(); !s.Complete() || s.NewRuns != 18 {
		t.Fatalf("sync: %+v", s)
	}
	r.TakeStats()
	r.sync()
	// The pattern's prefixes, the one job, the streams, the one stream's tags, and the payload under test.
	if got, want := r.TakeStats(), (citest.Stats{Requests: 8 + 1 + 1 + 1 + 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTheAnswerIsThereWithinAMinuteOfTheVerdict(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.opts.Jobs = ""
	tag := nightly(4)
	reject(r.CI, tag)
	now := firstBuild.Add(4*8*time.Hour + 30*time.Minute)
	r.HideAfter(now)
	r.sync()

	in, results := r.ingester(), "/api/v1/releasestream/4.22.0-0.nightly/release/"+tag
	rejectedAt := func(at time.Time) bool {
		r.HideAfter(at)
		reply := httptest.NewRecorder()
		r.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, results, nil))
		return strings.Contains(reply.Body.String(), `"Rejected"`)
	}
	r.start("") // the workers
	verdict := now
	for !rejectedAt(verdict) {
		verdict = verdict.Add(5 * time.Second)
	}
	for now = ingest.NextWatch(verdict.Add(-3 * time.Minute)); now.Sub(verdict) < time.Minute; now = ingest.NextWatch(now) {
		r.HideAfter(now)
		if err := in.WatchAt(t.Context(), now); err != nil {
			t.Fatal(err)
		}
	}
	r.want(`SELECT phase FROM payloads WHERE tag = '`+tag+`'`, "Rejected")
	if a := r.advise(tag); !explains(a) {
		t.Errorf("a minute after the verdict the advice is %s", a.Summary)
	}
}

func TestAFailedAttemptIsReadWhileItsRetryRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	r.opts.Jobs = ""
	r.AddPayload(citest.Payload{Tag: nightly(0), Phase: ci.Ready})
	r.sync()
	r.AddRun(citest.Run{Job: metalJob, Payload: nightly(0), Gate: citest.Blocking, Fault: noDisk})
	r.AddRun(citest.Run{Job: metalJob, Payload: nightly(0), Gate: citest.Blocking, Outcome: ci.Running})
	in := r.ingester()
	r.start("") // the workers
	for range 2 {
		r.TakeStats()
		if err := in.WatchAt(t.Context(), time.Now()); err != nil {
			t.Fatal(err)
		}
		r.want(`SELECT outcome FROM runs`, "failure")
	}
	if requests := r.TakeStats().Requests; requests != 1 {
		t.Errorf("a look that found nothing new made %d requests", requests)
	}
}

func TestResultsThatChangeAfterTheVerdictAreRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	tag := citest.Tag("4.22.0-0.nightly", time.Now().Add(-12*time.Hour))
	payload := citest.Payload{Tag: tag, Phase: ci.Rejected}
	r.AddPayload(payload)
	r.AddRun(citest.Run{Payload: tag, Gate: citest.Blocking, Fault: noDisk})
	r.sync()
	const states = `SELECT r->>'state' FROM payloads, jsonb_array_elements(results) r`

	r.AddRun(citest.Run{Payload: tag, Gate: citest.Blocking})
	r.sync()
	r.want(states, "Succeeded")

	payload.Results = []ci.JobResult{{Name: "late", State: ci.ResultFailed}}
	r.AddPayload(payload)
	if err := r.ingester().WatchAt(t.Context(), time.Now().Add(11*time.Minute)); err != nil {
		t.Fatal(err)
	}
	r.want(states, "Succeeded", "Failed")
}

func TestTheNewestRejectionIsExplainedEarlyInABackfill(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	r.opts.Jobs = ""
	const payloads, runsEach = 6, 6 + 2
	for n := range payloads {
		reject(r.CI, nightly(n))
		for range 2 {
			r.AddRun(citest.Run{Payload: nightly(n), Start: firstBuild.AddDate(0, 0, 9)}) // newer than every blocking run
		}
	}
	// The backfill stands still just short of a quarter of its runs, until the advice has been looked at.
	var (
		mu      sync.Mutex
		begun   []string
		quarter = make(chan struct{})
		resume  = make(chan struct{})
	)
	r.intercept(func(_ http.ResponseWriter, req *http.Request) bool {
		if strings.HasSuffix(req.URL.Path, "/prowjob.json") {
			mu.Lock()
			begun = append(begun, req.URL.Path)
			n := len(begun)
			mu.Unlock()
			if n == payloads*runsEach/4 {
				close(quarter)
			}
			if n >= payloads*runsEach/4 {
				<-resume
			}
		}
		return false
	})
	var syncing sync.WaitGroup
	syncing.Go(func() {
		if _, err := r.ingester().Sync(t.Context(), ingest.SyncOptions{}); err != nil {
			t.Error(err)
		}
	})
	defer syncing.Wait()
	defer close(resume)
	<-quarter
	if a := r.advise(nightly(payloads - 1)); !explains(a) {
		t.Errorf("after a quarter the advice is %s", a.Summary)
	}
	r.await(`SELECT count(*) FILTER (WHERE analysed) >= 6 AND (SELECT found FROM pass_progress) > 24 FROM runs`)
}

func TestARunThatHasJustEndedIsReadAgainForItsLog(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	run := citest.Run{Start: time.Now().Add(-40 * time.Minute), Fault: citest.LeaseFault(), Files: map[string]string{"build-log.txt": ""}}
	run.BuildID = r.AddRun(run).BuildID
	r.sync()
	run.Files = nil
	r.AddRun(run)
	r.sync()
	r.want(`SELECT settled AND EXISTS (SELECT FROM run_logs WHERE run_id = id) FROM runs`, "true")
}

func TestTheDemoShowsMembersAnotherPlatformAndARetry(t *testing.T) {
	t.Parallel()
	end := firstBuild.AddDate(0, 1, 0)
	r := newRig(t, citest.Demo(end).CI)
	r.opts.Jobs, r.opts.Since = "", end.AddDate(0, 0, -2)
	r.sync()
	r.want(`SELECT bool_or(jsonb_array_length(members) > 1) FROM run_details`, "true")
	r.want(`SELECT bool_or(jsonb_path_exists(results, '$[*] ? (@.blocking == true && @.retries > 0)')) FROM payloads`, "true")
	if platforms := r.column(`SELECT platform FROM runs JOIN jobs j ON j.id = job_id WHERE NOT followed`); !slices.Contains(platforms, "gcp") {
		t.Errorf("the blocking runs are on %q", platforms)
	}
}
