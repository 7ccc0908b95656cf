package browsertest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/browsertest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// openRegression returns the demo's planted answer, and the cause that flaketrail gave its runs.
func openRegression(t *testing.T) (*citest.Incident, view.RunSummary) {
	t.Helper()
	site := servertest.At(t, demoURL)
	// The demo's tags follow the hour in which it started, which may be the last one.
	for _, ago := range []time.Duration{0, time.Hour} {
		incident := citest.Demo(time.Now().Add(-ago)).OpenRegression
		runs := servertest.JSON[view.List[view.RunSummary]](site.Get("/api/v1/runs?payload=" + incident.Payload)).Items
		if i := slices.IndexFunc(runs, func(r view.RunSummary) bool {
			return slices.Contains(incident.Runs, ci.RunKey{Job: r.Job, BuildID: r.BuildID})
		}); i >= 0 {
			return incident, runs[i]
		}
	}
	t.Fatal("the demo lacks its open regression")
	return nil, view.RunSummary{}
}

func TestReadingANightlysFailureRate(t *testing.T) {
	incident, run := openRegression(t)
	var failed, counted int
	for _, r := range servertest.JSON[view.List[view.RunSummary]](servertest.At(t, demoURL).Get("/api/v1/runs?payload=" + incident.Payload)).Items {
		if !r.Aggregator && (r.Outcome == ci.Failed || r.Outcome == ci.Success) {
			counted++
		}
		if !r.Aggregator && r.Outcome == ci.Failed {
			failed++
		}
	}

	p := open(t, browsertest.Screen{})
	p.visit("/")
	p.sees(p.find("header", ""), "Simulated data", "Synced")
	p.click("#streams a", citest.NightlyStream)
	p.audit()
	share := fmt.Sprintf("%d of %d", failed, counted)
	p.sees(p.find("#payloads tr", web.ShortTag(incident.Payload)), "Rejected", phrase.Percent(float64(failed)/float64(counted)), share, *run.CauseTitle)

	p.click("#rate a.bar", incident.Payload+": "+share)
	p.sees(p.find("main", ""), incident.Payload, *run.CauseTitle)
}

func TestARangeAndItsSuspectWithinThreeClicks(t *testing.T) {
	incident, run := openRegression(t)
	p := open(t, browsertest.Screen{})
	p.visit("/")
	p.click("#regressions h3 a", *run.CauseTitle)
	p.click("#range a", "Bisect")
	p.audit()
	p.sees(p.find(`[aria-label="Verdict"]`, ""), citest.NightlyStream, web.ShortTag(incident.FirstBad[citest.NightlyStream]))
	if first := evaluate[string](p, `%s.href`, p.find(".suspects a", "")); first != incident.Culprit {
		t.Errorf("the first suspect is %s, want %s", first, incident.Culprit)
	}

	evaluate[bool](p, `navigator.clipboard.writeText = async text => window.copied = text, true`)
	p.must(p.Do(chromedp.Click(p.find("button", "Copy as text"))))
	if copied := evaluate[string](p, `window.copied ?? ""`); !strings.Contains(copied, incident.Culprit) {
		t.Errorf("the copied text lacks the suspect:\n%s", copied)
	}
}

func TestLinkingABug(t *testing.T) {
	_, run := openRegression(t)
	for name, screen := range map[string]browsertest.Screen{"laptop": {}, "phone without JavaScript": {Width: 390, Height: 800, NoScript: true}} {
		t.Run(name, func(t *testing.T) {
			p := open(t, screen)
			p.visit("/")
			if evaluate[bool](p, `document.documentElement.classList.contains("script")`) == screen.NoScript {
				t.Fatal("JavaScript is not as asked for")
			}
			p.click("#new-causes a", *run.CauseTitle)
			p.must(p.Do(chromedp.SendKeys(p.find(`[aria-label="Bug to link"]`, ""), strings.ToLower(citest.OpenBug))))
			p.click("#bugs button", "Link bug")
			p.sees(p.find("#bugs", ""), citest.OpenBug)
			if !screen.NoScript {
				p.audit()
			}

			p.click("nav a", "Watch")
			p.sees(p.find("#regressions li", *run.CauseTitle), citest.OpenBug)
			p.click("#regressions h3 a", *run.CauseTitle)
			p.click("#bugs button", "Unlink")
		})
	}
}

func TestTheKeyboardAloneWillDo(t *testing.T) {
	p := open(t, browsertest.Screen{})
	p.visit("/")
	p.must(p.Do(chromedp.KeyEvent(kb.Tab)))
	p.sees("document.activeElement", "Skip to content")
	// chromedp types the slash even though the page took its key press.
	p.arrived(p.Load(chromedp.KeyEvent("/" + kb.Backspace + citest.NightlyStream + kb.Enter)))
	if got := p.path(); got != web.StreamURL(citest.NightlyStream) {
		t.Fatalf("the box led to %s", got)
	}

	p.arrived(p.Load(chromedp.SendKeys(p.find(`input[name="job"]`, ""), "single-node"+kb.Enter)))
	if got, want := p.path(), web.StreamURL(citest.NightlyStream)+"?job=single-node&window=14d"; got != want {
		t.Errorf("the filter led to %s, want %s", got, want)
	}
	p.arrived(p.Load(chromedp.SendKeys(p.find("button", "Compare and bisect"), kb.Enter)))
	p.sees(p.find("#comparison", ""), "Good", "Bad")

	p.arrived(p.Load(chromedp.SetValue(chromedp.ID("box"), "starting\nerror: the disk is full"), chromedp.SendKeys(chromedp.ID("box"), kb.Enter)))
	p.sees(p.find("main", ""), "the disk is full")
	p.audit()
}

func TestTheChosenThemeLasts(t *testing.T) {
	p := open(t, browsertest.Screen{})
	background := func() string { return evaluate[string](p, `getComputedStyle(document.body).backgroundColor`) }
	p.visit("/status")
	light := background()
	p.must(p.Emulate(browsertest.Screen{Dark: true}))
	dark := background()
	p.must(p.Do(chromedp.Click(p.find("button", "Switch theme"))))
	p.visit("/status")
	if light == dark || background() != light {
		t.Errorf("light is %s and dark %s; switching from dark gave %s", light, dark, background())
	}
}
