package tracker

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/go-github/v57/github"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// squashed matches the subject of a commit that GitHub squashed from a pull request, and has its title and number.
var squashed = regexp.MustCompile(`^(.*) \(#(\d{1,9})\)$`)

// StepChanges returns the pull requests that a search finds, up to the newest 100.
// Their repository squashes, so each is one commit, whose date is that of the merge.
func (p Pulls) StepChanges(ctx context.Context, search ci.StepSearch) ([]ci.StepChange, error) {
	commits, _, err := askAbout(p, ci.StepRepo, func(api *github.Client, owner, name string) ([]*github.RepositoryCommit, *github.Response, error) {
		return api.Repositories.ListCommits(ctx, owner, name, &github.CommitsListOptions{
			Path: ci.StepFolder(search.Step), Since: search.Since.UTC(), Until: search.Until.UTC(), ListOptions: github.ListOptions{PerPage: 100},
		})
	})
	var changes []ci.StepChange
	for _, commit := range commits {
		subject, _, _ := strings.Cut(commit.GetCommit().GetMessage(), "\n")
		m := squashed.FindStringSubmatch(strings.TrimSpace(subject))
		if m == nil {
			continue
		}
		number, _ := strconv.Atoi(m[2]) // nine digits always fit
		changes = append(changes, ci.StepChange{Change: p.change(ci.StepRepo, number, m[1]), MergedAt: commit.GetCommit().GetCommitter().GetDate().Time})
	}
	return changes, err
}
