package tracker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
)

const (
	requestTimeout    = 10 * time.Second
	maxReplyBytes     = 16 << 20
	requestsPerSecond = 10
	maxTries          = 3
	// A rate limit this short is waited out. A longer one fails every call at once until it ends.
	shortWait = 3 * time.Second
	// What GitHub asks for when it names no time.
	defaultHold = time.Minute
	longestHold = 2 * time.Hour
	serverPause = 200 * time.Millisecond
)

// An endpoint is the only way to one tracker. It adds the token, keeps to the
// rate limit, and goes to no other host, wherever a redirect points.
type endpoint struct {
	tracker       ci.Tracker
	base          *url.URL
	authorization Token
	pace          *rate.Limiter
	quota         atomic.Pointer[quota]

	mu        sync.Mutex
	heldUntil time.Time
}

func newEndpoint(tracker ci.Tracker, base *url.URL, authorization Token) *endpoint {
	return &endpoint{tracker: tracker, base: base, authorization: authorization, pace: rate.NewLimiter(requestsPerSecond, 2*requestsPerSecond)}
}

func (e *endpoint) client() *http.Client { return &http.Client{Transport: e} }

func (e *endpoint) hold(until time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if until.After(e.heldUntil) {
		e.heldUntil = until
	}
}

func (e *endpoint) heldTo() time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.heldUntil
}

func (e *endpoint) limited() *fault {
	until := e.heldTo()
	f := faultf(ci.LookupRateLimited, "%s is not asked again until %s, because of its rate limit or a pause that it asked for.", e.tracker.Name(), until.UTC().Format("15:04:05 UTC"))
	f.retryAt = until
	return f
}

// RoundTrip implements http.RoundTripper. Every request only reads, so each is safe to repeat.
func (e *endpoint) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != e.base.Scheme || !strings.EqualFold(r.URL.Host, e.base.Host) {
		return nil, faultf(ci.LookupUnreachable, "%s redirects to another host, which is not followed. Check its URL.", e.tracker.Name())
	}
	sent := 0
	return backoff.Retry(r.Context(), func() (*http.Response, error) {
		if err := e.awaitTurn(r.Context()); err != nil {
			return nil, err
		}
		sent++
		reply, body, err := e.send(r)
		if err != nil {
			return nil, backoff.Permanent(err)
		}
		e.noteQuota(reply.Header)
		limited := isLimited(reply, body)
		if limited || reply.Header.Get("X-RateLimit-Remaining") == "0" && reply.Header.Get("X-RateLimit-Reset") != "" {
			e.hold(time.Now().Add(holdFor(reply.Header)))
		}
		switch {
		case limited && sent == maxTries:
			return nil, backoff.Permanent(e.limited())
		case limited:
			return nil, backoff.RetryAfter(0) // awaitTurn decides whether the limit is waited out
		case reply.StatusCode >= http.StatusInternalServerError && sent == 1:
			return nil, &backoff.RetryAfterError{Duration: serverPause}
		}
		return reply, nil
	})
}

// awaitTurn returns nil when a request may be sent, and otherwise an error that tells backoff.Retry what to do.
func (e *endpoint) awaitTurn(ctx context.Context) error {
	until := e.heldTo()
	if wait := time.Until(until); wait > 0 {
		if deadline, ok := ctx.Deadline(); wait > shortWait || ok && deadline.Before(until) {
			return backoff.Permanent(e.limited())
		}
		return &backoff.RetryAfterError{Duration: wait}
	}
	if e.pace.Wait(ctx) != nil { // it fails at once if the turn would come after the deadline
		return backoff.Permanent(cmp.Or(ctx.Err(), context.DeadlineExceeded))
	}
	return nil
}

// send reads the whole reply, so that its time and size are bounded here for every caller.
func (e *endpoint) send(r *http.Request) (*http.Response, []byte, error) {
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	signed := r.Clone(ctx)
	signed.Header.Set("User-Agent", "flaketrail")
	if e.authorization != "" {
		signed.Header.Set("Authorization", string(e.authorization))
	}
	if r.GetBody != nil { // an earlier try has used up the body
		var err error
		if signed.Body, err = r.GetBody(); err != nil {
			return nil, nil, err
		}
	}
	reply, err := http.DefaultTransport.RoundTrip(signed)
	if err != nil {
		return nil, nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes+1))
	if err != nil {
		return nil, nil, err
	}
	if len(body) > maxReplyBytes {
		return nil, nil, faultf(ci.LookupUnreachable, "%s answered with more than %d MB.", e.tracker.Name(), maxReplyBytes>>20).oversized()
	}
	read := *reply
	read.Request, read.Body = r, io.NopCloser(bytes.NewReader(body))
	return &read, body, nil
}

// isLimited knows GitHub's two kinds of 403 as well as the usual 429, and a 503 that says when to come back.
func isLimited(reply *http.Response, body []byte) bool {
	if reply.StatusCode == http.StatusServiceUnavailable {
		return reply.Header.Get("Retry-After") != ""
	}
	if reply.StatusCode != http.StatusForbidden {
		return reply.StatusCode == http.StatusTooManyRequests
	}
	return reply.Header.Get("X-RateLimit-Remaining") == "0" || reply.Header.Get("Retry-After") != "" ||
		bytes.Contains(body, []byte("secondary-rate-limits")) || bytes.Contains(body, []byte("#abuse-rate-limits"))
}

func holdFor(h http.Header) time.Duration {
	wait := defaultHold
	if asked, ok := fetch.RetryAfter(h.Get("Retry-After"), time.Now()); ok {
		wait = asked
	} else if epoch, err := strconv.ParseInt(h.Get("X-RateLimit-Reset"), 10, 64); err == nil && h.Get("X-RateLimit-Remaining") == "0" {
		wait = time.Until(time.Unix(epoch, 0))
	} else if at, ok := datedReset(h.Get("X-RateLimit-Reset")); ok {
		wait = time.Until(at)
	}
	return min(max(wait, serverPause), longestHold)
}

// datedReset reads Jira's form of the header: an ISO 8601 time, with or without its seconds.
func datedReset(header string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700"} {
		if at, err := time.Parse(layout, header); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// An answer is a reply whose status is still to be judged.
type answer[T any] struct {
	status  int
	header  http.Header
	body    []byte
	value   T
	decoded bool
}

// get decodes the body whatever the status, since the trackers explain their refusals in it.
func get[T any](ctx context.Context, e *endpoint, path string, query url.Values) (a answer[T], err error) {
	address := e.base.JoinPath(path)
	address.RawQuery = query.Encode()
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return a, err
	}
	r.Header.Set("Accept", "application/json")
	reply, err := e.client().Do(r)
	if err != nil {
		return a, err
	}
	defer reply.Body.Close()
	a.status, a.header = reply.StatusCode, reply.Header
	a.body, err = io.ReadAll(reply.Body)
	a.decoded = json.Unmarshal(a.body, &a.value) == nil
	return a, err
}

// check returns the fault of any answer but a 200 with JSON.
func (a answer[T]) check(tracker ci.Tracker) error {
	switch {
	case a.status != http.StatusOK:
		return badStatus(tracker, a.status)
	case !a.decoded:
		return badReply(tracker)
	}
	return nil
}
