package rule

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
	"github.com/flaketrail/flaketrail/internal/search/literal"
)

func newSet(tb testing.TB, rules ...Rule) *Set {
	tb.Helper()
	var compiled []*Compiled
	for _, r := range rules {
		c, err := Compile(r)
		if err != nil {
			tb.Fatalf("%+v: %v", r, err)
		}
		compiled = append(compiled, c)
	}
	set, err := NewSet(compiled)
	if err != nil {
		tb.Fatal(err)
	}
	return set
}

func TestCompileNamesTheField(t *testing.T) {
	t.Parallel()
	for want, r := range map[string]Rule{
		"title: a rule needs a title":             {Title: " \t", Text: "x"},
		"title: longer than 200":                  {Title: strings.Repeat("é", 201), Text: "x"},
		"text: a rule needs a pattern":            {Title: "t", Text: " ", Job: "aws"},
		"text: a NUL":                             {Title: "t", Text: "a\x00"},
		"job: missing closing ) at character 4":   {Title: "t", Text: "x", Job: "aws(ovn"},
		"logs: a log belongs to no test":          {Title: "t", Text: "x", Test: "y", Logs: true},
		"logs: looking in logs needs a pattern":   {Title: "t", Test: "y", Logs: true},
		"leads: only what is found in logs can b": {Title: "t", Text: "x", Leads: true},
	} {
		if _, err := Compile(r); !errors.Is(err, ci.ErrInvalid) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheLastMatchingRuleWins(t *testing.T) {
	t.Parallel()
	set := newSet(t,
		Rule{Title: "storage test", Test: `\[sig-storage\]`},
		Rule{Title: "quota", Text: `(?i)quota exceeded`},
		Rule{Title: "quota on azure", Text: `quota exceeded`, Job: `-azure-`},
		Rule{Title: "gateway", Text: `\b50[234]\b`},
		Rule{Title: "any dns test", Test: `.*dns|^$`},
	)
	for _, c := range []struct{ job, test, text, want string }{
		{"e2e-aws-ovn", "", "first\nQUOTA exceeded", "quota"},
		{"e2e-azure-ovn", "", "quota exceeded", "quota on azure"},
		{"e2e-azure-ovn", "", "Quota exceeded", "quota"},
		{"e2e-aws-ovn", "[sig-storage] resizes", "no luck", "storage test"},
		{"e2e-aws-ovn", "[sig-storage] resizes", "quota exceeded\nstatus 503", "gateway"},
		{"e2e-aws-ovn", "dns resolves", "status 503", "any dns test"},
		{"e2e-aws-ovn", "", "quota\nexceeded", ""},
	} {
		got := ""
		if r := set.Match(c.job, ci.Failure{Test: ci.TestKey{Name: c.test}, Excerpt: c.text}); r != nil {
			got = r.Title
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestApplyFindsCausesInLogs(t *testing.T) {
	t.Parallel()
	oops := Rule{Title: "kernel oops", Text: `kernel: Oops`, Logs: true, Leads: true}
	disk := Rule{Title: "disk full", Text: `no space left`, Logs: true}
	set := newSet(t, oops, disk, Rule{Title: "failures only", Text: "three"})
	timeout := ci.Failure{Signature: ci.Signature{ID: "timeout"}, Role: ci.Cause, Excerpt: "timed out"}
	run := Run{Outcome: ci.Failed, Phase: ci.PhaseUpgrade, Failures: []ci.Failure{timeout}, Logs: []ci.Log{
		{Artifact: "journal", Text: "one\ntwo\nthree\nkernel: Oops 1\nfour\nfive\nkernel: Oops 2\n"},
		{Artifact: "build-log.txt", Text: "no space left\n"},
	}}
	found := func(r Rule, artifact, excerpt string) []ci.Failure {
		return []ci.Failure{{Signature: r.Signature(), Role: ci.Cause, Phase: ci.PhaseUpgrade, Artifact: artifact, Excerpt: excerpt}}
	}
	check := func(name string, want Result) {
		t.Helper()
		if diff := cmp.Diff(want, set.Apply(run)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	check("failed run", Result{
		Signatures: []ci.Signature{timeout.Signature},
		Leading:    found(oops, "journal", "two\nthree\nkernel: Oops 1\nfour\nfive"),
		Trailing:   found(disk, "build-log.txt", "no space left"),
	})
	run.Failures = []ci.Failure{{Role: ci.Cause, Excerpt: "kernel: Oops"}, {Role: ci.Effect, Excerpt: "no space left"}}
	check("both are failures already", Result{Signatures: []ci.Signature{oops.Signature(), disk.Signature()}})
	run.Outcome, run.Failures = ci.Success, nil
	check("passing run", Result{})
}

type hit struct{ Rule, Offset int }

func prefilteredHits(set *Set, text string) map[hit]int {
	hits := map[hit]int{}
	for rule, offset := range set.hits(text) {
		hits[hit{rule, offset}]++
	}
	return hits
}

func eachRegexOnEachLine(rules []Rule, text string) map[hit]int {
	var patterns []*regexp.Regexp
	for _, r := range rules {
		patterns = append(patterns, regexp.MustCompile(r.Text))
	}
	hits, offset := map[hit]int{}, 0
	for _, line := range literal.Split(text) {
		for rule, re := range patterns {
			if re.MatchString(line) {
				hits[hit{rule, offset}]++
			}
		}
		offset += len(line) + 1
	}
	return hits
}

func TestPrefilterLosesNoLine(t *testing.T) {
	t.Parallel()
	var rules []Rule
	for _, text := range []string{`lease`, `release`, `(?i)kiss`, `(?i)ease.*DISK`, `^disk$`, `^$`, `\d`, `se(lease|disk)`, `(?i)été d`} {
		rules = append(rules, Rule{Title: text, Text: text})
	}
	set := newSet(t, rules...)
	words := []string{"re", "lease", "disk", "DISK", "kiss", "\n", "\n", " ", "7", "ÉTÉ ", "\xff", "\u212aIs\u017f"}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		var text strings.Builder
		length := random.IntN(40)
		if round < 2 {
			length = (32 << 10)
		}
		for range length {
			text.WriteString(words[random.IntN(len(words)-round%2)])
		}
		if diff := cmp.Diff(eachRegexOnEachLine(rules, text.String()), prefilteredHits(set, text.String())); diff != "" {
			t.Fatalf("round %d (-want +got):\n%s", round, diff)
		}
	}
}

func failureOf(test, text string) ci.Failure {
	return ci.Failure{Signature: signature.Of(test, text), Test: ci.TestKey{Name: test}, Excerpt: text}
}

func TestSuggestionCoversOtherRunsOfTheFault(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ from, same, other string }{
		{
			"error: pod console-5d8f7c9b6d-x2x7q could not be evicted after 10m0s from 10.0.3.17",
			"error: pod console-7b9c4d5f8c-qq9zt could not be evicted after 4m12s from 10.0.88.2",
			"error: pod router-7b9c4d5f8c-qq9zt could not be evicted after 4m12s from 10.0.88.2",
		},
		{
			"error: pulling the image failed with status 503 (attempt 3)",
			"error: pulling the image failed with status 503 (attempt 12)",
			"error: pushing the image was denied",
		},
	} {
		r := Suggest(failureOf("", c.from))
		set := newSet(t, r)
		if set.Match("", failureOf("", c.same)) == nil || set.Match("", failureOf("", c.other)) != nil {
			t.Errorf("%s should match %q and not %q", r.Text, c.same, c.other)
		}
	}
}

func FuzzSuggestionMatchesItsFailure(f *testing.F) {
	f.Add("[sig-node] pods (v2) restart", "fail [a.go:12]: Expected\n\t<*errors.errorString | 0xc000>: x+y $HOME\\n")
	f.Add("only a test", "")
	f.Add("", "")
	f.Add("", "!!!\n")
	f.Add("a\nb", "a\x00b \xff\xfe c\v\u00a0d\r")
	f.Add("", strings.Repeat("long ", 2000)+strings.Repeat("x", 9000))
	f.Fuzz(func(t *testing.T, test, text string) {
		failure := failureOf(test, text)
		if r := Suggest(failure); newSet(t, r).Match("any-job", failure) == nil {
			t.Errorf("%+v does not match", r)
		}
	})
}
