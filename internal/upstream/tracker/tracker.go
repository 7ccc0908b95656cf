// Package tracker reads bugs from Jira, Bugzilla and GitHub. It never writes to
// them, and it never returns the details of a bug that the public may not see.
package tracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
)

// The trackers that OpenShift uses.
const (
	DefaultJiraURL     = "https://redhat.atlassian.net"
	DefaultBugzillaURL = "https://bugzilla.redhat.com"
	DefaultGitHubURL   = "https://api.github.com"
	DefaultJiraProject = "OCPBUGS"
)

const (
	maxChain      = 50 // duplicates followed from one bug in one lookup
	maxFieldRunes = 500
)

// Options say where the trackers are. An empty URL means the default, and an
// empty token anonymous access.
type Options struct {
	JiraURL string
	// JiraAPIURL is where a scoped token works: https://api.atlassian.com/ex/jira/CLOUDID. Empty means JiraURL.
	JiraAPIURL string
	// JiraToken is sent as Basic with JiraEmail, or if it reads EMAIL:TOKEN, and otherwise as Bearer.
	JiraToken Token
	JiraEmail string
	// JiraProject is where similar bugs are searched for and new ones drafted.
	JiraProject string

	BugzillaURL   string
	BugzillaToken Token

	GitHubURL   string // of the API
	GitHubToken Token
}

// A client speaks to one tracker.
type client interface {
	// read passes to got each of the bugs that it learns about, and stops at a fault that concerns them all.
	read(ctx context.Context, keys []string, got func(ci.Bug)) error
	search(ctx context.Context, words string) ([]ci.Bug, error)
	pageURL(key string) string
	hold(until time.Time)
}

// Trackers reads from Jira, Bugzilla and GitHub. It is safe for concurrent use.
type Trackers struct {
	jira     *jira
	bugzilla *bugzilla
	gitHub   *gitHub
	clients  map[ci.Tracker]client
	searches *expirable.LRU[searchKey, []ci.Bug]
}

// New checks the options. It contacts no tracker.
func New(o Options) (*Trackers, error) {
	jiraAt, jiraErr := parseBase(ci.Jira, cmp.Or(o.JiraURL, DefaultJiraURL))
	bugzillaAt, bugzillaErr := parseBase(ci.Bugzilla, cmp.Or(o.BugzillaURL, DefaultBugzillaURL))
	gitHubAt, gitHubErr := parseBase(ci.GitHub, cmp.Or(o.GitHubURL, DefaultGitHubURL))
	jiraAPI, jiraAPIErr := parseBase(ci.Jira, cmp.Or(o.JiraAPIURL, o.JiraURL, DefaultJiraURL))
	if err := errors.Join(cmp.Or(jiraErr, jiraAPIErr), bugzillaErr, gitHubErr); err != nil {
		return nil, err
	}
	project := strings.ToUpper(cmp.Or(o.JiraProject, DefaultJiraProject))
	if ref, _ := bugref.FromKey(project + "-1"); ref.Tracker != ci.Jira {
		return nil, ci.Errorf(ci.ErrInvalid, "%q is not the key of a Jira project, such as %s", o.JiraProject, DefaultJiraProject)
	}
	t := &Trackers{
		jira:     newJira(jiraAt, jiraAPI, project, o.JiraEmail, o.JiraToken),
		bugzilla: &bugzilla{newEndpoint(ci.Bugzilla, bugzillaAt, o.BugzillaToken.bearer())},
		gitHub:   newGitHub(gitHubAt, o.GitHubToken),
		searches: expirable.NewLRU[searchKey, []ci.Bug](256, nil, searchLifetime),
	}
	t.clients = map[ci.Tracker]client{ci.Jira: t.jira, ci.Bugzilla: t.bugzilla, ci.GitHub: t.gitHub}
	return t, nil
}

// parseBase does not quote the URL in its errors, since a wrong one may hold a secret.
func parseBase(tracker ci.Tracker, address string) (*url.URL, error) {
	u, ok := fetch.WebURL(strings.TrimRight(address, "/"))
	if !ok {
		return nil, ci.Errorf(ci.ErrInvalid, "the URL of %s must start with https:// or http:// and name a host", tracker.Name())
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, ci.Errorf(ci.ErrInvalid, "the URL of %s must hold no credentials or query; give the token in its own setting", tracker.Name())
	}
	return u, nil
}

// Parse is bugref.Parse, and also knows the URLs of the configured trackers.
func (t *Trackers) Parse(ref string) ([]ci.BugRef, error) {
	// The paths tell the trackers apart, even if they share an address.
	known := strings.NewReplacer(
		t.jira.site.String()+"/browse/", DefaultJiraURL+"/browse/",
		t.bugzilla.base.String()+"/show_bug.cgi", DefaultBugzillaURL+"/show_bug.cgi").Replace(ref)
	refs, err := bugref.Parse(known)
	if err == nil {
		return refs, nil
	}
	for _, base := range [][2]string{
		{t.jira.site.String(), DefaultJiraURL},
		{t.bugzilla.base.String(), DefaultBugzillaURL},
		{t.gitHub.web, gitHubWeb},
	} {
		if refs, err := bugref.Parse(strings.ReplaceAll(known, base[0]+"/", base[1]+"/")); err == nil {
			return refs, nil
		}
	}
	return nil, err
}

// URL returns the address of a bug's page in its tracker.
func (t *Trackers) URL(ref ci.BugRef) string { return t.clients[ref.Tracker].pageURL(ref.Key) }

// Hold keeps requests from a tracker until a rate limit ends that another process met.
func (t *Trackers) Hold(tracker ci.Tracker, until time.Time) {
	t.clients[tracker].hold(until)
}

// Lookup reads the bugs and every bug that they duplicate, from all trackers at
// once, until ctx ends. It cannot fail: each bug says how its lookup went.
func (t *Trackers) Lookup(ctx context.Context, refs []ci.BugRef) []ci.Bug {
	keys := map[ci.Tracker][]string{}
	for _, ref := range refs {
		keys[ref.Tracker] = append(keys[ref.Tracker], ref.Key)
	}
	return inParallel(func(tracker ci.Tracker) []ci.Bug { return t.lookup(ctx, tracker, keys[tracker]) })
}

// inParallel asks every tracker, and returns their answers in a fixed order.
func inParallel[T any](ask func(ci.Tracker) []T) []T {
	var answers [3][]T
	var group sync.WaitGroup
	for i, tracker := range []ci.Tracker{ci.Jira, ci.Bugzilla, ci.GitHub} {
		group.Go(func() { answers[i] = ask(tracker) })
	}
	group.Wait()
	return slices.Concat(answers[:]...)
}

func (t *Trackers) lookup(ctx context.Context, tracker ci.Tracker, keys []string) []ci.Bug {
	var bugs []ci.Bug
	var err error
	done := map[string]bool{}
	keys = without(keys, done)
	for depth := 0; len(keys) > 0; depth++ {
		var next []string
		got := func(b ci.Bug) {
			done[b.Key], done[b.FormerKey] = true, true
			bugs = append(bugs, t.finish(tracker, b))
			if b.DuplicateOf != "" {
				next = append(next, b.DuplicateOf)
			}
		}
		if err == nil && depth <= maxChain {
			err = t.clients[tracker].read(ctx, keys, got)
		}
		// A tracker that was answering when time ran out is not at fault; the rest go first next time.
		outOfTime := errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil && len(bugs) > 0
		for _, key := range without(keys, done) {
			if err == nil || outOfTime {
				got(ci.Bug{BugRef: ci.BugRef{Key: key}, Lookup: ci.LookupPending})
			} else {
				got(faultOf(tracker, err).bug(key))
			}
		}
		keys = without(next, done)
	}
	return bugs
}

// without returns the distinct keys that are not done.
func without(keys []string, done map[string]bool) []string {
	var rest []string
	seen := map[string]bool{}
	for _, key := range keys {
		if !done[key] && !seen[key] {
			seen[key] = true
			rest = append(rest, key)
		}
	}
	return rest
}

// finish is applied to every bug that is returned: it adds the URL, and makes each text one bounded line.
func (t *Trackers) finish(tracker ci.Tracker, b ci.Bug) ci.Bug {
	b.Tracker = tracker
	b.URL = t.URL(b.BugRef)
	for _, field := range []*string{&b.Title, &b.Status, &b.Resolution, &b.Component} {
		*field = fmt.Sprintf("%.*s", maxFieldRunes, strings.Join(strings.Fields(textfile.Clean(*field)), " "))
	}
	return b
}

// restricted is all that is kept of a bug that only our token may read.
func restricted(key string) ci.Bug {
	return faultf(ci.LookupRestricted, "The bug is restricted, so its details are not shown.").bug(key)
}
