package main

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// gate lets a number of requests through to a CI and holds the rest, so that a
// test can stop a sync at a chosen point of its work rather than at a time.
type gate struct {
	url        string
	left, held atomic.Int64
	opened     atomic.Pointer[chan struct{}]
}

const wideOpen = 1 << 40

func newGate(t *testing.T, c *citest.CI) *gate {
	g := &gate{}
	g.allow(wideOpen)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if opened := g.opened.Load(); g.left.Add(-1) < 0 {
			g.held.Add(1)
			select {
			case <-*opened:
			case <-r.Context().Done():
				return
			}
		}
		c.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	g.url = server.URL
	return g
}

// allow releases the requests that are held, and lets n more through.
func (g *gate) allow(n int) {
	next := make(chan struct{})
	g.left.Store(int64(n))
	g.held.Store(0)
	if old := g.opened.Swap(&next); old != nil {
		close(*old)
	}
}

func (g *gate) holding() bool { return g.held.Load() > 0 }

// cleanSync returns what an undisturbed sync stores, and how many requests it takes.
func cleanSync(t *testing.T, c *citest.CI) (stored []string, requests int) {
	clean := newSite(t, c.Serve(t), "--database-url", storetest.URL(t))
	clean.start("sync").want(0, "60 new runs")
	return clean.stored(), c.TakeStats().Requests
}

func killPostgres(t *testing.T, dataDir string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(dataDir, "postgres", "*", "postmaster.pid"))
	if len(files) != 1 {
		t.Fatalf("found %v, want one postmaster.pid", files)
	}
	text, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	pid, err := strconv.Atoi(strings.Fields(string(text))[0])
	if err == nil {
		err = syscall.Kill(pid, syscall.SIGKILL)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestASyncThatIsKilledLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	c := regressedCI()
	want, requests := cleanSync(t, c)
	g, dir := newGate(t, c), t.TempDir()
	s := newSite(t, g.url, "--data-dir", dir, "--workers=4")
	dice := rand.New(rand.NewPCG(1, 2))
	for round := range 4 {
		g.allow(1 + dice.IntN(requests/4))
		sync := s.start("sync")
		sync.await(g.holding)
		if round%2 == 1 {
			killPostgres(t, dir)
		}
		sync.signal(syscall.SIGKILL)
	}
	g.allow(wideOpen)
	s.start("sync").want(0, "Synced")
	if diff := cmp.Diff(want, s.stored()); diff != "" {
		t.Errorf("(-clean +killed):\n%s", diff)
	}
}

func TestASyncOutlastsItsDatabase(t *testing.T) {
	t.Parallel()
	c := regressedCI()
	want, requests := cleanSync(t, c)
	g, dir := newGate(t, c), t.TempDir()
	s := newSite(t, g.url, "--data-dir", dir)
	g.allow(requests / 2)
	sync := s.start("sync")
	sync.await(g.holding)
	killPostgres(t, dir)
	g.allow(wideOpen)
	sync.want(0, "the database is unavailable")
	if diff := cmp.Diff(want, s.stored()); diff != "" {
		t.Errorf("(-clean +disturbed):\n%s", diff)
	}
}

func TestADeadWorkersJobsAreTakenOver(t *testing.T) {
	t.Parallel()
	c := regressedCI()
	want, requests := cleanSync(t, c)
	g := newGate(t, c)
	s := newSite(t, g.url, "--database-url", storetest.URL(t))
	// The service discovers the runs and reads one at a time, so the worker takes most.
	g.allow(requests / 4)
	service, url := s.serve("--workers=1")
	service.await(g.holding)
	before := g.held.Load()
	worker := s.start("worker", "--workers=32", "--connections=64")
	worker.await(func() bool { return g.held.Load() >= before+20 })
	worker.signal(syscall.SIGKILL)

	g.allow(wideOpen)
	service.await(func() bool { return strings.Contains(service.said(), "pass done") })
	if !strings.Contains(service.said(), "took over the jobs of a dead worker") {
		t.Errorf("nothing was taken over:\n%s", service.said())
	}
	if diff := cmp.Diff(want, answers(t, url)); diff != "" {
		t.Errorf("(-clean +taken over):\n%s", diff)
	}
}

func TestSIGTERMDuringAPassEndsCleanly(t *testing.T) {
	t.Parallel()
	g := newGate(t, regressedCI())
	s := newSite(t, g.url, "--database-url", storetest.URL(t))
	g.allow(100)
	service, _ := s.serve()
	service.await(g.holding)
	service.signal(syscall.SIGTERM)
	service.want(0, "stopped")
	if strings.Contains(service.said(), "level=ERROR") {
		t.Errorf("it logged an error:\n%s", service.said())
	}
}
