package browsertest_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/flaketrail/flaketrail/server/internal/browsertest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web"
)

// everyKindOfPage crawls the demo, and returns the page of each kind that has the most headings.
func everyKindOfPage(t *testing.T) []string {
	t.Helper()
	fullest := map[string]servertest.Reply{}
	replies := servertest.At(t, demoURL).Crawl(2, "/", "/sign-in", web.SearchURL("degraded"), "/ingest?url=gs://bucket/logs/job/1")
	servertest.WantNoDeadLinks(replies)
	for _, reply := range replies {
		kind := servertest.PageKind(reply.Path)
		if reply.Status == http.StatusOK && reply.IsPage() && strings.Count(reply.Body, "<h") > strings.Count(fullest[kind].Body, "<h") {
			fullest[kind] = reply
		}
	}
	var paths []string
	for _, reply := range fullest {
		paths = append(paths, reply.Path)
	}
	if len(paths) < 15 {
		t.Fatalf("the crawl found only %v", paths)
	}
	slices.Sort(paths)
	return paths
}

func TestEveryKindOfPage(t *testing.T) {
	p := open(t, browsertest.Screen{})
	for _, path := range everyKindOfPage(t) {
		p.visit(path)
		// Opening the first fold of each list shows every sort of content, at a fraction of the cost.
		evaluate[bool](p, `document.querySelectorAll("details:first-of-type:not(.dropdown)").forEach(d => d.open = true), true`)
		p.audit()

		p.must(p.Emulate(browsertest.Screen{Width: 360, Height: 740}))
		if over := evaluate[int](p, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
			t.Errorf("%s is %d px too wide for a phone", path, over)
		}
		p.must(p.Emulate(p.screen))
	}
}

// The other tests mean nothing if these guards are blind.
func TestTheGuardsSeeTrouble(t *testing.T) {
	p := open(t, browsertest.Screen{})
	if status, err := p.Visit("/no-such-page"); status != http.StatusNotFound || err != nil {
		t.Fatalf("status %d, %v", status, err)
	}
	p.audit()
	if problems := p.TakeProblems(); len(problems) != 1 {
		t.Errorf("want the 404 as the only console error, got %q", problems)
	}

	evaluate[bool](p, `document.querySelector("h1").style.color = "#eee", true`)
	if findings := p.findings(""); len(findings) != 1 || !strings.HasPrefix(findings[0], "color-contrast") {
		t.Errorf("want a finding on contrast, got %q", findings)
	}

	// Under another name the demo is another site.
	other := strings.Replace(demoURL, "127.0.0.1", "localhost", 1)
	_, _ = p.Load(chromedp.Navigate(other)) // the browser resolves no names, so this fails
	if problems := p.TakeProblems(); !slices.ContainsFunc(problems, func(s string) bool { return strings.HasPrefix(s, "request to another site") }) {
		t.Errorf("want a request to another site, got %q", problems)
	}
}
