// Package problem is the one place that turns an error into an HTTP status and
// words that a caller may see.
package problem

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
)

// statusClientGone is nginx's status for a request that its sender gave up.
const statusClientGone = 499

// Problem is an error as a caller sees it, in the shape of RFC 9457.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

// New returns a problem with the usual title of its status.
func New(status int, detail string) Problem {
	return Problem{Title: http.StatusText(status), Status: status, Detail: detail}
}

var statuses = []struct {
	kind   error
	status int
}{
	{ci.ErrTooLarge, http.StatusRequestEntityTooLarge},
	{ci.ErrInvalid, http.StatusBadRequest},
	{ci.ErrConflict, http.StatusConflict},
	{ci.ErrNotFound, http.StatusNotFound},
	{ci.ErrNoAccess, http.StatusForbidden},
	{ci.ErrUnavailable, http.StatusServiceUnavailable},
}

// Of describes an error. One of no known kind may tell too much, so it is logged and not shown.
func Of(ctx context.Context, logger *slog.Logger, err error) Problem {
	for _, s := range statuses {
		if errors.Is(err, s.kind) {
			return New(s.status, err.Error())
		}
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return New(http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is larger than the limit of %d MiB", tooLarge.Limit>>20))
	}
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return New(statusClientGone, "the request was given up")
	case errors.Is(err, context.DeadlineExceeded):
		return New(http.StatusServiceUnavailable, "the answer took too long; try a shorter window or narrower filters")
	case store.Unavailable(err):
		logger.WarnContext(ctx, "database unavailable", "error", err)
		return New(http.StatusServiceUnavailable, "the database is not answering; flaketrail carries on by itself once it is back")
	}
	logger.ErrorContext(ctx, "request failed", "error", err)
	return New(http.StatusInternalServerError, "something went wrong on our side; the server's log has the details")
}

// WriteJSON answers a program.
func (p Problem) WriteJSON(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // only a caller that has left makes it fail
}
