package server_test

import (
	"encoding/csv"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

var (
	shareFigure = regexp.MustCompile(`\b([\d,]+) of ([\d,]+)\b`)
	countFigure = regexp.MustCompile(`^([\d,]+)( failed or flaked)?$`)
	runsHeading = regexp.MustCompile(`Runs ([\d,]+) runs? in `)
)

// ownLists names the table of runs of each page that has one for its figures.
var ownLists = map[string]string{"/bisect": "runs", "/find": "matches"}

func number(text string) int {
	n, _ := strconv.Atoi(strings.ReplaceAll(text, ",", ""))
	return n
}

// figure is a link to a list of runs that says how many it will find there.
type figure struct {
	href, label string
	runs        int
	failed      *int // nil unless the figure is a share of the listed runs
}

func figureOf(link *html.Node) (f figure, ok bool) {
	f.href = servertest.Attribute(link, "href")
	to, err := url.Parse(f.href)
	if err != nil || link.FirstChild == nil {
		return f, false
	}
	// The pages of a bisection and a search list a payload's runs themselves, and link that list by its anchor.
	listsItself := ownLists[to.Path] != "" && to.Fragment == ownLists[to.Path]
	if to.Path != "/runs" && !listsItself {
		return f, false
	}
	text := strings.TrimSpace(link.FirstChild.Data)
	f.label = text + " " + servertest.Attribute(link, "aria-label") + " " + servertest.Attribute(link, "title")
	query := to.Query()
	listsOnlyFailures := listsItself || query.Has("signature") || query.Has("shows_bug") || query.Has("test") || query.Has("unexplained")
	switch share, count := shareFigure.FindStringSubmatch(f.label), countFigure.FindStringSubmatch(text); {
	case share != nil && listsOnlyFailures:
		f.runs = number(share[1])
	case share != nil:
		f.runs, f.failed = number(share[2]), new(number(share[1]))
	case count != nil:
		f.runs = number(count[1])
	default:
		return f, false
	}
	return f, true
}

// listed returns the number of runs that a page of runs says it has.
func listed(t *testing.T, site *servertest.Site, href string) int {
	t.Helper()
	if page, table, own := strings.Cut(href, "#"); own {
		return distinctRuns(t, site.Get(page+"&csv="+table).Want(http.StatusOK))
	}
	m := runsHeading.FindStringSubmatch(site.Get(href).Want(http.StatusOK).Text())
	if m == nil {
		t.Fatalf("%s does not count its runs", href)
	}
	return number(m[1])
}

func distinctRuns(t *testing.T, download servertest.Reply) int {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(download.Body)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	job, build := slices.Index(rows[0], "Job"), slices.Index(rows[0], "Build")
	runs := map[[2]string]bool{}
	for _, row := range rows[1:] {
		runs[[2]string{row[job], row[build]}] = true
	}
	return len(runs)
}

// followFigures follows up to most of a page's figures, evenly spread, and returns how many.
func followFigures(t *testing.T, site *servertest.Site, most int, path string) (followed int) {
	t.Helper()
	var figures []figure
	for _, element := range site.Get(path).Elements() {
		if f, ok := figureOf(element); ok {
			figures = append(figures, f)
		} else if ownLists[servertest.PageKind(path)] != "" && servertest.Attribute(element, "class") == "bar" && shareFigure.MatchString(servertest.Attribute(element, "aria-label")) {
			t.Errorf("a bar of %s leads to %s, and not to its runs", path, f.href)
		}
	}
	for i := 0; i < len(figures); i += 1 + len(figures)/most {
		f := figures[i]
		followed++
		if got := listed(t, site, f.href); got != f.runs {
			t.Errorf("%s says %q, but %s lists %d runs", path, f.label, f.href, got)
		}
		if f.failed != nil && listed(t, site, f.href+"&outcome=failure") != *f.failed {
			t.Errorf("%s says %q, but %s has another number of failed runs", path, f.label, f.href)
		}
	}
	return followed
}

// wantFiguresToMatchTheirRuns opens one page of each kind under each filter, and follows up to
// most of its figures, evenly spread. It returns how many it followed for each kind of page.
func wantFiguresToMatchTheirRuns(t *testing.T, site *servertest.Site, most int, filters ...string) map[string]int {
	t.Helper()
	followed, kinds := map[string]int{}, map[string]int{}
	for _, page := range site.Crawl(1, "/", "/flakes?of=signatures", "/bugs") {
		kind := servertest.PageKind(page.Path)
		to, _ := url.Parse(page.Path)
		subject := url.Values{"name": to.Query()["name"]}
		if kind == "/bisect" {
			subject = to.Query()
		}
		namesNothing := (kind == "/tests" || kind == "/bisect") && subject.Encode() == ""
		if !page.IsPage() || kind == "/runs" || namesNothing || kinds[kind] == 2 {
			continue
		}
		kinds[kind]++
		for _, filter := range filters {
			n := followFigures(t, site, most, to.EscapedPath()+"?"+filter+"&"+subject.Encode())
			if followed[kind] += n; n == 0 && filter == "" {
				break
			}
		}
	}
	return followed
}

func wantFollowed(t *testing.T, followed map[string]int, kinds ...string) {
	t.Helper()
	for _, kind := range kinds {
		if followed[kind] == 0 {
			t.Errorf("no figure of %s was followed: %v", kind, followed)
		}
	}
}

func TestFiguresMatchTheirRunsWhereJobsRunDifferentTests(t *testing.T) {
	t.Parallel()
	site, _, _ := trendSite(t)
	// The window of 14410 minutes begins among the runs of the older payload.
	followed := wantFiguresToMatchTheirRuns(t, site, 1000, "", "platform=aws", "platform=gcp&infrastructure=out", "job=aws&window=3d", "window=14410m")
	wantFollowed(t, followed, "/streams/*", "/signatures/*", "/jobs/*", "/tests", "/upgrades", "/status")
}

func TestFiguresMatchTheirRunsWhereRunsDieEarly(t *testing.T) {
	t.Parallel()
	followed := wantFiguresToMatchTheirRuns(t, newWatch(t).Site, 1000, "", "infrastructure=out", "topology=ha")
	wantFollowed(t, followed, "/streams/*", "/signatures/*", "/upgrades", "/status")
}

// wantTheDemosFiguresToMatch is part of TestTheDemosIncidents, which has the demo synced already.
func wantTheDemosFiguresToMatch(t *testing.T, site *servertest.Site) {
	t.Helper()
	followed := wantFiguresToMatchTheirRuns(t, site, 12, "", "topology=single&infrastructure=out", "platform=aws&window=100h")
	wantFollowed(t, followed, "/streams/*", "/signatures/*", "/jobs/*", "/tests", "/upgrades", "/bisect")
	for _, g := range servertest.JSON[view.List[view.Regression]](site.Get("/api/v1/regressions?verdict=source-version")).Items {
		path := "/bisect?window=all&signature=" + *g.SignatureID
		site.Get(path).Want(http.StatusOK, "Upgrades from ")
		followFigures(t, site, 40, path)
	}
}

func TestTheBarsOfBisectionsAndSearchesOpenTheirRuns(t *testing.T) {
	t.Parallel()
	site, older, newer := trendSite(t)
	signature := servertest.JSON[view.TestPage](site.Get("/api/v1" + web.TestURL(volumeTest))).Test.Signatures[0].ID
	for _, path := range []string{
		web.URL("/bisect", "signature", signature),
		web.URL("/bisect", "test", volumeTest), // it also flakes, which is no failure
		web.URL("/bisect", "job", awsAfterRename),
		web.URL("/bisect", "search", "still attached|was refused", "excludeName", "gcp"),
		web.URL("/bisect", "stream", citest.NightlyStream, "good", older, "bad", newer), // only one of them ran on GCP
		web.URL("/bisect", "stream", citest.NightlyStream, "from", newer),
		web.URL("/find", "search", "still attached|was refused|lease"),
		web.URL("/find", "search", "still attached|was refused", "name", "main"),
	} {
		for _, filter := range []string{"", "&platform=aws", "&window=3d", "&window=14410m"} {
			if followFigures(t, site, 1000, path+filter) == 0 {
				t.Errorf("%s has no figure", path+filter)
			}
		}
	}
}

func TestAStreamsLinksCarryItsFilter(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	form, bars := url.Values{}, 0
	for _, e := range w.Get(web.StreamURL(watchedStream) + "?topology=ha&job=upgrade&window=7d&infrastructure=out").Elements() {
		if servertest.Attribute(e, "type") == "hidden" && servertest.Attribute(e.Parent, "action") == "/bisect" {
			form.Set(servertest.Attribute(e, "name"), servertest.Attribute(e, "value"))
		}
		if servertest.Attribute(e, "class") == "bar" {
			bars++
			if href := servertest.Attribute(e, "href"); !strings.Contains(href, "topology=ha") || !strings.Contains(href, "infrastructure=out") {
				t.Errorf("a bar leads to %s", href)
			}
		}
	}
	if got, want := form.Encode(), "infrastructure=out&job=upgrade&stream="+watchedStream+"&topology=ha&window=7d"; got != want || bars == 0 {
		t.Errorf("with %d bars, the comparison is sent %s, want %s", bars, got, want)
	}
}

func TestAComparisonCanLeaveInfrastructureOut(t *testing.T) {
	t.Parallel()
	w := newWatch(t)
	// The job's only counted run on the older payload got no lease.
	for infrastructure, want := range map[string]int{"in": 1, "out": 0} {
		b := servertest.JSON[view.Bisection](w.Get(web.URL("/api/v1/bisect",
			"stream", watchedStream, "good", w.mixed, "bad", w.bad, "job", citest.MinorJob, "infrastructure", infrastructure)))
		if got := b.Comparison.Good.Runs; got != want {
			t.Errorf("infrastructure %s: %d runs of the good payload, want %d", infrastructure, got, want)
		}
	}
}

func TestAWindowCountsBackFromTheNewestRunWithinTheFilter(t *testing.T) {
	t.Parallel()
	c, now := citest.New(), time.Date(2026, 6, 12, 8, 0, 0, 0, time.UTC)
	old, recent := citest.Tag(watchedStream, now.AddDate(0, 0, -40)), citest.Tag(watchedStream, now)
	c.AddPayload(citest.Payload{Tag: old})
	c.AddPayload(citest.Payload{Tag: recent})
	c.AddRun(citest.Run{Payload: old, Job: citest.SingleNodeJob})
	c.AddRun(citest.Run{Payload: recent})
	ahead := `{"timestamp": ` + strconv.FormatInt(time.Now().AddDate(1, 0, 0).Unix(), 10) + `}`
	c.AddRun(citest.Run{Payload: recent, Outcome: ci.Failed, Files: map[string]string{"started.json": ahead}})
	site := servertest.Synced(t, servertest.Upstream{CI: c})

	for filter, want := range map[string]string{"topology=single": old, "release=4.22": recent, "stream=" + watchedStream: recent, "": recent} {
		runs := servertest.JSON[view.List[view.RunSummary]](site.Get("/api/v1/runs?outcome=success&window=14d&" + filter)).Items
		if len(runs) != 1 || view.Value(runs[0].Payload) != want {
			t.Errorf("%q: got %+v, want the run of %s", filter, runs, want)
		}
	}
}
