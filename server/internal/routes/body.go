package routes

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	// maxBody leaves room for the largest paste once a form has encoded it.
	maxBody = 64 << 20
	// smallBody is the size from which a request has to wait for its turn.
	smallBody = 256 << 10
	// turnPatience is how long it waits before it is refused.
	turnPatience = 30 * time.Second
)

// boundBodies limits the size of a request, and serves large ones one at a time:
// classifying a paste takes several times its size in memory.
func boundBodies(patience time.Duration, fail func(http.ResponseWriter, *http.Request, error)) func(http.Handler) http.Handler {
	turn := make(chan struct{}, 1)
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.ContentLength > maxBody {
				if r.Header.Get("Expect") == "" {
					drain(r.Body)
				}
				fail(w, r, &http.MaxBytesError{Limit: maxBody})
				return
			}
			head, err := io.ReadAll(io.LimitReader(r.Body, smallBody))
			if err != nil {
				fail(w, r, ci.Errorf(ci.ErrInvalid, "the request could not be read: %w", err))
				return
			}
			r.Body = http.MaxBytesReader(w, io.NopCloser(io.MultiReader(bytes.NewReader(head), r.Body)), maxBody)
			if mayBeLarge(head) {
				if err := take(r.Context(), turn, patience); err != nil {
					drain(r.Body)
					w.Header().Set("Retry-After", "10")
					fail(w, r, err)
					return
				}
				defer func() { <-turn }()
			}
			next.ServeHTTP(w, r)
		})
	}
}

// drain lets a refusal reach a client that reads nothing until it has sent all.
func drain(body io.Reader) { _, _ = io.CopyN(io.Discard, body, 4*maxBody) }

// mayBeLarge also holds for a small form with gzip in it, which can unpack to the largest paste.
func mayBeLarge(head []byte) bool {
	return len(head) == smallBody || bytes.Contains(head, []byte("\x1f")) || bytes.Contains(head, []byte("%1F")) || bytes.Contains(head, []byte("%1f"))
}

func take(ctx context.Context, turn chan<- struct{}, patience time.Duration) error {
	select {
	case turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(patience):
		return ci.Errorf(ci.ErrUnavailable, "large requests are served one at a time, and others are ahead of this one; try again shortly")
	}
}
