package browsertest_test

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/flaketrail/flaketrail/server/internal/browsertest"
)

//go:embed testdata/axe-core/axe.min.js
var axe string

var demoURL string

func TestMain(m *testing.M) {
	demo, err := browsertest.StartDemo(context.Background())
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer demo.Stop()
	demoURL = demo.URL
	m.Run()
}

// person uses the demo in a browser. Each step fails the test on a console error or a request to another site.
type person struct {
	*browsertest.Tab
	t      *testing.T
	screen browsertest.Screen
}

func open(t *testing.T, screen browsertest.Screen) *person {
	t.Helper()
	// A step that waits for something that never comes should not take the whole run with it.
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	t.Cleanup(cancel)
	tab, err := browsertest.Open(ctx, demoURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tab.Close)
	p := &person{Tab: tab, t: t, screen: screen}
	p.must(tab.Emulate(screen))
	return p
}

func (p *person) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func evaluate[T any](p *person, script string, args ...any) T {
	p.t.Helper()
	value, err := browsertest.Evaluate[T](p.Tab, fmt.Sprintf(script, args...))
	p.must(err)
	return value
}

func (p *person) path() string { return evaluate[string](p, `location.pathname + location.search`) }

func (p *person) arrived(status int, err error) {
	p.t.Helper()
	p.must(err)
	if status != http.StatusOK {
		p.t.Fatalf("%s: status %d", p.path(), status)
	}
	for _, problem := range p.TakeProblems() {
		p.t.Errorf("%s: %s", p.path(), problem)
	}
}

func (p *person) visit(path string) {
	p.t.Helper()
	p.arrived(p.Visit(path))
}

// find fails at once where chromedp would wait. It returns the first element under selector that holds the text.
func (p *person) find(selector, text string) chromedp.JSPath {
	p.t.Helper()
	path := fmt.Sprintf(`[...document.querySelectorAll(%q)].find(e => e.textContent.includes(%q))`, selector, text)
	if !evaluate[bool](p, `!!%s`, path) {
		p.t.Fatalf("%s has no %s with %q in\n%s", p.path(), selector, text, evaluate[string](p, `document.body.innerText`))
	}
	return chromedp.JSPath(path)
}

// click follows a link or sends a form with the mouse.
func (p *person) click(selector, text string) {
	p.t.Helper()
	p.arrived(p.Load(chromedp.Click(p.find(selector, text))))
}

// sees fails unless an element shows each of the texts, outside any closed fold.
func (p *person) sees(element chromedp.JSPath, texts ...string) {
	p.t.Helper()
	shown := strings.Join(strings.Fields(evaluate[string](p, `%s.innerText`, element)), " ")
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			p.t.Errorf("%s does not show %q in\n%s", p.path(), text, shown)
		}
	}
}

// findings returns what axe-core finds serious or critical on the present page.
func (p *person) findings(options string) []string {
	p.t.Helper()
	if !evaluate[bool](p, `"axe" in window`) {
		evaluate[bool](p, "%s\n;true", axe)
	}
	return evaluate[[]string](p, `axe.run({resultTypes: ["violations"], preload: false, %s}).then(result => result.violations
			.filter(v => v.impact === "serious" || v.impact === "critical")
			.map(v => v.id + " (" + v.nodes.length + "): " + v.nodes[0].html.slice(0, 200) + " " + v.nodes[0].failureSummary))`, options)
}

// audit checks the present page in both themes. Only colours differ between them.
func (p *person) audit() {
	p.t.Helper()
	dark := p.screen
	dark.Dark = true
	for _, finding := range p.findings("") {
		p.t.Errorf("%s, light: %s", p.path(), finding)
	}
	p.must(p.Emulate(dark))
	for _, finding := range p.findings(`runOnly: {type: "rule", values: ["color-contrast", "link-in-text-block"]}`) {
		p.t.Errorf("%s, dark: %s", p.path(), finding)
	}
	p.must(p.Emulate(p.screen))
}
