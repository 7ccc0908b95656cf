package tracker

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/go-github/v57/github"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
)

const maxCommentPages = 5

// addOriginal finds what an issue duplicates, which the issue itself never names. One that was closed
// as a duplicate tells only GraphQL, and a comment makes any issue a duplicate, open or closed.
func (g *gitHub) addOriginal(ctx context.Context, bug *ci.Bug, hasComments bool) (err error) {
	closedAsOne, hasToken := bug.Resolution == "duplicate", g.core.authorization != ""
	if closedAsOne && hasToken {
		bug.DuplicateOf, err = g.originalByReason(ctx, bug.Key)
	}
	if bug.DuplicateOf == "" && hasComments {
		var commentErr error
		if bug.DuplicateOf, commentErr = g.originalByComment(ctx, bug.Key, closedAsOne); commentErr != nil || bug.DuplicateOf != "" {
			return commentErr
		}
	}
	if closedAsOne && !hasToken && bug.DuplicateOf == "" {
		bug.Problem = "It was closed as a duplicate. GitHub names the original only to a caller with a token."
	}
	return err
}

const originalQuery = `query($owner: String!, $name: String!, $number: Int!) {
	repository(owner: $owner, name: $name) { issue(number: $number) { duplicateOf { number repository { nameWithOwner isPrivate } } } }
}`

func (g *gitHub) originalByReason(ctx context.Context, key string) (string, error) {
	var question struct {
		Query     string `json:"query"`
		Variables struct {
			Owner  string `json:"owner"`
			Name   string `json:"name"`
			Number int    `json:"number"`
		} `json:"variables"`
	}
	question.Query = originalQuery
	question.Variables.Owner, question.Variables.Name, question.Variables.Number = splitGitHubKey(key)
	path := "graphql"
	if g.web != gitHubWeb {
		path = "../graphql" // an enterprise server has it beside /api/v3
	}
	api := gitHubAPI(g.graphQL)
	request, err := api.NewRequest(http.MethodPost, path, question)
	if err != nil {
		return "", err
	}
	var answer struct {
		Data struct {
			Repository struct {
				Issue struct {
					DuplicateOf struct {
						Number     int
						Repository struct {
							NameWithOwner string
							IsPrivate     bool
						}
					}
				}
			}
		}
	}
	if reply, err := api.Do(ctx, request, &answer); err != nil {
		return "", gitHubFault(reply, err)
	}
	original := answer.Data.Repository.Issue.DuplicateOf
	if ref, ok := bugref.FromKey(original.Repository.NameWithOwner + "#" + strconv.Itoa(original.Number)); ok && !original.Repository.IsPrivate {
		return ref.Key, nil
	}
	return "", nil
}

var duplicateComment = regexp.MustCompile(`(?im)^\s*duplicate of\s+(\S+)`)

// originalByComment reads the last "Duplicate of #12". GitHub heeds it only from those who may write to the
// repository, so a stranger's counts only if the issue was then closed as a duplicate.
func (g *gitHub) originalByComment(ctx context.Context, key string, closedAsOne bool) (original string, _ error) {
	owner, repo, number := splitGitHubKey(key)
	options := &github.IssueListCommentsOptions{ListOptions: github.ListOptions{PerPage: 100}}
	for range maxCommentPages {
		comments, reply, err := gitHubAPI(g.core).Issues.ListComments(ctx, owner, repo, number, options)
		if refusal, ok := errors.AsType[*github.ErrorResponse](err); ok && refusal.Response.StatusCode == http.StatusNotFound {
			break // the issue itself has just been read
		}
		if err != nil {
			return "", gitHubFault(reply, err)
		}
		for _, comment := range comments {
			m := duplicateComment.FindStringSubmatch(comment.GetBody())
			if m == nil || comment.GetAuthorAssociation() == "NONE" && !closedAsOne {
				continue
			}
			if strings.HasPrefix(m[1], "#") {
				m[1] = owner + "/" + repo + m[1]
			}
			if refs, err := bugref.Parse(strings.Replace(m[1], g.web, gitHubWeb, 1)); err == nil && refs[0].Tracker == ci.GitHub {
				original = refs[0].Key
			}
		}
		if options.Page = reply.NextPage; options.Page == 0 {
			break
		}
	}
	return original, nil
}
