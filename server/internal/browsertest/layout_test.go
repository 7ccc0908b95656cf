package browsertest_test

import (
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/browsertest"
	"github.com/flaketrail/flaketrail/web"
)

var phone = browsertest.Screen{Width: 360, Height: 740}

func TestTheMenuHoldsTheOtherPages(t *testing.T) {
	p := open(t, phone)
	p.visit("/runs")
	shown := evaluate[[]string](p, `[...document.querySelectorAll(".top nav a")].filter(a => a.checkVisibility()).map(a => a.textContent)`)
	if !slices.Equal(shown, []string{"Watch", "Streams", "Regressions", "Bugs", "Search"}) {
		t.Errorf("the navigation shows %q", shown)
	}
	tops := evaluate[[]float64](p, `[...document.querySelectorAll(".top nav > *")].map(e => e.getBoundingClientRect().top)`)
	if len(slices.Compact(tops)) != 1 {
		t.Errorf("the navigation wraps: its items start at the heights %v", tops)
	}
	for _, menu := range []string{".menu", ".dropdown"} {
		isOpen := func() bool { return evaluate[bool](p, `document.querySelector(%q).open`, menu) }
		p.must(p.Do(chromedp.Click(p.find(menu+" summary", ""))))
		if !isOpen() {
			t.Fatalf("a click does not open %s", menu)
		}
		if p.must(p.Do(chromedp.KeyEvent(kb.Escape))); isOpen() {
			t.Errorf("Escape does not close %s", menu)
		}
	}
	p.must(p.Do(chromedp.Click(p.find(".menu summary", "More"))))
	p.click(".menu a", "Rules")
	p.sees(p.find("h1", ""), "Rules")
}

func TestNamesAreWholeOnAPhone(t *testing.T) {
	p := open(t, phone)
	wantWhole := func(selector string) {
		t.Helper()
		p.find(selector, "")
		cut := evaluate[[]string](p, `[...document.querySelectorAll(%q)].filter(e => e.scrollWidth > e.clientWidth).map(e => e.value ?? e.textContent)`, selector)
		if len(cut) > 0 {
			t.Errorf("%s cuts %q", p.path(), cut)
		}
	}
	p.visit(web.StreamURL(citest.NightlyStream))
	wantWhole(".heat tbody th")
	p.click("button", "Compare and bisect")
	wantWhole(`[list="payloads"]`)
	p.visit("/upgrades")
	wantWhole(".heat tbody th")
	p.visit("/runs?outcome=failure&reached=upgrade")
	p.visit(evaluate[string](p, `document.querySelector('tbody a[href^="/runs/"]').getAttribute("href")`))
	wantWhole(".timeline tbody th")
}

func TestNoDateIsHalfCovered(t *testing.T) {
	p := open(t, browsertest.Screen{})
	for _, path := range []string{web.StreamURL(citest.NightlyStream), "/upgrades?window=all"} {
		p.visit(path)
		p.find(".heat .day", "")
		cut := evaluate[[]string](p, `(async () => {
			const cut = [];
			for (let left = 0; left < 100; left += 10) {
				for (const chart of document.querySelectorAll(".newest")) chart.scrollLeft = left;
				await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
				for (const day of document.querySelectorAll(".heat .day")) {
					const box = day.getBoundingClientRect(), edge = day.closest("tr").cells[0].getBoundingClientRect().right;
					if (day.checkVisibility({visibilityProperty: true}) && box.left < edge - 1 && box.right > edge) cut.push(day.textContent);
				}
			}
			return cut;
		})()`)
		if len(cut) > 0 {
			t.Errorf("%s covers the start of %q", path, cut)
		}
	}
}
