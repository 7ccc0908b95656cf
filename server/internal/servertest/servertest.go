// Package servertest runs a server on a database of its own, for tests.
package servertest

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// Site is a running server, and a client of it that keeps cookies and follows redirects.
type Site struct {
	URL    string
	Store  *store.Store
	Client *http.Client
	// Handler is what the server serves. It is nil for a site that runs elsewhere.
	Handler http.Handler

	t        testing.TB
	ingester *ingest.Ingester
}

func logger(t testing.TB) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// New starts a server that ends with the test. Without a store in opts it gets an empty one.
func New(t testing.TB, opts server.Options) *Site {
	t.Helper()
	if opts.Store == nil {
		opts.Store = storetest.New(t)
	}
	if opts.Logger == nil {
		opts.Logger = logger(t)
	}
	handler, err := server.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	listening := httptest.NewServer(handler)
	t.Cleanup(listening.Close)
	site := At(t, listening.URL)
	site.Store, site.Handler = opts.Store, handler
	return site
}

// At returns a client of a server that is running already.
func At(t testing.TB, url string) *Site {
	t.Helper()
	jar, err := cookiejar.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	client := &http.Client{Jar: jar, Transport: &http.Transport{}}
	t.Cleanup(client.CloseIdleConnections)
	return &Site{URL: url, Client: client, t: t}
}

// Reply is an answer, read whole.
type Reply struct {
	Status int
	Header http.Header
	Body   string
	Path   string // with the query, after any redirects
	t      testing.TB
}

// Do sends a request. Headers are given as names and values.
func (s *Site) Do(method, path string, body io.Reader, headers ...string) Reply {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, body)
	if err != nil {
		s.t.Fatal(err)
	}
	for i := 0; i+1 < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	res, err := s.Client.Do(req)
	if err != nil {
		s.t.Fatal(err)
	}
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return Reply{Status: res.StatusCode, Header: res.Header, Body: string(text), Path: res.Request.URL.RequestURI(), t: s.t}
}

// Get asks for a page or a route.
func (s *Site) Get(path string) Reply {
	s.t.Helper()
	return s.Do(http.MethodGet, path, nil)
}

// PostForm sends a form, as a browser would from one of the site's pages.
func (s *Site) PostForm(path string, form url.Values) Reply {
	s.t.Helper()
	return s.Do(http.MethodPost, path, strings.NewReader(form.Encode()), "Content-Type", "application/x-www-form-urlencoded", "Origin", s.URL)
}

// Send sends a value as JSON, as a program would.
func (s *Site) Send(method, path string, value any) Reply {
	s.t.Helper()
	body, err := json.Marshal(value)
	if err != nil {
		s.t.Fatal(err)
	}
	return s.Do(method, path, bytes.NewReader(body), "Content-Type", "application/json")
}

// Want fails the test unless the reply has the status, and holds each text. A page
// is searched as a person reads it, without its markup.
func (r Reply) Want(status int, texts ...string) Reply {
	r.t.Helper()
	body := r.Text()
	if r.Status != status {
		r.t.Fatalf("%s: status %d, want %d\n%.2000s", r.Path, r.Status, status, body)
	}
	for _, text := range texts {
		if !strings.Contains(body, text) {
			r.t.Errorf("%s lacks %q in\n%.4000s", r.Path, text, body)
		}
	}
	return r
}

// JSON decodes a successful reply.
func JSON[V any](r Reply) V {
	r.t.Helper()
	var v V
	if err := json.Unmarshal([]byte(r.Body), &v); err != nil || r.Status >= 300 {
		r.t.Fatalf("%s: status %d, %v\n%.2000s", r.Path, r.Status, err, r.Body)
	}
	return v
}
