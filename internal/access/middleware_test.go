package access_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	anaToken = "test-token-of-ana-0001"
	boToken  = "test-token-of-bo-00002"
	tokens   = "ana:" + anaToken + ",bo:" + boToken
)

func newPolicy(t *testing.T, opts access.Options) *access.Policy {
	t.Helper()
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	p, err := access.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// request makes one from "METHOD URL" and headers; the header Peer sets the connection's address.
func request(line string, headers ...string) *http.Request {
	method, url, _ := strings.Cut(line, " ")
	if strings.HasPrefix(url, "/") {
		url = "http://localhost:8080" + url
	}
	r := httptest.NewRequest(method, url, nil)
	r.RemoteAddr = "127.0.0.1:40000"
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Peer" {
			r.RemoteAddr = net.JoinHostPort(value, "40000")
		} else {
			r.Header.Add(name, value)
		}
	}
	return r
}

// outcome is the status of a refusal, or "as NAME" if the handler ran.
func outcome(p *access.Policy, r *http.Request) string {
	result := ""
	handler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		result = "as " + cmp.Or(access.From(r.Context()).Name, "a stranger")
	})
	w := httptest.NewRecorder()
	p.Middleware(access.Routes{Reads: []string{"/api/classify"}, SignIn: []string{"/sign-in"}})(handler).ServeHTTP(w, r)
	return cmp.Or(result, fmt.Sprint(w.Code))
}

func TestWhoMayWrite(t *testing.T) {
	t.Parallel()
	const (
		foreign = "Origin: https://other.example"
		bearer  = "Authorization: Bearer " + anaToken
		user    = "X-Forwarded-User: cy"
	)
	type attempt struct {
		r    *http.Request
		want string
	}
	for name, setup := range map[string]struct {
		opts     access.Options
		attempts []attempt
	}{
		"loopback": {access.Options{Listen: "127.0.0.1:8080"}, []attempt{
			{request("POST /bugs"), "as local"},
			{request("POST /bugs", user), "as local"},
			{request("POST http://[::1]:9999/bugs"), "as local"},
			{request("POST /bugs", "Origin: http://localhost:8080"), "as local"},
			{request("POST /bugs", "Origin: null", "Sec-Fetch-Site: same-origin"), "as local"},
			{request("POST /bugs", foreign), "403"},
			{request("DELETE /bugs", "Origin: null"), "403"},
			{request("PUT /bugs", "Origin: http://localhost:3000"), "403"},
			{request("POST /bugs", "Sec-Fetch-Site: same-site"), "403"},
			{request("GET /", "Sec-Fetch-Site: cross-site"), "as local"},
			{request("GET http://rebound.example:8080/"), "403"},
			{request("GET http://localhost.rebound.example/"), "403"},
			{request("GET http://127.0.0.1.rebound.example/", "X-Forwarded-Host: localhost"), "403"},
			{request("POST http://rebound.example/bugs", "Origin: http://rebound.example"), "403"},
		}},
		"loopback behind a proxy": {access.Options{Listen: "localhost:8080", PublicURL: "HTTPS://Trail.example:443/"}, []attempt{
			{request("POST http://trail.example/bugs", "Origin: https://trail.example"), "as local"},
			{request("POST /bugs", "Origin: https://trail.example"), "as local"},
			{request("POST http://trail.example/bugs", foreign), "403"},
			{request("GET http://other.example/"), "403"},
		}},
		"every address": {access.Options{Listen: ":8080"}, []attempt{
			{request("GET http://any.example/"), "as a stranger"},
			{request("POST /bugs"), "403"},
			{request("POST /bugs", user, bearer), "403"},
			{request("POST /api/classify"), "as a stranger"},
			{request("DELETE /api/classify"), "403"},
			{request("POST /api/classify/../../bugs"), "403"},
			{request("POST /api%2Fclassify"), "403"},
		}},
		"tokens": {access.Options{Tokens: tokens}, []attempt{
			{request("GET /", "Authorization: Bearer wrong"), "as a stranger"},
			{request("POST /bugs"), "401"},
			{request("POST /bugs", user), "401"},
			{request("POST /bugs", bearer), "as ana"},
			{request("POST /bugs", "Authorization: bearer bo:"+boToken), "as bo"},
			{request("POST /bugs", "Authorization: Bearer ana:"+boToken), "as bo"},
			{request("POST /bugs", bearer+"x"), "401"},
			{request("POST /bugs", "Authorization: Bearer "), "401"},
			{request("POST /bugs", bearer, foreign), "403"},
			{request("POST /sign-in"), "as a stranger"},
			{request("POST /sign-in", foreign), "403"},
		}},
		"proxy": {access.Options{Listen: "0.0.0.0:8080", TrustedProxies: []string{"192.0.2.0/28", "127.0.0.1"}, PublicURL: "https://trail.example"}, []attempt{
			{request("POST /bugs", user, "Peer: 192.0.2.7"), "as cy"},
			{request("POST /bugs", user, "Peer: ::ffff:192.0.2.7"), "as cy"},
			{request("POST http://trail.example/bugs", user), "as cy"},
			{request("POST http://rebound.example/bugs", user), "403"},
			{request("POST /bugs", "Peer: 192.0.2.7"), "403"},
			{request("POST /bugs", user, "Peer: 192.0.2.16"), "403"},
			{request("POST /bugs", user, "Peer: 198.51.100.1", "X-Forwarded-For: 192.0.2.7", "X-Real-Ip: 192.0.2.7"), "403"},
			{request("POST /bugs", "X-Forwarded-User: forged", user), "403"},
			{request("POST /bugs", "X-Forwarded-User: \xff\x1b[2J"), "403"},
			{request("POST /bugs", user, foreign), "403"},
		}},
		"proxy with its own header, and tokens": {access.Options{TrustedProxies: []string{"127.0.0.1"}, UserHeader: "x-email", Tokens: tokens}, []attempt{
			{request("POST /bugs", "X-Email: cy@example.com", "Authorization: Bearer the-proxys-own"), "as cy@example.com"},
			{request("POST /bugs", user), "401"},
			{request("POST /bugs", bearer), "as ana"},
		}},
	} {
		p := newPolicy(t, setup.opts)
		for _, a := range setup.attempts {
			if got := outcome(p, a.r); got != a.want {
				t.Errorf("%s: %s %s from %s with %v: %s, want %s", name, a.r.Method, a.r.URL, a.r.RemoteAddr, a.r.Header, got, a.want)
			}
		}
	}
}

func TestMiswiringLeavesTheServiceClosed(t *testing.T) {
	t.Parallel()
	if v := access.From(t.Context()); v.CanWrite {
		t.Errorf("outside the middleware: %+v", v)
	}
	outward := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP("192.0.2.1")})
	if got := outcome(newPolicy(t, access.Options{}), request("POST /bugs").WithContext(outward)); got != "403" {
		t.Errorf("on an outward address that Listen did not name: %s", got)
	}
}

func TestSigningIn(t *testing.T) {
	t.Parallel()
	p := newPolicy(t, access.Options{Tokens: tokens, PublicURL: "https://trail.example"})
	w := httptest.NewRecorder()
	if err := p.SignIn(w, request("POST /sign-in"), "wrong"); !errors.Is(err, ci.ErrNoAccess) || len(w.Header()) > 0 {
		t.Fatalf("a wrong token: %v, %v", err, w.Header())
	}
	if err := p.SignIn(w, request("POST http://trail.example/sign-in"), " "+anaToken+"\n"); err != nil {
		t.Fatal(err)
	}
	cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode || strings.Contains(cookie.Value, anaToken) {
		t.Fatalf("the cookie is %v, %v", cookie, err)
	}

	for name, c := range map[string]struct{ tokens, value, want string }{
		"on another replica":     {tokens, cookie.Value, "as ana"},
		"once the token is gone": {"bo:" + boToken, cookie.Value, "401"},
		"with a later expiry":    {tokens, "9" + cookie.Value, "401"},
		"cut short":              {tokens, cookie.Value[:len(cookie.Value)-1], "401"},
	} {
		r := request("POST /bugs", "Cookie: "+cookie.Name+"="+c.value)
		if got := outcome(newPolicy(t, access.Options{Tokens: c.tokens}), r); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}

	w = httptest.NewRecorder()
	p.SignOut(w, request("POST /signout"))
	if gone, err := http.ParseSetCookie(w.Header().Get("Set-Cookie")); err != nil || gone.Name != cookie.Name || gone.MaxAge >= 0 || gone.Secure {
		t.Errorf("signing out over plain HTTP sets %v, %v", gone, err)
	}
}
