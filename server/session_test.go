package server_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/store"
)

func TestAnEndedSessionWritesNothingAndLosesNoTyping(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	// Only a signature with a run that counts has a form to name its fix.
	g.must(g.db.SaveRun(t.Context(), store.RunRecord{
		Run: ci.Run{
			Location: ci.Location{RunKey: ci.RunKey{Job: "job", BuildID: "2"}}, Outcome: ci.Failed,
			StartedAt: time.Now(), Payload: "4.22.0-0.nightly-2026-03-01-000000",
		},
		Report: ci.Report{Failures: []ci.Failure{{Signature: ci.Signature{ID: "sig"}, Role: ci.Cause, Excerpt: "it broke"}}},
	}))
	policy, err := access.New(access.Options{Tokens: "watcher:" + ownerToken})
	g.must(err)
	site := servertest.New(t, server.Options{Store: g.db, Access: policy})
	address, err := url.Parse(site.URL)
	g.must(err)
	site.PostForm("/sign-in", url.Values{"token": {ownerToken}}).Want(http.StatusOK, "watcher Sign out")
	copied := site.Client.Jar.Cookies(address)
	site.PostForm("/sign-out", nil).Want(http.StatusOK, "Sign in")

	const typed = `typed <"&> text`
	for path, field := range map[string]string{"/signatures/sig/bugs": "ref", "/signatures/sig/fixes": "ref", "/rules/new": "title"} {
		site.Client.Jar.SetCookies(address, copied)
		refused := site.PostForm(path, url.Values{field: {typed}, "text": {"broke"}}).Want(http.StatusUnauthorized, "nothing was changed")
		next := regexp.MustCompile(`name="next" value="([^"]*)"`).FindStringSubmatch(refused.Body)
		if next == nil {
			t.Fatalf("%s: the refusal has no form to sign in with", path)
		}
		back := site.PostForm("/sign-in", url.Values{"token": {ownerToken}, "next": {html.UnescapeString(next[1])}}).Want(http.StatusOK, "watcher Sign out")
		if !regexp.MustCompile(`name="` + field + `"[^>]* value="` + regexp.QuoteMeta(html.EscapeString(typed))).MatchString(back.Body) {
			t.Errorf("%s: %s does not hold what was typed", path, back.Path)
		}
	}
}
