package tracker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v57/github"
	"golang.org/x/time/rate"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
)

const gitHubWeb = "https://github.com"

type gitHub struct {
	// Each has a quota of its own.
	core, searching, graphQL *endpoint
	web                      string
}

func newGitHub(base *url.URL, token Token) *gitHub {
	g := &gitHub{
		core:      newEndpoint(ci.GitHub, base, token.bearer()),
		searching: newEndpoint(ci.GitHub, base, token.bearer()),
		graphQL:   newEndpoint(ci.GitHub, base, token.bearer()),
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
	case reply.StatusCode == http.StatusGone && strings.Contains(strings.ToLower(err.Error()), "version"):
		return faultf(ci.LookupUnreachable, "GitHub has retired the version of its API that flaketrail speaks. Upgrade flaketrail.")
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

// gitHubIssue adds the time of a pull request's merge, which go-github v57 drops.
type gitHubIssue struct {
	github.Issue
	Pull *struct {
		MergedAt time.Time `json:"merged_at"`
	} `json:"pull_request"`
}

func (g *gitHub) readOne(ctx context.Context, key string, private map[string]bool) (ci.Bug, error) {
	owner, repo, number := splitGitHubKey(key)
	api := gitHubAPI(g.core)
	request, err := api.NewRequest(http.MethodGet, fmt.Sprintf("repos/%s/%s/issues/%d", owner, repo, number), nil)
	if err != nil {
		return ci.Bug{}, err
	}
	var read gitHubIssue
	reply, err := api.Do(ctx, request, &read)
	issue := &read.Issue
	// Only GitHub's own words count. A proxy answers 404 too, and GitHub 410 to a retired version of its API.
	if refusal, ok := errors.AsType[*github.ErrorResponse](err); ok {
		switch status := refusal.Response.StatusCode; {
		case status == http.StatusNotFound && refusal.Message == "Not Found":
			return faultf(ci.LookupMissing, "GitHub has no such issue, or it is private: GitHub does not say which.").bug(key), nil
		case status == http.StatusGone && strings.Contains(refusal.Message, "deleted"):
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
	if bug.IsPull = read.Pull != nil; bug.IsPull && !read.Pull.MergedAt.IsZero() {
		bug.Status, bug.Resolution, bug.MergedAt = "merged", "", read.Pull.MergedAt
		return bug, nil
	}
	err = g.addOriginal(ctx, &bug, issue.Comments == nil || *issue.Comments > 0)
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
