package fetch

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// silencer accepts connections that can be made to lose all that is sent on them, as a dropped route does.
type silencer struct {
	net.Listener
	accepted, silenced atomic.Int32
}

type silencedConn struct {
	net.Conn
	silent func() bool
}

func (l *silencer) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	n := l.accepted.Add(1)
	return silencedConn{conn, func() bool { return n <= l.silenced.Load() }}, nil
}

func (c silencedConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.silent() {
			return n, err
		}
	}
}

func TestADeadHTTP2ConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(r.Proto)) }))
	listener := &silencer{Listener: server.Listener}
	server.Listener, server.EnableHTTP2 = listener, true
	server.StartTLS()
	t.Cleanup(server.Close)
	client := New(Options{StallTimeout: 2 * time.Second, Backoff: time.Millisecond})
	client.http.Transport.(*http.Transport).TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	t.Cleanup(client.http.CloseIdleConnections)
	for try := range 2 {
		if got, err := getText(t.Context(), client, server.URL); err != nil || got != "HTTP/2.0" {
			t.Fatalf("request %d: got %q, %v", try, got, err)
		}
		listener.silenced.Store(listener.accepted.Load())
	}
}

func TestASilentHostIsReportedAndTriedTwice(t *testing.T) {
	t.Parallel()
	url, _ := script(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	reports, tries := make(chan error, 8), 0
	ctx := OnSilence(t.Context(), func(err error) { reports <- err })
	client := New(Options{StallTimeout: 200 * time.Millisecond, Backoff: time.Millisecond, Observe: func(Event) { tries++ }})
	if _, err := getText(ctx, client, url); !errors.Is(err, ci.ErrUnavailable) || tries != 2 {
		t.Errorf("got %v after %d tries", err, tries)
	}
	<-reports
}
