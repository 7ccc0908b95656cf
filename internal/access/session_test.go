package access

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestASessionExpires(t *testing.T) {
	t.Parallel()
	p, err := New(Options{Tokens: "ana:test-token-of-ana-0001"})
	if err != nil {
		t.Fatal(err)
	}
	for left, want := range map[time.Duration]bool{time.Hour: true, -time.Hour: false} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.AddCookie(p.cookie(r, p.tokens[0].session(time.Now().Add(left).Unix(), ""), 0))
		if _, got := p.Session(r); got != want {
			t.Errorf("with %s left: signed in is %t", left, got)
		}
	}
}

// Whatever a token file holds, each token that was accepted can be used, and has a name fit to record.
func FuzzTokens(f *testing.F) {
	f.Add("# team\r\nana:0123456789abcdef, bo : x:0123456789abcdef\n")
	f.Fuzz(func(t *testing.T, text string) {
		tokens, err := parseTokens(text)
		if err != nil {
			return
		}
		p := &Policy{tokens: tokens}
		usable := 0
		for _, entry := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' }) {
			if found, ok := p.findToken(entry); ok && validName(found.name) {
				usable++
			}
		}
		if _, empty := p.findToken(""); empty || usable < len(tokens) {
			t.Errorf("%d of %d tokens work; the empty one: %t", usable, len(tokens), empty)
		}
	})
}
