package access

import (
	"crypto/hmac"
	"crypto/rand"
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
	http.SetCookie(w, p.cookie(r, t.session(time.Now().Add(sessionLifetime).Unix(), rand.Text()), int(sessionLifetime.Seconds())))
	return nil
}

// SignOut removes the cookie. A copy of it works until Routes.Ended knows its Session.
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

// A Session is one sign-in.
type Session struct {
	// ID tells it from other sessions, and is of no use as a cookie.
	ID      string
	Expires time.Time
}

// session is an expiry time and a nonce, signed with the token. So the cookie does not hold
// the token, works on every replica, dies when the token is removed, and can be ended alone.
func (t token) session(expires int64, nonce string) string {
	claim := strconv.FormatInt(expires, 10)
	if nonce != "" { // the cookies of the first release have none
		claim += "-" + nonce
	}
	mac := hmac.New(sha256.New, t.digest[:])
	fmt.Fprintf(mac, "session %s %s", claim, t.name)
	return fmt.Sprintf("%s.%x", claim, mac.Sum(nil))
}

// signedIn returns the name and the session that the request's cookie stands for.
func (p *Policy) signedIn(r *http.Request) (name string, session Session, ok bool) {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return "", Session{}, false
	}
	claim, _, _ := strings.Cut(cookie.Value, ".")
	seconds, nonce, _ := strings.Cut(claim, "-")
	expires, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil || expires <= time.Now().Unix() {
		return "", Session{}, false
	}
	for _, t := range p.tokens {
		if hmac.Equal([]byte(cookie.Value), []byte(t.session(expires, nonce))) {
			return t.name, Session{fmt.Sprintf("%x", sha256.Sum256([]byte(cookie.Value))), time.Unix(expires, 0)}, true
		}
	}
	return "", Session{}, false
}

// Session returns the session of the request's cookie, if it has a valid one.
func (p *Policy) Session(r *http.Request) (Session, bool) {
	_, session, ok := p.signedIn(r)
	return session, ok
}
