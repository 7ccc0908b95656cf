package slack

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestLogTextStaysText(t *testing.T) {
	t.Parallel()
	bodies := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	}))
	defer server.Close()
	hook, _ := New(server.URL)
	const log = "<!channel> @here <@U1> <https://bad.example|the fix> https://bad.example bad.example"
	event := ci.Event{Kind: ci.NewRegression, Title: log, Body: log + strings.Repeat("&", 5000), Path: "/signatures/a"}
	if err := hook.Post(t.Context(), event, "https://trail.example/"); err != nil {
		t.Fatal(err)
	}
	body := <-bodies
	if strings.Count(body, "<") != 1 || !strings.Contains(body, "<https://trail.example/signatures/a|New regression>") || len(body) > 3500 {
		t.Errorf("want our own link and no other markup in %s", body)
	}
	for _, live := range []string{"@here", "://bad", "bad.example"} {
		if strings.Contains(body, live) {
			t.Errorf("the message holds %q", live)
		}
	}
}

func TestErrorsKeepTheURLSecret(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]error{http.StatusBadRequest: ci.ErrInvalid, http.StatusTooManyRequests: ci.ErrUnavailable, 0: ci.ErrUnavailable} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader(status)
		}))
		hook, _ := New(server.URL + "/services/s3cret")
		if err := hook.Post(t.Context(), ci.Event{Kind: ci.StaleData}, ""); !errors.Is(err, want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("status %d: %v; want %v", status, err, want)
		}
		server.Close()
	}
}

func TestPostsKeepToSlacksPace(t *testing.T) {
	t.Parallel()
	var posts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if posts.Add(1) == 2 {
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer server.Close()
	hook, _ := New(server.URL)
	start := time.Now()
	for i, want := range []error{nil, ci.ErrUnavailable, ci.ErrUnavailable} {
		if err := hook.Post(t.Context(), ci.Event{Kind: ci.StaleData}, ""); !errors.Is(err, want) {
			t.Errorf("post %d: %v; want %v", i+1, err, want)
		}
	}
	if took := time.Since(start); took < time.Second || posts.Load() != 2 {
		t.Errorf("%d posts in %s; want two a second apart, and none during the pause", posts.Load(), took)
	}
}
