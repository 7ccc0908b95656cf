package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/server/api"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	requestTimeout = 5 * time.Minute
	maxRedirects   = 10
	// largestPage is the most items that the API gives at a time.
	largestPage = 500
)

// remote is what a command embeds to ask the API: a running server's, or one in
// this process. So a terminal and a page can never give different answers.
type remote struct {
	Server baseURL `group:"Server" placeholder:"URL" help:"Ask this running flaketrail instead of the database. FLAKETRAIL_TOKEN holds the token for writing."`
	settings
}

// withClient calls work with a client of the API.
func (r *remote) withClient(ctx context.Context, proc Process, work func(context.Context, *client) error) error {
	if r.Server != "" {
		return work(ctx, serverClient(r.Server, proc))
	}
	// Log only warnings, so that the database's start does not clutter the answer.
	if r.LogLevel == slog.LevelInfo {
		r.LogLevel = slog.LevelWarn
	}
	return r.withService(ctx, proc, func(ctx context.Context, svc *service) (err error) {
		svc.Queue = immediate{svc.ingester}
		if svc.Access, err = access.New(access.Options{Logger: svc.Logger}); err != nil {
			return err
		}
		handler, err := server.New(svc.Options)
		if err != nil {
			return err
		}
		return work(ctx, &client{base: "http://localhost", http: &http.Client{Transport: inProcess{handler}}})
	})
}

// immediate analyses at once, since a command has no worker to leave that to.
type immediate struct{ *ingest.Ingester }

func (i immediate) Reanalyse(ctx context.Context) error { return i.Analyse(ctx) }

// inProcess hands requests to a handler, as if they came from loopback.
type inProcess struct{ handler http.Handler }

func (p inProcess) RoundTrip(req *http.Request) (*http.Response, error) {
	served := httptest.NewRequestWithContext(req.Context(), req.Method, req.URL.String(), req.Body)
	served.Header, served.ContentLength, served.RemoteAddr = req.Header, req.ContentLength, "127.0.0.1:0"
	recorder := httptest.NewRecorder()
	p.handler.ServeHTTP(recorder, served)
	return recorder.Result(), nil
}

// client calls the API. Paths are relative to its prefix.
type client struct {
	base  string
	token string
	http  *http.Client
}

func serverClient(base baseURL, proc Process) *client {
	return &client{
		base:  strings.TrimSuffix(string(base), api.Prefix),
		token: strings.TrimSpace(proc.Getenv("FLAKETRAIL_TOKEN")),
		http:  &http.Client{Timeout: requestTimeout, CheckRedirect: keepMethod},
	}
}

// keepMethod refuses a redirect that turns a write into a GET, whose success would be taken for the write's.
func keepMethod(next *http.Request, earlier []*http.Request) error {
	switch {
	case next.Method != earlier[0].Method:
		return fmt.Errorf("it redirects to %s://%s; give that address as --server", next.URL.Scheme, next.URL.Host)
	case len(earlier) == maxRedirects:
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	}
	return nil
}

// request is one call of the API.
type request struct {
	method, path string
	query        url.Values
	contentType  string
	body         []byte
}

// do returns the body of a successful reply, and otherwise the server's own words.
func (c *client) do(ctx context.Context, r request) ([]byte, error) {
	address := c.base + api.Prefix + r.path
	if len(r.query) > 0 {
		address += "?" + r.query.Encode()
	}
	req, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	reply, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the server: %w", err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, fmt.Errorf("read the server's reply: %w", err)
	}
	if reply.StatusCode < http.StatusMultipleChoices {
		return body, nil
	}
	var problem struct{ Detail string }
	if json.Unmarshal(body, &problem) != nil || problem.Detail == "" {
		return nil, fmt.Errorf("%s answered %s; is it a flaketrail server?", c.base, reply.Status)
	}
	return nil, errors.New(problem.Detail)
}

// download writes the file at a path to w.
func (c *client) download(ctx context.Context, path string, w io.Writer) error {
	file, err := c.do(ctx, get(path, nil))
	if err == nil {
		_, err = w.Write(file)
	}
	return err
}

func get(path string, query url.Values) request {
	return request{method: http.MethodGet, path: path, query: query}
}

// withJSON returns a request whose body is JSON.
func withJSON[Body view.RefBody | view.Paste | rule.Rule](method, path string, body Body) request {
	encoded, _ := json.Marshal(body) // these types always encode
	return request{method: method, path: path, contentType: "application/json", body: encoded}
}

func decode[Reply any](ctx context.Context, c *client, r request) (reply Reply, err error) {
	body, err := c.do(ctx, r)
	if err != nil || len(body) == 0 {
		return reply, err
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return reply, fmt.Errorf("%s did not answer as a flaketrail server does: %w", c.base, err)
	}
	return reply, nil
}
