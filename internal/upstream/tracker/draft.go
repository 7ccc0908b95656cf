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
// The form does not open without the ids of the project and of its type Bug, which
// are asked for once. If Jira does not tell them there is no link, and the error says why.
func (t *Trackers) JiraForm(ctx context.Context, d Draft) (string, error) {
	return t.jiraForm(ctx, t.jira.project, nil, d)
}

// Where the people on watch file the incident of a revert.
const (
	IncidentProject = "TRT"
	IncidentLabel   = "trt-incident"
)

// IncidentForm is JiraForm for the incident that a revert names.
func (t *Trackers) IncidentForm(ctx context.Context, d Draft) (string, error) {
	return t.jiraForm(ctx, IncidentProject, url.Values{"labels": {IncidentLabel}}, d)
}

func (t *Trackers) jiraForm(ctx context.Context, project string, more url.Values, d Draft) (string, error) {
	query, err := t.jira.formFields(ctx, project)
	if err != nil {
		return "", ci.Errorf(ci.ErrUnavailable, "Jira's form cannot be filled in for the project %s, so copy the text. %w", project, faultOf(ci.Jira, err))
	}
	maps.Copy(query, more)
	query.Set("summary", d.Title)
	return withBody(t.jira.site.String()+"/secure/CreateIssueDetails!init.jspa", query, "description", d.Body, "{noformat}"), nil
}

// GitHubForm returns a link to the form for a new issue in org/repo, or "" if that is no repository.
func (t *Trackers) GitHubForm(repo string, d Draft) string {
	if ref, _ := bugref.FromKey(repo + "#1"); ref.Tracker != ci.GitHub {
		return ""
	}
	return withBody(t.gitHub.web+"/"+repo+"/issues/new", url.Values{"title": {d.Title}}, "body", d.Body, "```")
}

func (j *jira) formFields(ctx context.Context, key string) (url.Values, error) {
	if known, ok := j.forms.Load(key); ok {
		return maps.Clone(known.(url.Values)), nil
	}
	type project struct {
		ID         string
		IssueTypes []struct{ ID, Name string }
	}
	a, err := jiraGet[project](ctx, j, "rest/api/2/project/"+key, nil)
	if err == nil && (a.status != http.StatusOK || a.value.ID == "") {
		err = badStatus(ci.Jira, a.status)
	}
	if err != nil {
		return nil, err
	}
	fields := url.Values{"pid": {a.value.ID}}
	for _, kind := range a.value.IssueTypes {
		if strings.EqualFold(kind.Name, "Bug") {
			fields.Set("issuetype", kind.ID)
		}
	}
	if !fields.Has("issuetype") {
		return nil, faultf(ci.LookupUnreachable, "It has no type of issue named Bug.")
	}
	j.forms.Store(key, fields)
	return maps.Clone(fields), nil
}

// withBody drops lines from the end of the body until the link is short enough.
// If that cuts a block between two lines of the fence, it closes the block.
func withBody(form string, query url.Values, field, body, fence string) string {
	query.Set(field, body)
	for len(form)+len(query.Encode()) >= maxFormURL && body != "" {
		body = body[:max(strings.LastIndexByte(body, '\n'), 0)]
		ending := "\n\n(cut to fit a link)"
		if strings.Count("\n"+body, "\n"+fence)%2 == 1 {
			ending = "\n" + fence + ending
		}
		query.Set(field, body+ending)
	}
	return form + "?" + query.Encode()
}
