package citest_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/literal"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
	"github.com/flaketrail/flaketrail/internal/upstream/gcs"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/internal/upstream/release"
)

var now = time.Date(2026, 6, 20, 9, 30, 0, 0, time.UTC)

func clients(t *testing.T, c *citest.CI) (*prow.Bucket, *release.Client) {
	url, http := c.Serve(t), fetch.New(fetch.Options{Backoff: time.Microsecond, Attempts: 20})
	return prow.NewBucket(gcs.New(url, http), citest.Bucket), release.New(url, http)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// readAll reads the metadata of every run as the ingester would.
func readAll(t *testing.T, bucket *prow.Bucket) (runs []ci.Run) {
	t.Helper()
	for _, job := range must(bucket.Jobs(t.Context(), must(literal.CompileJobs(".*")))) {
		for _, at := range must(bucket.Runs(t.Context(), job, time.Time{})) {
			run, _, err := bucket.Open(t.Context(), at, now)
			if err != nil {
				t.Fatal(err)
			}
			runs = append(runs, run)
		}
	}
	return runs
}

// text joins a run's files that match glob.
func text(t *testing.T, bucket *prow.Bucket, at ci.Location, glob string) (all string) {
	t.Helper()
	_, files, err := bucket.Open(t.Context(), at, now)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range must(files.List(t.Context(), "", glob)) {
		var content []byte
		if err := files.Read(t.Context(), file.Name, func(r io.Reader) (err error) { content, err = io.ReadAll(r); return err }); err != nil {
			t.Fatal(err)
		}
		all += string(content)
	}
	return all
}

func TestTroubleChangesNothingThatIsRead(t *testing.T) {
	t.Parallel()
	c := citest.New()
	tag := citest.Tag("4.22.0-0.nightly", now.AddDate(0, 0, -5))
	outcomes := []ci.Outcome{ci.Success, ci.Failed, ci.Aborted, ci.Errored, ci.Lost}
	for _, outcome := range outcomes {
		c.AddRun(citest.Run{Payload: tag, Outcome: outcome})
	}
	c.AddRun(citest.Run{Pull: ci.Pull{Number: 7}})
	bucket, _ := clients(t, c)

	clean := readAll(t, bucket)
	for i, want := range append(outcomes, ci.Success) {
		if clean[i].Outcome != want {
			t.Errorf("run %d ended %s, want %s", i, clean[i].Outcome, want)
		}
	}
	requests := c.TakeStats().Requests
	c.SetTrouble(citest.Trouble{Faults: 0.4, PageSize: 2})
	if diff := cmp.Diff(clean, readAll(t, bucket)); diff != "" {
		t.Error(diff)
	}
	if got := c.TakeStats().Requests; got <= requests {
		t.Errorf("%d requests with faults, %d without", got, requests)
	}
}

func TestFaultReachesTheFiles(t *testing.T) {
	t.Parallel()
	c := citest.New()
	fault := citest.OperatorFault("etcd", "Quorum", "member {node} left", "console")
	fault.Journal = []string{"etcd[1]: lost the leader"}
	at := c.AddRun(citest.Run{Fault: fault})
	bucket, _ := clients(t, c)
	for glob, want := range map[string]string{
		"build-log.txt":            "Reporting job state 'failed'",
		"**/e2e-monitor-tests*":    "reason/Quorum status/True member ip-10-0-",
		"**/clusteroperators.json": "RouteHealthDegraded",
		"**/journal":               "lost the leader",
	} {
		if got := text(t, bucket, at, glob); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", glob, want, got)
		}
	}
}

func TestPayloadFollowsItsBlockingRuns(t *testing.T) {
	t.Parallel()
	c := citest.New()
	built := now.AddDate(0, 0, -1)
	tag := citest.Tag("4.22.0-0.ci", built)
	c.AddPayload(citest.Payload{Tag: tag})
	_, controller := clients(t, c)
	expect := func(want ci.PayloadPhase) {
		t.Helper()
		if got := must(controller.Payloads(t.Context(), "4.22.0-0.ci"))[0].Phase; got != want {
			t.Errorf("the payload is %s, want %s", got, want)
		}
	}

	at := c.AddRun(citest.Run{Payload: tag, Gate: citest.Blocking, Outcome: ci.Running})
	expect(ci.Ready)
	c.AddRun(citest.Run{Payload: tag, Gate: citest.Blocking, BuildID: at.BuildID, Fault: citest.LeaseFault()})
	expect(ci.Rejected)
	c.AddRun(citest.Run{Payload: tag, Gate: citest.Blocking, Start: built.Add(time.Hour)})
	expect(ci.Accepted)
	c.HideAfter(built.Add(2 * time.Hour))
	expect(ci.Ready)
}
