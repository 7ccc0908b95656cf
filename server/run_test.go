package server_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func TestRunsAreNarrowed(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	for query, want := range map[string]int{
		"":                               13,
		"window=14d":                     12,
		"counted=true":                   10,
		"outcome=aborted":                1,
		"phase=infrastructure":           1,
		"unexplained=true":               1,
		"payload=" + w.bad:               5,
		"from_payload=" + w.good:         1,
		"signature=" + w.cause(w.badRun): 3,
		"role=flake&signature=" + w.cause(w.badRun): 0,
		"test=" + url.QueryEscape(watchedFlake):     1,
		"job=" + citest.MinorJob:                    4,
		"job=%25":                                   0,
		"release=4.1":                               0,
	} {
		if got := servertest.JSON[view.List[view.RunSummary]](w.Get("/api/v1/runs?" + query)).Items; len(got) != want {
			t.Errorf("?%s lists %d runs, want %d", query, len(got), want)
		}
	}
}

func TestCursorsVisitEachItemOnce(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	type list = view.List[struct {
		BuildID string `json:"build_id"`
		Tag, ID string
	}]
	for _, path := range []string{"/api/v1/runs", "/api/v1/signatures", "/api/v1/streams/" + watchedStream + "/payloads"} {
		whole := servertest.JSON[list](w.Get(path))
		paged := servertest.JSON[list](w.Get(path + "?limit=2"))
		for paged.NextCursor != nil {
			next := servertest.JSON[list](w.Get(web.URL(path, "limit", "2", "cursor", *paged.NextCursor)))
			paged = list{Items: append(paged.Items, next.Items...), NextCursor: next.NextCursor}
		}
		if diff := cmp.Diff(whole, paged); diff != "" || len(whole.Items) < 3 {
			t.Errorf("%s: %d items (-whole +paged):\n%s", path, len(whole.Items), diff)
		}
		w.Get(path+"?cursor=x").Want(http.StatusBadRequest, "cursor")
	}
}

func TestRunTableSortsAndDownloadsWhole(t *testing.T) {
	t.Parallel()
	c := citest.New()
	for i := range web.RunsPerPage + 2 {
		c.AddRun(citest.Run{Start: time.Date(2026, 6, 1, 0, i, 0, 0, time.UTC)})
	}
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	site.Get("/runs?runs.page=2").Want(http.StatusOK, "26–27 of 27 runs", "1 Jun 00:00")
	site.Get("/runs?runs.page=2&runs.sort=started").Want(http.StatusOK, "1 Jun 00:26")
	site.Get("/runs?runs.page=9").Want(http.StatusOK, "Previous")
	site.Get("/runs?runs.sort=id;").Want(http.StatusBadRequest, "cannot be sorted")
	site.Get("/runs?csv=nothing").Want(http.StatusNotFound, "no table")
	rows := strings.Split(strings.TrimSpace(site.Get("/runs?csv=runs&runs.page=2&runs.sort=started").Body), "\r\n")[1:]
	if len(rows) != 27 || !slices.IsSorted(rows) {
		t.Errorf("want all 27 runs, oldest first; got\n%s", strings.Join(rows, "\n"))
	}
}

func TestRunPageLeadsWithTheCause(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	page := w.Get(web.RunURL(w.badRun.Job, w.badRun.BuildID)).Want(http.StatusOK, "Prow", "Artifacts", "Sippy", w.good)
	rest := page.Text()
	for _, part := range []string{"Cause", watchedError, "effects", "console", "Timeline", "Logs"} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in\n%s", part, page.Text())
		}
	}
	w.Get(web.RunURL(w.flaky.Job, w.flaky.BuildID)).Want(http.StatusOK, "This run passed.", "Flakes", watchedFlake)
	w.Get(web.RunURL(w.unexplained.Job, w.unexplained.BuildID)).Want(http.StatusOK, "This failure is unexplained")
	w.Get(web.RunURL(w.presubmit.Job, w.presubmit.BuildID)).Want(http.StatusOK, "Unmerged code counts in no rate", "openshift/router#7")
	w.Get("/api/v1"+web.RunURL(w.presubmit.Job, w.presubmit.BuildID)).Want(http.StatusOK, `"payload":null`)
}

func TestRunPageSaysThatResultsAreMissing(t *testing.T) {
	t.Parallel()
	c := citest.New()
	run := c.AddRun(citest.Run{Outcome: ci.Failed, Files: map[string]string{
		"build-log.txt":               "Blocking test failures:\n\n\t* [sig-cli] a test whose file was lost\n",
		"artifacts/junit_monitor.xml": `<testsuite name="monitor"><testcase name="it watches"/></testsuite>`,
	}})
	page := servertest.Synced(t, servertest.Upstream{CI: c}).Get(web.RunURL(run.Job, run.BuildID))
	if text := page.Want(http.StatusOK, "some results are missing", "whose file was lost").Text(); strings.Contains(text, "0 failed") {
		t.Errorf("the page counts no failure above a failed test:\n%s", text)
	}
}

func TestAnUnknownRunCanBeIngestedFromTheBox(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	at := w.ci.AddRun(citest.Run{Payload: w.untested})
	w.Get(web.RunURL(at.Job, at.BuildID)).Want(http.StatusNotFound, "Ingest this run")
	w.PostForm("/go", url.Values{"text": {prow.RunURL(at)}}).Want(http.StatusOK, "not stored", "Ingest this run")
	if got := w.PostForm("/ingest", url.Values{"url": {prow.RunURL(at)}}).Want(http.StatusOK, "The run is stored.", "This run passed."); got.Path != web.RunURL(at.Job, at.BuildID) {
		t.Errorf("ended on %s", got.Path)
	}
	if again := w.Get("/"); strings.Contains(again.Text(), "The run is stored.") {
		t.Error("a notice was shown twice")
	}

	at.Path = "logs/" + at.Job + "/1"
	w.PostForm("/ingest", url.Values{"url": {prow.RunURL(at)}}).Want(http.StatusOK, "✕", "Ingest this run")
	w.Send(http.MethodPost, "/api/v1/runs", map[string]string{"url": prow.RunURL(at)}).Want(http.StatusNotFound)
}
