package tracker

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v57/github"

	"github.com/flaketrail/flaketrail/internal/artifact/patch"
	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	// gitHubBurst keeps any minute within GitHub's limit of 900 requests, at requestsPerSecond.
	gitHubBurst = 300
	// filePages bounds the pages of 100 files that are read of a diff too large to be had whole.
	filePages = 5
)

// Pulls reads pull requests from GitHub. It shares the quota with bugs, and leaves some of it to them.
// An error that is ci.ErrNotFound concerns one pull request, and one that is Refused may.
// Any other will meet the next request too.
type Pulls struct {
	*gitHub
	reserve int
}

// Pulls returns a reader that stops when the quota has only reserve requests left.
func (t *Trackers) Pulls(reserve int) Pulls { return Pulls{t.gitHub, reserve} }

// HasToken reports whether the quota is a token's 5,000 requests an hour, rather than 60.
func (p Pulls) HasToken() bool { return p.core.authorization != "" }

// A quota is what GitHub's last reply said is left.
type quota struct {
	left  int
	until time.Time
}

func (e *endpoint) noteQuota(h http.Header) {
	left, leftErr := strconv.Atoi(h.Get("X-RateLimit-Remaining"))
	reset, resetErr := strconv.ParseInt(h.Get("X-RateLimit-Reset"), 10, 64)
	if leftErr == nil && resetErr == nil {
		e.quota.Store(&quota{left, time.Unix(reset, 0)})
	}
}

// change returns a pull request as a change.
func (p Pulls) change(repo string, number int, title string) ci.Change {
	return ci.Change{Kind: ci.PullRequest, Repo: repo, Number: number, Subject: redact.Text(title), URL: p.web + "/" + repo + "/pull/" + strconv.Itoa(number)}
}

// askAbout sends one request about a repository, unless the quota is down to the reserve.
func askAbout[T any](p Pulls, repo string, send func(api *github.Client, owner, name string) (T, *github.Response, error)) (T, *github.Response, error) {
	if q := p.core.quota.Load(); q != nil && q.left <= p.reserve && time.Now().Before(q.until) {
		var none T
		return none, nil, p.explain(faultf(ci.LookupRateLimited, "What is left of GitHub's quota until %s is kept for bugs.", q.until.UTC().Format("15:04 UTC")))
	}
	owner, name, _ := strings.Cut(repo, "/")
	value, reply, err := send(gitHubAPI(p.core), owner, name)
	switch {
	case err == nil:
		return value, reply, nil
	case reply != nil && (reply.StatusCode == http.StatusNotFound || reply.StatusCode == http.StatusGone):
		return value, reply, ci.Errorf(ci.ErrNotFound, "GitHub has no such pull request, or it is private.")
	}
	return value, reply, p.explain(faultOf(ci.GitHub, gitHubFault(reply, err)))
}

// explain adds to a rate limit what would mend it.
func (p Pulls) explain(f *fault) error {
	if f.lookup == ci.LookupRateLimited && !p.HasToken() {
		return errors.New(f.problem + " Without a token GitHub allows 60 requests an hour; FLAKETRAIL_GITHUB_TOKEN raises that to 5,000.")
	}
	return f
}

// Author returns the login of a pull request's author. One that only our token may read is ci.ErrNotFound.
func (p Pulls) Author(ctx context.Context, c ci.Change) (string, error) {
	pull, _, err := askAbout(p, c.Repo, func(api *github.Client, owner, name string) (*github.PullRequest, *github.Response, error) {
		return api.PullRequests.Get(ctx, owner, name, c.Number)
	})
	if pull.GetBase().GetRepo().GetPrivate() {
		return "", ci.Errorf(ci.ErrNotFound, "The repository is private, so its diffs are not shown.")
	}
	return pull.GetUser().GetLogin(), err
}

// Read returns the digest of a pull request's diff. With a token it returns the author too;
// without one, the request for that is better spent on another diff.
func (p Pulls) Read(ctx context.Context, c ci.Change) (d ci.Diff, author string, err error) {
	if p.HasToken() {
		if author, err = p.Author(ctx, c); err != nil {
			return d, "", err
		}
	}
	text, _, err := askAbout(p, c.Repo, func(api *github.Client, owner, name string) (string, *github.Response, error) {
		return api.PullRequests.GetRaw(ctx, owner, name, c.Number, github.RawOptions{Type: github.Diff})
	})
	switch {
	case tooLarge(err):
		d, err = p.files(ctx, c)
	case err == nil:
		if d, err = patch.Parse(text); err != nil {
			err = badReply(ci.GitHub)
		}
	}
	return d, author, err
}

// Refused reports whether GitHub answered with an error's status, which may concern only that request.
func Refused(err error) bool {
	f, ok := errors.AsType[*fault](err)
	return ok && f.status != 0
}

// tooLarge reports whether GitHub declined to make a diff, or made one past our own limit.
func tooLarge(err error) bool {
	f, ok := errors.AsType[*fault](err)
	return ok && (f.tooLong || f.status == http.StatusNotAcceptable || f.status == http.StatusUnprocessableEntity)
}

// files makes a digest from the list of a pull request's files, which has the hunks of all but the largest.
func (p Pulls) files(ctx context.Context, c ci.Change) (ci.Diff, error) {
	var files []patch.File
	page := &github.ListOptions{PerPage: 100}
	for range filePages {
		listed, reply, err := askAbout(p, c.Repo, func(api *github.Client, owner, name string) ([]*github.CommitFile, *github.Response, error) {
			return api.PullRequests.ListFiles(ctx, owner, name, c.Number, page)
		})
		if tooLarge(err) {
			return ci.Diff{}, ci.Errorf(ci.ErrNotFound, "The diff is too large for GitHub to list.")
		}
		if err != nil {
			return ci.Diff{}, err
		}
		for _, f := range listed {
			files = append(files, patch.File{Path: f.GetFilename(), Hunks: f.GetPatch()})
		}
		if page.Page = reply.NextPage; page.Page == 0 || !p.HasToken() {
			break
		}
	}
	d := patch.Digest(files)
	d.Partial = true
	return d, nil
}

// Open returns the newest 100 of a repository's open pull requests.
func (p Pulls) Open(ctx context.Context, repo string) ([]ci.Change, error) {
	pulls, _, err := askAbout(p, repo, func(api *github.Client, owner, name string) ([]*github.PullRequest, *github.Response, error) {
		return api.PullRequests.List(ctx, owner, name, &github.PullRequestListOptions{State: "open", ListOptions: github.ListOptions{PerPage: 100}})
	})
	changes := make([]ci.Change, len(pulls))
	for i, pull := range pulls {
		changes[i] = p.change(repo, pull.GetNumber(), pull.GetTitle())
	}
	return changes, err
}
