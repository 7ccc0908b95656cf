package server_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

func TestClassifyKnowsStoredSignatures(t *testing.T) {
	t.Parallel()
	site := servertest.New(t, server.Options{})
	const stored = "clusteroperator/dns is degraded because the zone on master-0 is gone"
	sig := signature.Of("", stored)
	for day := 1; day <= 2; day++ {
		var record store.RunRecord
		record.Run = ci.Run{
			Location: ci.Location{RunKey: ci.RunKey{Job: "upgrade", BuildID: fmt.Sprint(day)}},
			Outcome:  ci.Failed, StartedAt: time.Date(2026, 5, day, 0, 0, 0, 0, time.UTC),
		}
		record.Report.Failures = []ci.Failure{{Signature: sig, Role: ci.Cause, Phase: ci.PhaseUpgrade, Excerpt: stored}}
		if err := site.Store.SaveRun(t.Context(), record); err != nil {
			t.Fatal(err)
		}
	}
	bug, _ := bugref.FromKey("OCPBUGS-7")
	if _, err := site.Store.LinkBug(t.Context(), store.BugLink{SignatureID: sig.ID, Bug: bug, Actor: "test"}); err != nil {
		t.Fatal(err)
	}

	const text = "level=error msg=Cluster operator dns Degraded is True with Zone: the zone on worker-7 is gone\n" +
		"error: no <b>mirror</b> holds the release\nSeen in 4.19.0-0.ci-2026-05-01-000000."
	classify := func() []view.PastedSignature {
		return servertest.JSON[view.Classification](site.Send(http.MethodPost, "/api/v1/classify", view.Paste{Text: text})).Signatures
	}
	got := classify()
	if len(got) != 2 || got[0].ID != sig.ID || got[0].History == nil || got[1].History != nil || got[1].Bugs == nil {
		t.Fatalf("got %+v", got)
	}
	if h := got[0].History; h.Runs != 2 || h.Led != 2 || h.FirstSeen.Day() != 1 || h.LastSeen.Day() != 2 || len(got[0].Bugs) != 1 {
		t.Errorf("got %+v and bugs %+v", h, got[0].Bugs)
	}
	site.PostForm("/go", url.Values{"text": {text}}).Want(http.StatusOK,
		"leading cause", sig.Title, "2 runs in the newest 30 days", "OCPBUGS-7", "no <b>mirror</b> holds", "No stored run has this signature", "Payload")

	merging := rule.Rule{Title: "the zone and its mirror", Text: "the zone on|holds the release"}
	if _, err := site.Store.SaveRule(t.Context(), 0, merging, "test"); err != nil {
		t.Fatal(err)
	}
	if got = classify(); len(got) != 1 || got[0].ID != merging.Signature().ID || got[0].Count != 2 || got[0].History == nil || len(got[0].Bugs) != 1 {
		t.Errorf("with a rule, got %+v", got)
	}
}

func TestClassifyTakesFilesAndRefusesClearly(t *testing.T) {
	t.Parallel()
	site := servertest.New(t, server.Options{})
	upload := func(content []byte) servertest.Reply {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		file, err := form.CreateFormFile("file", "log.gz")
		if err == nil {
			_, err = file.Write(content)
		}
		if err != nil || form.WriteField("text", "") != nil || form.Close() != nil {
			t.Fatal(err)
		}
		return site.Do(http.MethodPost, "/classify", &body, "Content-Type", form.FormDataContentType(), "Origin", site.URL)
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	if _, err := io.WriteString(zipper, "error: no mirror holds the release"); err != nil || zipper.Close() != nil {
		t.Fatal(err)
	}
	site.Get("/classify").Want(http.StatusOK, "Nothing is stored")
	upload(zipped.Bytes()).Want(http.StatusOK, "no mirror holds the release")
	upload([]byte("\x89PNG")).Want(http.StatusBadRequest, `"log.gz": this is a PNG image, not text`)
	site.PostForm("/classify", url.Values{"text": {" "}}).Want(http.StatusBadRequest, "nothing to classify")
	site.PostForm("/classify", url.Values{"text": {"It failed again."}}).Want(http.StatusOK, "No error from a program was found")
	site.Send(http.MethodPost, "/api/v1/classify", view.Paste{Attachments: []string{"\x00\x01\x02\x03"}}).Want(http.StatusBadRequest, "attachment 1: this is binary data")

	long := view.Paste{Text: strings.Repeat(strings.Repeat("well ", 100)+"\n", 3000) + "error: no mirror holds the release"}
	site.Send(http.MethodPost, "/api/v1/classify", long).Want(http.StatusOK, "no mirror holds the release")
}

func TestClassifyRecognisesAStoredRunsLog(t *testing.T) {
	t.Parallel()
	site := servertest.New(t, server.Options{})
	logOf := func(target string) string {
		return "INFO[2026-05-01T01:00:00Z] Running step " + target + "-test.\nFailing tests:\n\n[sig-network] zones resolve\n\n" +
			"INFO[2026-05-01T02:00:00Z] Step " + target + "-test failed after 1h.\nINFO[2026-05-01T02:00:01Z] Reporting job state 'failed'\n"
	}
	// Both runs end in the same second, and only their JUnit files hold the errors.
	for i, target := range []string{"aws", "gcp"} {
		excerpt := "the zone has no resolver on " + target
		test := ci.TestKey{Suite: "openshift-tests", Name: "[sig-network] zones resolve"}
		var record store.RunRecord
		record.Run = ci.Run{
			Location: ci.Location{RunKey: ci.RunKey{Job: "upgrade-" + target, BuildID: fmt.Sprint(i + 1)}},
			Outcome:  ci.Failed, StartedAt: time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC),
		}
		record.Report = ci.Report{
			Failures: []ci.Failure{{Signature: signature.Of("", excerpt), Role: ci.Cause, Phase: ci.PhaseUpgrade, Test: test, Excerpt: excerpt}},
			Tests:    &ci.TestResults{Failed: []ci.TestKey{test}},
			Logs:     []ci.Log{{Kind: ci.BuildLog, Artifact: "build-log.txt", Text: logOf(target)}},
		}
		if err := site.Store.SaveRun(t.Context(), record); err != nil {
			t.Fatal(err)
		}
	}
	classify := func(text string) view.Classification {
		return servertest.JSON[view.Classification](site.Send(http.MethodPost, "/api/v1/classify", view.Paste{Text: text}))
	}
	got := classify(strings.ReplaceAll(logOf("gcp"), "\n", "\r\n"))
	if len(got.StoredRuns) != 1 || got.StoredRuns[0].BuildID != "2" || got.Signatures[0].Title != "the zone has no resolver on gcp" || got.Signatures[0].History == nil {
		t.Errorf("for a stored run, got %+v", got)
	}
	site.PostForm("/classify", url.Values{"text": {logOf("aws")}}).Want(http.StatusOK, "This is the log of the stored run", "no resolver on aws")

	if got = classify(logOf("azure")); len(got.StoredRuns) != 0 || view.Value(got.Signatures[0].TestRuns) != 2 {
		t.Errorf("for another run, got %+v", got)
	}
	site.PostForm("/classify", url.Values{"text": {logOf("azure")}}).Want(http.StatusOK, "Its test failed or flaked in 2 runs")
}
