package server_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func TestTheBoxGoesToTheRightPlace(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	run, payload := web.RunURL(w.badRun.Job, w.badRun.BuildID), web.PayloadURL(w.bad)
	unknown := prow.PeriodicRun(prow.DefaultBucket, ci.RunKey{Job: citest.MicroJob, BuildID: "123456789"})
	for _, c := range []struct{ text, want string }{
		{prow.RunURL(w.badRun), run},
		{" <" + prow.ArtifactURL(w.badRun, "build-log.txt") + ">\r\n", run},
		{"#" + w.badRun.BuildID, run},
		{w.bad, payload},
		{"`" + w.bad + "`.", payload},
		{web.ShortTag(w.bad), payload},
		{"registry.example/ocp/release:" + w.bad, payload},
		{"https://releases.example/releasestream/" + watchedStream + "/release/" + w.bad + "?from=" + w.good, payload},
		{"https://github.com/openshift/router/pull/7", payload},
		{"https://github.com/openshift/router/pull/7/", payload},
		{"https://github.com/openshift/router/pull/7/files?w=1", payload},
		{"github.com/OpenShift/router/pull/7#issuecomment-55", payload},
		{"openshift/router#7", payload},
		{"https://github.com/openshift/router/issues/7", web.BugURL("openshift/router#7")},
		{"4.22 nightly " + web.ShortTag(w.bad), payload},
		{prow.SippyRunURL(w.badRun.RunKey) + "?filter=x", run},
		{"https://sippy.example/sippy-ng/job_runs/" + w.badRun.BuildID + "/intervals", run},
		{"https://sippy.example/sippy-ng/job_runs/" + w.presubmit.BuildID + "/" + w.presubmit.Job + "/openshift_router/7/intervals", web.RunURL(w.presubmit.Job, w.presubmit.BuildID)},
		{prow.SippyRunURL(unknown.RunKey), web.URL("/ingest", "url", prow.RunURL(unknown))},
		{prow.JobHistoryURL(w.badRun) + "?buildId=1", web.JobURL(w.badRun.Job)},
		{prow.JobHistoryURL(w.presubmit), web.JobURL(w.presubmit.Job)},
		{"openshift-tests-upgrade." + watchedFlake, web.TestURL(watchedFlake)},
		{"Cluster upgrade: " + watchedFlake, web.TestURL(watchedFlake)},
		{"4.22.0-0.nightly-2020-01-01-000000", web.PayloadURL("4.22.0-0.nightly-2020-01-01-000000")},
		{watchedStream, web.StreamURL(watchedStream)},
		{w.cause(w.badRun), web.SignatureURL(w.cause(w.badRun))},
		{citest.MicroJob, web.JobURL(citest.MicroJob)},
		{web.ShortJob(citest.MicroJob), web.JobURL(citest.MicroJob)},
		{"ocpbugs-123", web.BugURL("OCPBUGS-123")},
		{"Bug 1706632", web.BugURL("BZ-1706632")},
		{"openshift/router#12", web.BugURL("openshift/router#12")},
		{watchedFlake, web.TestURL(watchedFlake)},
		{"Gateways should answer throughout", web.TestURL(watchedFlake)},
		{"[sig-network]", web.TestURL("[sig-network]")},
		{"[sig-node] no such test", web.SearchURL("[sig-node] no such test")},
		{"I0612 08:01:02.000000 1 sync.go:12] Caches are synced", web.SearchURL("I0612 08:01:02.000000 1 sync.go:12] Caches are synced")},
		{"unknown authority", web.SearchURL("unknown authority")},
		{"upgrade", web.SearchURL("upgrade")},
		{"503", web.SearchURL("503")},
		{"10.0.12.7", web.SearchURL("10.0.12.7")},
		{"ip-10", web.SearchURL("ip-10")},
		{`dial tcp .*:6443`, web.SearchURL(`dial tcp .*:6443`)},
		{`(unclosed`, web.SearchURL(`(unclosed`)},
		{"E0612 08:01:02.000000 1 sync.go:12] " + watchedError, "/classify"},
		{"one line\nand another", "/classify"},
	} {
		if got := servertest.JSON[view.Destination](w.Get(web.URL("/api/v1/go", "text", c.text))); got.Path != c.want {
			t.Errorf("%q leads to %s, want %s", c.text, got.Path, c.want)
		}
	}

	if got := w.PostForm("/go", url.Values{"text": {watchedStream}}); got.Path != web.StreamURL(watchedStream) {
		t.Errorf("the form led to %s", got.Path)
	}
	w.Get(web.URL("/go", "text", "E0612 08:01:02.000000 1 sync.go:12] "+watchedError)).Want(http.StatusOK, "unknown authority", "Search for this line")
	log := "starting\r\nerror: " + watchedError + "\r\n"
	w.PostForm("/go", url.Values{"text": {log}}).Want(http.StatusOK, "unknown authority")
	w.PostForm("/go", url.Values{"text": {" "}}).Want(http.StatusBadRequest, "The box is empty.")
	w.PostForm("/go", url.Values{"text": {"a\x00b\xff"}}).Want(http.StatusBadRequest)
}

func TestTheBoxSaysThatNoPayloadHoldsAPullRequest(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	for _, text := range []string{"openshift/router#12", "https://github.com/openshift/router/pull/12/files"} {
		w.Get(web.URL("/go", "text", text)).Want(http.StatusOK, "No stored payload holds a pull request")
	}
	w.Get(web.BugURL("openshift/router#7")).Want(http.StatusOK, "This pull request came with", w.bad)
	w.Get(web.URL("/go", "text", "https://sippy.example/sippy-ng/job_runs/123456789/intervals")).Want(http.StatusNotFound, "123456789 is not stored")
}

func TestEveryFieldTakesAShortTag(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	fixes := "/api/v1" + web.SignatureURL(w.cause(w.badRun)) + "/fixes"
	routes := func(good, bad string) []string {
		return []string{
			"/api/v1" + web.PayloadURL(bad),
			web.URL("/api/v1/runs", "payload", bad, "from_payload", good),
			web.URL("/api/v1/runs", "first_payload", good, "last_payload", bad),
			web.URL("/api/v1/comparison", "good", good, "bad", bad),
			web.URL("/api/v1/bisect", "stream", watchedStream, "good", good, "bad", bad),
			web.URL("/api/v1/bisect", "signature", w.cause(w.badRun), "from", good, "to", bad),
		}
	}
	for _, prefix := range []string{"", "4.22 nightly "} {
		good, bad := prefix+web.ShortTag(w.good), prefix+web.ShortTag(w.bad)
		for i, whole := range routes(w.good, w.bad) {
			if short := routes(good, bad)[i]; w.Get(short).Want(http.StatusOK).Body != w.Get(whole).Body {
				t.Errorf("%s and %s differ", short, whole)
			}
		}
		w.Get(web.URL("/bisect", "stream", watchedStream, "good", good, "bad", bad)).Want(http.StatusOK, w.good, w.bad)
		w.Send(http.MethodPost, fixes, map[string]string{"ref": bad}).Want(http.StatusOK, "Named "+w.bad)
		w.Do(http.MethodDelete, web.URL(fixes, "ref", bad), nil).Want(http.StatusOK, w.bad+" is no longer")
	}
	w.Get("/api/v1/runs?payload=01-01-000000").Want(http.StatusNotFound, "no stored payload")

	twin := strings.Replace(w.bad, "nightly", "ci", 1)
	w.ci.AddPayload(citest.Payload{Tag: twin})
	w.ci.AddRun(citest.Run{Payload: twin})
	w.Sync()
	w.Get(web.URL("/go", "text", web.ShortTag(w.bad))).Want(http.StatusBadRequest, twin+" or "+w.bad)
	w.Get(web.URL("/go", "text", "4.22 ci "+web.ShortTag(w.bad))).Want(http.StatusOK, twin)
	w.Get(web.URL("/api/v1/comparison", "good", w.good, "bad", web.ShortTag(w.bad))).Want(http.StatusOK, w.bad)
}
