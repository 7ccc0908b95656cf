package signature

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Every text under one title must have one signature, whatever its volatile values.
func TestVolatileValuesNeverChangeASignature(t *testing.T) {
	const rounds = 200
	rng := rand.New(rand.NewPCG(1, 2))
	ids := map[string]string{}
	for _, e := range loadExamples(t) {
		for range rounds {
			text := e.text(rng)
			got := Of(e.test, text)
			if ids[e.want] == "" {
				ids[e.want] = got.ID
			}
			if got.Title != e.want || got.ID != ids[e.want] {
				t.Errorf("%s: got %+v\nwant %s %q for\n%s", e.place, got, ids[e.want], e.want, text)
				break
			}
		}
	}
}

func TestSavedFormsChangeNothing(t *testing.T) {
	forms := map[string]*strings.Replacer{
		"CRLF":      strings.NewReplacer("\n", "\r\n"),
		"colour":    strings.NewReplacer("\n", "\x1b[0m\n\x1b[1;31m", "fail", "\x1b[31mfail\x1b[0m"),
		"indented":  strings.NewReplacer("\n", "  \n\t"),
		"curly":     strings.NewReplacer(`"`, "”", "'", "’"),
		"no breaks": strings.NewReplacer(" the ", "\u00a0the "),
	}
	rng := rand.New(rand.NewPCG(3, 4))
	for _, e := range loadExamples(t) {
		if strings.Contains(e.template, "[[cut]]") {
			continue // known only by its length
		}
		text := e.text(rng)
		for name, form := range forms {
			if got := Of(e.test, "\ufeff"+form.Replace(text)+"\n\n"); got.Title != e.want {
				t.Errorf("%s, %s: got %q, want %q", e.place, name, got.Title, e.want)
			}
		}
	}
}

func TestWhatSeparatesFaultsIsKept(t *testing.T) {
	for template, values := range map[string][2]string{
		"clusteroperator/%s is degraded because timed out waiting for the condition":   {"dns", "etcd"},
		"clusteroperator/dns condition/Degraded reason/%s status/True":                 {"NoService", "NoDaemonSet"},
		"the gateway answered with status code %s":                                     {"502", "503"},
		"command terminated with exit code %s":                                         {"1", "137"},
		"%s.service: Failed with result 'exit-code'.":                                  {"crio", "kubelet"},
		"disruption/kube-api connection/%s was unreachable during disruption":          {"new", "reused"},
		"waiting for %s: timed out waiting for the condition":                          {"the router", "the registry"},
		"fail [example.com/test/%s.go:1]: Expected\n<bool>: false\nto be true":         {"a/b", "a/c"},
		"fail [example.com/test/a.go:1]: Expected\n<int>: %s\nto equal\n<int>: 200":    {"403", "503"},
		"a_test.go:1: the route answered: expected 200 OK, got %s":                     {"404", "502"},
		`Job "a" is invalid: spec.%s: Required value`:                                  {"selector", "template"},
		"connection/%s disruption/ingress was unreachable during disruption":           {"new", "reused"},
		"pod %s-x7k2p is in a crash loop":                                              {"ovnkube-master", "ovnkube-node"},
		`failed to acquire lease for "%s-quota-slice": resources not found`:            {"aws-2", "aws-3"},
		"fetching https://%s/file: dial tcp 10.0.0.1:443: connect: connection refused": {"a.example.com", "b.example.com"},
	} {
		a, b := Of("", fmt.Sprintf(template, values[0])), Of("", fmt.Sprintf(template, values[1]))
		if a.ID == b.ID || a.Title == b.Title {
			t.Errorf("%q is %q for both %q and %q", template, a.Title, values[0], values[1])
		}
	}
}

func TestFindTellsKindAndComponent(t *testing.T) {
	for _, c := range []struct {
		text, component string
		kind            Kind
	}{
		{"the index is not sorted", "", Plain},
		{"Cluster operator dns is degraded", "dns", Summary},
		{"clusteroperator/dns is degraded because the zone is gone", "dns", Condition},
		{"crio.service failed.", "crio.service", Unit},
		{"panic: boom\n\ngoroutine 1 [running]:\nmain.run()", "main.run", Panic},
		{"DiskFull was at or above info for at least 1s", "", Known},
	} {
		first, _, _ := strings.Cut(c.text, "\n")
		if got := Find("", c.text); got.Kind != c.kind || got.Component != c.component || got.Statement != first {
			t.Errorf("Find(%q) = %+v, want kind %d of %q", c.text, got, c.kind, c.component)
		}
	}
}

// Each pattern of each table is taken out in turn, and some example must notice.
func TestEveryRowHasAnExample(t *testing.T) {
	tables := []patterns{trailers, testOperators, testNamespaces, stepTests, networkErrors, stockErrors,
		plumbing, dependent, countedTests, allWell, causeMarks, panicPlumbing, ansibleTasks, ansibleStock, ginkgoFailures, gomegaErrors,
		refusals, connectionKinds, fieldErrors}
	for _, row := range frames {
		tables = append(tables, row.when)
	}
	for _, row := range headers {
		tables = append(tables, row.when)
	}
	for _, row := range sentences {
		tables = append(tables, row.when, row.needs)
	}
	for _, row := range owners {
		tables = append(tables, row.when)
	}
	type known struct {
		test, text string
		want       ci.Signature
	}
	var cases []known
	rng := rand.New(rand.NewPCG(5, 6))
	for _, e := range loadExamples(t) {
		text := e.text(rng)
		cases = append(cases, known{e.test, text, Of(e.test, text)})
	}
	for _, table := range tables {
		for i, p := range table {
			table[i] = when("\x00")[0]
			if !slices.ContainsFunc(cases, func(c known) bool { return Of(c.test, c.text) != c.want }) {
				t.Errorf("no example in testdata needs the pattern %q", p.source)
			}
			table[i] = p
		}
	}
}

// Stored failures are redone only when Version rises.
func TestVersionRisesWithTheSignatures(t *testing.T) {
	const version, want = 9, "1f8cf5006820"
	sum := sha256.New()
	rng := rand.New(rand.NewPCG(7, 8))
	for _, e := range loadExamples(t) {
		sum.Write([]byte(Of(e.test, e.text(rng)).ID))
	}
	if got := fmt.Sprintf("%.6x", sum.Sum(nil)); got != want || Version != version {
		t.Errorf("the examples' signatures changed: raise Version, then record it here with %q", got)
	}
}

func TestLongTextKeepsBothEnds(t *testing.T) {
	filler := strings.Repeat("I0102 03:04:05.000000 1 a.go:1] all is well\n", 20_000)
	const line = "error: the catalog names no default channel\n"
	for _, text := range []string{line + filler, filler + line} {
		if got := Of("", text).Title; got != "the catalog names no default channel" {
			t.Errorf("got %q", got)
		}
	}
}

func TestRepetitiveTextGivesAShortTitle(t *testing.T) {
	for _, unit := range []string{"a", "a ", ": ", "(", "[", "{", `"`, "1.", "-1", "a: [no ", "namespace/a ", "Node a is reporting: ", ". Error: a", "a/", "Expected\n"} {
		checkFinding(t, strings.Repeat(unit, 100), strings.Repeat(unit, 1<<18))
	}
}

// A fuzzer seldom builds a block of several lines, so the examples' own lines are mixed here.
func TestMixedLinesGiveASignature(t *testing.T) {
	rng := rand.New(rand.NewPCG(13, 14))
	var lines []string
	for _, e := range loadExamples(t) {
		lines = append(lines, strings.Split(e.text(rng), "\n")...)
	}
	for range 10_000 {
		var b strings.Builder
		at := rng.IntN(len(lines))
		for range 1 + rng.IntN(6) {
			at = (at + []int{1, 1, 2, 3, rng.IntN(len(lines))}[rng.IntN(5)]) % len(lines)
			line := lines[at]
			if cut := rng.IntN(4*len(line) + 1); cut < len(line) {
				line = []string{line[:cut], line[cut:], line[:cut] + ellipsis}[rng.IntN(3)]
			}
			b.WriteString(line + "\n")
		}
		checkFinding(t, "", b.String())
	}
}

func FuzzFind(f *testing.F) {
	rng := rand.New(rand.NewPCG(9, 10))
	for _, e := range loadExamples(f) {
		f.Add(e.test, e.text(rng))
	}
	f.Fuzz(checkFinding)
}

func checkFinding(t *testing.T, test, text string) {
	got := Find(test, text)
	if len(got.ID) != 2*idBytes || got.Title == "" || len(got.Title) > maxTitleBytes*3 {
		t.Fatalf("bad id or title: %.700q", got.Signature)
	}
	for _, s := range []string{got.Title, got.Component} {
		if !utf8.ValidString(s) || textfile.Clean(s) != s || strings.Contains(s, "\n") {
			t.Fatalf("%q is not one printable line", s)
		}
	}
	if again := Find(test, text); again != got {
		t.Fatalf("got %+v, then %+v", got, again)
	}
}

func TestACutSpecIsKnownByItsEnd(t *testing.T) {
	tail := "   Code: 500,\n        },\n    }\n    etcdserver: leader changed\noccurred"
	if got := Of("a test", "fail [example.com/test/templates/inst..."+tail).Title; got != "etcdserver: leader changed" {
		t.Errorf("got %q", got)
	}
}
