package routes

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

	// readTimeout keeps a costly page from holding a database connection for long.
	readTimeout = time.Minute
)

func (s *site) recoverPanics(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if p := recover(); p != nil {
				s.fail(w, r, fmt.Errorf("panic in %s %s: %v\n%s", r.Method, r.URL.EscapedPath(), p, debug.Stack()))
			}
		}()
		next.ServeHTTP(w, r)
	})
}

// bound limits a read's time, and refuses an address that is not
// text, which no query could take.
func (s *site) bound(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, err := url.QueryUnescape(r.URL.RawQuery)
		if text := r.URL.Path + "?" + query; err != nil || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			s.fail(w, r, ci.Errorf(ci.ErrInvalid, "the address holds a broken %%-escape, a NUL or bytes that are not UTF-8"))
			return
		}
		// Go drops a parameter that holds a semicolon, and a search would then match everything.
		r.URL.RawQuery = strings.ReplaceAll(r.URL.RawQuery, ";", "%3B")
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
			defer cancel()
			r = r.WithContext(ctx)
		}
		next.ServeHTTP(w, r)
	})
}
