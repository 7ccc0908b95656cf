package access

import (
	"context"
	"fmt"
	"net/http"
	"slices"
)

// Routes tells the middleware what it cannot see in a request. Any other
// request but a GET, HEAD or OPTIONS is a write, so a new route is guarded by default.
type Routes struct {
	// Reads are the exact paths whose POST changes nothing, such as classify and search.
	Reads []string
	// SignIn are the exact paths of signing in and out: open to anybody, but only from our own pages.
	SignIn []string
	// Ended reports whether the Session with an ID was signed out of. With nil, none is.
	Ended func(ctx context.Context, id string) (bool, error)
	// Refuse answers a refused request; nil answers in plain text. It must show
	// no stored data, since the request may come from a hostile page.
	Refuse func(w http.ResponseWriter, r *http.Request, status int, message string)
}

// Middleware refuses what the policy forbids, and notes the Visitor for From.
// It must see the connection's own RemoteAddr and Host.
func (p *Policy) Middleware(routes Routes) func(http.Handler) http.Handler {
	refuse := routes.Refuse
	if refuse == nil {
		refuse = func(w http.ResponseWriter, _ *http.Request, status int, message string) {
			http.Error(w, message, status)
		}
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// Against DNS rebinding: a site that points its name at 127.0.0.1 could read this service as its own origin.
			if p.loopback && !p.expectsHost(r) {
				http.Error(w, fmt.Sprintf("This service does not answer to the host %.100q. Use localhost, or name that host with --public-url.", r.Host),
					http.StatusForbidden)
				return
			}
			v := p.identify(r, routes.Ended)
			r = r.WithContext(context.WithValue(r.Context(), visitorKey{}, v))
			switch {
			case isSafe(r) || isPostTo(r, routes.Reads):
				next.ServeHTTP(w, r)
			case p.origins.Check(r) != nil:
				refuse(w, r, http.StatusForbidden,
					"A page of another site may not make changes here. If this is our own page behind a proxy, set --public-url.")
			case v.CanWrite || isPostTo(r, routes.SignIn):
				next.ServeHTTP(w, r)
			case v.CanSignIn:
				w.Header().Set("WWW-Authenticate", `Bearer realm="flaketrail"`)
				refuse(w, r, http.StatusUnauthorized, v.Reason)
			case v.Reason == unchecked:
				refuse(w, r, http.StatusServiceUnavailable, v.Reason)
			default:
				refuse(w, r, http.StatusForbidden, v.Reason)
			}
		})
	}
}

func isSafe(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions
}

// isPostTo compares the path as it was sent, which is how the router sees it.
func isPostTo(r *http.Request, paths []string) bool {
	return r.Method == http.MethodPost && slices.Contains(paths, r.URL.EscapedPath())
}

// expectsHost allows any port, for tunnels and forwarded ports.
func (p *Policy) expectsHost(r *http.Request) bool {
	return isLoopback(hostname(r.Host)) || p.isPublicHost(r)
}

func (p *Policy) isPublicHost(r *http.Request) bool {
	return p.public != nil && hostname(r.Host) == hostname(p.public.Host)
}
