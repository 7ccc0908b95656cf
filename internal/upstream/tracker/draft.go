package tracker

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
)

// Servers commonly refuse a request line above 8 KB.
const maxFormURL = 7000

// Draft is a bug that a person may file.
type Draft struct {
	Title string
	Body  string
}

// JiraForm returns a link to Jira's form for a new bug, filled in with the draft.
// The form wants the project's id, which is asked for once. If Jira does not
// tell, the link is still returned, with an error that says what it lacks.
func (t *Trackers) JiraForm(ctx context.Context, d Draft) (string, error) {
	query, err := t.jira.formFields(ctx)
	query.Set("summary", d.Title)
	return withBody(t.jira.base.String()+"/secure/CreateIssueDetails!init.jspa", query, "description", d.Body), err
}

// GitHubForm returns a link to the form for a new issue in org/repo, or "" if that is no repository.
func (t *Trackers) GitHubForm(repo string, d Draft) string {
	if ref, _ := bugref.FromKey(repo + "#1"); ref.Tracker != ci.GitHub {
		return ""
	}
	return withBody(t.gitHub.web+"/"+repo+"/issues/new", url.Values{"title": {d.Title}}, "body", d.Body)
}

func (j *jira) formFields(ctx context.Context) (url.Values, error) {
	if known := j.form.Load(); known != nil {
		return maps.Clone(*known), nil
	}
	type project struct {
		ID         string
		IssueTypes []struct{ ID, Name string }
	}
	a, err := jiraGet[project](ctx, j, "rest/api/2/project/"+j.project, nil)
	if err == nil && (a.status != http.StatusOK || a.value.ID == "") {
		err = badStatus(ci.Jira, a.status)
	}
	if err != nil {
		return url.Values{}, ci.Errorf(ci.ErrUnavailable, "The link does not select the project %s. %w", j.project, faultOf(ci.Jira, err))
	}
	fields := url.Values{"pid": {a.value.ID}}
	for _, kind := range a.value.IssueTypes {
		if strings.EqualFold(kind.Name, "Bug") {
			fields.Set("issuetype", kind.ID)
		}
	}
	j.form.Store(&fields)
	return maps.Clone(fields), nil
}

// withBody drops lines from the end of the body until the link is short enough.
func withBody(form string, query url.Values, field, body string) string {
	query.Set(field, body)
	for len(form)+len(query.Encode()) >= maxFormURL && body != "" {
		body = body[:max(strings.LastIndexByte(body, '\n'), 0)]
		query.Set(field, body+"\n[cut to fit a link]")
	}
	return form + "?" + query.Encode()
}
