package tracker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// A fault is why a tracker gave no details. Its text is our own and never the
// tracker's, which could echo a token.
type fault struct {
	lookup  ci.Lookup
	problem string
	retryAt time.Time
	status  int // of the reply; zero if there was none
	tooLong bool
}

func (f *fault) Error() string { return f.problem }

func (f *fault) bug(key string) ci.Bug {
	return ci.Bug{BugRef: ci.BugRef{Key: key}, Lookup: f.lookup, Problem: f.problem, RetryAt: f.retryAt}
}

func faultf(lookup ci.Lookup, format string, args ...any) *fault {
	return &fault{lookup: lookup, problem: fmt.Sprintf(format, args...)}
}

// from notes the status of the reply that the fault came with.
func (f *fault) from(status int) *fault {
	f.status = status
	return f
}

// oversized notes that the reply was longer than maxReplyBytes.
func (f *fault) oversized() *fault {
	f.tooLong = true
	return f
}

func badStatus(tracker ci.Tracker, status int) *fault {
	return faultf(ci.LookupUnreachable, "%s answered with HTTP %d.", tracker.Name(), status).from(status)
}

func badReply(tracker ci.Tracker) *fault {
	return faultf(ci.LookupUnreachable, "%s answered with something other than its API's JSON. Check its URL.", tracker.Name()).from(http.StatusOK)
}

func badCredentials(tracker ci.Tracker) *fault {
	return faultf(ci.LookupBadCredentials, "%s refused flaketrail's credentials. The token is wrong or has expired.", tracker.Name())
}

func faultOf(tracker ci.Tracker, err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok {
		return f
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() || errors.Is(err, context.Canceled) {
		return faultf(ci.LookupUnreachable, "%s did not answer in time.", tracker.Name())
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return faultf(ci.LookupUnreachable, "%s cannot be reached: %v.", tracker.Name(), network.Err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return faultf(ci.LookupUnreachable, "%s cannot be reached: its certificate is not trusted.", tracker.Name())
	}
	return faultf(ci.LookupUnreachable, "%s broke off its answer.", tracker.Name())
}

// A batchReader is a tracker that can also be asked for several bugs at once.
type batchReader interface {
	readBatch(ctx context.Context, keys []string) ([]ci.Bug, error)
	readOne(ctx context.Context, key string) (ci.Bug, error)
}

// readInBatches reads one by one the bugs that no batch gave. A batch omits private and missing
// bugs alike, and gives a moved one under a key that nobody asked for; only the bug's own route tells.
func readInBatches(ctx context.Context, tracker ci.Tracker, r batchReader, keys []string, got func(ci.Bug)) error {
	const batchSize = 100
	found := map[string]bool{}
	for batch := range slices.Chunk(keys, batchSize) {
		bugs, err := r.readBatch(ctx, batch)
		for _, b := range bugs {
			if slices.Contains(batch, b.Key) && !found[b.Key] {
				found[b.Key] = true
				got(b)
			}
		}
		if err != nil && faultOf(tracker, err).status == 0 {
			return err
		}
	}
	return readEach(tracker, without(keys, found), got, func(key string) (ci.Bug, error) { return r.readOne(ctx, key) })
}

// readEach reads bugs one by one. A bad answer about one bug must not starve the
// others, but several in a row mean that the tracker is down.
func readEach(tracker ci.Tracker, keys []string, got func(ci.Bug), read func(key string) (ci.Bug, error)) error {
	const patience = 3
	inARow := 0
	for _, key := range keys {
		bug, err := read(key)
		if err == nil {
			inARow = 0
			got(bug)
			continue
		}
		f := faultOf(tracker, err)
		if inARow++; f.status == 0 || inARow == patience {
			return err
		}
		got(f.bug(key))
	}
	return nil
}
