// Package bugref reads the many spellings of a Jira, Bugzilla or GitHub bug,
// and reduces each to one key.
package bugref

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	maxRefBytes = 2000
	maxPerRef   = 20

	jiraKey    = `[a-z][a-z0-9_]{1,29}-\d{1,9}`
	repository = `[a-z0-9][a-z0-9-]{0,38}/[\w.-]{1,100}`
	examples   = "write OCPBUGS-123, BZ#1706632, org/repo#12 or the bug's URL"
)

var (
	wholeJiraKey = regexp.MustCompile(`(?i)^` + jiraKey + `$`)
	wholeNumber  = regexp.MustCompile(`^\d{1,10}$`)
	wholeGitHub  = regexp.MustCompile(`(?i)^(` + repository + `)#(\d{1,9})$`)
	wholeBZ      = regexp.MustCompile(`(?i)^(?:rhbz|bz|bugzilla|bugs?)[\s:#-]*(\d{1,10})$`)
	gitHubPath   = regexp.MustCompile(`(?i)^/(` + repository + `)/(?:issues|pull)/(\d{1,9})(?:/|$)`)
	jiraPath     = regexp.MustCompile(`(?i)/(?:browse|issues)/(` + jiraKey + `)/?$`)
	titlePrefix  = regexp.MustCompile(`^(?:\[[^\]]*\]\s*|WIP:?\s+)+`)
	separator    = regexp.MustCompile(`\s*,\s*|\s+and\s+`)
	noBug        = regexp.MustCompile(`(?i)^(?:NO-JIRA|NO-ISSUE|UPSTREAM-SYNC)\b`)
)

// notProjects are words that look like a Jira project when a number follows.
var notProjects = strings.Fields(`AES CVE CWE EC GO HTTP IPV ISO MASTER NODE OPENSHIFT RC RELEASE RFC
	RHBA RHEA RHSA SHA TLS UTF WORKER X86`)

// Parse reads what a person typed to name a bug. A list or a title may
// start with several. The error, of kind ci.ErrInvalid, says what to write instead.
func Parse(ref string) ([]ci.BugRef, error) {
	if len(ref) > maxRefBytes {
		return nil, ci.Errorf(ci.ErrInvalid, "a bug reference may have at most %d bytes", maxRefBytes)
	}
	ref = strings.TrimFunc(withoutMarkup(ref), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune("<>\"'`.,;", r)
	})
	if bugs := parseList(strings.Trim(ref, "[]()")); bugs != nil {
		return bounded(bugs)
	}
	// Where no colon or bracket ends the list, a bug further on may be meant as well, or instead.
	bugs, rest := leading(ref)
	listEnds := strings.HasPrefix(strings.TrimSpace(rest), ":") || strings.HasSuffix(strings.TrimSuffix(ref, rest), "]")
	namesOther := slices.ContainsFunc(Find(rest), func(bug ci.BugRef) bool { return !slices.Contains(bugs, bug) })
	if len(bugs) > 0 && (listEnds || !namesOther) {
		return bounded(bugs)
	}
	title := titlePrefix.ReplaceAllString(ref, "")
	switch {
	case ref == "":
		return nil, ci.Errorf(ci.ErrInvalid, "no bug is named: %s", examples)
	case noBug.MatchString(title):
		return nil, ci.Errorf(ci.ErrInvalid, "%q means that there is no bug", noBug.FindString(title))
	case wholeNumber.MatchString(strings.TrimPrefix(ref, "#")):
		return nil, ci.Errorf(ci.ErrInvalid, "%q does not say which tracker it is in: %s", ref, examples)
	}
	// A heading copied from a tracker: the key, then the summary.
	for _, words := range []int{1, 2} {
		if fields := strings.Fields(title); len(fields) > words {
			if bugs := Find(strings.Join(fields[:words], " ")); len(bugs) == 1 && len(Find(title)) == 1 {
				return bugs, nil
			}
		}
	}
	return nil, ci.Errorf(ci.ErrInvalid, "%.80q is not a bug in Jira, Bugzilla or GitHub: %s", ref, examples)
}

// FromKey returns the bug that a key names. Unlike Parse it takes every Jira
// project at its word, since keys come from trackers and from the store.
func FromKey(key string) (ci.BugRef, bool) {
	if bug, ok := parseOne(key); ok {
		return bug, true
	}
	return jira(key)
}

// PullURL returns, in lower case, the URL of the pull request that a person named. org/repo#12 may equally be an issue.
func PullURL(ref string) (string, bool) {
	bugs, _ := Parse(ref)
	if len(bugs) != 1 || bugs[0].Tracker != ci.GitHub || strings.Contains(ref, "/issues/") {
		return "", false
	}
	return "https://github.com/" + strings.Replace(bugs[0].Key, "#", "/pull/", 1), true
}

func bounded(bugs []ci.BugRef) ([]ci.BugRef, error) {
	if len(bugs) > maxPerRef {
		return nil, ci.Errorf(ci.ErrInvalid, "%d bugs are named, and the limit is %d at a time", len(bugs), maxPerRef)
	}
	return bugs, nil
}

// parseList reads "A-1, B-2" and "Bugs 1, 2". It returns nil unless every item is a bug.
func parseList(list string) []ci.BugRef {
	if bug, ok := parseURL(list); ok && strings.Count(list, "://") < 2 {
		return []ci.BugRef{bug}
	}
	var bugs []ci.BugRef
	for _, item := range separator.Split(strings.TrimSpace(list), -1) {
		bug, ok := parseOne(item)
		if !ok && len(bugs) > 0 && bugs[len(bugs)-1].Tracker == ci.Bugzilla {
			bug, ok = bugzilla(item)
		}
		if !ok {
			return nil
		}
		bugs = append(bugs, bug)
	}
	return distinct(bugs)
}

// distinct keeps the first mention of each bug.
func distinct(bugs []ci.BugRef) []ci.BugRef {
	seen := map[ci.BugRef]bool{}
	return slices.DeleteFunc(bugs, func(bug ci.BugRef) bool {
		repeated := seen[bug]
		seen[bug] = true
		return repeated
	})
}

func parseOne(s string) (ci.BugRef, bool) {
	if m := wholeBZ.FindStringSubmatch(s); m != nil {
		return bugzilla(m[1])
	}
	if m := wholeGitHub.FindStringSubmatch(s); m != nil {
		return gitHub(m[1], m[2])
	}
	if bug, ok := jira(s); ok && !slices.Contains(notProjects, project(bug.Key)) {
		return bug, true
	}
	return parseURL(s)
}

// parseURL knows the trackers by host: bug 7 of another Bugzilla is not our bug 7.
func parseURL(s string) (ci.BugRef, bool) {
	if strings.ContainsFunc(s, unicode.IsSpace) {
		return ci.BugRef{}, false
	}
	if !strings.Contains(s, "://") {
		s = "https://" + s
	}
	u, err := url.Parse(s)
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") {
		return ci.BugRef{}, false
	}
	switch strings.TrimPrefix(strings.ToLower(u.Hostname()), "www.") {
	case "redhat.atlassian.net", "issues.redhat.com":
		if m := jiraPath.FindStringSubmatch(u.Path); m != nil {
			return jira(m[1])
		}
		return jira(u.Query().Get("selectedIssue"))
	case "bugzilla.redhat.com":
		if strings.HasSuffix(u.Path, "/show_bug.cgi") {
			return bugzilla(u.Query().Get("id"))
		}
		return bugzilla(strings.Trim(u.Path, "/"))
	case "github.com":
		if m := gitHubPath.FindStringSubmatch(u.Path); m != nil {
			return gitHub(m[1], m[2])
		}
	}
	return ci.BugRef{}, false
}

func project(key string) string {
	name, _, _ := strings.Cut(key, "-")
	return name
}

func jira(key string) (ci.BugRef, bool) {
	if !wholeJiraKey.MatchString(key) || !isASCII(key) {
		return ci.BugRef{}, false
	}
	name, number, _ := strings.Cut(strings.ToUpper(key), "-")
	return numbered(ci.Jira, name+"-", number)
}

func bugzilla(number string) (ci.BugRef, bool) {
	return numbered(ci.Bugzilla, "BZ-", number)
}

func gitHub(repo, number string) (ci.BugRef, bool) {
	if strings.HasSuffix(repo, "/.") || strings.HasSuffix(repo, "/..") || !isASCII(repo) {
		return ci.BugRef{}, false
	}
	return numbered(ci.GitHub, strings.ToLower(repo)+"#", number)
}

func numbered(tracker ci.Tracker, prefix, number string) (ci.BugRef, bool) {
	number = strings.TrimLeft(number, "0")
	if !wholeNumber.MatchString(number) {
		return ci.BugRef{}, false
	}
	return ci.BugRef{Tracker: tracker, Key: prefix + number}, true
}

// isASCII rules out the letters, such as the Kelvin sign, that (?i) folds into a-z.
func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
}
