package suspect

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func pull(repo string, number int, subject string, images ...string) ci.Change {
	return ci.Change{
		Kind: ci.PullRequest, Repo: "openshift/" + repo, Number: number, Subject: subject, Images: images,
		URL: fmt.Sprintf("https://github.com/openshift/%s/pull/%d", repo, number),
	}
}

var (
	bystander = pull("bystander", 1, "Rearrange the furniture")
	osImage   = ci.Change{Kind: ci.OSImage, URL: "https://os.example/diff", Images: []string{"rhel-coreos"}}
)

func only(changes ...ci.Change) []Stream {
	return []Stream{{Name: "nightly", Payloads: []Payload{{Tag: "n1", Probability: 1, Known: true, Changes: changes}}}}
}

func chance(suspects []ci.Suspect, c ci.Change) float64 {
	if at := slices.IndexFunc(suspects, func(s ci.Suspect) bool { return Key(s.Change) == Key(c) }); at >= 0 {
		return suspects[at].Probability
	}
	return 0
}

func held(changes ...ci.Change) ci.Sighting {
	var s ci.Sighting
	for _, c := range changes {
		s.Pulls = append(s.Pulls, ci.Pull{Repo: c.Repo, Number: c.Number})
	}
	return s
}

func TestEachClueMovesAChange(t *testing.T) {
	t.Parallel()
	component := func(name string) Evidence { return Evidence{Signature: ci.Signature{Component: name}} }
	test := func(name string) Evidence { return Evidence{Tests: []string{name}} }
	widget := pull("widget", 7, "Polish it")
	for name, tc := range map[string]struct {
		e      Evidence
		change ci.Change
		reason string
		clues  int
		lowers bool
	}{
		"repository": {e: component("etcd"), change: pull("cluster-etcd-operator", 7, "Polish it"), reason: "the component that failed", clues: 1},
		"image":      {e: component("openshift-dns/coredns"), change: pull("other", 7, "Polish it", "coredns"), reason: "coredns", clues: 1},
		"operand":    {e: component("network"), change: pull("ovn-kubernetes", 7, "Polish it"), reason: "a part of network", clues: 1},
		"unit":       {e: component("crio.service"), change: osImage, reason: "the OS", clues: 1},
		"stack":      {e: Evidence{Excerpt: "github.com/openshift/widget/pkg/spin.Run()"}, change: widget, reason: "stack", clues: 1},
		"test file":  {e: Evidence{Excerpt: "fail [github.com/openshift/widget/test/spin.go:3]"}, change: widget, reason: "holds the failing test"},
		"owner":      {e: test(`[Jira:"Gadgets / Widget"] it spins`), change: widget, reason: "owner"},
		"area":       {e: test("[sig-instrumentation] it spins"), change: pull("thanos", 7, "Polish it"), reason: "sig-instrumentation"},
		"mention":    {e: Evidence{Excerpt: "pod oauth-server-7d9f crashed"}, change: pull("oauth-server", 7, "Polish it"), reason: "names"},
		"runner":     {e: Evidence{Excerpt: "openshift-tests stopped"}, change: pull("origin", 7, "Polish it"), reason: "builds openshift-tests"},
		"job":        {e: Evidence{Jobs: []string{"e2e-hypershift"}}, change: pull("hypershift", 7, "Polish it"), reason: "only hypershift jobs"},
		"words": {
			e:      Evidence{Signature: ci.Signature{Title: "LeaseRenewal timed out"}},
			change: pull("widget", 7, "Shorten leases"), reason: "“leases”", clues: 1,
		},
		"same platform":  {e: Evidence{Jobs: []string{"e2e-gcp"}}, change: pull("widget", 7, "Polish GCP"), reason: "only platform"},
		"other platform": {e: Evidence{Jobs: []string{"e2e-gcp", "e2e-aws"}}, change: pull("widget", 7, "Polish Azure"), reason: "not seen", lowers: true},
		"chore":          {change: pull("widget", 7, "Fix a typo"), reason: "nothing that runs", lowers: true},
		"presubmit":      {e: Evidence{Sightings: []ci.Sighting{held(widget)}}, change: widget, reason: "Before it merged", clues: 1},
		"batch":          {e: Evidence{Sightings: []ci.Sighting{held(widget, pull("widget", 8, ""))}}, change: widget, reason: "Before it merged"},
		"seen without it too": {
			e: Evidence{Sightings: []ci.Sighting{held(widget), held(), held()}}, change: widget, reason: "Before it merged",
		},
	} {
		tc.e.Streams = only(bystander, tc.change)
		got := Rank(tc.e)
		at := 0
		if tc.lowers {
			at = 1
		}
		if s := got[at]; s.URL != tc.change.URL || got[0].Probability <= got[1].Probability || s.Clues != tc.clues || !strings.Contains(s.Reasons[0], tc.reason) {
			t.Errorf("%s: got %+v\nwant %s at %d, with %d clues and a reason with %q", name, got, tc.change.URL, at, tc.clues, tc.reason)
		}
	}
}

func TestNoFalseTies(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		e      Evidence
		change ci.Change
	}{
		"part of a name":     {Evidence{Signature: ci.Signature{Component: "network"}}, pull("networking-console-plugin", 7, "Polish it")},
		"Cluster API":        {Evidence{Excerpt: "cluster-api-provider failed"}, pull("api", 7, "Polish it")},
		"vendored code":      {Evidence{Excerpt: "github.com/openshift/widget/vendor/x.go"}, pull("widget", 7, "Polish it")},
		"common words":       {Evidence{Excerpt: "the operator failed to update its status"}, pull("widget", 7, "Update the operator status")},
		"a test's owner tag": {Evidence{Tests: []string{"[sig-gadget] it spins"}}, pull("widget", 7, "Polish a gadget")},
	} {
		tc.e.Streams = only(bystander, tc.change)
		if got := Rank(tc.e); chance(got, tc.change) != chance(got, bystander) {
			t.Errorf("%s: got %+v, want both alike", name, got)
		}
	}
}

func TestStreamsIntersect(t *testing.T) {
	t.Parallel()
	culprit, decoy := pull("etcd", 2, "Polish it"), pull("etcd", 3, "Polish that")
	e := Evidence{Signature: ci.Signature{Component: "etcd"}, Streams: append(only(decoy, culprit, osImage), Stream{Name: "ci", Payloads: []Payload{
		{Tag: "c1", Probability: 1, Known: true, Changes: []ci.Change{culprit}},
	}})}
	got := Rank(e)
	if chance(got, culprit) < 0.85 || chance(got, decoy) > 0.02 || chance(got, osImage) == 0 {
		t.Errorf("got %+v, want the change in both streams far ahead, and the OS listed", got)
	}

	e.Streams[1].Payloads = []Payload{{Tag: "c1", Probability: 1}}
	if got := Rank(e); chance(got, culprit) != chance(got, decoy) || chance(got, culprit) < 0.4 {
		t.Errorf("got %+v: a stream without a changelog must clear nothing", got)
	}
}

func TestUnknownChangesKeepTheirShare(t *testing.T) {
	t.Parallel()
	culprit := pull("etcd", 2, "Polish it")
	e := Evidence{Signature: ci.Signature{Component: "etcd"}, Streams: []Stream{{Payloads: []Payload{
		{Probability: 0.7}, {Probability: 0.3, Known: true, Changes: []ci.Change{culprit}},
	}}}}
	if p := chance(Rank(e), culprit); p < 0.25 || p > 0.3 {
		t.Errorf("got %v, want nearly all of the 0.3 that is known", p)
	}
	if p := chance(Rank(Evidence{Streams: only(bystander)}), bystander); p > 0.25 {
		t.Errorf("the only change in a range, with no tie, has %v", p)
	}
}

func TestRevertsAtTheFix(t *testing.T) {
	t.Parallel()
	culprit, sibling := pull("widget", 2, "Spin faster"), pull("widget", 3, "Spin slower")
	e := Evidence{Streams: only(bystander, sibling, culprit)}
	e.Streams[0].Fix = []ci.Change{pull("widget", 9, `Revert "Spin faster"`)}
	if got := Rank(e); chance(got, culprit) < 0.9 || chance(got, sibling) != chance(got, bystander) {
		t.Errorf("a named revert: got %+v", got)
	}
	e.Streams[0].Fix = []ci.Change{pull("widget", 9, "Revert what broke")}
	if got := Rank(e); chance(got, culprit) != chance(got, sibling) || chance(got, culprit) <= chance(got, bystander) || got[0].Clues != 0 {
		t.Errorf("an unnamed revert: got %+v", got)
	}
	if got := Rank(Evidence{Streams: only(culprit, pull("widget", 9, "Revert #2"), bystander)}); got[0].URL != bystander.URL {
		t.Errorf("a change undone in its own payload: got %+v", got)
	}
}

func TestReverts(t *testing.T) {
	t.Parallel()
	target := pull("widget", 12, "Spin faster")
	for subject, want := range map[string]bool{
		`Revert "Spin faster"`:                    true,
		`NO-JIRA: Revert "ABC-77: Spin faster"`:   true,
		`Revert #12 "something else"`:             true,
		`revert: spin faster`:                     true,
		`Revert PR 12`:                            true,
		`Revert "Spin faster, again"`:             false,
		`Revert #120`:                             false,
		`Revert "Revert #12 "Spin faster""`:       false,
		`Test what happens after a revert of #12`: false,
		`Revert`:   false,
		`Revert "`: false,
	} {
		if got := Reverts(pull("widget", 40, subject), target); got != want {
			t.Errorf("%s: got %v", subject, got)
		}
	}
	if Reverts(pull("gadget", 40, "Revert #12"), target) {
		t.Error("a revert in another repository counts")
	}
}

func TestEveryRowOfTheTablesLeadsSomewhere(t *testing.T) {
	t.Parallel()
	check := func(row string, e Evidence, names []string) {
		for _, name := range names {
			change := pull(name, 7, "Polish it")
			if name == operatingSystem {
				change = osImage
			}
			e.Streams = only(change)
			if got := Rank(e); !strings.HasPrefix(got[0].Reasons[0], "It changes ") {
				t.Errorf("%s does not hint to %s: %+v", row, name, got)
			}
		}
	}
	for component, names := range parts {
		check(component, Evidence{Signature: ci.Signature{Component: component}}, names)
	}
	check("a unit", Evidence{Signature: ci.Signature{Component: "any.service"}}, unitParts)
	for sig, names := range areas {
		check(sig, Evidence{Tests: []string{"[sig-" + sig + "] it spins"}}, names)
	}
	for _, row := range jobParts {
		check(row.word, Evidence{Jobs: []string{"e2e-" + row.word + "-upgrade"}}, row.names)
	}
	for word, platform := range platforms {
		if got := jobPlatforms([]string{"periodic-e2e-" + word + "-upgrade"}); !slices.Equal(got, []string{platform}) {
			t.Errorf("%s names %v", word, got)
		}
	}
}

func TestProbabilitiesLeaveAShare(t *testing.T) {
	t.Parallel()
	dice := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		e := Evidence{Signature: ci.Signature{Component: "etcd", Title: "spin"}}
		for s := range 1 + dice.IntN(3) {
			stream, left := Stream{Name: fmt.Sprint(s)}, 1.0
			for range dice.IntN(4) {
				p := Payload{Probability: left * dice.Float64(), Known: dice.IntN(4) > 0}
				for range dice.IntN(9) {
					p.Changes = append(p.Changes, pull([]string{"etcd", "oc"}[dice.IntN(2)], dice.IntN(20), []string{"Spin", "Docs"}[dice.IntN(2)]))
				}
				stream.Payloads, left = append(stream.Payloads, p), left-p.Probability
			}
			e.Streams = append(e.Streams, stream)
		}
		sum, last := 0.0, 1.0
		for _, s := range Rank(e) {
			if !(s.Probability > 0 && s.Probability <= last) || len(s.Reasons) == 0 {
				t.Fatalf("%+v follows %v in %+v", s, last, e)
			}
			sum, last = sum+s.Probability, s.Probability
		}
		if sum > 1-unlistedShare {
			t.Fatalf("the suspects of %+v sum to %v", e, sum)
		}
	}
}

func TestOneNameInALongListNamesNoOne(t *testing.T) {
	t.Parallel()
	for list, want := range map[string]bool{"dns, gear-box": true, "console, dns, gear-box, storage": false} {
		change := pull("gear-box", 7, "Polish it")
		got := Rank(Evidence{Excerpt: "operators " + list + " are not available", Streams: only(bystander, change)})
		if got[0].URL != change.URL || got[0].StandsOut() != want {
			t.Errorf("%s: got %+v", list, got[0])
		}
	}
}
