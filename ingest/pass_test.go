package ingest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
)

// smallCI has four payloads with three runs each, one of which fails.
func smallCI() *citest.CI {
	c := citest.New()
	for n := range 4 {
		c.AddPayload(citest.Payload{Tag: nightly(n), Changes: []ci.Change{citest.PullRequest("oc", 100+n, "Change something")}})
		c.AddRun(citest.Run{Payload: nightly(n), Gate: citest.Blocking})
		c.AddRun(citest.Run{Payload: nightly(n), Flakes: []citest.Test{{Name: "[sig-node] pods start", Message: "pod {pod} was late"}}})
		c.AddRun(citest.Run{Payload: nightly(n), Fault: citest.OperatorFault("dns", "NoPods", "no DNS pod on {node}")})
	}
	return c
}

// contents is all that a sync stored, without ids and times that depend on the order of its work.
const contents = `
	SELECT concat_ws(' ', build_id, outcome, payload, phase, cause_id, tests_passed, sample,
		(SELECT string_agg(signature_id || role || md5(body), ',' ORDER BY position) FROM failures JOIN excerpts e ON e.id = excerpt_id WHERE run_id = r.id),
		(SELECT string_agg(md5(body), ',' ORDER BY position) FROM run_logs JOIN excerpts e ON e.id = excerpt_id WHERE run_id = r.id))
	FROM runs r
	UNION ALL SELECT concat_ws(' ', tag, phase, results, changelog, changelog_from, pull_count) FROM payloads
	ORDER BY 1`

func TestASecondSyncChangesNothingAndDownloadsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	if s := r.sync(); s.NewRuns != 12 || s.Payloads != 4 || !s.Complete() {
		t.Fatalf("first sync: %+v", s)
	}
	const versions = `SELECT xmin::text FROM runs UNION ALL SELECT xmin::text FROM payloads UNION ALL SELECT xmin::text FROM failures ORDER BY 1`
	before := r.column(versions)
	r.TakeStats()
	if s := r.sync(); s.NewRuns+s.Reread+s.Payloads != 0 || !s.Complete() {
		t.Errorf("second sync: %+v", s)
	}
	if stats := r.TakeStats(); stats.Downloads != 0 {
		t.Errorf("the second sync made %d downloads", stats.Downloads)
	}
	r.want(versions, before...)
}

func TestAFaultyUpstreamGivesWhatACleanOneDoes(t *testing.T) {
	t.Parallel()
	c := smallCI()
	clean, faulty := newRig(t, c), newRig(t, c)
	clean.sync()
	c.SetTrouble(citest.Trouble{Faults: 0.1, PageSize: 5})
	if s := faulty.sync(); !s.Complete() {
		t.Errorf("sync: %+v", s)
	}
	faulty.want(contents, clean.column(contents)...)
}

func TestAnUnfinishedRunIsReadAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	run := citest.Run{Payload: nightly(0), Start: time.Now().Add(-time.Hour), Outcome: ci.Running}
	run.BuildID = r.AddRun(run).BuildID
	r.sync()
	r.want(`SELECT outcome FROM runs`, "running")

	run.Outcome, run.Fault = ci.Failed, citest.LeaseFault()
	r.AddRun(run)
	r.sync()
	r.want(`SELECT outcome || ' ' || phase FROM runs`, "failure infrastructure")
}

func TestAMissingBucketLosesNoRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	run := citest.Run{Payload: nightly(0), Start: time.Now().Add(-time.Hour), Outcome: ci.Running}
	run.BuildID = r.AddRun(run).BuildID
	r.sync()

	r.SetTrouble(citest.Trouble{Down: http.StatusNotFound}) // as a mistyped endpoint answers
	if s := r.sync(); len(s.SetAside) != 1 || !strings.Contains(s.SetAside[0].Error, "the GCS endpoint") {
		t.Errorf("sync: %+v; want the run set aside, with what to check", s)
	}
	r.want(`SELECT outcome FROM runs`, "running")

	r.SetTrouble(citest.Trouble{})
	run.Outcome = ci.Success
	r.AddRun(run)
	r.sync()
	r.want(`SELECT outcome FROM runs`, "success")
}

func TestARunThatAppearsBehindNewerOnesIsFound(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.sync()
	r.AddRun(citest.Run{Payload: nightly(1)})
	if s := r.sync(); s.NewRuns != 1 {
		t.Errorf("found %d new runs, want 1", s.NewRuns)
	}
}

func TestAnEarlierSinceFillsInOlderRuns(t *testing.T) {
	t.Parallel()
	for name, buildID := range map[string]func(int) string{
		"snowflake ids": func(int) string { return "" },
		"counter ids":   func(n int) string { return fmt.Sprint(8 + n) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, citest.New())
			for n := range 4 {
				r.AddRun(citest.Run{BuildID: buildID(n), Start: firstBuild.AddDate(0, 0, 10*n), Fault: citest.LeaseFault()})
			}
			r.opts.Since = firstBuild.AddDate(0, 0, 15)
			r.sync()
			r.TakeStats()
			r.sync()
			r.want(`SELECT count(*) FROM runs`, "2")
			if stats := r.TakeStats(); stats.Downloads != 0 {
				t.Errorf("asked %d times about runs that are known to be too old", stats.Downloads)
			}
			r.opts.Since = firstBuild.AddDate(0, 0, -1)
			r.sync()
			r.want(`SELECT count(*) FROM runs`, "4")
		})
	}
}

func TestAPrunedPayloadKeepsItsRunsAndItsChangelog(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.Prune(nightly(0))
	r.sync()
	r.Prune(nightly(1))
	r.Prune(nightly(2))
	r.sync()
	r.want(`SELECT concat_ws(' ', phase, changelog, (SELECT count(*) FROM runs WHERE payload = tag AND counts)) FROM payloads ORDER BY tag`,
		"Unknown pending 3", "Accepted none 3", "Accepted stored 3", "Accepted stored 3")
}

func TestAnEmptyChangelogIsAskedForAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.SetTrouble(citest.Trouble{EmptyChangelogs: true})
	if s := r.sync(); !s.Complete() || len(s.Warnings) != 3 {
		t.Errorf("sync: %+v; want it complete, with three warnings", s)
	}
	r.want(`SELECT count(*) FROM payloads WHERE changelog = 'stored'`, "0")
	r.SetTrouble(citest.Trouble{})
	r.sync()
	r.want(`SELECT number FROM changes ORDER BY number`, "101", "102", "103")
}

func TestAClosedBucketReadsNoAccess(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.opts.Bucket = citest.ClosedBucket
	if s := r.sync(); s.Complete() || len(s.Warnings) > 0 {
		t.Errorf("sync: %+v; want a problem and no warning", s)
	}
	r.want(`SELECT error LIKE '%no access%' AND succeeded_at IS NULL FROM sources WHERE kind = 'bucket'`, "true")
}

func TestARunThatKeepsFailingIsSetAsideUntilItCanBeRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	bad := r.AddRun(citest.Run{Payload: nightly(2), Fault: citest.LeaseFault()})
	var mended atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.Contains(req.URL.Path, bad.BuildID) && !mended.Load() {
			http.Error(w, "backend error", http.StatusInternalServerError)
			return
		}
		r.ServeHTTP(w, req)
	}))
	t.Cleanup(proxy.Close)
	r.opts.GCSEndpoint, r.opts.Fetch.Attempts = proxy.URL, 2

	s := r.sync()
	if s.Complete() || len(s.SetAside) != 1 || s.SetAside[0].RunKey != bad.RunKey || !strings.Contains(s.SetAside[0].Error, "500") {
		t.Errorf("sync: %+v; want one run set aside, with the status", s)
	}
	r.want(`SELECT count(*) FROM runs`, "12")

	r.opts.Since = firstBuild.AddDate(0, 0, 7)
	if s := r.sync(); !s.Complete() {
		t.Errorf("a sync that no longer looks so far back: %+v", s)
	}

	r.opts.Since = time.Time{}
	mended.Store(true)
	if s := r.sync(); !s.Complete() {
		t.Errorf("sync after the repair: %+v", s)
	}
	r.want(`SELECT count(*) FROM runs UNION ALL SELECT count(*) FROM backlog`, "13", "0")
}

func TestAQuietJobStillGetsASampleOfPassingRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.sync()
	r.want(`SELECT count(*) BETWEEN 3 AND 4 FROM runs r WHERE sample AND EXISTS (SELECT FROM run_logs WHERE run_id = r.id)`, "true")
	r.want(`SELECT count(*) FROM runs r JOIN run_logs ON run_id = r.id WHERE outcome = 'success' AND NOT sample`, "0")
}

func TestCredentialsAreNotStored(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	const secret = "sha256~Zk3VqLx8mW2pR7tYbN5cHd9sJf4gA6eU1iO0yXwQ_Kd"
	r.AddRun(citest.Run{Fault: citest.TestFault("[sig-auth] login works", "oc login --token="+secret+" failed: Unauthorized")})
	r.sync()
	r.want(`SELECT bool_or(body LIKE '%Unauthorized%') AND NOT bool_or(body LIKE '%Zk3VqLx8%') FROM excerpts`, "true")
	r.want(`SELECT count(*) FROM signatures WHERE title LIKE '%Zk3VqLx8%'`, "0")
}
