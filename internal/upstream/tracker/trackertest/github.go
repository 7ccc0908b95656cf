package trackertest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func (f *Fake) routeGitHub() {
	for pattern, handle := range map[string]http.HandlerFunc{
		"GET /repos/{owner}/{repo}":                          f.gitHubRepo,
		"GET /repos/{owner}/{repo}/issues/{number}":          f.gitHubIssue,
		"GET /repos/{owner}/{repo}/issues/{number}/comments": f.gitHubComments,
		"GET /repos/{owner}/{repo}/pulls":                    f.gitHubOpenPulls,
		"GET /repos/{owner}/{repo}/pulls/{number}":           f.gitHubPull,
		"GET /repos/{owner}/{repo}/pulls/{number}/files":     f.gitHubPull,
		"POST /graphql":                     f.gitHubGraphQL,
		"GET /repos/{owner}/{repo}/commits": f.gitHubCommits,
		"GET /search/issues":                f.gitHubSearch,
	} {
		f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if badCredentials(r) {
				reply(w, http.StatusUnauthorized, object{"message": "Bad credentials"})
				return
			}
			handle(w, r)
		})
	}
}

func repoPrefix(r *http.Request) string {
	return r.PathValue("owner") + "/" + r.PathValue("repo") + "#"
}

// gitHubRepo calls a repository private if it holds a restricted bug.
func (f *Fake) gitHubRepo(w http.ResponseWriter, r *http.Request) {
	private := false
	for key, b := range f.bugs {
		private = private || b.Restricted && strings.HasPrefix(key, repoPrefix(r))
	}
	reply(w, http.StatusOK, object{"private": private})
}

func (f *Fake) gitHubIssue(w http.ResponseWriter, r *http.Request) {
	key := repoPrefix(r) + r.PathValue("number")
	switch b, ok := f.visible(r, key); {
	case !ok:
		reply(w, http.StatusNotFound, object{"message": "Not Found"})
	case b.Deleted:
		reply(w, http.StatusGone, object{"message": "This issue was deleted"})
	case b.Key != key:
		http.Redirect(w, r, "/repos/"+strings.Replace(b.Key, "#", "/issues/", 1), http.StatusMovedPermanently)
	default:
		reply(w, http.StatusOK, asGitHub(b))
	}
}

// gitHubComments puts the comment that marks a duplicate on the second page.
func (f *Fake) gitHubComments(w http.ResponseWriter, r *http.Request) {
	b, _ := f.visible(r, repoPrefix(r)+r.PathValue("number"))
	if r.FormValue("page") != "2" {
		w.Header().Set("Link", "<http://"+r.Host+r.URL.Path+`?page=2>; rel="next"`)
		reply(w, http.StatusOK, []object{{"body": "Seen again today."}, {"body": "Duplicate of #999", "author_association": "NONE"}})
		return
	}
	reply(w, http.StatusOK, []object{{"body": "Duplicate of " + strings.Replace(b.DuplicateOf, repoPrefix(r), "#", 1), "author_association": "MEMBER"}})
}

// gitHubGraphQL answers the one question of what an issue was closed as a duplicate of.
func (f *Fake) gitHubGraphQL(w http.ResponseWriter, r *http.Request) {
	var question struct {
		Variables struct {
			Owner, Name string
			Number      int
		}
	}
	if !signedIn(r) || json.NewDecoder(r.Body).Decode(&question) != nil {
		reply(w, http.StatusUnauthorized, object{"message": "This endpoint requires you to be authenticated."})
		return
	}
	v, issue := question.Variables, object{"duplicateOf": nil}
	if b, _ := f.visible(r, v.Owner+"/"+v.Name+"#"+strconv.Itoa(v.Number)); b.NoComment {
		repo, number, _ := strings.Cut(b.DuplicateOf, "#")
		issue["duplicateOf"] = object{"number": json.Number(number), "repository": object{"nameWithOwner": repo, "isPrivate": false}}
	}
	reply(w, http.StatusOK, object{"data": object{"repository": object{"issue": issue}}})
}

func (f *Fake) gitHubSearch(w http.ResponseWriter, r *http.Request) {
	query := strings.Fields(r.FormValue("q"))
	public := slices.Contains(query, "is:public")
	words := slices.DeleteFunc(query, func(word string) bool { return strings.Contains(word, ":") })
	items := []object{}
	for _, b := range f.matching(r, ci.GitHub, words) {
		if !public || !b.Restricted {
			items = append(items, asGitHub(b))
		}
	}
	reply(w, http.StatusOK, object{"total_count": len(items), "items": items})
}

func asGitHub(b Bug) object {
	repo, digits, _ := strings.Cut(b.Key, "#")
	number, _ := strconv.Atoi(digits)
	issue := object{"number": number, "title": b.Title, "state": "open", "state_reason": nil, "repository_url": "https://api.github.com/repos/" + repo}
	if b.Closed {
		issue["state"], issue["state_reason"] = "closed", strings.ToLower(b.Resolution)
	}
	if issue["comments"] = 0; b.DuplicateOf != "" && !b.NoComment {
		issue["comments"] = 3
	}
	if !b.MergedAt.IsZero() {
		issue["pull_request"] = object{"merged_at": b.MergedAt}
	} else if b.IsPull {
		issue["pull_request"] = object{"merged_at": nil}
	}
	return issue
}
