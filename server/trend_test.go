package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	awsBeforeRename = "periodic-ci-openshift-release-master-ci-4.22-e2e-aws-ovn-upgrade"
	awsAfterRename  = "periodic-ci-openshift-release-main-ci-4.22-e2e-aws-ovn-upgrade"
	gcpUpgrade      = "periodic-ci-openshift-release-main-ci-4.22-e2e-gcp-ovn-upgrade"

	volumeTest = "[sig-storage] Trend volumes should mount"
	routeTest  = "[sig-network] Trend routes should answer"
	rareTest   = "[sig-node] Trend rare should start"
)

// resultFile is a JUnit file with a result for each test: passed, retried or failed.
func resultFile(suite string, results map[string]rune) string {
	messages := map[string]string{volumeTest: "the volume is still attached", routeTest: "the route was refused", rareTest: "the sandbox is missing"}
	var cases strings.Builder
	for name, result := range results {
		if result == 'r' || result == 'f' {
			fmt.Fprintf(&cases, `<testcase name="%s"><failure>%s</failure></testcase>`, name, messages[name])
		}
		if result == 'r' || result == 'p' {
			fmt.Fprintf(&cases, `<testcase name="%s"/>`, name)
		}
	}
	return `<testsuite name="` + suite + `">` + cases.String() + `</testsuite>`
}

// trendSite has two payloads, ten days apart, and a job that was renamed between them.
func trendSite(t *testing.T) (site *servertest.Site, older, newer string) {
	t.Helper()
	c, first := citest.New(), time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	second := first.AddDate(0, 0, 10)
	older, newer = citest.Tag(citest.NightlyStream, first), citest.Tag(citest.NightlyStream, second)
	c.AddPayload(citest.Payload{Tag: older})
	c.AddPayload(citest.Payload{Tag: newer})
	minute := 0
	start := func(built time.Time) time.Time { minute++; return built.Add(time.Duration(minute) * time.Minute) }
	// A letter for each run; with a dash the run did not execute the test.
	for _, job := range []struct {
		name                string
		built               time.Time
		volume, route, rare string
	}{
		{awsBeforeRename, first, "rppp", "pppp", "----"},
		{awsAfterRename, second, "rrpfpp", "pppprp", "-----r"},
		{gcpUpgrade, second, "pp--", "ppff", "----"},
	} {
		for i := range job.volume {
			results := map[string]rune{volumeTest: rune(job.volume[i]), routeTest: rune(job.route[i]), rareTest: rune(job.rare[i])}
			run := citest.Run{
				Job: job.name, Payload: citest.Tag(citest.NightlyStream, job.built), From: "4.21.6", Start: start(job.built),
				Files: map[string]string{"artifacts/e2e/test/artifacts/junit_trend.xml": resultFile("trend", results)},
			}
			if results[volumeTest] == 'f' || results[routeTest] == 'f' {
				run.Outcome = ci.Failed
			}
			// The same name in a second suite must not count a run twice.
			if results[volumeTest] == 'r' || results[volumeTest] == 'f' {
				run.Files["artifacts/e2e/test/artifacts/junit_again.xml"] = resultFile("again", map[string]rune{volumeTest: 'r'})
			}
			c.AddRun(run)
		}
	}
	c.AddRun(citest.Run{Job: gcpUpgrade, Payload: newer, From: "4.21.6", Start: start(second), Fault: citest.LeaseFault()})
	c.AddRun(citest.Run{Job: gcpUpgrade, Payload: newer, From: "4.21.6", Start: start(second), Outcome: ci.Aborted})
	c.AddRun(citest.Run{Pull: ci.Pull{Repo: "openshift/origin", Number: 1}, Start: start(second), Flakes: []citest.Test{{Name: rareTest, Message: "unmerged"}}})
	return servertest.Synced(t, servertest.Upstream{CI: c}), older, newer
}

// tally spells results as passed/flaked/failed.
func tally(name string, r view.Results) string {
	return fmt.Sprintf("%s %d/%d/%d", name, r.Passed, r.Flaked, r.Failed)
}

func wantLines(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(view.All(want), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantLinks(t *testing.T, page servertest.Reply, urls ...string) {
	t.Helper()
	links := view.Map(page.Elements(), func(n *html.Node) string { return servertest.Attribute(n, "href") })
	for _, url := range urls {
		if !slices.Contains(links, url) {
			t.Errorf("the page has no link to %s", url)
		}
	}
}

func flakeTally(f view.Flake) string { return fmt.Sprint(tally(f.Title, f.Results), " lost ", f.Lost) }

func payloadTally(p view.PayloadResults) string { return tally(p.Tag, p.Results) }

func jobTally(j view.JobSummary) string { return tally(j.Name, j.Results) }

func TestTrends(t *testing.T) {
	t.Parallel()
	site, older, newer := trendSite(t)

	t.Run("flakes", func(t *testing.T) {
		volume, route, rare := volumeTest+" 8/3/1 lost 1", routeTest+" 11/1/2 lost 2", rareTest+" 0/1/0 lost 0"
		for query, want := range map[string][]string{
			"":                                {volume, route, rare},
			"show=intermittent":               {volume, route},
			"by=lost":                         {route, volume},
			"title=ROUTES":                    {route},
			"limit=1&cursor=1":                {route},
			"window=3d&title=volume":          {volumeTest + " 5/2/1 lost 1"},
			"platform=gcp":                    {},
			"of=signatures":                   {"the volume is still attached 8/3/1 lost 1", "the route was refused 11/1/2 lost 2", "the sandbox is missing 13/1/0 lost 0"},
			"of=signatures&by=lost&title=lea": {"no lease is free in aws-quota-slice 14/0/1 lost 1"},
		} {
			list := servertest.JSON[view.FlakeList](site.Get("/api/v1/flakes?" + query))
			wantLines(t, query, view.Map(list.Items, flakeTally), want...)
		}
		trend := servertest.JSON[view.FlakeList](site.Get("/api/v1/flakes")).Items[0].Trend
		want := make([]view.HeatCell, 14)
		want[0], want[13] = view.HeatCell{Runs: 4, Failures: 1}, view.HeatCell{Runs: 8, Failures: 2}
		if diff := cmp.Diff(want, trend.Steps); diff != "" {
			t.Errorf("trend (-want +got):\n%s", diff)
		}
		site.Get("/flakes?by=rate&show=all").Want(http.StatusOK, "3 tests flaked", "few runs")
		site.Get("/flakes?by=rate&show=all&csv=flakes").Want(http.StatusOK, `"`+volumeTest+`",0.25,3,12,,1,1`)
		site.Get("/flakes?by=luck").Want(http.StatusBadRequest)
	})

	t.Run("test", func(t *testing.T) {
		test := servertest.JSON[view.TestPage](site.Get("/api/v1" + web.TestURL(volumeTest))).Test
		wantLines(t, "total", []string{tally(fmt.Sprint(test.Suites, test.NotExecuted), test.Results)}, "[again trend] 3 8/3/1")
		wantLines(t, "payloads", view.Map(test.Payloads, payloadTally), newer+" 5/2/1", older+" 3/1/0")
		wantLines(t, "jobs", view.Map(test.Jobs, jobTally), awsAfterRename+" 6/3/1", gcpUpgrade+" 2/0/0")
		wantLines(t, "variants", view.Map(test.Variants[:3], func(v view.VariantResults) string { return tally(v.Value, v.Results) }), "aws 6/3/1", "gcp 2/0/0", "amd64 8/3/1")
		wantLines(t, "signatures", view.Map(test.Signatures, func(s view.TestSignature) string {
			return fmt.Sprintf("%s: %s in %d, lost %d, from %s", s.Title, s.Role, s.Runs, s.Lost, s.Newest.Job)
		}), "the volume is still attached: flake in 4, lost 1, from "+awsAfterRename)

		wantLinks(t, site.Get(web.TestURL(volumeTest)), web.URL("/bisect", "test", volumeTest), prow.SippyTestURL("4.22", volumeTest),
			web.URL("/runs", "counted", "true", "test", volumeTest, "payload", newer, "window", view.ListWindow))
		site.Get(web.TestURL(rareTest)+"&platform=gcp").Want(http.StatusOK, "No run that counts towards a payload executed it")
	})

	t.Run("partial name", func(t *testing.T) {
		found := servertest.JSON[view.TestPage](site.Get("/api/v1" + web.TestURL("SHOULD trend")))
		wantLines(t, "candidates", found.Candidates, rareTest, routeTest, volumeTest)
		site.Get(web.TestURL("trend routes")).Want(http.StatusOK, routeTest)
		site.Get(web.TestURL("trend %")).Want(http.StatusNotFound)
	})

	t.Run("job", func(t *testing.T) {
		for _, name := range []string{awsBeforeRename, awsAfterRename} {
			job := servertest.JSON[view.JobPage](site.Get("/api/v1" + web.JobURL(name)))
			wantLines(t, "total", []string{jobTally(job.JobSummary)}, awsAfterRename+" 4/5/1")
			wantLines(t, "names", view.Map(job.Names, func(n view.JobName) string { return tally(n.Name, n.Results) }), awsAfterRename+" 1/4/1", awsBeforeRename+" 3/1/0")
			wantLines(t, "payloads", view.Map(job.Payloads, payloadTally), newer+" 1/4/1", older+" 3/1/0")
			wantLines(t, "causes", view.Map(job.Causes, flakeTally), "the volume is still attached 6/3/1 lost 1")
			site.Get(web.JobURL(name)).Want(http.StatusOK, "It was renamed", awsBeforeRename)
		}
		jobs := servertest.JSON[view.JobList](site.Get("/api/v1/jobs"))
		wantLines(t, "jobs", view.Map(jobs.Items, func(j view.JobSummary) string { return fmt.Sprint(jobTally(j), " and ", j.Uncounted) }),
			gcpUpgrade+" 2/0/3 and 1", awsAfterRename+" 4/5/1 and 0", citest.PresubmitJob+" 0/0/0 and 1")
		site.Get(web.JobURL(citest.PresubmitJob)).Want(http.StatusOK, "It has no rates")
		site.Get(web.JobURL("aws")).Want(http.StatusNotFound)
	})

	t.Run("matrix", func(t *testing.T) {
		m := servertest.JSON[view.Upgrades](site.Get("/api/v1/upgrades")).Matrices[0]
		wantLines(t, "edges", view.Map(m.Edges, func(e view.MatrixEdge) string {
			return fmt.Sprintf("%s to %s: %d of %d, %d early, bad %t", e.From, e.To, e.Failures, e.Runs, e.Early, e.Bad != nil)
		}), "4.21.6 to "+newer+": 3 of 10, 1 early, bad false", "4.21.6 to "+older+": 0 of 4, 0 early, bad false")
		cell := web.URL("/runs", "counted", "true", "from_payload", "4.21.6", "payload", newer, "reached", "upgrade", "window", view.ListWindow)
		wantLinks(t, site.Get("/upgrades").Want(http.StatusOK, "3/10", "The runs show no edge to be bad"), cell)
		site.Get(cell).Want(http.StatusOK, "10 runs")
	})
}

func TestMatrixOfTheDemo(t *testing.T) {
	t.Parallel()
	d := citest.Demo(time.Date(2026, 6, 20, 12, 0, 0, 0, time.UTC))
	site := servertest.Synced(t, servertest.Upstream{CI: d.CI, Jobs: `.*(s390x|upgrade-from-stable-4\.21.*|ci-4\.21-.*)`})
	matrices := map[string]view.Matrix{}
	for _, m := range servertest.JSON[view.Upgrades](site.Get("/api/v1/upgrades")).Matrices {
		matrices[m.Stream] = m
	}
	between := func(tag string, incident *citest.Incident, stream string) bool {
		return tag >= incident.FirstBad[stream] && tag < incident.FixedIn[stream]
	}

	s390x := matrices[citest.S390xStream]
	for _, e := range s390x.Edges {
		marked := e.Bad != nil && view.Value(e.Bad.Title) == "ovs-configuration.service failed"
		if want := between(e.To, d.OVSCascade, citest.S390xStream); marked != want {
			t.Errorf("%s to %s: marked bad for the cascade is %t, want %t", e.From, e.To, marked, want)
		}
	}
	if len(s390x.Edges) != 14 {
		t.Errorf("%s has %d edges, want one for each of its 14 payloads", citest.S390xStream, len(s390x.Edges))
	}
	site.Get("/upgrades?into="+citest.S390xStream).Want(http.StatusOK, "✕3/5", "a regression failed 3 of 3 runs with")

	sources := slices.Concat(matrices[citest.NightlyStream].Sources, matrices[citest.CIStream].Sources)
	for _, s := range sources {
		if want := between(s.Tag, d.SourceVersion, citest.SourceStream); (s.Bad != nil) != want {
			t.Errorf("source %s: bad is %+v, want %t", s.Tag, s.Bad, want)
		}
	}
	site.Get("/upgrades?into="+citest.NightlyStream).Want(http.StatusOK, "✕ bad source", "The version upgraded from is at fault")

	// Three failures in a row of a standing flake blame no edge.
	if race := matrices[citest.SourceStream]; len(race.Edges) == 0 || len(race.BadEdges()) > 0 {
		t.Errorf("%s has %d edges, and these bad ones: %+v", citest.SourceStream, len(race.Edges), race.BadEdges())
	}
}
