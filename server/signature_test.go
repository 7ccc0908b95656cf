package server_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func TestSignatureCountsOnlyRunsThatCouldHaveShownIt(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	path := web.SignatureURL(w.cause(w.badRun))
	s := servertest.JSON[view.SignaturePage](w.Get("/api/v1" + path + "?window=14d"))
	got := view.Map(s.Streams[0].Payloads, func(p view.PayloadShare) string { return fmt.Sprintf("%d/%d", p.Failures, p.Runs) })
	// Left out are the runs that died earlier, the aborted one, the aggregator and the presubmit.
	if diff := cmp.Diff([]string{"0/0", "2/3", "0/1", "0/2"}, got); diff != "" {
		t.Errorf("rate per payload (-want +got):\n%s", diff)
	}
	if s.Runs != 3 || s.Total.Failures != 2 || len(s.Jobs) != 2 || s.CleanJobs != 1 {
		t.Errorf("%d runs, %d counted, in %d jobs and not in %d; want 3, 2, 2 and 1", s.Runs, s.Total.Failures, len(s.Jobs), s.CleanJobs)
	}
	w.Get(path).Want(http.StatusOK, watchedError, "Seen with", "console")
}

func TestAnOldSignatureOpensWhereItWasSeen(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	path := web.SignatureURL(w.cause(w.oldRun))
	w.Get(path).Want(http.StatusOK, "Runs that show it 1 in 2026-04-25 to 2026-05-25")
	w.Get(path+"?window=7d").Want(http.StatusOK, "No run shows it in the 7 days to 12 Jun 2026")
}

func TestSignaturesAreListedByRole(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	list := func(query string) []view.SignatureSummary {
		return servertest.JSON[view.SignatureList](w.Get("/api/v1/signatures?" + query)).Items
	}
	causes := list("role=cause&window=14d")
	if len(causes) != 3 || causes[0].ID != w.cause(w.badRun) || causes[0].Led != 3 {
		t.Fatalf("want three causes, the ingress fault first with 3 runs; got %+v", causes)
	}
	if diff := cmp.Diff([]int{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3}, causes[0].Trend); diff != "" {
		t.Errorf("trend (-want +got):\n%s", diff)
	}
	if flakes := list("role=flake"); len(flakes) != 1 || flakes[0].Led != 0 {
		t.Errorf("want one flake that led nothing, got %+v", flakes)
	}
	if found := list("role=cause&title=DNS"); len(found) != 1 || found[0].ID != w.cause(w.oldRun) {
		t.Errorf("want the dns fault by its title, got %+v", found)
	}
}
