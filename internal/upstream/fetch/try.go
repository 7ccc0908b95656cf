package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Up to this much of an unread body is drained, which is cheaper than a new connection.
const maxDrain = 64 << 10

// passingFault is a failure that is worth another try.
type passingFault struct {
	err        error
	retryAfter time.Duration
	workedOn   bool // the server failed or took too long, rather than turn the request away
}

func (f *passingFault) Error() string { return f.err.Error() }

func (f *passingFault) Unwrap() error { return f.err }

func (f *passingFault) unreachable() bool {
	var op *net.OpError
	return errors.As(f.err, &op) && (op.Op == "dial" || op.Op == "proxyconnect")
}

func (c *Client) try(ctx context.Context, target *url.URL, retry bool, read func(io.Reader) error) (err error) {
	connections := c.connectionsTo(target.Host)
	if err := connections.Acquire(ctx, 1); err != nil {
		return err
	}
	defer connections.Release(1)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	body := &transfer{patience: c.options.StallTimeout}
	body.stall = time.AfterFunc(body.patience, func() { cancel(fmt.Errorf("no data for %s", body.patience)) })
	defer body.stall.Stop()

	event, began := Event{Host: target.Host, Retry: retry}, time.Now()
	if c.options.Observe != nil {
		defer func() {
			event.Bytes, event.Duration, event.Failed = body.bytes, time.Since(began), errors.As(err, new(*passingFault))
			c.options.Observe(event)
		}()
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return fmt.Errorf("make a request: %w", err)
	}
	// Decoding here, not in the transport, tells a damaged file from a broken transfer.
	request.Header.Set("Accept-Encoding", "gzip")
	request.Header.Set("User-Agent", c.options.UserAgent)
	reply, err := c.send(request)
	if err != nil {
		if stalled := context.Cause(ctx); stalled != nil {
			return &passingFault{err: fmt.Errorf("%w: %w", errSilent, stalled), workedOn: true}
		}
		if wrapper, ok := errors.AsType[*url.Error](err); ok {
			err = wrapper.Err // without the URL, which callers put in their own words
		}
		return &passingFault{err: err}
	}
	defer reply.Body.Close()
	body.stall.Stop()
	body.source, event.Status = reply.Body, reply.StatusCode
	defer body.drain(reply.ContentLength)
	if reply.StatusCode != http.StatusOK {
		return refusal(reply)
	}

	if reply.Header.Get("Content-Encoding") == "gzip" {
		err = read(textfile.Gunzip(body))
	} else {
		err = read(body)
	}
	if err != nil {
		body.drain(reply.ContentLength) // read's error may come from a transfer that is about to break
	}
	switch {
	case body.broken != nil: // whatever read made of it
		return &passingFault{err: fmt.Errorf("the transfer broke: %w", body.broken)}
	case errors.Is(err, errIncomplete):
		return &passingFault{err: err}
	}
	return err
}

// send waits for a reply's header, and tells the context's OnSilence if that takes long.
func (c *Client) send(request *http.Request) (*http.Response, error) {
	if report, ok := request.Context().Value(silenceKey{}).(func(error)); ok {
		patience := c.options.StallTimeout * 3 / 4
		defer time.AfterFunc(patience, func() { report(fmt.Errorf("%s has not answered for %s", request.URL.Host, patience)) }).Stop()
	}
	return c.http.Do(request)
}

func refusal(reply *http.Response) error {
	status := fmt.Sprintf("HTTP %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	switch code := reply.StatusCode; {
	case code == http.StatusRequestTimeout || code == http.StatusTooManyRequests || code >= 500:
		wait, _ := RetryAfter(reply.Header.Get("Retry-After"), time.Now())
		return &passingFault{err: errors.New(status), retryAfter: wait, workedOn: code != http.StatusTooManyRequests && code != http.StatusServiceUnavailable}
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return ci.Errorf(ci.ErrNoAccess, "no access (%s)", status)
	case code == http.StatusNotFound || code == http.StatusGone:
		return ci.Errorf(ci.ErrNotFound, "not found (HTTP %d)", code)
	}
	return ci.Errorf(ci.ErrInvalid, "refused (%s)", status)
}

// RetryAfter reads both forms of the header, seconds and a date, and reports whether it is either.
func RetryAfter(header string, now time.Time) (time.Duration, bool) {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(at.Sub(now), 0), true
	}
	return 0, false
}

// transfer is a reply's body as it arrives. The stall timer runs only inside
// Read, so that a slow parser is not taken for a slow server.
type transfer struct {
	source   io.Reader
	stall    *time.Timer
	patience time.Duration
	bytes    int64
	broken   error
}

func (t *transfer) Read(p []byte) (int, error) {
	t.stall.Reset(t.patience)
	n, err := t.source.Read(p)
	t.stall.Stop()
	t.bytes += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		t.broken = err
	}
	return n, err
}

// drain reads what is left of a body of that length, unless it is much.
func (t *transfer) drain(length int64) {
	if t.broken == nil && length-t.bytes <= maxDrain {
		_, _ = io.CopyN(io.Discard, t, maxDrain+1) // Read records a failure
	}
}
