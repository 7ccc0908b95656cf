package server_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/server/internal/problem"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web"
)

func TestErrorsHaveOneShape(t *testing.T) {
	t.Parallel()
	site := servertest.New(t, server.Options{})
	for _, c := range []struct {
		reply  servertest.Reply
		status int
		detail string
	}{
		{site.Get("/api/v1/nothing"), http.StatusNotFound, "nothing at"},
		{site.Get("/api/v1/signatures/abc"), http.StatusNotFound, "abc"},
		{site.Get("/api/v1/runs?window=soon"), http.StatusBadRequest, "soon"},
		{site.Get("/api/v1/runs?job=%00"), http.StatusBadRequest, "NUL"},
		{site.Get("/api/v1/runs?job=%zz"), http.StatusBadRequest, "escape"},
		{site.Get("/api/v1/runs?limit=501"), http.StatusUnprocessableEntity, "limit"},
		{site.Get("/api/v1/runs?outcome=great"), http.StatusUnprocessableEntity, "outcome"},
		{site.Do(http.MethodDelete, "/api/v1/runs", nil), http.StatusMethodNotAllowed, "DELETE"},
		{site.Do(http.MethodPost, "/api/v1/runs", strings.NewReader("{"), "Content-Type", "application/json"), http.StatusBadRequest, "JSON"},
		{site.Do(http.MethodPost, "/api/v1/runs", nil, "Origin", "https://elsewhere.example"), http.StatusForbidden, ""},
		{site.Send(http.MethodPost, "/api/v1/runs", map[string]string{"url": "x"}), http.StatusServiceUnavailable, "no ingester"},
	} {
		var p problem.Problem
		err := json.Unmarshal([]byte(c.reply.Body), &p)
		if err != nil || c.reply.Status != c.status || p.Status != c.status || p.Title != http.StatusText(c.status) ||
			!strings.Contains(p.Detail, c.detail) || c.reply.Header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s: want %d with %q in its detail, got %d %s", c.reply.Path, c.status, c.detail, c.reply.Status, c.reply.Body)
		}
	}
}

func TestUnknownThingsGetAHelpful404(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	w.Get("/streams/4.99").Want(http.StatusNotFound, `No stream is named "4.99".`, "See the streams")
	w.Get("/jobs/nothing").Want(http.StatusNotFound, "See the jobs")
	w.Get("/rules/99").Want(http.StatusNotFound, "See the rules")
	w.Get("/streams/"+w.bad).Want(http.StatusNotFound, "Open the payload "+w.bad)
	w.Get(web.PayloadURL(watchedStream+"-2026-06-11-200000")).Want(http.StatusNotFound, w.mixed, w.bad)
	w.Get("/runs?outcome=great").Want(http.StatusBadRequest, "must be one of success", "without its parameters")
	if got := w.Get("/streams/?window=7d").Want(http.StatusOK); got.Path != "/streams?window=7d" {
		t.Errorf("a final slash led to %s", got.Path)
	}
}

func TestPagesOutliveTheDatabase(t *testing.T) {
	t.Parallel()
	site := servertest.New(t, server.Options{Logger: slog.New(slog.DiscardHandler)})
	site.Get("/readyz").Want(http.StatusOK)
	site.Store.Close()
	site.Get("/healthz").Want(http.StatusOK)
	site.Get("/readyz").Want(http.StatusServiceUnavailable)
	if page := site.Get("/runs").Want(http.StatusInternalServerError, "Database unreachable"); strings.Contains(page.Body, "closed pool") {
		t.Error("the page shows an internal error")
	}
}

func TestSigningInAndOut(t *testing.T) {
	t.Parallel()
	const token = "a-token-made-up-for-this-test"
	policy, err := access.New(access.Options{Tokens: "watcher:" + token})
	if err != nil {
		t.Fatal(err)
	}
	site := servertest.New(t, server.Options{Access: policy})
	site.Client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		if !strings.HasPrefix(r.URL.String(), site.URL+"/") {
			t.Errorf("sent on to %s", r.URL)
			return http.ErrUseLastResponse
		}
		return nil
	}
	site.PostForm("/ingest", nil).Want(http.StatusUnauthorized, "Sign in")
	site.PostForm("/sign-in", url.Values{"token": {"wrong"}, "next": {"/runs"}}).Want(http.StatusOK, "✕", "enter a token")
	for next, want := range map[string]string{
		"/runs?window=7d": "/runs?window=7d", "": "/", "//elsewhere.example": "/", `/\elsewhere.example`: "/",
		"https://elsewhere.example": "/", "/\t/elsewhere.example": "/", `/a/../\elsewhere.example`: "/",
	} {
		if got := site.PostForm("/sign-in", url.Values{"token": {token}, "next": {next}}).Want(http.StatusOK, "watcher Sign out"); got.Path != want {
			t.Errorf("next %q led to %s, want %s", next, got.Path, want)
		}
	}
	site.PostForm("/sign-out", nil).Want(http.StatusOK, "Sign in")
}
