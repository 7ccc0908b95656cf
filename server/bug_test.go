package server_test

import (
	"encoding/xml"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func bugNightly(n int) string {
	return citest.Tag("4.22.0-0.nightly", time.Date(2026, 6, 1+n, 8, 0, 0, 0, time.UTC))
}

func trackedBug(key, title, status string) ci.Bug {
	ref, _ := bugref.FromKey(key)
	return ci.Bug{BugRef: ref, Title: title, Status: status, Closed: status == "Closed"}
}

func mergedPull(key string, day int) ci.Bug {
	pull := trackedBug(key, "A fix", "Closed")
	pull.MergedAt = time.Date(2026, 6, day, 0, 0, 0, 0, time.UTC)
	return pull
}

// bugSite has a DNS fault in payloads 4 and 5, which a pull request without a bug ends in payload 6,
// and a similar fault in payload 8, the newest.
type bugSite struct {
	*servertest.Site
	dns, similar string // signatures
	dnsRun       ci.RunKey
}

const dnsError = "error: no resolver pod is ready on any node of the cluster"

func newBugSite(t *testing.T) bugSite {
	t.Parallel()
	c := citest.New()
	var dnsRun, similarRun ci.Location
	for n := range 9 {
		c.AddPayload(citest.Payload{Tag: bugNightly(n), Changes: map[int][]ci.Change{
			4: {
				citest.PullRequest("cluster-dns-operator", 1, "Run one resolver pod less on each node, says @someone", "OCPBUGS-50"),
				citest.PullRequest("console", 3, "Tidy up", "OCPBUGS-51"), // a bystander, whose bug is never suggested
			},
			6: {citest.PullRequest("cluster-dns-operator", 2, "Run enough pods")},
		}[n]})
		for i := range 4 {
			run := citest.Run{Payload: bugNightly(n)}
			switch {
			case n == 4 || n == 5:
				run.Fault = citest.TestFault("resolves", dnsError)
				dnsRun = c.AddRun(run)
			case n == 8 && i == 0:
				run.Fault = citest.TestFault("resolves", "error: no resolver pod is scheduled on any node of the cluster")
				similarRun = c.AddRun(run)
			default:
				c.AddRun(run)
			}
		}
	}
	duplicate, loop, secret := trackedBug("OCPBUGS-1", "DNS is down", "Closed"), trackedBug("BZ-7", "Round", "Closed"), trackedBug("OCPBUGS-9", "Embargoed", "New")
	duplicate.Resolution, duplicate.DuplicateOf, loop.DuplicateOf, secret.Lookup = "Duplicate", "OCPBUGS-2", "BZ-8", ci.LookupPrivate
	back := trackedBug("BZ-8", "And round", "Closed")
	back.DuplicateOf = "BZ-7"
	open := trackedBug("org/open#1", "A fix to come", "open")
	open.IsPull = true
	site := servertest.Synced(t, servertest.Upstream{CI: c, Bugs: []ci.Bug{
		duplicate, trackedBug("OCPBUGS-2", "A resolver pod is never ready on a node of the cluster", "POST"), loop, back, secret,
		trackedBug("org/repo#3", "Something", "Closed"), mergedPull("org/old#1", -30), mergedPull("org/new#1", 7), open, trackedBug("org/issue#1", "No pull request", "open"),
	}})
	return bugSite{Site: site, dns: causeOfRun(t, site, dnsRun.RunKey), similar: causeOfRun(t, site, similarRun.RunKey), dnsRun: dnsRun.RunKey}
}

func causeOfRun(t *testing.T, site *servertest.Site, run ci.RunKey) string {
	t.Helper()
	return servertest.JSON[struct{ Cause string }](site.Get("/api/v1" + web.RunURL(run.Job, run.BuildID))).Cause
}

func linkBug(site *servertest.Site, id, ref string) view.LinkChange {
	return servertest.JSON[view.LinkChange](site.Send(http.MethodPost, "/api/v1/signatures/"+id+"/bugs", view.RefBody{Ref: ref}))
}

func TestLinkingThroughTheAPI(t *testing.T) {
	s := newBugSite(t)
	for i, ref := range []string{"ocpbugs-1", "https://issues.redhat.com//browse/OCPBUGS-1", "[release-4.22] OCPBUGS-1: text"} {
		if change := linkBug(s.Site, s.dns, ref); change.Changed != (i == 0) || len(change.Bugs) != 1 {
			t.Errorf("linking %q: changed %t, %d bugs", ref, change.Changed, len(change.Bugs))
		}
	}
	for _, ref := range []string{"BZ#7", "OCPBUGS-9", "https://github.com/Org/Repo/issues/3"} {
		linkBug(s.Site, s.dns, ref)
	}
	path := "/api/v1/signatures/" + s.dns
	describe := func(b view.Bug) string {
		return strings.Join([]string{b.Key, view.Value(b.Status), view.Value(b.DuplicateOf), string(b.Lookup)}, " ")
	}
	want := []string{"OCPBUGS-1 Closed OCPBUGS-2 found", "BZ-7 Closed BZ-8 found", "OCPBUGS-9   missing", "org/repo#3 closed  found"}
	if diff := cmp.Diff(want, view.Map(servertest.JSON[view.SignaturePage](s.Get(path)).Bugs, describe)); diff != "" {
		t.Errorf("bugs (-want +got):\n%s", diff)
	}
	s.Get(web.SignatureURL(s.dns)).Want(200, "duplicate of OCPBUGS-2", "in a circle", "no such bug, or it is private")
	s.Get(web.RunURL(s.dnsRun.Job, s.dnsRun.BuildID)).Want(200, "OCPBUGS-1")
	s.Get(web.PayloadURL(bugNightly(5))).Want(200, "OCPBUGS-1", "no fix yet")
	s.Send(http.MethodPost, "/api/v1/classify", map[string]string{"text": dnsError}).Want(200, `"duplicate_of":"OCPBUGS-2"`)

	// The end of the chain has the signatures of its duplicates, under any spelling.
	end := servertest.JSON[view.BugPage](s.Get("/api/v1" + web.BugURL("https://redhat.atlassian.net/browse/ocpbugs-2")))
	if len(end.Signatures) != 1 || end.Signatures[0].Via != "OCPBUGS-1" || end.RunsLost != 8 || len(end.Streams) != 1 {
		t.Errorf("OCPBUGS-2 has signatures %+v, %d runs lost and %d streams", end.Signatures, end.RunsLost, len(end.Streams))
	}
	s.Get(web.BugURL("org/repo#3")).Want(200, "Something", "Runs that it cost")

	s.Do(http.MethodDelete, path+"/bugs/"+url.PathEscape("org/repo#3"), nil).Want(200, "Unlinked org/repo#3")
	s.Do(http.MethodDelete, path+"/bugs/"+url.PathEscape("org/repo#3"), nil).Want(404, "is not linked")
	if page := s.Get(web.BugURL("org/repo#3")).Want(200, "No signature is linked", "unlinked org/repo#3"); strings.Contains(page.Body, "Something") {
		t.Error("a bug that is no longer refreshed still shows its details")
	}
	s.Send(http.MethodPost, path+"/bugs", view.RefBody{Ref: "1234"}).Want(400, "which tracker")
	s.Send(http.MethodPost, "/api/v1/signatures/unknown/bugs", view.RefBody{Ref: "OCPBUGS-1"}).Want(404, "no signature")
}

func TestNamingAFixOnThePage(t *testing.T) {
	s := newBugSite(t)
	page := web.SignatureURL(s.dns)
	post := func(action, ref string, texts ...string) {
		t.Helper()
		s.PostForm(page+action, url.Values{"ref": {ref}}).Want(200, texts...)
	}
	// The culprit names this bug, and is no fix for that.
	post("/bugs", "OCPBUGS-50", "Linked OCPBUGS-50", "no fix yet", "local linked OCPBUGS-50")
	post("/bugs", "NO-JIRA: x", "there is no bug")

	post("/fixes", "openshift/cluster-dns-operator#99", "No stored changelog lists it yet", "GitHub has no such issue", "cannot tell if it has the fix")
	post("/fixes/remove", "https://github.com/openshift/cluster-dns-operator/pull/99", "no fix yet")
	for ref, state := range map[string]string{
		"org/old#1": "cannot tell if it has the fix", "org/issue#1": "cannot tell if it has the fix",
		"org/new#1": "fix not in this payload", "org/open#1": "fix not in this payload",
	} {
		post("/fixes", ref, state)
		post("/fixes/remove", ref, "no fix yet")
	}
	for action, ref := range map[string]string{"/bugs": "a <typo>", "/fixes": "no <fix>"} {
		if body := s.PostForm(page+action, url.Values{"ref": {ref}}).Body; !strings.Contains(body, `value="`+html.EscapeString(ref)+`"`) {
			t.Errorf("the form does not keep %q", ref)
		}
	}
	post("/fixes", bugNightly(50), "is not stored")
	post("/fixes", "OCPBUGS-1", "is neither a pull request")
	post("/fixes", bugNightly(5), "still failing with the fix")
	post("/fixes/remove", bugNightly(5), "no fix yet")
	post("/fixes", "OpenShift/cluster-dns-operator#2", "12 clean runs; 2 are needed", "a person named this pull request")

	s.Sync()
	var feed struct {
		Entries []struct {
			Title string `xml:"title"`
			Link  struct {
				Href string `xml:"href,attr"`
			} `xml:"link"`
		} `xml:"http://www.w3.org/2005/Atom entry"`
	}
	if err := xml.Unmarshal([]byte(s.Get(web.FeedPath).Body), &feed); err != nil || len(feed.Entries) != 1 ||
		!strings.HasPrefix(feed.Entries[0].Title, "Fix verified: ") || feed.Entries[0].Link.Href != "http://localhost"+page {
		t.Errorf("the feed has %+v, %v", feed.Entries, err)
	}
	if fixes := servertest.JSON[view.StreamPage](s.Get("/api/v1/streams/4.22.0-0.nightly")).Fixes; len(fixes) != 1 || fixes[0].Payload != bugNightly(6) {
		t.Errorf("the stream marks the fixes %+v", fixes)
	}
	post("/fixes/remove", "openshift/cluster-dns-operator#2", "no fix yet")
	if fixes := servertest.JSON[view.StreamPage](s.Get("/api/v1/streams/4.22.0-0.nightly")).Fixes; len(fixes) != 0 {
		t.Errorf("the stream still marks the withdrawn fix: %+v", fixes)
	}
	s.Get("/audit").Want(200, "withdrew the fix "+bugNightly(5))
}

func TestSuggestionsAndDraft(t *testing.T) {
	s := newBugSite(t)
	linkBug(s.Site, s.similar, "org/repo#3")
	got := servertest.JSON[view.SignatureBugs](s.Get("/api/v1/signatures/" + s.dns + "/bugs?search=true"))
	want := []string{"org/repo#3 Linked to a", "OCPBUGS-50 Named by the", "OCPBUGS-2 Found by searching"}
	if diff := cmp.Diff(want, view.Map(got.Suggestions, func(s view.BugSuggestion) string {
		return s.Key + " " + strings.Join(strings.Fields(s.Reason)[:3], " ")
	})); diff != "" || len(got.Bugs) != 0 {
		t.Errorf("%d bugs were linked; suggestions (-want +got):\n%s", len(got.Bugs), diff)
	}

	draft := servertest.JSON[view.Draft](s.Get("/api/v1/signatures/" + s.dns + "/draft"))
	for _, fact := range []string{"8 of 36 runs", "after " + bugNightly(3), "cluster-dns-operator/pull/1", dnsError, s.dnsRun.BuildID, "(at)someone"} {
		for _, form := range draft.Forms {
			if text, _ := url.QueryUnescape(form.URL); !strings.Contains(text, fact) || !strings.Contains(draft.Text, fact) {
				t.Errorf("the draft or its link to %s lacks %q:\n%s", form.Place, fact, draft.Text)
			}
		}
	}
	s.Get(web.SignatureURL(s.dns)+"/draft").Want(200, "File in Jira", "File in openshift/cluster-dns-operator")
}

func TestTriage(t *testing.T) {
	s := newBugSite(t)
	check := func(want ...string) {
		t.Helper()
		triage := servertest.JSON[view.Triage](s.Get("/api/v1/triage"))
		got := slices.Concat(
			view.Map(triage.NoBug, func(c view.UnlinkedCause) string { return "no bug: " + c.SignatureID }),
			view.Map(triage.StillFailing, func(b view.BugSummary) string { return "still failing: " + b.Key }),
			view.Map(triage.Gone, func(b view.BugSummary) string { return "gone: " + b.Key }))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("triage (-want +got):\n%s", diff)
		}
	}
	check("no bug: "+s.dns, "no bug: "+s.similar)
	linkBug(s.Site, s.similar, "OCPBUGS-404")
	check("no bug: "+s.dns, "no bug: "+s.similar)
	s.Get("/triage").Want(200, "OCPBUGS-404 is linked, but")
	linkBug(s.Site, s.dns, "BZ-7") // closed, and rightly
	check("no bug: " + s.similar)
	linkBug(s.Site, s.dns, "OCPBUGS-1") // closed, but what it duplicates is open
	linkBug(s.Site, s.similar, "org/repo#3")
	check("still failing: org/repo#3", "gone: OCPBUGS-1")
	s.Get("/triage").Want(200, "Closed bugs that still fail (1)", "no fix yet")
	linkBug(s.Site, s.similar, "OCPBUGS-2") // which OCPBUGS-1 duplicates, and which still fails
	check()
}

func TestANamedPayloadIsFollowedIntoASisterStream(t *testing.T) {
	t.Parallel()
	c := citest.New()
	tag := func(stream string, n int) string { return strings.Replace(bugNightly(n), "nightly", stream, 1) }
	var failed ci.Location
	for stream, arrival := range map[string]int{"ci": 3, "nightly": 4} {
		for n := range 6 {
			payload := citest.Payload{Tag: tag(stream, n)}
			if n == arrival {
				payload.Changes = []ci.Change{citest.PullRequest("cluster-dns-operator", 2, "Run enough pods")}
			}
			c.AddPayload(payload)
			for range 2 {
				if n < arrival {
					failed = c.AddRun(citest.Run{Payload: payload.Tag, Fault: citest.TestFault("resolves", dnsError)})
				} else {
					c.AddRun(citest.Run{Payload: payload.Tag})
				}
			}
		}
	}
	site := servertest.Synced(t, servertest.Upstream{CI: c})
	path := "/api/v1/signatures/" + causeOfRun(t, site, failed.RunKey) + "/fixes"
	got := map[string]string{}
	for _, s := range servertest.JSON[view.LinkChange](site.Send(http.MethodPost, path, view.RefBody{Ref: tag("ci", 3)})).Streams {
		got[view.Value(s.Since)] = s.Label
	}
	if diff := cmp.Diff(map[string]string{tag("ci", 3): "fixed", tag("nightly", 4): "fixed"}, got); diff != "" {
		t.Errorf("states by the payload from which they hold (-want +got):\n%s", diff)
	}
}

func TestFixesInTheDemo(t *testing.T) {
	t.Parallel()
	demo := citest.Demo(time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC))
	ovs, race, master := demo.OVSCascade, demo.ControllersRace, demo.MasterDegraded
	site := servertest.Synced(t, servertest.Upstream{CI: demo.CI, Bugs: demo.Bugs, Jobs: ovs.Jobs + "|" + race.Jobs + "|" + master.Runs[0].Job})
	link := func(incident *citest.Incident) view.LinkChange {
		return linkBug(site, causeOfRun(t, site, incident.Runs[0]), incident.Bug)
	}

	// The fix names only the bug at the end of the chain.
	if got := link(master); got.Bugs[0].DuplicateOf == nil || got.Streams[0].State != fix.Fixed || view.Value(got.Streams[0].Fix.URL) != master.Fix {
		t.Errorf("master-degraded: duplicate of %v, fix %+v", got.Bugs[0].DuplicateOf, got.Streams[0].FixState)
	}

	labels := map[string]string{}
	for _, p := range link(ovs).Streams[0].Payloads {
		labels[p.Tag] = p.Label
	}
	if newer, fixed := labels[ovs.Payload], labels[ovs.FixedIn[citest.S390xStream]]; newer != "fix not in this payload" || fixed != "fixed" {
		t.Errorf("ovs-cascade: the newer nightly reads %q, and the payload with the fix %q", newer, fixed)
	}
	last := ovs.Runs[len(ovs.Runs)-1]
	site.Get(web.RunURL(last.Job, last.BuildID)).Want(200, ovs.Bug, "fix not in this payload")

	if got := link(race).Streams[0]; got.CleanRuns != 1 || got.RunsNeeded != 29 || got.Label != "waiting for 28 more clean runs" {
		t.Errorf("controllers-race: %q after %d of %d clean runs", got.Label, got.CleanRuns, got.RunsNeeded)
	}
}
