// Package fetch is the HTTP client for GCS and the release controller. It
// retries what may go better next time, gives up on a stalled transfer, and
// keeps the number of requests to one host polite.
package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Options configure a Client. A zero field takes its default.
type Options struct {
	// Connections bounds the requests in flight to one host. Default 32.
	Connections int
	// Attempts bounds the tries of one request. Default 8, which loses about one
	// request in a hundred million when a tenth of the replies are faulty.
	Attempts int
	// Backoff is the first pause between tries; it doubles up to 30 s. Default 100 ms.
	Backoff time.Duration
	// StallTimeout is the longest wait for a reply or its next byte. Default 1 minute.
	StallTimeout time.Duration
	// UserAgent names the program to the upstream's operators. Default "flaketrail".
	UserAgent string
	// Observe is called after every try, from any goroutine.
	Observe func(Event)
}

// Event describes one try of one request.
type Event struct {
	Host     string
	Status   int   // zero when no reply came
	Bytes    int64 // as transferred
	Duration time.Duration
	Retry    bool // an earlier try had failed
	Failed   bool // no reply, a broken transfer, or a status that is retried
}

const (
	// A host that cannot be reached seldom comes back within seconds, and the next pass tries again.
	maxDialAttempts = 3
	// A longer Retry-After fails the request, so that a worker is not held by one run.
	maxRetryAfter = 2 * time.Minute
	// A reply that keeps coming back empty is being worked on, which takes longer than retries wait.
	maxRejections = 4
	// A host that accepts requests and answers none holds a worker for a stall timeout with each try.
	maxSilentAttempts = 2
	maxJSONBytes      = 64 << 20
)

// errIncomplete is what a reader of a reply wraps to have the request retried.
var errIncomplete = errors.New("incomplete reply")

// errSilent is the kind of a try that was accepted and never answered.
var errSilent = errors.New("no reply")

// Client sends GET requests. It is safe for concurrent use.
type Client struct {
	options Options
	http    *http.Client

	mu    sync.Mutex
	slots map[string]*semaphore.Weighted // by host
}

// New returns a client that sends no credentials.
func New(o Options) *Client {
	o.Connections = cmp.Or(max(o.Connections, 0), 32)
	o.Attempts = cmp.Or(max(o.Attempts, 0), 8)
	o.Backoff = cmp.Or(o.Backoff, 100*time.Millisecond)
	o.StallTimeout = cmp.Or(o.StallTimeout, time.Minute)
	o.UserAgent = cmp.Or(o.UserAgent, "flaketrail")
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: o.Connections,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
		// Without pings a dead HTTP/2 connection is used for ever. It is closed before a request on it is given up.
		HTTP2: &http.HTTP2Config{SendPingTimeout: o.StallTimeout / 4, PingTimeout: o.StallTimeout / 4},
	}
	return &Client{options: o, http: &http.Client{Transport: transport}, slots: map[string]*semaphore.Weighted{}}
}

// Get calls read with the body of address, without its content encoding. After a
// broken transfer it calls read again from the start. read may stop early; it
// holds a connection, so it must not make a request itself.
//
// The error is read's own, or ci.ErrNotFound, ci.ErrNoAccess (401 and 403),
// ci.ErrInvalid (any other refusal) or ci.ErrUnavailable (the tries ran out).
func (c *Client) Get(ctx context.Context, address string, read func(io.Reader) error) error {
	target, ok := WebURL(address)
	if !ok {
		return ci.Errorf(ci.ErrInvalid, "%q is not an http or https URL", address)
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier, pauses.MaxInterval = c.options.Backoff, 2, 30*time.Second
	tries, silent := 0, 0
	costly := ctx.Value(costlyKey{}) != nil
	_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
		tries++
		err := c.try(ctx, target, tries > 1, read)
		fault, passing := errors.AsType[*passingFault](err)
		if errors.Is(err, errSilent) {
			silent++
		}
		switch {
		case err != nil && ctx.Err() != nil:
			return none, backoff.Permanent(ctx.Err())
		case !passing:
			return none, backoff.Permanent(err)
		case tries >= c.options.Attempts, fault.retryAfter > maxRetryAfter, fault.unreachable() && tries >= maxDialAttempts,
			silent >= maxSilentAttempts, costly && fault.workedOn:
			return none, backoff.Permanent(ci.Errorf(ci.ErrUnavailable, "%s is unavailable: %w (try %d)", target.Host, fault.err, tries))
		case fault.retryAfter > 0:
			return none, &backoff.RetryAfterError{Duration: fault.retryAfter}
		}
		return none, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}

// WebURL parses an address, and reports whether it is http or https and names a host.
func WebURL(address string) (*url.URL, bool) {
	u, err := url.Parse(address)
	return u, err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

type (
	costlyKey  struct{}
	silenceKey struct{}
)

// Costly marks requests that make much work for the server. One that it worked on in vain is not tried again.
func Costly(ctx context.Context) context.Context { return context.WithValue(ctx, costlyKey{}, true) }

// OnSilence has report called, from another goroutine, for each try that has had no reply for most of the stall timeout.
func OnSilence(ctx context.Context, report func(error)) context.Context {
	return context.WithValue(ctx, silenceKey{}, report)
}

// JSON gets address and decodes it. A reply that complete rejects is asked for
// again; complete may be nil.
func JSON[T any](ctx context.Context, c *Client, address string, complete func(*T) bool) (T, error) {
	var value T
	rejected := 0
	err := c.Get(ctx, address, func(body io.Reader) error {
		value = *new(T)
		limited := &io.LimitedReader{R: body, N: maxJSONBytes}
		err := json.NewDecoder(limited).Decode(&value)
		switch {
		case err == nil && (complete == nil || complete(&value)):
			return nil
		case err == nil:
			if rejected++; rejected == maxRejections {
				return ci.Errorf(ci.ErrUnavailable, "%d replies were empty", rejected)
			}
			return errIncomplete
		case limited.N == 0:
			return ci.Errorf(ci.ErrTooLarge, "the reply is larger than %d MiB", maxJSONBytes>>20)
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("%w: %w", errIncomplete, err)
		}
		return ci.Errorf(ci.ErrUnavailable, "the reply is not the JSON expected: %w", err)
	})
	return value, err
}

func (c *Client) connectionsTo(host string) *semaphore.Weighted {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.slots[host] == nil {
		c.slots[host] = semaphore.NewWeighted(int64(c.options.Connections))
	}
	return c.slots[host]
}
