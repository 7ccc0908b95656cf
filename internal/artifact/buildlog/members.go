package buildlog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	// An aggregator usually has ten members, but those that judge a whole payload have more.
	maxMembers = 100
	// maxJudged bounds the tests whose results are kept for each member.
	maxJudged = 50
)

// memberLine is a member's link below a failed test, or the aggregator's note that it reads a member.
var memberLine = regexp.MustCompile(`(?:humanurl: \S*/|prowjob content from gcs: )logs/(\w[\w.-]{0,254})/(\d{1,19})\b`)

// memberFinder collects an aggregator's members from the lists below each test that it failed.
type memberFinder struct {
	members []ci.Member
	judged  []string // the tests whose results are kept
	test    string   // that the lists belong to; empty if it is unknown or its results are not kept
	list    string   // the heading of the current list
}

func (f *memberFinder) add(text string) {
	switch {
	case strings.HasPrefix(text, "Test Failed! "):
		f.test, f.list = "", ""
		if m := judgement.FindStringSubmatch(text); m != nil {
			f.test = Safe(m[2])
		}
	case strings.HasPrefix(text, "Message: "+NonBlocking), f.test != "" && TooFewRuns.MatchString(text):
		f.test = ""
	case text == "passes:", text == "failures:", text == "skips:":
		f.list = text
	case strings.Contains(text, "humanurl: "), strings.Contains(text, "prowjob content from gcs: "):
		if m := memberLine.FindStringSubmatch(text); m != nil {
			f.note(ci.RunKey{Job: Safe(m[1]), BuildID: m[2]})
		}
	case f.list != "" && !strings.HasPrefix(text, "- ") && !strings.HasPrefix(text, "  ") && !strings.HasSuffix(text, ": []"):
		// The lists have ended. More may follow without their test, where ci-operator repeats the end of the output.
		f.test, f.list = "", ""
	}
}

func (f *memberFinder) note(run ci.RunKey) {
	at := slices.IndexFunc(f.members, func(m ci.Member) bool { return m.Key() == run })
	if at < 0 {
		if len(f.members) == maxMembers {
			return
		}
		at, f.members = len(f.members), append(f.members, ci.Member{Job: run.Job, BuildID: run.BuildID})
	}
	if f.test != "" && len(f.judged) < maxJudged && !slices.Contains(f.judged, f.test) {
		f.judged = append(f.judged, f.test)
	}
	if !slices.Contains(f.judged, f.test) {
		return
	}
	switch member := &f.members[at]; {
	case f.list == "failures:" && !slices.Contains(member.Failed, f.test):
		member.Failed = append(member.Failed, f.test)
	case f.list == "passes:" && !slices.Contains(member.Passed, f.test):
		member.Passed = append(member.Passed, f.test)
	}
}

// NonBlocking opens the failure of an informing test.
const NonBlocking = "*** NON-BLOCKING FAILURE"

// TooFewRuns is an aggregator's verdict on a test that too few of its members reached.
var TooFewRuns = regexp.MustCompile(`we require at least \d+ attempts[^\n]*`)
