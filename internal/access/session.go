package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	cookieName      = "flaketrail_session"
	sessionLifetime = 30 * 24 * time.Hour
)

// SignIn checks a token and sets the cookie that stands for it. A wrong token is ci.ErrNoAccess.
func (p *Policy) SignIn(w http.ResponseWriter, r *http.Request, secret string) error {
	if len(p.tokens) == 0 {
		return ci.Errorf(ci.ErrNoAccess, "This service has no tokens to sign in with.")
	}
	t, ok := p.findToken(secret)
	if !ok {
		return ci.Errorf(ci.ErrNoAccess, "%s", unknownToken)
	}
	http.SetCookie(w, p.cookie(r, t.session(time.Now().Add(sessionLifetime).Unix()), int(sessionLifetime.Seconds())))
	return nil
}

// SignOut removes the cookie.
func (p *Policy) SignOut(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, p.cookie(r, "", -1))
}

func (p *Policy) cookie(r *http.Request, value string, maxAge int) *http.Cookie {
	return &http.Cookie{
		Name: cookieName, Value: value, MaxAge: maxAge, Path: "/",
		HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:") ||
			(p.isPublicHost(r) && p.public.Scheme == "https"),
	}
}

// session is an expiry time signed with the token. So the cookie does not hold
// the token, works on every replica, and dies when the token is removed.
func (t token) session(expires int64) string {
	mac := hmac.New(sha256.New, t.digest[:])
	fmt.Fprintf(mac, "session %d %s", expires, t.name)
	return fmt.Sprintf("%d.%x", expires, mac.Sum(nil))
}

// signedIn returns the token that the request's cookie stands for.
func (p *Policy) signedIn(r *http.Request) (token, bool) {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return token{}, false
	}
	seconds, _, _ := strings.Cut(cookie.Value, ".")
	expires, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil || expires <= time.Now().Unix() {
		return token{}, false
	}
	for _, t := range p.tokens {
		if hmac.Equal([]byte(cookie.Value), []byte(t.session(expires))) {
			return t, true
		}
	}
	return token{}, false
}
