package server_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

const searchedPayload = "4.22.0-0.nightly-2026-03-01-000000"

const storedLine = "E0305 04:01:02.000000 1 sync.go:12] failed to list [pods]: connection refused"

// searchSite has six runs, of which the first is four days older than the rest, and two bugs.
func searchSite(t *testing.T) *servertest.Site {
	site := servertest.New(t, server.Options{})
	failure := func(id, test, text string) []ci.Failure {
		return []ci.Failure{{Signature: ci.Signature{ID: id, Title: id}, Role: ci.Cause, Test: ci.TestKey{Name: test}, Artifact: "junit.xml", Excerpt: text}}
	}
	journal := func(text string) []ci.Log { return []ci.Log{{Kind: ci.Journal, Artifact: "journal", Text: text}} }
	for n, run := range []struct {
		job    string
		report ci.Report
	}{
		{"aws", ci.Report{Failures: failure("old", "", "lease lost long ago")}},
		{"aws", ci.Report{Failures: failure("leader", "", "before\n<b>Lease lost</b> by etcd-0\nafter\ngap\ngap\nlease lost again")}},
		{"aws", ci.Report{Failures: failure("dns", "=HYPERLINK(1) dns resolves", "no answer"), Logs: journal("kernel: lease lost on eth0")}},
		{"aws", ci.Report{Logs: journal("release image pulled")}},
		{"gcp", ci.Report{Failures: failure("leader", "", "lease lost by etcd-2"), Logs: journal(storedLine)}},
		{"gcp", ci.Report{}},
	} {
		rec := store.RunRecord{Report: run.report, Run: ci.Run{
			Location: ci.Location{RunKey: ci.RunKey{Job: run.job, BuildID: fmt.Sprint(n)}, Bucket: "b", Path: fmt.Sprint("logs/", run.job, "/", n)},
			Outcome:  ci.Failed, Payload: searchedPayload, StartedAt: time.Date(2026, 3, 1+4*min(n, 1), n, 0, 0, 0, time.UTC),
		}}
		if run.report.Failures == nil {
			rec.Run.Outcome, rec.Sample = ci.Success, run.report.Logs != nil
		}
		if err := site.Store.SaveRun(t.Context(), rec); err != nil {
			t.Fatal(err)
		}
	}
	_, err := site.Store.Pool().Exec(t.Context(), `
		INSERT INTO bugs (key, tracker, url, title, read_at) VALUES
			('OCPBUGS-1', 'jira', 'https://jira.test/1', 'etcd: lease lost', '2026-03-02Z'), ('BZ-2', 'bugzilla', 'https://bz.test/2', 'Lease lost', now())`)
	if err != nil {
		t.Fatal(err)
	}
	return site
}

// linkNamed returns the address of the link with the given text.
func linkNamed(t *testing.T, page servertest.Reply, text string) string {
	t.Helper()
	for _, e := range page.Elements() {
		if e.Data == "a" && e.FirstChild != nil && e.FirstChild.Data == text {
			return servertest.Attribute(e, "href")
		}
	}
	t.Fatalf("%s has no link %q", page.Path, text)
	return ""
}

func TestSearchCountsAndGroups(t *testing.T) {
	t.Parallel()
	site := searchSite(t)
	found := servertest.JSON[view.Search](site.Get("/api/v1/search?search=lease+l[o,]st&limit=3"))
	got := []string{fmt.Sprint(found.MatchingRuns, found.Runs, found.MatchingFailed, found.Failed, len(found.Bugs), len(found.Items), view.Value(found.NextCursor))}
	for _, j := range found.Jobs {
		got = append(got, fmt.Sprint(j.Job, " ", *j.ShareOfRuns, *j.ShareOfFailures))
	}
	for _, s := range found.Signatures {
		got = append(got, fmt.Sprint(*s.ID, " ", s.MatchingRuns))
	}
	got = append(got, fmt.Sprint(found.Payloads), fmt.Sprint(found.Items[0].Matches[0].Blocks))
	want := []string{
		"4 6 4 4 2 33", "aws 0.75 1", "gcp 0.5 1", "leader 2", "dns 1", "old 1",
		"[{4.22.0-0.nightly " + searchedPayload + " 6 0 4}]", "[[{lease lost by etcd-2 [[0 10]]}]]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for query, want := range map[string]int{
		"Lease+lost": 1, "lease+lost&type=journal": 1, "lease+lost&type=bug+junit&maxAge=90m": 1, "lease+lost&excludeName=aws": 1,
		"lease+lost&name=^aws$&window=2d": 2, "etcd-0&search=etcd-2": 2, "dns+resolves": 1, "lease+lost&stream=none": 0,
	} {
		if got := servertest.JSON[view.Search](site.Get("/api/v1/search?search=" + query)).MatchingRuns; got != want {
			t.Errorf("%s matches %d runs, want %d", query, got, want)
		}
	}
}

func TestSearchPage(t *testing.T) {
	t.Parallel()
	site := searchSite(t)
	site.Get("/find").Want(200, "What is searched")
	page := site.Get("/find?search=lease+lost").Want(200, "4 matching runs", "<b> Lease lost </b> by etcd-0", "OCPBUGS-1", "Per payload", "4 of 6")
	site.Get(linkNamed(t, page, "Make it a rule")).Want(200, "It merges 3 failures from 2 signatures. It finds a cause in the logs of 1 run.")
	site.Get(linkNamed(t, page, "Bisect this search")).Want(200, "lease lost")
	site.Get(linkNamed(t, site.Get("/find?search=dns+resolves"), "Make it a rule")).Want(200, "It names one signature")
	site.Get("/find?search=lease+lost&groupBy=signature").Want(200, "leader", "2 of 4")
	site.Get("/find?search=lease+lost&signature=leader&csv=matches").Want(200, "etcd-0", "etcd-2")
	site.Get("/find?search=lease+lost&maxBytes=300").Want(200, "partial: the search hit its size limit", "1 of 2")
	site.Get("/find?search=lease+(lost").Want(400, "missing closing ) at character 7")
	site.Get("/?search=lease+lost&wrap=on&groupBy=job&name=&maxAge=&maxMatches=0").Want(200, "2 matching runs in the 48 hours to 5 Mar 2026")
	site.Get("/find?search=lease+lost&maxAge=0s").Want(200, "in the 48 hours to")
	site.Get("/find?search=lease+lost&maxAge=0.5h").Want(200, "in the 0.5h to")
	site.Get("/?search=(").Want(400, "at character 1")

	site.Get("/find?search=lease+lost").Want(200, "0 of 6 runs searched whole")
	if page := site.Get("/find?search=lease+lost&maxAge=90m").Want(200); !strings.Contains(page.Body, `<option value="90m" selected>`) {
		t.Error("the window field does not show maxAge")
	}
	site.Get(linkNamed(t, site.Get("/find?search=lease+lost+by&excludeName=aws"), "Make it a rule")).Want(200, "1 failure")
	site.Get(web.URL("/go", "text", storedLine)).Want(200, "1 matching run", "Read as text")
	pasted := site.Get(web.SearchURL(" =HYPERLINK(1) dns ")).Want(200, "1 matching run", "Read as text")
	site.Get(linkNamed(t, pasted, "Bisect this search")).Want(200, "HYPERLINK(1)")
	site.Get(linkNamed(t, pasted, "Make it a rule")).Want(200, "It names one signature")
	site.Get(linkNamed(t, pasted, "Search as a regex")).Want(200, "0 matching runs", "Read as a regex", "only excerpts were searched")
	site.Get(web.SearchURL("lease (lost|won) by etcd-[0-9]")).Want(200, "1 matching run", "Read as a regex", "Search as text")
	site.Get(web.URL("/", "search", "HYPERLINK(1) dns")).Want(200, "0 matching runs", "Read as a regex")

	records, err := csv.NewReader(strings.NewReader(site.Get("/find?search=dns&csv=matches").Want(200).Body)).ReadAll()
	if err != nil || len(records) != 2 || !slices.Contains(records[1], "'=HYPERLINK(1) dns resolves") {
		t.Errorf("CSV %q, %v", records, err)
	}
}

func TestSearchCIRoutes(t *testing.T) {
	t.Parallel()
	site := searchSite(t)
	const run = `https://prow.ci.openshift.org/view/gs/b/logs/aws/1`
	match := func(context string, more int) string {
		return fmt.Sprintf(`{"name":"aws","lastModified":"2026-03-05T01:00:00Z","filename":"junit","context":[%s],"moreLines":%d,"url":%q}`, context, more, run)
	}
	const first = `"before","\u003cb\u003eLease lost\u003c/b\u003e by etcd-0","after"`
	for path, want := range map[string]string{
		"/search?search=lost&name=aws&type=junit":                            `{"` + run + `":{"lost":[` + match(first, 1) + `]}}`,
		"/search?search=lost&name=aws&type=junit&maxMatches=5":               `{"` + run + `":{"lost":[` + match(first, 0) + "," + match(`"gap","lease lost again"`, 0) + `]}}`,
		"/v2/search?search=lost&excludeName=gcp&type=junit&context=-1&wrap=": `{"results":{"lost":{"matches":[` + match("", 2) + `]}}}`,
		"/v2/search?search=nowhere":                                          `{"results":{}}`,
		"/v2/search?search=lost&type=junit&maxBytes=1":                       `{"results":{},"partial":"size"}`,
		"/search?search=lost&type=issue&context=0": `{"https://jira.test/1":{"lost":[{"name":"OCPBUGS-1: etcd: lease lost","lastModified":"2026-03-02T00:00:00Z",` +
			`"filename":"issue","context":["etcd: lease lost"],"moreLines":0,"url":"https://jira.test/1"}]}}`,
	} {
		if got := strings.TrimSpace(site.Get(path).Want(200).Body); got != want {
			t.Errorf("%s:\n got %s\nwant %s", path, got, want)
		}
	}

	for maxAge, want := range map[string]int{"": 4, "0": 4, "336h": 5} {
		reply := servertest.JSON[struct {
			Results map[string]struct{ Matches []view.SearchCIMatch }
		}](site.PostForm("/v2/search", url.Values{"search": {"lease lost", "etcd-2"}, "maxAge": {maxAge}}))
		if got := len(reply.Results["lease lost"].Matches); got != want || len(reply.Results["etcd-2"].Matches) != 1 {
			t.Errorf("maxAge %q: %+v, want %d matches and 1", maxAge, reply, want)
		}
	}
	if got := site.Get("/search?search=lost&maxBytes=1").Header.Get("Search-Partial"); got != "size" {
		t.Errorf("Search-Partial is %q", got)
	}

	for query, want := range map[string]string{
		"":                                  "give a regular expression",
		"search=a[b":                        "missing closing ] at character 2",
		"search=(.*a){999}b{999}(.*c){999}": "too costly",
		"search=a&name=(":                   "name: missing closing )",
		"search=a&type=everything":          "type:",
		"search=a&maxAge=-1h":               "maxAge:",
		"search=a&context=16":               "context",
		"search=a&maxMatches=501":           "maxMatches",
		"search=a&maxBytes=x":               "maxBytes",
	} {
		for _, route := range []string{"/search?", "/v2/search?"} {
			site.Get(route+query).Want(http.StatusBadRequest, want)
		}
	}
}
