package tracker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
)

const jiraFields = "summary,status,resolution,components,issuelinks,security"

type jira struct {
	*endpoint
	site    *url.URL // of its pages, which for a scoped token is not that of its API
	project string
	forms   sync.Map // by project, the url.Values that the form for a new bug needs
}

func newJira(site, api *url.URL, project, email string, token Token) *jira {
	if email != "" && token != "" {
		token = Token(email) + ":" + token
	}
	authorization := token.bearer()
	if user, _, ok := strings.Cut(string(token), ":"); ok && strings.Contains(user, "@") {
		authorization = Token("Basic " + base64.StdEncoding.EncodeToString([]byte(token)))
	}
	return &jira{endpoint: newEndpoint(ci.Jira, api, authorization), site: site, project: project}
}

type jiraName struct{ Name string }

type jiraIssue struct {
	Key    string
	Fields *struct {
		Summary string
		Status  struct {
			Name           string
			StatusCategory struct{ Key string }
		}
		Resolution jiraName
		Components []jiraName
		Security   *jiraName
		IssueLinks []struct {
			Type                      jiraName
			OutwardIssue, InwardIssue *jiraIssue
		}
	}
}

func (j *jira) pageURL(key string) string { return j.site.JoinPath("browse", key).String() }

// scopedPath starts the path of the only address at which a scoped token works.
const scopedPath = "/ex/jira/"

var errScope = faultf(ci.LookupBadCredentials, "Jira's token lacks a scope. It needs read:jira-work.")

// jiraGet also fails on bad credentials, which Jira may serve as an anonymous 200 or 404.
func jiraGet[T any](ctx context.Context, j *jira, path string, query url.Values) (answer[T], error) {
	a, err := get[T](ctx, j.endpoint, path, query)
	reason := a.header.Get("X-Seraph-LoginReason")
	switch {
	case err != nil:
	case a.status == http.StatusUnauthorized && j.authorization == "":
		err = faultf(ci.LookupBadCredentials, "Jira asks for credentials, and flaketrail has no token for it.")
	case a.status >= http.StatusBadRequest && bytes.Contains(a.body, []byte("scope does not match")):
		err = errScope
	case a.status == http.StatusUnauthorized || strings.Contains(reason, "FAILED") || strings.Contains(reason, "DENIED"):
		err = j.refused()
	}
	return a, err
}

// refused names the settings that a sound token may lack, since Jira refuses it then just as it does a wrong one.
func (j *jira) refused() *fault {
	const scoped = "A scoped token also needs --jira-api-url."
	switch {
	case strings.HasPrefix(j.base.Path, scopedPath):
		return badCredentials(ci.Jira)
	case strings.HasPrefix(string(j.authorization), "Bearer "):
		return faultf(ci.LookupBadCredentials,
			"Jira refused flaketrail's credentials. The token came without its owner's address, which Jira Cloud needs: set --jira-email. "+scoped)
	}
	return faultf(ci.LookupBadCredentials, "%s %s", badCredentials(ci.Jira).problem, scoped)
}

// jiraExplains reports whether a refusal is Jira's own, and not that of a proxy or of Atlassian's edge.
func jiraExplains(body []byte) bool {
	var refusal struct{ ErrorMessages []string }
	return json.Unmarshal(body, &refusal) == nil && len(refusal.ErrorMessages) > 0
}

// checkCredentials asks the one route that never falls back to anonymous access.
func (j *jira) checkCredentials(ctx context.Context) error {
	if j.authorization == "" {
		return nil
	}
	a, err := jiraGet[struct{}](ctx, j, "rest/api/3/myself", nil)
	if errors.Is(err, errScope) {
		return nil // the token is sound, and reading bugs does not take the scope of this route
	}
	if err == nil && a.status == http.StatusForbidden {
		return j.refused()
	}
	if err == nil && a.status >= http.StatusInternalServerError {
		return badStatus(ci.Jira, a.status)
	}
	return err
}

func (j *jira) read(ctx context.Context, keys []string, got func(ci.Bug)) error {
	if err := j.checkCredentials(ctx); err != nil {
		return err
	}
	return readInBatches(ctx, ci.Jira, j, keys, got)
}

// readBatch halves a query that is refused, since one key that does not exist can fail it all.
func (j *jira) readBatch(ctx context.Context, keys []string) ([]ci.Bug, error) {
	if len(keys) < 2 {
		return nil, nil
	}
	bugs, err := j.query(ctx, "key in ("+strings.Join(keys, ", ")+")", len(keys))
	if err == nil || faultOf(ci.Jira, err).status != http.StatusBadRequest {
		return bugs, err
	}
	for _, half := range [][]string{keys[:len(keys)/2], keys[len(keys)/2:]} {
		more, err := j.readBatch(ctx, half)
		if bugs = append(bugs, more...); err != nil && faultOf(ci.Jira, err).status == 0 {
			return bugs, err
		}
	}
	return bugs, nil
}

// query returns at most limit bugs, over as many pages as Jira chooses to use.
func (j *jira) query(ctx context.Context, jql string, limit int) ([]ci.Bug, error) {
	type page struct {
		Issues        []jiraIssue
		NextPageToken string
		IsLast        bool
	}
	query := url.Values{"jql": {jql}, "fields": {jiraFields}, "maxResults": {strconv.Itoa(limit)}}
	var bugs []ci.Bug
	for range limit {
		a, err := jiraGet[page](ctx, j, "rest/api/3/search/jql", query)
		if err == nil {
			err = a.check(ci.Jira)
		}
		if err != nil {
			return bugs, err
		}
		for _, issue := range a.value.Issues {
			if bug, ok := issue.bug(); ok {
				bugs = append(bugs, bug)
			}
		}
		if token := a.value.NextPageToken; a.value.IsLast || len(bugs) >= limit || token == "" || token == query.Get("nextPageToken") {
			break
		}
		query.Set("nextPageToken", a.value.NextPageToken)
	}
	return bugs[:min(len(bugs), limit)], nil
}

func (j *jira) readOne(ctx context.Context, key string) (ci.Bug, error) {
	a, err := jiraGet[jiraIssue](ctx, j, "rest/api/2/issue/"+key, url.Values{"fields": {jiraFields}})
	switch {
	case err != nil:
		return ci.Bug{}, err
	case a.status == http.StatusNotFound && jiraExplains(a.body):
		return faultf(ci.LookupMissing, "Jira has no such bug, or it is private: Jira does not say which.").bug(key), nil
	case a.status == http.StatusForbidden && jiraExplains(a.body):
		return faultf(ci.LookupPrivate, "The bug is private.").bug(key), nil
	}
	if err := a.check(ci.Jira); err != nil {
		return ci.Bug{}, err
	}
	bug, ok := a.value.bug()
	switch {
	case !ok:
		return ci.Bug{}, badReply(ci.Jira)
	case bug.Lookup == ci.LookupRestricted:
		bug.Key = key // where it moved to is a detail too
	case bug.Key != key:
		bug.FormerKey = key
	}
	return bug, nil
}

func (j *jira) search(ctx context.Context, words string) ([]ci.Bug, error) {
	if err := j.checkCredentials(ctx); err != nil {
		return nil, err
	}
	return j.query(ctx, fmt.Sprintf(`project = "%s" AND text ~ "%s" ORDER BY updated DESC`, j.project, words), maxHits)
}

func (i *jiraIssue) key() (string, bool) {
	if i == nil {
		return "", false
	}
	ref, _ := bugref.FromKey(i.Key)
	return ref.Key, ref.Tracker == ci.Jira
}

func (i *jiraIssue) closed() bool {
	if i.Fields == nil {
		return false
	}
	status := i.Fields.Status
	return status.StatusCategory.Key == "done" ||
		slices.Contains([]string{"verified", "release pending", "closed"}, strings.ToLower(status.Name))
}

func (i *jiraIssue) bug() (ci.Bug, bool) {
	key, ok := i.key()
	if !ok || i.Fields == nil {
		return ci.Bug{}, false
	}
	f := i.Fields
	if f.Security != nil {
		return restricted(key), true
	}
	bug := ci.Bug{
		BugRef: ci.BugRef{Key: key}, Lookup: ci.LookupFound,
		Title: f.Summary, Status: f.Status.Name, Resolution: f.Resolution.Name, Closed: i.closed(),
		Backports: i.backports(),
	}
	if len(f.Components) > 0 {
		bug.Component = f.Components[0].Name
	}
	if strings.EqualFold(bug.Resolution, "Duplicate") {
		bug.DuplicateOf = i.original()
	}
	return bug, true
}

// original picks what a duplicate duplicates. People link in either direction, so
// without an outward link an inward one serves, and an open bug before a closed one.
func (i *jiraIssue) original() string {
	var open, closed string
	for _, link := range i.Fields.IssueLinks {
		if !strings.EqualFold(link.Type.Name, "Duplicate") {
			continue
		}
		if key, ok := link.OutwardIssue.key(); ok {
			return key
		}
		if key, ok := link.InwardIssue.key(); ok && link.InwardIssue.closed() {
			closed = cmp.Or(closed, key)
		} else if ok {
			open = cmp.Or(open, key)
		}
	}
	return cmp.Or(open, closed)
}

var summaryPrefix = regexp.MustCompile(`(?i)^(?:\s*\[[^\]]*\]|\s*CLONE -)*\s*`)

// backports are joined by Blocks links, as other things are; the same summary tells them apart.
func (i *jiraIssue) backports() []string {
	var keys []string
	summary := summaryPrefix.ReplaceAllString(i.Fields.Summary, "")
	for _, link := range i.Fields.IssueLinks {
		for _, other := range []*jiraIssue{link.OutwardIssue, link.InwardIssue} {
			key, ok := other.key()
			if ok && strings.EqualFold(link.Type.Name, "Blocks") && other.Fields != nil && summary != "" &&
				summaryPrefix.ReplaceAllString(other.Fields.Summary, "") == summary {
				keys = append(keys, key)
			}
		}
	}
	return keys
}
