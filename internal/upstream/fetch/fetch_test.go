package fetch

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const content = `{"name": "whole"}`

func whole(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) }

func status(code int, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(code)
	}
}

func cutShort(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "100")
	_, _ = io.WriteString(w, content[:5])
}

func zipped(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Encoding", "gzip")
	z := gzip.NewWriter(w)
	_, _ = io.WriteString(z, content)
	_ = z.Close()
}

// script serves one reply after another, and the last for ever.
func script(t *testing.T, replies ...http.HandlerFunc) (url string, tries *atomic.Int32) {
	tries = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		replies[min(int(tries.Add(1)), len(replies))-1](w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, tries
}

func getText(ctx context.Context, c *Client, url string) (string, error) {
	var text []byte
	err := c.Get(ctx, url, func(r io.Reader) error {
		text, _ = io.ReadAll(r) // a reader that swallows the error must not hide a broken transfer
		return nil
	})
	return string(text), err
}

func TestGet(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		replies []http.HandlerFunc
		tries   int32
		err     error
	}{
		"plain":            {[]http.HandlerFunc{whole}, 1, nil},
		"gzip":             {[]http.HandlerFunc{zipped}, 1, nil},
		"busy":             {[]http.HandlerFunc{status(408, ""), status(429, "0"), status(503, ""), whole}, 4, nil},
		"cut":              {[]http.HandlerFunc{cutShort, whole}, 2, nil},
		"hung up":          {[]http.HandlerFunc{func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, whole}, 2, nil},
		"always busy":      {[]http.HandlerFunc{status(500, "")}, 5, ci.ErrUnavailable},
		"always cut":       {[]http.HandlerFunc{cutShort}, 5, ci.ErrUnavailable},
		"back in an hour":  {[]http.HandlerFunc{status(429, "3600")}, 1, ci.ErrUnavailable},
		"closed to lists":  {[]http.HandlerFunc{status(401, "")}, 1, ci.ErrNoAccess},
		"closed to reads":  {[]http.HandlerFunc{status(403, "")}, 1, ci.ErrNoAccess},
		"missing":          {[]http.HandlerFunc{status(404, "")}, 1, ci.ErrNotFound},
		"refused outright": {[]http.HandlerFunc{status(400, "")}, 1, ci.ErrInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, tries := script(t, c.replies...)
			got, err := getText(t.Context(), New(Options{Attempts: 5, Backoff: time.Microsecond}), url)
			if !errors.Is(err, c.err) || tries.Load() != c.tries || (err == nil && got != content) {
				t.Errorf("got %q, %v after %d tries; want %v after %d", got, err, tries.Load(), c.err, c.tries)
			}
		})
	}
}

func TestGetGivesUpOnAStall(t *testing.T) {
	t.Parallel()
	silent := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	midway := func(w http.ResponseWriter, r *http.Request) {
		cutShort(w, r)
		w.(http.Flusher).Flush()
		silent(w, r)
	}
	for _, reply := range []http.HandlerFunc{silent, midway} {
		url, _ := script(t, reply)
		_, err := getText(t.Context(), New(Options{Attempts: 1, StallTimeout: 50 * time.Millisecond}), url)
		if !errors.Is(err, ci.ErrUnavailable) || !strings.Contains(err.Error(), "no data for 50ms") {
			t.Errorf("got %v, want a stall", err)
		}
	}
}

func TestGetDoesNotRetryTheReadersError(t *testing.T) {
	t.Parallel()
	url, tries := script(t, whole)
	if err := New(Options{}).Get(t.Context(), url, func(io.Reader) error { return io.ErrUnexpectedEOF }); !errors.Is(err, io.ErrUnexpectedEOF) || tries.Load() != 1 {
		t.Errorf("got %v after %d tries", err, tries.Load())
	}
}

func TestGetStopsWaitingWhenCancelled(t *testing.T) {
	t.Parallel()
	url, tries := script(t, status(429, "100"))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := getText(ctx, New(Options{Observe: func(Event) { cancel() }}), url)
	if !errors.Is(err, context.Canceled) || tries.Load() != 1 {
		t.Errorf("got %v after %d tries", err, tries.Load())
	}
}

func TestGetRefusesWhatIsNoWebAddress(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"", "127.0.0.1:9000", "gs://bucket/name"} {
		if _, err := getText(t.Context(), New(Options{}), address); !errors.Is(err, ci.ErrInvalid) {
			t.Errorf("%q: got %v", address, err)
		}
	}
}

func TestConnectionsAreBounded(t *testing.T) {
	t.Parallel()
	url, _ := script(t, whole)
	client := New(Options{Connections: 2})
	var reading atomic.Int32
	var all sync.WaitGroup
	for range 12 {
		all.Go(func() {
			err := client.Get(t.Context(), url, func(io.Reader) error {
				defer reading.Add(-1)
				if reading.Add(1) > 2 {
					return errors.New("more than two requests are in flight")
				}
				time.Sleep(2 * time.Millisecond)
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

func TestObserverSeesEveryTry(t *testing.T) {
	t.Parallel()
	url, _ := script(t, status(503, ""), cutShort, whole)
	var got []Event
	if _, err := getText(t.Context(), New(Options{Backoff: time.Microsecond, Observe: func(e Event) { got = append(got, e) }}), url); err != nil {
		t.Fatal(err)
	}
	want := []Event{{Status: 503, Failed: true}, {Status: 200, Bytes: 5, Retry: true, Failed: true}, {Status: 200, Bytes: int64(len(content)), Retry: true}}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Event{}, "Host", "Duration")); diff != "" {
		t.Error(diff)
	}
}

func TestJSON(t *testing.T) {
	t.Parallel()
	type named struct{ Name, Stale string }
	says := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, bytes.NewBufferString(text)) }
	}
	client, complete := New(Options{Backoff: time.Microsecond}), func(n *named) bool { return n.Name != "" }

	url, _ := script(t, says(""), says(`{"name": "wh`), says(`{"stale": "x"}`), whole)
	if got, err := JSON(t.Context(), client, url, complete); err != nil || got != (named{Name: "whole"}) {
		t.Errorf("got %+v, %v", got, err)
	}
	url, tries := script(t, says("<html>Log in</html>"))
	if _, err := JSON(t.Context(), client, url, complete); !errors.Is(err, ci.ErrUnavailable) || tries.Load() != 1 {
		t.Errorf("a login page gave %v after %d tries", err, tries.Load())
	}
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"60": time.Minute, "": 0, "-3": 0, "soon": 0,
		"Mon, 01 Jun 2026 12:00:30 GMT": 30 * time.Second, "Mon, 01 Jun 2026 11:00:00 GMT": 0,
	} {
		if got, _ := RetryAfter(header, now); got != want {
			t.Errorf("%q: got %s, want %s", header, got, want)
		}
	}
}
