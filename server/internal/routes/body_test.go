package routes

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestLargeRequestsTakeTurns(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		var refusal error
		echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/slow" {
				<-release
			}
			_, _ = io.Copy(w, r.Body)
		})
		handler := boundBodies(time.Minute, func(_ http.ResponseWriter, _ *http.Request, err error) { refusal = err })(echo)
		served := func(path, body string) bool {
			reply := httptest.NewRecorder()
			handler.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, strings.NewReader(body)))
			return reply.Body.String() == body
		}

		large := strings.Repeat("x", smallBody+1)
		go served("/slow", large)
		synctest.Wait()
		if !served("/", "text=small") {
			t.Errorf("a small request was refused: %v", refusal)
		}
		for name, body := range map[string]string{"large": large, "gzipped": "--\r\n\x1f\x8b", "escaped gzip": "text=%1F%8B"} {
			if refusal = nil; served("/", body) || !errors.Is(refusal, ci.ErrUnavailable) {
				t.Errorf("a %s request beside a large one got %v", name, refusal)
			}
		}
		time.AfterFunc(time.Second, func() { close(release) })
		if !served("/", large) {
			t.Errorf("a large request did not get its turn: %v", refusal)
		}

		oversized := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", http.NoBody)
		oversized.ContentLength = maxBody + 1
		handler.ServeHTTP(httptest.NewRecorder(), oversized)
		if _, ok := errors.AsType[*http.MaxBytesError](refusal); !ok {
			t.Errorf("an oversized request got %v", refusal)
		}
	})
}
