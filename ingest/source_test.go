package ingest_test

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
)

func TestASilentUpstreamIsReportedBeforeItsTriesRunOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.opts.Fetch.StallTimeout = 4 * time.Second
	answer := make(chan struct{})
	r.intercept(func(_ http.ResponseWriter, req *http.Request) bool {
		select {
		case <-answer:
		case <-req.Context().Done():
		}
		return false
	})
	r.start("@every 1s")
	r.await(`SELECT count(*) = 2 FROM sources WHERE error LIKE '%has not answered for 3s'`)
	close(answer)
	r.await(`SELECT count(*) = 2 FROM sources WHERE error = ''`)
}

func TestSyncNowMakesAPassOutOfTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	if err := r.ingester().SyncNow(t.Context()); err == nil {
		t.Error("an ingester without a schedule took the request")
	}
	in := r.start("@yearly")
	r.await(`SELECT count(*) = 1 FROM river_job WHERE kind = 'pass' AND state = 'completed'`)
	r.AddRun(citest.Run{})
	if err := in.SyncNow(t.Context()); err != nil || !in.NextPass().After(time.Now()) {
		t.Fatalf("SyncNow = %v, and the next pass is at %v", err, in.NextPass())
	}
	r.await(`SELECT count(*) = 1 FROM runs`)
}

func TestChangelogsComeTwoAtATimeNewestFirstAndHoldNothingUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	for n := range 2 {
		r.AddPayload(citest.Payload{Tag: citest.Tag("4.14.0-0.nightly", firstBuild.AddDate(0, 0, 9+n))}) // no run uses the stream
	}
	asked, answer := make(chan string, 10), make(chan struct{})
	r.intercept(func(_ http.ResponseWriter, req *http.Request) bool {
		if req.URL.Path == "/changelog" {
			asked <- req.URL.Query().Get("to")
			<-answer
		}
		return false
	})
	var syncing sync.WaitGroup
	syncing.Go(func() {
		if _, err := r.ingester().Sync(t.Context(), ingest.SyncOptions{}); err != nil {
			t.Error(err)
		}
	})
	r.await(`SELECT count(*) = 12 FROM runs WHERE analysed`)
	first := slices.Sorted(slices.Values([]string{<-asked, <-asked}))
	if !slices.Equal(first, []string{nightly(2), nightly(3)}) || len(asked) > 0 {
		t.Errorf("asked first for %q and %d more", first, len(asked))
	}
	close(answer)
	syncing.Wait()
	if len(asked) != 1 {
		t.Errorf("asked for %d more changelogs, want 1", len(asked))
	}
}

func TestAFailingChangelogFailsAloneAndIsAskedForLessOften(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.AddPayload(citest.Payload{Tag: nightly(1), Changes: []ci.Change{citest.PullRequest("oc", 1<<40, "A number that no column holds")}})
	var tries atomic.Int32
	r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
		failing := req.URL.Query().Get("to") == nightly(2)
		if failing {
			tries.Add(1)
			http.Error(w, "could not clone", http.StatusInternalServerError)
		}
		return failing
	})
	for _, want := range []int32{1, 2, 2} {
		if s := r.sync(); !s.Complete() || tries.Load() != want {
			t.Errorf("after %d tries, want %d: %+v", tries.Load(), want, s)
		}
	}
	r.want(`SELECT changelog FROM payloads ORDER BY tag`, "none", "pending", "pending", "stored")
	if troubled, err := r.opts.Store.TroubledChangelogs(t.Context()); len(troubled) != 2 {
		t.Errorf("the troubled changelogs are %v, %v", troubled, err)
	}
}
