package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

// An OpenShift route redirects http to https in this way.
func TestARedirectedWriteIsNotTakenForDone(t *testing.T) {
	t.Parallel()
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") }))
	defer target.Close()
	route := httptest.NewServer(http.RedirectHandler(target.URL, http.StatusFound))
	defer route.Close()
	sh := shell{t: t, env: map[string]string{"FLAKETRAIL_SERVER": route.URL}}
	sh.run("", "rules", "delete", "7").want(exitFailed, "", "redirects to "+target.URL)
	sh.run("", "bug", "link", "3f9c1a7be204", "OCPBUGS-1").want(exitFailed, "", "redirects to "+target.URL)
	sh.run("", "rules", "list").want(0, "", "There are no rules")
}
