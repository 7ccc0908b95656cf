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

func TestPayloadRates(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	for query, want := range map[string][]string{ // newest first
		"":                                {"0/0", "3/4", "2/3", "0/2", "1/1"},
		"window=14d":                      {"0/0", "3/4", "2/3", "0/2"},
		"window=2026-06-10..2026-06-11":   {"2/3", "0/2"},
		"window=14d&infrastructure=out":   {"0/0", "3/4", "1/2", "0/2"},
		"window=14d&topology=single":      {"0/0", "1/1", "1/1", "0/1"},
		"window=14d&job=upgrade-from":     {"0/0", "1/2", "1/1", "0/0"},
		"window=14d&job=no-such-job-name": {"0/0", "0/0", "0/0", "0/0"},
	} {
		list := servertest.JSON[view.List[view.PayloadRate]](w.Get("/api/v1/streams/" + watchedStream + "/payloads?" + query))
		got := view.Map(list.Items, func(p view.PayloadRate) string { return fmt.Sprintf("%d/%d", p.Failures, p.Runs) })
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("?%s (-want +got):\n%s", query, diff)
		}
	}

	page := servertest.JSON[view.StreamPage](w.Get("/api/v1/streams/" + watchedStream))
	if untested := page.Payloads[0]; untested.Rate.Rate != nil {
		t.Errorf("a payload without runs has the rate %v, want none", *untested.Rate.Rate)
	}
	if got, want := page.Payloads[1].FailedIn, (view.FailedIn{Install: 1, Upgrade: 2}); got != want {
		t.Errorf("failed in %+v, want %+v", got, want)
	}
	// The run that died in install could not have shown the fault of the upgrade.
	if top := page.Causes[0]; top.ID != w.cause(w.badRun) || top.Cells[1] != (view.HeatCell{Runs: 3, Failures: 2}) {
		t.Errorf("commonest cause %+v, want the ingress fault in 2 of 3 runs", top)
	}
	if got := page.Unexplained[2].Failures; got != 1 {
		t.Errorf("%d unexplained runs on %s, want 1", got, w.mixed)
	}
}

func TestComparingTwoPayloads(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	c := servertest.JSON[view.Comparison](w.Get(web.URL("/api/v1/comparison", "good", w.good, "bad", w.bad)))
	got := []string{fmt.Sprint(c.Good.Failures, c.Good.Runs, c.Bad.Failures, c.Bad.Runs), c.Causes[0].ID}
	// The two runs of the minor upgrade are left out, since the good payload has none.
	if diff := cmp.Diff([]string{"0 2 2 2", w.cause(w.badRun)}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	w.Get(web.URL("/bisect", "stream", watchedStream, "good", w.good, "bad", w.bad)).Want(http.StatusOK, "The two payloads compared", "0 of 2 1 of 1")
	w.Get(web.URL("/api/v1/comparison", "good", w.good, "bad", w.good)).Want(http.StatusBadRequest, "two different")
	w.Get(web.URL("/api/v1/comparison", "good", "4.1.0", "bad", w.bad)).Want(http.StatusNotFound, "4.1.0")
}
