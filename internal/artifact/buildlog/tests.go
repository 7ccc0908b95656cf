package buildlog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	maxTests     = 1000
	maxTestText  = 2 << 10
	maxTestLines = 200 // between a test's error and the line that names it
)

// Test is a test that a log names as failed.
type Test struct {
	ci.TestKey // only an aggregator names the suite
	Text       string
}

// testFinder collects the tests that an aggregator or openshift-tests holds against a run.
type testFinder struct {
	tests []Test
	seen  map[ci.TestKey]bool

	judged  *Test // an aggregator's, whose message may follow
	listing bool  // below a heading of blocking failures
	listed  bool  // and past the first name

	failure string            // since the last line that began with "fail ["
	age     int               // lines since then
	texts   map[string]string // each failed attempt's error, by test
	hung    hungTest
}

var judgement = regexp.MustCompile(`^Test Failed! suite=\[(.*?)\], testCase=(.*)`)

func (f *testFinder) add(text string, weight logline.Weight) {
	f.age++
	f.hung.add(text, weight)
	switch {
	case strings.HasPrefix(text, "Test Failed! "):
		f.judge(text)
	case f.judged != nil && (strings.HasPrefix(text, "Message:") || strings.HasSuffix(f.judged.Text, "Message:")):
		f.judged.Text = Cut(f.judged.Text+"\n"+text, maxTestText)
	case f.judged != nil:
		f.judged = nil
	case text == "Blocking test failures:" || text == "Failing tests:" || text == "Failing invariants:":
		f.listing, f.listed = true, false
	case f.listing:
		f.addListed(text)
	case strings.HasPrefix(text, "fail ["):
		f.failure, f.age = text, 0
	case strings.HasPrefix(text, "failed: ("):
		_, name, _ := strings.Cut(strings.TrimSuffix(text, `"`), `"`)
		if Interrupted(f.failure) && f.hung.account != "" {
			f.failure = f.hung.account
		}
		if f.failure != "" && f.age <= maxTestLines && len(f.texts) < maxTests {
			f.texts[name] = Cut(f.failure, maxTestText)
		}
		f.failure, f.hung = "", hungTest{}
	case f.failure != "" && len(f.failure) < maxTestText && f.age < 30:
		f.failure += "\n" + text
	}
}

// Interrupted reports whether a test's failure says only that it was stopped. Despite
// Ginkgo's wording no user did so: openshift-tests signals a test that runs out of time.
func Interrupted(failure string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(failure), "\n")
	return strings.HasSuffix(first, "Interrupted by User")
}

// hungTest finds the error that a test was still meeting when it was interrupted.
type hungTest struct {
	last    string // error
	age     int    // lines since then
	account string // that error, and the line of the interruption
}

func (h *hungTest) add(text string, weight logline.Weight) {
	const maxAge = 30
	h.age++
	switch text = strings.TrimSpace(text); {
	case strings.HasPrefix(text, "[INTERRUPTED]"):
		if h.account == "" && h.last != "" && h.age <= maxAge {
			h.account = h.last + "\n" + text
		}
	case weight >= logline.Stated && !strings.HasPrefix(text, "fail ["):
		h.last, h.age = text, 0
	}
}

// judge records a test that an aggregator failed. One that is named again gets its message, if a cut log left that out before.
func (f *testFinder) judge(line string) {
	f.judged = nil
	if m := judgement.FindStringSubmatch(line); m != nil {
		suites := strings.Split(m[1], "    ") // nested ones are joined by four spaces
		key := ci.TestKey{Suite: suites[len(suites)-1], Name: m[2]}
		f.name(key, line)
		if at := slices.Index(f.tests, Test{key, line}); at >= 0 {
			f.judged = &f.tests[at]
		}
	}
}

func (f *testFinder) addListed(text string) {
	name, bullet := strings.CutPrefix(strings.TrimSpace(text), "* ")
	switch {
	case name == "":
		f.listing = !f.listed
	case bullet || name[0] == '[':
		f.listed = true
		f.name(ci.TestKey{Name: name}, f.texts[name])
	default:
		f.listing = false
	}
}

// name records a test once, though ci-operator repeats the end of a step's output.
func (f *testFinder) name(key ci.TestKey, text string) {
	if f.seen[key] || len(f.tests) == maxTests {
		return
	}
	f.seen[key] = true
	f.tests = append(f.tests, Test{key, text})
}
