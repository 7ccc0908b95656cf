package server_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// openToAll are the routes that take a POST and change nothing. Every other
// route that is no GET, today's or a later one, must refuse a stranger.
var openToAll = []string{"/go", "/search", "/v2/search", "/classify", "/api/v1/classify", "/mcp", "/sign-in", "/sign-out"}

const (
	guardedHost    = "trail.test"
	guardedProxy   = "10.1.1.1"
	guardedPayload = "4.22.0-0.nightly-2026-06-01-080000"
	ownerToken     = "the-token-of-the-owner"
)

type countingQueue struct{ calls atomic.Int32 }

func (q *countingQueue) Ingest(context.Context, string) (ci.RunKey, error) {
	q.calls.Add(1)
	return ci.RunKey{Job: "job", BuildID: "1"}, nil
}
func (q *countingQueue) Retry(context.Context, ci.RunKey) error { q.calls.Add(1); return nil }
func (q *countingQueue) Reanalyse(context.Context) error        { q.calls.Add(1); return nil }
func (q *countingQueue) SyncNow(context.Context) error          { q.calls.Add(1); return nil }
func (q *countingQueue) NextPass() time.Time                    { return time.Time{} }

// guarded is a database with something for each route to change. Its requests
// go straight to a handler, so that they can come from any address.
type guarded struct {
	t                    *testing.T
	db                   *store.Store
	queue                countingQueue
	ruleID, conclusionID int64
}

func newGuarded(t *testing.T) *guarded {
	g := &guarded{t: t, db: storetest.New(t)}
	g.must(g.db.SaveRun(t.Context(), store.RunRecord{
		Run:    ci.Run{Location: ci.Location{RunKey: ci.RunKey{Job: "job", BuildID: "1"}}, Outcome: ci.Failed},
		Report: ci.Report{Failures: []ci.Failure{{Signature: ci.Signature{ID: "sig"}, Role: ci.Cause, Excerpt: "it broke"}}},
	}))
	_, err := g.db.SavePayload(t.Context(), ci.Payload{Tag: guardedPayload, Phase: ci.Rejected})
	g.must(err)
	g.stock()
	return g
}

func (g *guarded) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

// stock leaves one link, one named fix, one rule and one conclusion to remove, and none of those that the requests add.
func (g *guarded) stock() {
	ctx := g.t.Context()
	_, err := g.db.Pool().Exec(ctx, `
		DELETE FROM links; DELETE FROM link_statements;
		INSERT INTO bugs (key, tracker) VALUES ('OCPBUGS-1', 'jira') ON CONFLICT DO NOTHING;
		INSERT INTO links (signature_id, kind, target, actor) VALUES ('sig', 'bug', 'OCPBUGS-1', ''), ('sig', 'fix', 'https://github.com/a/b/pull/1', '')`)
	g.must(err)
	rules, err := g.db.Rules(ctx)
	g.must(err)
	for _, r := range rules {
		_, err := g.db.DeleteRule(ctx, r.ID, "")
		g.must(err)
	}
	saved, err := g.db.SaveRule(ctx, 0, rule.Rule{Title: "old", Text: "never seen"}, "")
	g.must(err)
	g.ruleID = saved.ID
	note, _, err := g.db.Conclude(ctx, ci.Conclusion{Payload: guardedPayload, Kind: ci.LeaveNote, Note: "old"})
	g.must(err)
	g.conclusionID = note.ID
}

// state is every row of every table, and the calls of the queue.
func (g *guarded) state() string {
	rows, _ := g.db.Pool().Query(g.t.Context(), `
		SELECT tablename || md5(query_to_xml(format('SELECT t::text FROM %I t ORDER BY 1', tablename), false, false, '')::text)
		FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1`)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	g.must(err)
	return fmt.Sprint(tables, g.queue.calls.Load())
}

func (g *guarded) handler(opts access.Options) http.Handler {
	opts.Logger = slog.New(slog.DiscardHandler)
	policy, err := access.New(opts)
	g.must(err)
	handler, err := server.New(server.Options{Store: g.db, Queue: &g.queue, Schedule: &g.queue, Access: policy, Logger: opts.Logger})
	g.must(err)
	return handler
}

type writingRoute struct{ method, pattern string }

func (g *guarded) routes(handler http.Handler) []writingRoute {
	var routes []writingRoute
	g.must(chi.Walk(handler.(chi.Routes), func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if method != http.MethodGet && method != http.MethodHead && method != http.MethodOptions {
			routes = append(routes, writingRoute{method, pattern})
		}
		return nil
	}))
	return routes
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// request would change something if it were let through.
func (g *guarded) request(route writingRoute) *http.Request {
	id := "sig"
	if strings.Contains(route.pattern, "/rules") {
		id = strconv.FormatInt(g.ruleID, 10)
	}
	if strings.Contains(route.pattern, "/conclusions") {
		id = strconv.FormatInt(g.conclusionID, 10)
	}
	path := strings.NewReplacer("{id}", id, "{tag}", guardedPayload, "{key}", "OCPBUGS-1").Replace(route.pattern)
	path = pathParameter.ReplaceAllString(path, "1")
	ref, number := "OCPBUGS-", "2"
	if strings.Contains(path, "/fixes") {
		ref = "a/b#"
	}
	if route.method == http.MethodDelete || strings.HasSuffix(path, "/remove") {
		number = "1"
	}
	const rules = "rules:\n  - {title: new, text: also never seen}\n"
	form := url.Values{"kind": {"note"}, "note": {"new"}, "ref": {ref + number}, "title": {"new"}, "text": {"also never seen"}, "url": {"gs://b/logs/job/1"}}
	kind, body := "application/x-www-form-urlencoded", form.Encode()
	switch api := strings.HasPrefix(path, "/api/"); {
	case !api && strings.HasSuffix(path, "/import"):
		kind = "multipart/form-data; boundary=b"
		body = "--b\r\nContent-Disposition: form-data; name=file; filename=r.yaml\r\n\r\n" + rules + "\r\n--b--\r\n"
	case api && strings.HasSuffix(path, "/import"):
		kind, body = "application/yaml", rules
	case api && strings.Contains(path, "/rules"):
		kind, body = "application/json", `{"title": "new", "text": "also never seen"}`
	case api && strings.Contains(path, "/runs"):
		kind, body = "application/json", `{"url": "gs://b/logs/job/1"}`
	case api && strings.Contains(path, "/conclusions"):
		kind, body = "application/json", `{"kind": "note", "note": "new"}`
	case api:
		kind, body = "application/json", `{"ref": "`+ref+number+`"}`
	}
	r := httptest.NewRequest(route.method, "http://"+guardedHost+path+"?ref="+url.QueryEscape(ref+number), strings.NewReader(body))
	r.Header.Set("Content-Type", kind)
	return r
}

func TestNoStrangerChangesAnything(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	const public, loopback = "0.0.0.0:8080", "127.0.0.1:8080"
	readOnly := access.Options{Listen: public}
	tokens := access.Options{Listen: public, Tokens: "owner:" + ownerToken}
	proxy := access.Options{Listen: public, TrustedProxies: []string{guardedProxy}}
	local := access.Options{Listen: loopback}
	const evil = "https://elsewhere.test"

	before := g.state()
	for _, c := range []struct {
		who        string
		opts       access.Options
		from, host string
		headers    []string
		status     int
	}{
		{who: "a stranger, with nothing configured", opts: readOnly, status: 403},
		{who: "a stranger who claims to be local", opts: readOnly, host: "localhost", headers: []string{"X-Forwarded-For", "127.0.0.1", "X-Real-IP", "127.0.0.1"}, status: 403},
		{who: "a stranger without a token", opts: tokens, status: 401},
		{who: "a stranger with a wrong token", opts: tokens, headers: []string{"Authorization", "Bearer not-" + ownerToken}, status: 401},
		{who: "a forged user, with no proxy", opts: tokens, headers: []string{"X-Forwarded-User", "owner"}, status: 401},
		{who: "a forged user, past the proxy", opts: proxy, headers: []string{"X-Forwarded-User", "owner", "X-Forwarded-For", guardedProxy}, status: 403},
		{who: "another origin, with a token", opts: tokens, headers: []string{"Authorization", "Bearer " + ownerToken, "Origin", evil}, status: 403},
		{who: "another origin, through the proxy", opts: proxy, from: guardedProxy, headers: []string{"X-Forwarded-User", "owner", "Origin", evil}, status: 403},
		{who: "another origin, on loopback", opts: local, from: "127.0.0.1", host: loopback, headers: []string{"Origin", evil}, status: 403},
		{who: "another site, on loopback", opts: local, from: "127.0.0.1", host: loopback, headers: []string{"Sec-Fetch-Site", "cross-site"}, status: 403},
		{who: "an unexpected host, on loopback", opts: local, from: "127.0.0.1", headers: []string{"Origin", "http://" + guardedHost}, status: 403},
	} {
		handler := g.handler(c.opts)
		for _, route := range g.routes(handler) {
			r, reply := g.request(route), httptest.NewRecorder()
			if c.from != "" {
				r.RemoteAddr = c.from + ":1234"
			}
			if c.host != "" {
				r.Host = c.host
			}
			for header := range slices.Chunk(c.headers, 2) {
				r.Header.Set(header[0], header[1])
			}
			if handler.ServeHTTP(reply, r); reply.Code != c.status && !slices.Contains(openToAll, route.pattern) {
				t.Errorf("%s: %s %s answered %d; want %d", c.who, route.method, route.pattern, reply.Code, c.status)
			}
		}
		if g.state() != before {
			t.Fatalf("%s changed something", c.who)
		}
	}
}

// Without this, the test above would also pass with requests that could never change anything.
func TestTheSameRequestsWorkForTheOwner(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	handler := g.handler(access.Options{Listen: "0.0.0.0:8080", Tokens: "owner:" + ownerToken})
	routes := g.routes(handler)
	for _, route := range routes {
		if slices.Contains(openToAll, route.pattern) {
			continue
		}
		g.stock()
		before, r, reply := g.state(), g.request(route), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+ownerToken)
		if handler.ServeHTTP(reply, r); g.state() == before {
			t.Errorf("%s %s changed nothing: %d %.200s", route.method, route.pattern, reply.Code, reply.Body)
		}
		changes, err := g.db.Audit(t.Context(), store.AuditFilter{Limit: 1})
		audited := strings.Contains(route.pattern, "/rules") || strings.Contains(route.pattern, "/signatures") || strings.Contains(route.pattern, "/conclusions")
		if g.must(err); audited && changes[0].Actor != "owner" {
			t.Errorf("%s %s did not record who did it: %+v", route.method, route.pattern, changes[0])
		}
	}
	if !slices.Contains(routes, writingRoute{http.MethodPost, "/api/v1/signatures/{id}/bugs"}) {
		t.Errorf("the router lists only %v", routes)
	}
}
