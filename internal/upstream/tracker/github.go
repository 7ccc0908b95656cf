package tracker

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v57/github"
	"golang.org/x/time/rate"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
)

const (
	gitHubWeb       = "https://github.com"
	maxCommentPages = 5
)

type gitHub struct {
	// Searches have a quota of their own.
	core, searching *endpoint
	web             string
}

func newGitHub(base *url.URL, token Token) *gitHub {
	g := &gitHub{
		core:      newEndpoint(ci.GitHub, base, token.bearer()),
		searching: newEndpoint(ci.GitHub, base, token.bearer()),
		web:       gitHubWeb,
	}
	g.core.pace = rate.NewLimiter(requestsPerSecond, gitHubBurst)
	if enterprise, ok := strings.CutSuffix(base.String(), "/api/v3"); ok {
		g.web = enterprise
	}
	return g
}

// gitHubAPI returns a new client for each call, so that only the endpoint remembers a rate limit.
func gitHubAPI(e *endpoint) *github.Client {
	api := github.NewClient(e.client())
	base := *e.base
	base.Path += "/"
	api.BaseURL = &base
	return api
}

func splitGitHubKey(key string) (owner, repo string, number int) {
	path, digits, _ := strings.Cut(key, "#")
	owner, repo, _ = strings.Cut(path, "/")
	number, _ = strconv.Atoi(digits)
	return owner, repo, number
}

func (g *gitHub) pageURL(key string) string {
	return g.web + "/" + strings.Replace(key, "#", "/issues/", 1) // which GitHub redirects for a pull request
}

func (g *gitHub) hold(until time.Time) { g.core.hold(until) }

// gitHubFault turns go-github's errors, which quote the reply, into our own.
func gitHubFault(reply *github.Response, err error) error {
	switch {
	case err == nil || reply == nil:
		return err
	case reply.StatusCode == http.StatusUnauthorized:
		return badCredentials(ci.GitHub)
	case reply.StatusCode == http.StatusOK:
		return badReply(ci.GitHub)
	}
	return badStatus(ci.GitHub, reply.StatusCode)
}

// read asks for one bug at a time: GitHub's REST API has no way to ask for several.
func (g *gitHub) read(ctx context.Context, keys []string, got func(ci.Bug)) error {
	private := map[string]bool{}
	return readEach(ci.GitHub, keys, got, func(key string) (ci.Bug, error) { return g.readOne(ctx, key, private) })
}

func (g *gitHub) readOne(ctx context.Context, key string, private map[string]bool) (ci.Bug, error) {
	owner, repo, number := splitGitHubKey(key)
	issue, reply, err := gitHubAPI(g.core).Issues.Get(ctx, owner, repo, number)
	if refusal, ok := errors.AsType[*github.ErrorResponse](err); ok {
		switch refusal.Response.StatusCode {
		case http.StatusNotFound:
			return faultf(ci.LookupMissing, "GitHub has no such issue, or it is private: GitHub does not say which.").bug(key), nil
		case http.StatusGone:
			return faultf(ci.LookupMissing, "The issue was deleted.").bug(key), nil
		}
	}
	if err != nil {
		return ci.Bug{}, gitHubFault(reply, err)
	}
	if issue.GetNumber() == 0 {
		return ci.Bug{}, badReply(ci.GitHub)
	}
	bug := gitHubBug(key, issue)
	if now, ok := issueKey(issue); ok && now != key && reply.Request.Response != nil { // transferred, by a redirect
		bug.Key, bug.FormerKey = now, key
	}
	if hidden, err := g.isPrivate(ctx, bug.Key, private); err != nil || hidden {
		return restricted(key), err
	}
	if bug.Resolution == "duplicate" {
		bug.DuplicateOf, err = g.original(ctx, bug.Key)
	}
	return bug, err
}

// isPrivate asks about the repository, since an issue does not say who may read it.
func (g *gitHub) isPrivate(ctx context.Context, key string, known map[string]bool) (bool, error) {
	owner, name, _ := splitGitHubKey(key)
	private, ok := known[owner+"/"+name]
	if ok || g.core.authorization == "" {
		return private, nil
	}
	repo, reply, err := gitHubAPI(g.core).Repositories.Get(ctx, owner, name)
	if err != nil {
		return true, gitHubFault(reply, err)
	}
	known[owner+"/"+name] = repo.GetPrivate()
	return repo.GetPrivate(), nil
}

var duplicateComment = regexp.MustCompile(`(?im)^\s*duplicate of\s+(\S+)`)

// original reads the comment by which GitHub marks a duplicate: the issue itself names no target.
func (g *gitHub) original(ctx context.Context, key string) (string, error) {
	owner, repo, number := splitGitHubKey(key)
	var original string
	options := &github.IssueListCommentsOptions{ListOptions: github.ListOptions{PerPage: 100}}
	for range maxCommentPages {
		comments, reply, err := gitHubAPI(g.core).Issues.ListComments(ctx, owner, repo, number, options)
		if reply != nil && reply.StatusCode == http.StatusNotFound {
			break
		}
		if err != nil {
			return "", gitHubFault(reply, err)
		}
		for _, comment := range comments {
			m := duplicateComment.FindStringSubmatch(comment.GetBody())
			if m == nil {
				continue
			}
			if strings.HasPrefix(m[1], "#") {
				m[1] = owner + "/" + repo + m[1]
			}
			if refs, err := bugref.Parse(m[1]); err == nil && refs[0].Tracker == ci.GitHub {
				original = refs[0].Key
			}
		}
		if options.Page = reply.NextPage; options.Page == 0 {
			break
		}
	}
	return original, nil
}

func (g *gitHub) search(ctx context.Context, words string) ([]ci.Bug, error) {
	found, reply, err := gitHubAPI(g.searching).Search.Issues(ctx, words+" is:issue is:public org:openshift",
		&github.SearchOptions{Sort: "updated", ListOptions: github.ListOptions{PerPage: maxHits}})
	if err != nil {
		return nil, gitHubFault(reply, err)
	}
	var bugs []ci.Bug
	for _, issue := range found.Issues {
		if key, ok := issueKey(issue); ok && len(bugs) < maxHits {
			bugs = append(bugs, gitHubBug(key, issue))
		}
	}
	return bugs, nil
}

func issueKey(issue *github.Issue) (string, bool) {
	_, repo, _ := strings.Cut(issue.GetRepositoryURL(), "/repos/")
	ref, _ := bugref.FromKey(repo + "#" + strconv.Itoa(issue.GetNumber()))
	return ref.Key, ref.Tracker == ci.GitHub
}

func gitHubBug(key string, issue *github.Issue) ci.Bug {
	bug := ci.Bug{
		BugRef: ci.BugRef{Key: key}, Lookup: ci.LookupFound,
		Title: issue.GetTitle(), Status: issue.GetState(), Closed: issue.GetState() == "closed",
	}
	if bug.Closed {
		bug.Resolution = strings.ReplaceAll(issue.GetStateReason(), "_", " ")
	}
	return bug
}
