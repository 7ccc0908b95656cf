package browsertest_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/browsertest"
)

// copy presses a button, and returns what it gave the clipboard.
func (p *person) copy(button chromedp.JSPath) string {
	p.t.Helper()
	evaluate[bool](p, `window.copied = "", navigator.clipboard.writeText = async text => window.copied = text, true`)
	p.must(p.Do(chromedp.Click(button)))
	return evaluate[string](p, `window.copied`)
}

func TestFromTheFrontPageToADraftedRevert(t *testing.T) {
	incident, run := openRegression(t)
	repo, number, _ := strings.Cut(strings.TrimPrefix(incident.Culprit, "https://github.com/"), "/pull/")
	culprit := repo + "#" + number
	for name, screen := range map[string]browsertest.Screen{"laptop": {}, "phone": {Width: 390, Height: 800}} {
		t.Run(name, func(t *testing.T) {
			p := open(t, screen)
			p.visit("/")
			p.click(`#streams a[href^="/payloads/`+citest.NightlyStream+`-"]`, "Why was")
			p.sees(p.find("#advice", ""), "Revert "+culprit, "since the last accepted payload")
			p.sees(p.find("#failed", ""), "attempt", *run.CauseTitle)
			p.sees(p.find("#causes li", culprit), *run.CauseTitle, "Added")
			brief := p.copy(p.find("main [data-copy]", ""))
			if strings.Count(brief, "\n") != 4 || !strings.Contains(brief, "Suspect: "+culprit) {
				t.Errorf("the first button copies\n%s", brief)
			}
			p.audit()

			p.click("#advice a", "Draft the revert")
			p.sees(p.find("#incident", ""), "trt-incident", "File in Jira", incident.Culprit)
			p.must(p.Do(chromedp.SendKeys(p.find(`#revert [name="issue"]`, ""), "TRT-2024")))
			p.click("#revert button", "Fill it in")
			p.sees(p.find("#revert", ""), "TRT-2024: Revert #"+number, "CC: @")
			if comment := p.copy(p.find("#proof button", "Copy the comment")); !strings.HasPrefix(comment, "/payload-") || strings.Contains(comment, "aggregator") {
				t.Errorf("the comment is %q", comment)
			}
			p.audit()
		})
	}
}
