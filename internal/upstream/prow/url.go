package prow

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]$`)

// ParseRunURL finds the run in a link to Prow, gcsweb, Gubernator or GCS, which may
// go on to a file or a line. The host is ignored and must never be fetched. A link
// into pr-logs/directory gives no Path, which Bucket.Open finds.
func ParseRunURL(text string) (ci.Location, error) {
	segments := segmentsOf(text)
	// The JSON API puts the bucket at b/BUCKET/o.
	if i := slices.Index(segments, "o"); i >= 2 && segments[i-2] == "b" {
		segments = slices.Delete(segments, i, i+1)
	}
	for i := 1; i < len(segments); i++ {
		if (segments[i] != "logs" && segments[i] != "pr-logs") || !bucketName.MatchString(segments[i-1]) {
			continue
		}
		if at, ok := runAt(segments[i:]); ok {
			at.Bucket = strings.TrimSuffix(segments[i-1], ".storage.googleapis.com")
			return at, nil
		}
		if rest := len(segments) - i; (segments[i] == "logs" && rest == 2) || slices.Contains(segments[:i], "job-history") {
			return ci.Location{}, ci.Errorf(ci.ErrInvalid, "%q names a job, not a run; open one of its runs and copy that link", plain(text))
		}
	}
	return ci.Location{}, ci.Errorf(ci.ErrInvalid, "%q is not a link to a run, such as %s/view/gs/BUCKET/logs/JOB/BUILD", plain(text), deck)
}

// segmentsOf splits a pasted link at its slashes, without its query or the punctuation around it.
func segmentsOf(text string) []string {
	link := strings.Trim(text, " \t\r\n<>\"'`()\ufeff")
	if end := strings.IndexAny(link, "?#;"); end >= 0 {
		link = link[:end]
	}
	if unescaped, err := url.PathUnescape(link); err == nil {
		link = unescaped
	}
	return strings.FieldsFunc(strings.TrimRight(link, ".,:!"), func(r rune) bool { return r == '/' })
}

// segmentsAfter returns those that follow a segment, in a text that is one link.
func segmentsAfter(text, segment string) []string {
	segments := segmentsOf(text)
	at := slices.Index(segments, segment)
	if at < 0 || len(strings.Fields(text)) != 1 {
		return nil
	}
	return segments[at+1:]
}

// ParseJobHistoryURL finds the job in a link to Prow's list of its runs.
func ParseJobHistoryURL(text string) (job string, ok bool) {
	rest := segmentsAfter(text, "job-history")
	if len(rest) < 3 { // at least BUCKET/logs/JOB
		return "", false
	}
	job, root := rest[len(rest)-1], rest[len(rest)-2]
	return job, (root == "logs" || root == "directory") && validJob(job)
}

// ParseSippyRunURL finds the run in a link to Sippy's job_runs/BUILD/JOB/ORG_REPO/PULL/intervals.
// If the link leaves out the job, only BuildID is set.
func ParseSippyRunURL(text string) (ci.Location, bool) {
	rest := slices.DeleteFunc(segmentsAfter(text, "job_runs"), func(s string) bool { return s == "intervals" })
	var path []string
	switch len(rest) {
	case 1:
		return ci.Location{RunKey: ci.RunKey{BuildID: rest[0]}}, validBuildID(rest[0])
	case 2:
		path = []string{"logs", rest[1], rest[0]}
	case 4:
		path = []string{"pr-logs", "pull", rest[2], rest[3], rest[1], rest[0]}
	}
	at, ok := runAt(path)
	at.Bucket = DefaultBucket
	return at, ok
}

// runAt reads a path from its logs or pr-logs segment on, by position.
func runAt(segments []string) (ci.Location, bool) {
	if len(segments) < 3 {
		return ci.Location{}, false
	}
	length, isLink := 3, false // logs/JOB/BUILD
	if segments[0] == "pr-logs" {
		switch {
		case segments[1] == "directory":
			length, isLink = 4, true
		case segments[1] != "pull":
			return ci.Location{}, false
		case segments[2] == "batch" || validBuildID(segments[2]):
			length = 5
		default:
			length = 6 // with ORG_REPO
		}
	}
	if len(segments) < length {
		return ci.Location{}, false
	}
	at := ci.Location{RunKey: ci.RunKey{Job: segments[length-2], BuildID: segments[length-1]}}
	if isLink {
		at.BuildID = strings.TrimSuffix(at.BuildID, ".txt")
	} else {
		at.Path = strings.Join(segments[:length], "/")
	}
	return at, validBuildID(at.BuildID) && !slices.ContainsFunc(segments[:length], func(s string) bool { return !validJob(s) })
}

// RunLink is a link to a run, as somebody wrote it.
type RunLink struct {
	ci.Location
	URL string
}

// FindRunURLs returns the first link to each run that text mentions, in order.
func FindRunURLs(text string) []RunLink {
	var links []RunLink
	seen := map[ci.RunKey]bool{}
	tried := map[string]bool{} // an aggregator's results repeat a few links for each of thousands of tests
	for candidate, rest := nextURL(text); candidate != ""; candidate, rest = nextURL(rest) {
		if !strings.Contains(candidate, "logs") || tried[candidate] {
			continue
		}
		tried[candidate] = true
		candidate = strings.TrimRight(candidate, ".,:;!?*")
		if at, err := ParseRunURL(candidate); err == nil && !seen[at.RunKey] {
			seen[at.RunKey] = true
			links = append(links, RunLink{Location: at, URL: candidate})
		}
	}
	return links
}

// nextURL returns the first web or GCS link in a text, if any, and the text after it.
func nextURL(text string) (link, rest string) {
	for {
		before, after, found := strings.Cut(text, "://")
		if !found {
			return "", ""
		}
		for _, scheme := range [...]string{"https", "http", "gs"} {
			if !strings.HasSuffix(before, scheme) {
				continue
			}
			text = text[len(before)-len(scheme):]
			if end := strings.IndexAny(text, " \t\r\n\x1b<>\"'`|()[]{}"); end >= 0 {
				return text[:end], text[end:]
			}
			return text, ""
		}
		text = after
	}
}
