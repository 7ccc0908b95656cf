package server_test

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// hostile is a formula and markup that tries to leave an attribute, a textarea, a title and an SVG.
func hostile(source string) string {
	return `=cmd|'` + source + `'!A1 "'><inj inj=x></textarea></title></svg>]]>&amp;<script inj>inj()</script>;@inj`
}

var hostileSources = []string{"testname", "logline", "pullsubject", "ruletitle", "bugtitle"}

// hostileSite has a regression, announced in the feed, every word of which is hostile.
// It also returns the addresses that only a form leads to.
func hostileSite(t *testing.T) (site *servertest.Site, unlinked []string) {
	t.Helper()
	const bug = "OCPBUGS-666"
	c, start := citest.New(), time.Now().UTC().Truncate(time.Hour).Add(-14*12*time.Hour)
	var tags []string
	var failed ci.Location
	add := func(broken bool, changes ...ci.Change) {
		tag := citest.Tag(watchedStream, start.Add(time.Duration(len(tags))*12*time.Hour))
		c.AddPayload(citest.Payload{Tag: tag, Changes: changes})
		for i := range 4 {
			run := citest.Run{Payload: tag, From: "4.21.3", Gate: citest.Blocking}
			if i == 0 {
				run.Flakes = []citest.Test{{Name: hostile("testname") + " again", Message: "error: " + hostile("logline")}}
			}
			if broken {
				run.Fault = citest.TestFault(hostile("testname"), "error: "+hostile("logline"))
				run.Fault.Journal = []string{"kubelet[1]: " + hostile("logline")}
			}
			failed = c.AddRun(run)
		}
		tags = append(tags, tag)
	}
	for range 8 {
		add(false)
	}
	site = servertest.Synced(t, servertest.Upstream{CI: c, Bugs: []ci.Bug{{BugRef: ci.BugRef{Tracker: ci.Jira, Key: bug}, Title: hostile("bugtitle"), Status: "New"}}})

	culprit := citest.PullRequest("origin", 1, hostile("pullsubject"), bug)
	add(true, culprit, ci.Change{Kind: ci.PullRequest, Repo: "openshift/api", Number: 2, Subject: "x", Images: []string{"api"}, URL: "javascript:inj()"})
	for range 4 {
		add(true)
	}
	site.Sync()

	cause := servertest.JSON[view.RunPage](site.Get("/api/v1" + web.RunURL(failed.Job, failed.BuildID))).Cause
	site.Send(http.MethodPost, "/api/v1"+web.SignatureURL(view.Value(cause))+"/bugs", map[string]string{"ref": bug})
	servertest.JSON[view.RuleChange](site.Send(http.MethodPost, "/api/v1/rules", map[string]string{
		"title": hostile("ruletitle"), "note": hostile("ruletitle"), "component": "<inj>", "test": "<inj inj=x>.* again",
	}))
	site.Sync()
	site.Send(http.MethodPost, "/api/v1"+web.PayloadURL(tags[12])+"/conclusions", view.ConclusionBody{Kind: ci.ConfirmSuspect, Suspect: culprit.URL})

	typed := hostile("typed")
	return site, []string{
		web.SearchURL("inj"), web.SearchURL("inj") + "&type=all", web.URL("/go", "text", typed), "/classify", web.URL("/sign-in", "next", web.URL("/runs", "job", typed)),
		web.URL("/bisect", "stream", watchedStream, "good", tags[0], "bad", tags[10]), web.URL("/bisect", "test", hostile("testname")),
		web.URL("/runs", "job", typed, "topology", typed, "test", typed, typed, typed),
		web.RevertURL(tags[12], ""), web.URL("/ingest", "url", "gs://"+citest.Bucket+"/logs/job/1/"+typed),
	}
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	site, unlinked := hostileSite(t)
	replies := site.Crawl(2, append(unlinked, "/")...)
	servertest.WantNoDeadLinks(replies)
	wantEveryPage(t, site, replies)
	replies = append(replies,
		site.PostForm("/go", url.Values{"text": {"error: " + hostile("logline") + "\nand more"}}),
		site.PostForm("/ingest", url.Values{"url": {hostile("typed")}}),
		site.Get("/"+url.PathEscape(hostile("typed"))),
		site.Get(web.SignatureURL(hostile("typed"))),
		site.Get(web.URL("/runs", "window", hostile("typed"))),
	)

	shown := map[string]string{}
	for _, reply := range replies {
		kind, _, _ := strings.Cut(reply.Header.Get("Content-Type"), ";")
		switch kind {
		case "text/html":
			shown[kind] += pageText(t, reply)
		case "text/csv":
			shown[kind] += csvText(t, reply)
		case "application/atom+xml":
			shown[kind] += feedText(t, reply)
		case "application/json":
			if !json.Valid([]byte(reply.Body)) {
				t.Errorf("%s is not JSON", reply.Path)
			}
		}
		if policy := reply.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") ||
			reply.Header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s has the headers %v", reply.Path, reply.Header)
		}
	}
	// The checks above mean nothing unless the text got there.
	for _, source := range hostileSources {
		if !strings.Contains(shown["text/html"], hostile(source)) {
			t.Errorf("no page shows the %s as it was written", source)
		}
	}
	for _, kind := range []string{"text/csv", "application/atom+xml"} {
		if !strings.Contains(shown[kind], "<inj") {
			t.Errorf("no %s holds hostile text", kind)
		}
	}
	for _, source := range []string{"testname", "ruletitle", "bugtitle"} {
		if !strings.Contains(shown["text/csv"], "'=cmd|'"+source) {
			t.Errorf("no CSV holds the %s as a defused formula", source)
		}
	}
}

// wantEveryPage fails if the crawl missed a page, so that a new one cannot go unchecked.
func wantEveryPage(t *testing.T, site *servertest.Site, replies []servertest.Reply) {
	t.Helper()
	router := site.Handler.(chi.Routes)
	visited := []string{"/healthz", "/readyz", "/metrics", "/go", "/search", "/v2/search"} // these answer with no page of their own
	for _, reply := range replies {
		path, _, _ := strings.Cut(reply.Path, "?")
		visited = append(visited, router.Find(chi.NewRouteContext(), http.MethodGet, path))
	}
	err := chi.Walk(router, func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if method == http.MethodGet && !strings.HasPrefix(route, "/api/v1/") && !strings.HasPrefix(route, "/static/") && !slices.Contains(visited, route) {
			t.Errorf("no link leads to %s; add an address of it to hostileSite", route)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

var safeLink = regexp.MustCompile(`^(/|#|\?|https?://|about:invalid)`)

func pageText(t *testing.T, reply servertest.Reply) string {
	t.Helper()
	for _, element := range reply.Elements() {
		if element.Data == "inj" || element.Data == "style" || element.Data == "script" && element.FirstChild != nil {
			t.Errorf("%s holds an element <%s>", reply.Path, element.Data)
		}
		for _, a := range element.Attr {
			isLink := a.Key == "href" || a.Key == "action" || a.Key == "src"
			if a.Key == "inj" || a.Key == "style" || strings.HasPrefix(a.Key, "on") || isLink && !safeLink.MatchString(a.Val) {
				t.Errorf("%s holds <%s %s=%q>", reply.Path, element.Data, a.Key, a.Val)
			}
		}
	}
	return reply.Text()
}

var formulaStart = regexp.MustCompile(`(^|[;\t\n])\s*[=+\-@]`)

func csvText(t *testing.T, reply servertest.Reply) string {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(reply.Body)).ReadAll()
	if err != nil {
		t.Errorf("%s: %v", reply.Path, err)
	}
	cells := slices.Concat(records...)
	for _, cell := range cells {
		if _, notNumber := strconv.ParseFloat(cell, 64); notNumber != nil && formulaStart.MatchString(cell) {
			t.Errorf("%s holds the formula %q", reply.Path, cell)
		}
	}
	return strings.Join(cells, " ")
}

func feedText(t *testing.T, reply servertest.Reply) string {
	t.Helper()
	var text strings.Builder
	for decoder := xml.NewDecoder(strings.NewReader(reply.Body)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text.String()
		} else if err != nil {
			t.Fatalf("%s: %v", reply.Path, err)
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			isMarkup := func(a xml.Attr) bool { return a.Name.Local == "type" && strings.HasSuffix(a.Value, "html") }
			if name := token.Name.Local; name == "inj" || name == "script" || name != "link" && slices.ContainsFunc(token.Attr, isMarkup) {
				t.Errorf("%s holds markup: %v", reply.Path, token)
			}
		}
	}
}
