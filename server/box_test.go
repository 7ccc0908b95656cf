package server_test

import (
	"net/http"
	"net/url"
	"testing"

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
