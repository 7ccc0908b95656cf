package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

func TestContrastOnTheSignaturePage(t *testing.T) {
	t.Parallel()
	site := servertest.New(t, server.Options{})
	var saved int
	save := func(job, cause string, journal ...string) {
		saved++
		record := store.RunRecord{Job: ci.Job{Family: strings.TrimSuffix(job, "-renamed")}, Sample: cause == ""}
		record.Run = ci.Run{
			Location: ci.Location{RunKey: ci.RunKey{Job: job, BuildID: fmt.Sprint(saved)}},
			Outcome:  ci.Success, StartedAt: time.Date(2026, 5, 14, saved, 0, 0, 0, time.UTC),
		}
		if cause != "" {
			record.Run.Outcome = ci.Failed
			record.Report.Failures = []ci.Failure{{Signature: ci.Signature{ID: cause, Title: cause}, Role: ci.Cause, Phase: ci.PhaseUpgrade, Excerpt: cause}}
		}
		if journal != nil {
			record.Report.Logs = []ci.Log{{Kind: ci.Journal, Artifact: "nodes/a/journal", Text: strings.Join(journal, "\n")}}
		}
		if err := site.Store.SaveRun(t.Context(), record); err != nil {
			t.Fatal(err)
		}
	}
	const usual, telling = "error: a probe was slow", "warning: port <b> is not valid"
	save("upgrade", "", usual)
	save("unrelated", "", telling)
	save("upgrade-renamed", "timeout", usual, telling)
	save("upgrade-renamed", "timeout", usual, telling)
	save("upgrade-renamed", "timeout")
	save("upgrade-renamed", "bare")
	save("never-passes", "alone", telling)

	journals := servertest.JSON[view.SignaturePage](site.Get("/api/v1/signatures/timeout")).Contrast[0]
	if len(journals.Lines) != 1 || journals.Lines[0].Evidence.Excerpt != telling || journals.Lines[0].Evidence.BuildID != "4" ||
		len(journals.Missing) != 1 || journals.Missing[0].BuildID != "5" {
		t.Errorf("got %+v", journals)
	}
	site.Get("/signatures/timeout").Want(http.StatusOK, telling, "In 2 of 2 failed runs, and 0 of 1 passing run", "could be read in 1 failed run")
	site.Get("/signatures/bare").Want(http.StatusOK, "No journal was gathered in the 1 failed run looked at")
	site.Get("/signatures/alone").Want(http.StatusOK, "No sampled passing run of these jobs has a journal")
}
