package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/store/storetest"
	"github.com/flaketrail/flaketrail/web/view"
)

func nightly(n int) string {
	return citest.Tag(citest.NightlyStream, time.Date(2026, 6, 1, 8*n, 0, 0, 0, time.UTC))
}

// threeCausesCI has 14 payloads. DNS fails from the 9th on. The minor upgrades from one older release
// fail from the 6th on. etcd fails the last payload twice, which is too little for a listed regression.
func threeCausesCI() *citest.CI {
	c := citest.New()
	for n := range 14 {
		changes := []ci.Change{citest.PullRequest("console", 100+n, "Tidy up")}
		if n == 8 {
			changes = append(changes, citest.PullRequest("cluster-dns-operator", 800, "Change the probe of the DNS pods"))
		}
		c.AddPayload(citest.Payload{Tag: nightly(n), Changes: changes})
		micro := citest.Run{Payload: nightly(n), Gate: citest.Blocking}
		if n >= 8 {
			micro.Fault = citest.OperatorFault("dns", "NoPods", "no DNS pod is ready on {node}")
		}
		single := citest.Run{Job: citest.SingleNodeJob, Payload: nightly(n), Gate: citest.Blocking}
		if n == 13 {
			single.Fault = citest.OperatorFault("etcd", "MembersDown", "quorum was lost on {node}")
		}
		minor := citest.Run{Job: citest.MinorJob, Payload: nightly(n), From: "4.21.5", Gate: citest.Blocking}
		runs := []citest.Run{micro, micro, single, single, minor, minor}
		if n >= 5 {
			minor.From, minor.Fault = "4.21.6", citest.OperatorFault("machine-config", "PoolDegraded", "the pool is stuck on {node}")
			runs = append(runs, minor, minor)
		}
		for _, run := range runs {
			c.AddRun(run)
		}
	}
	return c
}

// prints runs a command on the site's database, and returns its output.
func (s site) prints(args ...string) string {
	s.t.Helper()
	p := s.start(args...)
	p.want(0, "")
	return p.said()
}

func printsJSON[V any](s site, args ...string) (value V) {
	s.t.Helper()
	text := s.prints(append(args, "--json")...)
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		s.t.Fatalf("%s: %v\n%s", args, err, text)
	}
	return value
}

// claim is what every answer about one cause must agree on.
type claim struct {
	Verdict ci.Verdict
	Ranges  []string
	Suspect string // the first, if it stands out
}

func newClaim(verdict ci.Verdict, ranges []view.Range, suspects []view.Suspect) claim {
	c := claim{Verdict: verdict, Ranges: view.Map(ranges, func(r view.Range) string { return view.Value(r.LastGood) + ".." + r.FirstBad })}
	if named := view.Named(suspects); len(named) > 0 {
		c.Suspect = named[0].URL
	}
	return c
}

func causeClaim(c view.PayloadCause) claim {
	if c.Open {
		return newClaim(ci.VerdictRegression, c.Ranges, c.Suspects)
	}
	return newClaim(ci.Verdict(c.Standing), c.Ranges, c.Suspects)
}

// wantText checks that the part of a command's output about one cause holds some lines, and names the claim's suspect before any other.
func wantText(t *testing.T, text string, c claim, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(text, line) {
			t.Errorf("want %q in\n%s", line, text)
		}
	}
	words, first := strings.Fields(text), ""
	if at := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, "/pull/") }); at >= 0 {
		first = words[at]
	}
	if first != c.Suspect {
		t.Errorf("the first suspect is %q, want %q, in\n%s", first, c.Suspect, text)
	}
}

// The commands read the database themselves, while the API is a running server's.
func TestCommandsGiveTheAPIsAnswer(t *testing.T) {
	t.Parallel()
	s := newSite(t, threeCausesCI().Serve(t), "--database-url="+storetest.URL(t))
	s.prints("sync")
	_, url := s.serve("--no-sync")

	causes := getJSON[view.PayloadPage](t, url+"/api/v1/payloads/"+nightly(13)).Causes
	explained := printsJSON[view.PayloadPage](s, "explain", nightly(13)).Causes
	paragraphs := strings.Split(s.prints("explain", citest.NightlyStream), "\n\n")
	if len(causes) != 3 || len(explained) != 3 {
		t.Fatalf("the API has %d causes and explain has %d, want 3", len(causes), len(explained))
	}
	var claims []string
	for i, cause := range causes {
		want, rng := causeClaim(cause), cause.Ranges[0]
		claims = append(claims, fmt.Sprint(want))
		page := getJSON[view.SignaturePage](t, url+"/api/v1/signatures/"+cause.SignatureID).Regressions[0]
		served := getJSON[view.Bisection](t, url+"/api/v1"+cause.BisectURL).Rises[0]
		printed := printsJSON[view.Bisection](s, "bisect", cause.SignatureID).Rises[0]
		for source, got := range map[string]claim{
			"the API's signature": newClaim(page.Verdict, page.Ranges, page.Suspects),
			"the API's bisection": newClaim(served.Verdict, served.Ranges, served.Suspects),
			"explain --json":      causeClaim(explained[i]),
			"bisect --json":       newClaim(printed.Verdict, printed.Ranges, printed.Suspects),
		} {
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%q: %s says %v, and the API's payload %v", cause.Title, source, got, want)
			}
		}

		heading := fmt.Sprintf("Cause %d [%s]: %s\n", i+1, cause.Standing, cause.Title)
		at := slices.IndexFunc(paragraphs, func(p string) bool { return strings.HasPrefix(p, heading) })
		if at < 0 {
			t.Fatalf("explain lacks %q in %q", heading, paragraphs)
		}
		wantText(t, paragraphs[at], want, cause.Why, "Range: after "+view.Value(rng.LastGood)+", no later than "+rng.FirstBad+"\n")
		wantText(t, s.prints("bisect", cause.SignatureID), want, page.Summary,
			"last good  "+cmp.Or(view.Value(rng.LastGood), "none known")+"\n  first bad  "+rng.FirstBad+"\n")
	}
	for _, planted := range []claim{
		{ci.VerdictRegression, []string{nightly(7) + ".." + nightly(8)}, "https://github.com/openshift/cluster-dns-operator/pull/800"},
		{ci.VerdictSourceVersion, []string{"4.21.5..4.21.6"}, ""},
	} {
		if !slices.Contains(claims, fmt.Sprint(planted)) {
			t.Errorf("no cause has %v: %v", planted, claims)
		}
	}
}
