package browsertest_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/flaketrail/flaketrail/server/internal/browsertest"
	"github.com/flaketrail/flaketrail/web"
)

func TestRecordingAndUndoingAConclusion(t *testing.T) {
	incident, _ := openRegression(t)
	for name, screen := range map[string]browsertest.Screen{"laptop": {}, "phone without JavaScript": {Width: 390, Height: 800, NoScript: true}} {
		t.Run(name, func(t *testing.T) {
			p := open(t, screen)
			advice := func() string { return evaluate[string](p, `%s.innerText`, p.find("#advice", "")) }
			p.visit(web.PayloadURL(incident.Payload))
			before := advice()

			p.must(p.Do(chromedp.Click(p.find("#conclusions summary", "Record a conclusion"))))
			p.must(p.Do(chromedp.SendKeys(p.find("#conclusions textarea", ""), "It passes with <b>the change</b>.")))
			if !screen.NoScript {
				p.audit()
			}
			p.click("#conclusions button", "Clear the suspect")
			p.sees(p.find("#conclusions li", ""), "local cleared openshift/cluster-ingress-operator#90354", "It passes with <b>the change</b>.")
			p.sees(p.find("#advice", ""), "Investigate", "local cleared")

			p.click("#conclusions button", "Undo")
			if after := advice(); after != before {
				t.Errorf("the advice was\n%s\nand after the undo is\n%s", before, after)
			}
			p.visit(web.TrackRecordPath)
			p.sees(p.find("main", ""), "Revert nothing", "none settled")
			if !screen.NoScript {
				p.audit()
			}
		})
	}
}
