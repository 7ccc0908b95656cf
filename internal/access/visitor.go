package access

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// localUser is the name of whoever writes to a loopback service that has no login.
const localUser = "local"

// Why a visitor may not write.
const (
	unknownToken = "That token is not one of this service's."
	needsToken   = "Sign in to make changes. A program sends its token as \"Authorization: Bearer TOKEN\"."
	needsProxy   = "To make changes, come through this service's login proxy."
	needsPublic  = "The proxy passes on a host that this service does not know. Its owner must set --public-url."
	unchecked    = "Your session cannot be checked, since the database does not answer. Try again soon."
	readOnly     = "This service is read-only. To allow changes, its owner must set FLAKETRAIL_TOKENS, --token-file or --trusted-proxy."
)

// Visitor is who sent a request.
type Visitor struct {
	// Name is what a change is recorded under. It is empty unless CanWrite.
	Name     string
	CanWrite bool
	// Reason tells a visitor who cannot write why, and what to do about it.
	Reason string
	// CanSignIn says that a sign-in page would help this visitor.
	CanSignIn bool
	// SignedIn says that the visitor came with a cookie, and so can sign out.
	SignedIn bool
}

type visitorKey struct{}

// From returns the visitor that the middleware found. Outside it, nobody can write.
func From(ctx context.Context) Visitor {
	if v, ok := ctx.Value(visitorKey{}).(Visitor); ok {
		return v
	}
	return Visitor{Reason: readOnly}
}

func (p *Policy) identify(r *http.Request, ended func(context.Context, string) (bool, error)) Visitor {
	if !p.authenticates() {
		if p.loopback && !arrivedOffLoopback(r) {
			return Visitor{Name: localUser, CanWrite: true}
		}
		return Visitor{Reason: readOnly}
	}

	stranger := Visitor{Reason: needsProxy}
	if len(p.tokens) > 0 {
		stranger = Visitor{Reason: needsToken, CanSignIn: true}
	}
	if name, peer, ok := p.proxyUser(r); ok {
		// A page whose DNS name was pointed at this machine also comes from
		// loopback, and may set any header but Host.
		if !peer.IsLoopback() || p.expectsHost(r) {
			return Visitor{Name: name, CanWrite: true}
		}
		stranger.Reason = needsPublic
	}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") && len(p.tokens) > 0 {
		if t, ok := p.findToken(secret); ok {
			return Visitor{Name: t.name, CanWrite: true}
		}
		stranger.Reason = unknownToken
	}
	name, session, ok := p.signedIn(r)
	if !ok {
		return stranger
	}
	if ended != nil {
		switch over, err := ended(r.Context(), session.ID); {
		case err != nil:
			return Visitor{Reason: unchecked}
		case over:
			return stranger
		}
	}
	return Visitor{Name: name, CanWrite: true, SignedIn: true}
}

// proxyUser returns the name that a trusted proxy vouches for. The proxy is
// known by the connection's address, never by a header such as X-Forwarded-For.
func (p *Policy) proxyUser(r *http.Request) (name string, peer netip.Addr, ok bool) {
	remote, err := netip.ParseAddrPort(r.RemoteAddr)
	peer = remote.Addr().Unmap().WithZone("")
	if err != nil || !slices.ContainsFunc(p.proxies, func(proxy netip.Prefix) bool { return proxy.Contains(peer) }) {
		return "", peer, false
	}
	// With two values, the proxy added its own to one that the client sent.
	names := r.Header.Values(p.userHeader)
	if len(names) != 1 || !validName(names[0]) {
		return "", peer, false
	}
	return names[0], peer, true
}

// arrivedOffLoopback keeps the service closed even if Options.Listen was wrong.
func arrivedOffLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && !local.IP.IsLoopback()
}
