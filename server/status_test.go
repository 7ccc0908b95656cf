package server_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web"
)

func TestAnEmptyDatabaseSaysWhatIsHappening(t *testing.T) {
	t.Parallel()
	site := servertest.New(t, server.Options{})
	site.Get("/").Want(http.StatusOK, "Not synced yet", "No sync has ended yet", "flaketrail demo")
	servertest.WantNoDeadLinks(site.Crawl(1, "/"))
	site.Get("/api/v1/runs").Want(http.StatusOK, `{"items":[],"next_cursor":null}`)

	servertest.Synced(t, servertest.Upstream{CI: citest.New()}).Get("/").Want(http.StatusOK, "found no runs", "--jobs")
}

func TestAnUnreachableUpstreamIsSaidOnEveryPage(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	const warning = "The last sync could not read"
	w.ci.SetTrouble(citest.Trouble{Down: http.StatusBadGateway})
	w.Sync()
	w.Get("/").Want(http.StatusOK, warning, watchedStream)
	w.Get("/runs").Want(http.StatusOK, warning)
	w.Get("/status").Want(http.StatusOK, "✕ failed", "Unexplained 1")

	w.ci.SetTrouble(citest.Trouble{})
	w.Sync()
	if strings.Contains(w.Get("/").Text(), warning) {
		t.Error("the warning outlasts the trouble")
	}
}

func TestARunThatWasSetAsideCanBeRetried(t *testing.T) {
	t.Parallel()
	site := servertest.Synced(t, servertest.Upstream{CI: citest.New()})
	at := ci.Location{RunKey: ci.RunKey{Job: citest.MicroJob, BuildID: "7"}, Bucket: citest.Bucket, Path: "logs/" + citest.MicroJob + "/7"}
	if _, err := site.Store.QueueNew(t.Context(), []ci.Location{at}, func(context.Context, pgx.Tx, []ci.Location) error { return nil }); err != nil {
		t.Fatal(err)
	}
	site.Get("/").Want(http.StatusOK, "A sync has found 1 run")
	if err := site.Store.RecordSetback(t.Context(), store.Setback{Run: at.RunKey, Err: errors.New("the reply stalled"), SetAside: true}); err != nil {
		t.Fatal(err)
	}
	site.Get("/status").Want(http.StatusOK, "Set aside 1", "the reply stalled", "Retry")
	site.PostForm(web.RunURL(at.Job, at.BuildID)+"/retry", nil).Want(http.StatusOK, "Run 7 is queued again.", "Set aside 0", "Waiting to be read 1")
	site.Do(http.MethodPost, "/api/v1"+web.RunURL(at.Job, "8")+"/retry", nil).Want(http.StatusNotFound, "not on the backlog")
}

func TestOnlyTheDemoIsLabelledSimulated(t *testing.T) {
	t.Parallel()
	for _, simulated := range []bool{true, false} {
		page := servertest.New(t, server.Options{Simulated: simulated}).Get("/runs")
		if strings.Contains(page.Text(), "Simulated data") != simulated {
			t.Errorf("with Simulated %t the page reads %s", simulated, page.Text())
		}
	}
}
