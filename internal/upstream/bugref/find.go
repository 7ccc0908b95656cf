package bugref

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// projects are the Jira projects of OpenShift's teams. Logs are full of words
// like worker-2, so outside a URL only these count as keys.
var projects = strings.Fields(`ACM AGENT API ART AUTH AUTOSCALE BUILD CCO CFE CLID CNF CNTRLPLANE CNV CONSOLE CORENET
	CORS COS DPTP ETCD HIVE HOSTEDCP IR MCO METAL MGMT MON MULTIARCH NE NETOBSERV OADP OCPBUGS OCPCLOUD OCPEDGE OCPNODE
	OCPQE OCPSTRAT OKD OPNET OPRUN OSASINFRA OSD OTA RFE RHEL SDN SPLAT STOR TRT USHIFT WINC WRKLDS`)

var mention = regexp.MustCompile(`(?i)` +
	`(?P<url>(?:redhat\.atlassian\.net|issues\.redhat\.com|bugzilla\.redhat\.com|(?:www\.)?github\.com)/[\w./?&=%#+~-]+)` +
	// After a plain "bug", a short number is more often a count than an id.
	`|(?P<bugzilla>(?:(?:rhbz|bz)[ #:-]{0,2}\d{3,10}|(?:bugzilla|bugs?)[ #:]{1,3}\d{5,10})(?:(?:, ?| and )\d{5,10})*)\b` +
	`|(?P<github>` + repository + `#\d{1,9})\b` +
	`|(?P<jira>` + jiraKey + `)\b`)

var wordPart = regexp.MustCompile(`[\w-]`)

// Find returns the bugs that free text names, each once, in order of first mention.
func Find(text string) []ci.BugRef {
	var bugs []ci.BugRef
	for line := range strings.Lines(text) {
		if !mayMention(line) {
			continue
		}
		for _, at := range mention.FindAllStringSubmatchIndex(line, -1) {
			bugs = append(bugs, mentioned(line, at)...)
		}
	}
	return distinct(bugs)
}

// mayMention spares most lines of a log the regular expression.
func mayMention(line string) bool {
	for i := 2; i < len(line)-1; i++ {
		if !isDigit(line[i+1]) {
			continue
		}
		if line[i] == '#' || line[i] == '-' && isUpper(line[i-1]) && isUpper(line[i-2]) {
			return true
		}
	}
	lower := strings.ToLower(line)
	return slices.ContainsFunc([]string{"bug", "bz", "redhat.", "/issues/", "/pull/", "trt-"},
		func(s string) bool { return strings.Contains(lower, s) })
}

func mentioned(line string, at []int) []ci.BugRef {
	before, word, after := line[:at[0]], line[at[0]:at[1]], line[at[1]:]
	matched := func(group string) bool { return at[2*mention.SubexpIndex(group)] >= 0 }
	switch {
	case before != "" && wordPart.MatchString(before[len(before)-1:]):
		return nil
	case matched("url"):
		word = strings.TrimRight(word, ".?")
	case matched("github") && strings.HasSuffix(before, "/"):
		return nil // a path with a fragment
	case matched("jira"):
		name := project(word)
		// Several projects are everyday words in lower case: etcd-0, console-1, build-7.
		if upper := strings.ToUpper(name); upper == "OCPBUGS" || upper == "TRT" {
			name = upper
		}
		if !slices.Contains(projects, name) || len(after) > 1 && after[0] == '.' && isDigit(after[1]) {
			return nil
		}
	}
	return parseList(word)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
