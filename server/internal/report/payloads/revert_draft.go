package payloads

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	// unfiledIssue stands for the incident's key until a person gives it.
	unfiledIssue   = tracker.IncidentProject + "-NNNN"
	revertExcerpt  = 1000
	revertSubject  = 120
	revertJobsMost = 10
)

// A revert holds the facts of a pull request to revert, and words its drafts.
type revert struct {
	page     view.PayloadPage
	url      string // of the payload's page
	suspect  view.NamedSuspect
	cause    view.PayloadCause // zero if a person confirmed the suspect for jobs with no known cause
	jobs     []view.FailedJob
	issue    string
	issueURL string
}

// RevertDraft writes all that a revert needs, for a person to send.
func (r Views) RevertDraft(ctx context.Context, q view.RevertQuery) (view.RevertDraft, error) {
	v, err := r.gatherRevert(ctx, q)
	if err != nil {
		return view.RevertDraft{}, err
	}
	repo, number := pullOf(v.suspect.Suspect)
	out := view.RevertDraft{
		Tag: v.page.Tag, Summary: v.page.Summary, Suspect: v.suspect.Suspect, Issue: view.OrNil(strings.TrimSpace(q.Issue)),
		Advised: v.page.Advice == ci.Revert && v.page.NamedSuspects[0].URL == v.suspect.URL,
		Incident: view.IncidentDraft{
			Project: tracker.IncidentProject, Label: tracker.IncidentLabel, Text: v.incident(),
			Title: phrase.Clip(fmt.Sprintf("Revert %s for %s: %s", v.suspect.Name, v.page.Tag, cmp.Or(v.cause.Title, "blocking jobs failed")), base.DraftedTitle),
		},
		Title:       fmt.Sprintf(`%s: Revert #%d "%s"`, v.issue, number, base.PlainWords(phrase.Clip(v.suspect.Subject, revertSubject))),
		Description: v.description(),
	}
	always, atTimes := v.proofJobs()
	out.Comment = view.OrNil(prow.TestComment(repo, always, atTimes))
	if r.Trackers == nil {
		return out, nil
	}
	bounded, cancel := context.WithTimeout(ctx, base.FormPatience)
	defer cancel()
	form, err := r.Trackers.IncidentForm(bounded, tracker.Draft{Title: out.Incident.Title, Body: out.Incident.Text})
	if out.Incident.FormURL = view.OrNil(form); err != nil {
		out.Incident.Problem = new(err.Error())
	}
	return out, nil
}

func (r Views) gatherRevert(ctx context.Context, q view.RevertQuery) (v revert, err error) {
	v.issue = unfiledIssue
	if typed := strings.TrimSpace(q.Issue); typed != "" {
		ref, err := r.ParseKey(typed)
		if err != nil {
			return v, err
		}
		v.issue, v.issueURL = ref.Key, r.BugView(ci.Bug{BugRef: ref}).URL
	}
	if v.page, err = r.Payload(ctx, view.PayloadQuery{Tag: q.Tag}); err != nil {
		return v, err
	}
	at := slices.IndexFunc(v.page.NamedSuspects, func(s view.NamedSuspect) bool {
		return s.Revertible() && (q.Suspect == "" || q.Suspect == s.Name || q.Suspect == s.URL)
	})
	if at < 0 {
		return v, ci.Errorf(ci.ErrNotFound, "there is no revert to draft: no such pull request stands out for an open cause of %s", v.page.Tag)
	}
	v.suspect, v.url = v.page.NamedSuspects[at], r.BaseURL+web.PayloadURL(v.page.Tag)
	if at := slices.IndexFunc(v.page.Causes, func(c view.PayloadCause) bool { return c.SignatureID == view.Value(v.suspect.Cause) }); at >= 0 {
		v.cause = v.page.Causes[at]
	}
	v.jobs = jobsBlockedBy(v.page, v.suspect)
	v.jobs = v.jobs[:min(len(v.jobs), revertJobsMost)]
	return v, nil
}

// proofJobs parts the jobs in which one pass proves the revert from those that need many. An aggregator gives way to its members' job.
func (v revert) proofJobs() (always, atTimes []string) {
	for _, job := range v.jobs {
		switch name := runnable(job); {
		case name == "" || slices.Contains(always, name) || slices.Contains(atTimes, name):
		case job.Aggregator || job.Intermittent:
			atTimes = append(atTimes, name)
		default:
			always = append(always, name)
		}
	}
	return always, atTimes
}

// incident puts the facts before the quotations, since a form's link may be cut at the end.
func (v revert) incident() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Payload: %s %s\nPull request: %s\n", v.page.Tag, v.page.Links.ReleaseController, base.PlainWords(v.suspect.URL))
	if v.suspect.Payload != nil {
		fmt.Fprintf(&b, "It came with: %s\n", *v.suspect.Payload)
	}
	if len(v.cause.Ranges) > 0 {
		fmt.Fprintf(&b, "The failure began: %s\n", base.RangeWords(v.cause.Ranges[0]))
	}
	fmt.Fprintf(&b, "Analysis: %s\n\nFailed blocking jobs:\n", v.url)
	for _, job := range v.jobs {
		fmt.Fprintf(&b, "- %s", base.PlainWords(job.Name))
		for _, attempt := range job.Attempts[:min(len(job.Attempts), 1)] {
			fmt.Fprintf(&b, " %s", base.PlainWords(attempt.URL))
		}
		b.WriteString("\n")
	}
	v.writeEvidence(&b, base.NoFormat)
	return b.String()
}

func (v revert) description() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Reverts %s; tracked by %s.\n\n", base.PlainWords(v.suspect.Name), cmp.Or(v.issueURL, v.issue))
	charge := "It is " + phrase.Probability(v.suspect.Probability) + " likely to have caused"
	if by := v.suspect.ConfirmedBy; by != nil {
		charge = "As " + base.PlainWords(*by) + " confirmed, it caused"
	}
	fmt.Fprintf(&b, "%s a failure of %s on %s. Analysis: %s\n", charge, phrase.Count(len(v.suspect.Blocked), "blocking job"), v.page.Tag, v.url)
	v.writeEvidence(&b, base.Indented)
	b.WriteString("\nTo bring the change back, revert this pull request, add the fix as a commit of its own, and have these jobs pass:\n\n")
	for _, job := range v.jobs {
		fmt.Fprintf(&b, "- %s\n", base.PlainWords(cmp.Or(runnable(job), job.Name)))
	}
	if v.suspect.Author != nil {
		fmt.Fprintf(&b, "\nCC: @%s\n", base.PlainWords(*v.suspect.Author))
	}
	return b.String()
}

// writeEvidence quotes all that a log wrote, since GitHub would obey a bare "fixes #12".
func (v revert) writeEvidence(b *strings.Builder, quote func(string) string) {
	if v.cause.SignatureID == "" {
		b.WriteString("\nWhat broke is not known: nothing stored says why the jobs failed.\n")
		return
	}
	broke := phrase.Clip(strings.TrimSpace(v.cause.Excerpt), revertExcerpt)
	if !strings.Contains(broke, v.cause.Title) {
		broke = phrase.Clip(v.cause.Title, base.DraftedTitle) + "\n\n" + broke
	}
	fmt.Fprintf(b, "\nWhat broke:\n\n%s\n", quote(broke))
	if v.cause.Evidence.URL != nil {
		fmt.Fprintf(b, "\nFrom %s\n", base.PlainWords(*v.cause.Evidence.URL))
	}
	for _, line := range v.suspect.Evidence[:min(len(v.suspect.Evidence), 1)] {
		if line.Text == line.Path {
			fmt.Fprintf(b, "\nThe pull request changes this file, which the failure names:\n\n%s\n", quote(line.Path))
			continue
		}
		fmt.Fprintf(b, "\nWhat the pull request has, in %s (%s):\n\n%s\n", base.PlainWords(line.Path), line.Change, quote(line.Text))
	}
}

// runnable returns the periodic job that would show a failure again, or "" if it is not known.
func runnable(job view.FailedJob) string {
	if job.Aggregator {
		return view.Value(job.Member)
	}
	return view.Value(job.Job)
}
