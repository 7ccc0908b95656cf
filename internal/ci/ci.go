// Package ci holds the words that every other package shares: runs, payloads,
// failures, signatures, regressions and bugs. It uses the standard library only.
package ci

import (
	"errors"
	"fmt"
)

// The kinds of error that callers branch on. The server maps them to HTTP
// statuses in one place.
var (
	ErrNotFound    = errors.New("not found")
	ErrNoAccess    = errors.New("no access")
	ErrInvalid     = errors.New("invalid input")
	ErrConflict    = errors.New("conflict")
	ErrTooLarge    = errors.New("too large")
	ErrUnavailable = errors.New("unavailable")
)

// Errorf returns an error of the given kind whose text is only the message, so
// that it can be shown to a person as it is.
func Errorf(kind error, format string, args ...any) error {
	return &kindError{kind: kind, err: fmt.Errorf(format, args...)}
}

type kindError struct{ kind, err error }

func (e *kindError) Error() string   { return e.err.Error() }
func (e *kindError) Unwrap() []error { return []error{e.kind, e.err} }
