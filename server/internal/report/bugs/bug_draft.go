package bugs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/server/internal/report/payloads"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	draftedRuns        = 5
	draftedSuspects    = 3
	draftedTests       = 5
	draftedTest        = 400
	draftedRegressions = 3
	draftedJobs        = 3
	draftedExcerpt     = 1500
	draftedPayloads    = 5
)

// A draft holds the facts of a bug to file, and writes them in either tracker's markup.
type draft struct {
	view.SignaturePage
	url      string
	runs     []string
	payloads []string // that it failed, the newest of each stream first
	// For a signature with no rate or no range, what the page of one payload says of it, and the blocking jobs that it failed there.
	blockedOn string
	cause     *view.PayloadCause
	blocked   []view.FailedJob
}

// Draft writes a bug about a signature, for a person to file.
func (r Views) Draft(ctx context.Context, q view.DraftQuery) (view.Draft, error) {
	d, err := r.gatherDraft(ctx, q.ID)
	if err != nil {
		return view.Draft{}, err
	}
	out := view.Draft{
		SignatureID: d.ID, Title: phrase.Clip(d.Title, base.DraftedTitle), Component: d.Component,
		Text: d.text(base.Indented), Forms: []view.DraftForm{}, Bugs: d.Bugs,
	}
	if r.Trackers == nil {
		return out, nil
	}
	bounded, cancel := context.WithTimeout(ctx, base.FormPatience)
	defer cancel()
	if link, err := r.Trackers.JiraForm(bounded, tracker.Draft{Title: out.Title, Body: d.text(base.NoFormat)}); err == nil {
		out.Forms = append(out.Forms, view.DraftForm{Tracker: ci.Jira, Place: ci.Jira.Name(), URL: link})
	} else {
		out.Problem = new(err.Error())
	}
	if repo := d.suspectedRepo(); repo != "" {
		if link := r.Trackers.GitHubForm(repo, tracker.Draft{Title: out.Title, Body: out.Text}); link != "" {
			out.Forms = append(out.Forms, view.DraftForm{Tracker: ci.GitHub, Place: repo, URL: link})
		}
	}
	return out, nil
}

func (r Views) gatherDraft(ctx context.Context, id string) (d draft, err error) {
	window, err := signatures.Views(r).SignatureWindow(ctx, id)
	if err != nil {
		return d, err
	}
	if d.SignaturePage, err = signatures.Views(r).SignatureFacts(ctx, view.SignatureQuery{ID: id, Filter: view.Filter{Window: window}}); err != nil {
		return d, err
	}
	d.url = r.BaseURL + web.SignatureURL(d.ID)
	runs, err := r.Store.Runs(ctx, store.RunSelection{Scope: base.ScopeOf(view.Filter{}, d.Window), Signature: d.ID}, store.RunPart{Limit: draftedRuns})
	if err != nil {
		return d, err
	}
	for _, stream := range d.Streams {
		for _, p := range stream.Payloads {
			if p.Failures > 0 {
				d.payloads = append(d.payloads, p.Tag)
			}
		}
	}
	for _, run := range runs {
		// An aggregator's run counts in no rate, and so in none of those payloads.
		if run.Payload != "" && !slices.Contains(d.payloads, run.Payload) {
			d.payloads = append(d.payloads, run.Payload)
		}
		link := r.BaseURL + web.RunURL(run.Job, run.BuildID)
		if run.Bucket != "" { // whoever reads the bug can reach Prow, and perhaps not us
			link = prow.RunURL(run.Location)
		}
		d.runs = append(d.runs, link)
	}
	if (!d.rated() || len(d.Regressions) == 0) && len(d.payloads) > 0 {
		d.blockedOn = d.payloads[0]
		d.cause, d.blocked, err = r.causeOn(ctx, d.blockedOn, d.ID)
	}
	return d, err
}

func (d draft) rated() bool { return d.Total.Rate != nil && len(d.Jobs) > 0 }

// causeOn returns a signature as a cause on a payload, or nil, with the blocking jobs that it failed.
func (r Views) causeOn(ctx context.Context, tag, id string) (*view.PayloadCause, []view.FailedJob, error) {
	p, err := payloads.Views(r).Payload(ctx, view.PayloadQuery{Tag: tag})
	if errors.Is(err, ci.ErrNotFound) {
		return nil, nil, nil
	}
	at := slices.IndexFunc(p.Causes, func(c view.PayloadCause) bool { return c.SignatureID == id })
	if err != nil || at < 0 {
		return nil, nil, err
	}
	return &p.Causes[at], slices.DeleteFunc(p.FailedJobs, func(job view.FailedJob) bool { return !slices.Contains(p.Causes[at].Blocked, job.Name) }), nil
}

// text puts the link and the facts before the lists, since a form's link may be cut at the end.
func (d draft) text(quote func(string) string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Signature: %s\n", d.url)
	if d.Component != nil {
		fmt.Fprintf(&b, "Component: %s\n", base.PlainWords(*d.Component))
	}
	if len(d.Tests) > 0 {
		// Quoted, so that a name keeps its brackets and a search for it finds the bug.
		tests := view.Map(d.Tests[:min(len(d.Tests), draftedTests)], func(name string) string { return phrase.Clip(name, draftedTest) })
		fmt.Fprintf(&b, "\nFailing tests:\n\n%s\n\n", quote(strings.Join(tests, "\n")))
	}
	if len(d.payloads) > 0 {
		fmt.Fprintf(&b, "Payloads: %s\n", phrase.List(d.payloads, draftedPayloads))
	}
	d.writeRates(&b)
	if len(d.Regressions) == 0 {
		b.WriteString("\nRange: none is known.\n")
		if d.cause != nil {
			fmt.Fprintf(&b, "On %s: %s\n", d.blockedOn, base.PlainWords(d.cause.Why))
		}
	}
	for _, g := range d.Regressions[:min(len(d.Regressions), draftedRegressions)] {
		writeRegression(&b, g)
	}
	if len(d.Examples) > 0 {
		e := d.Examples[0]
		if d.cause != nil && d.cause.Evidence.Excerpt != "" {
			e = d.cause.Evidence // the newest example may be from a run in which it was only an effect
		}
		fmt.Fprintf(&b, "\nExcerpt, from %s:\n\n%s\n", base.PlainWords(e.Artifact), quote(phrase.Clip(strings.TrimSpace(e.Excerpt), draftedExcerpt)))
	}
	if len(d.runs) > 0 {
		b.WriteString("\nRuns that show it, in any job and role")
		if len(d.runs) < d.Runs {
			fmt.Fprintf(&b, " (the newest %d of %s)", len(d.runs), phrase.Number(d.Runs))
		}
		fmt.Fprintf(&b, ":\n- %s\n", strings.Join(d.runs, "\n- "))
	}
	return b.String()
}

// writeRates leads with the jobs that show the signature, since all the others only thin its rate.
func (d draft) writeRates(b *strings.Builder) {
	if !d.rated() {
		d.writeBlocked(b)
		return
	}
	failures, runs := 0, 0
	for _, job := range d.Jobs {
		failures, runs = failures+job.Failures, runs+job.Runs
	}
	fmt.Fprintf(b, "Rate in the jobs that show it: %s (%s of %s that could show it, in %s)\n",
		phrase.Percent(float64(failures)/float64(runs)), phrase.Number(failures), phrase.Count(runs, "run"), d.Window.Label)
	for _, job := range d.Jobs[:min(len(d.Jobs), draftedJobs)] {
		fmt.Fprintf(b, "- %d of %d in %s\n", job.Failures, job.Runs, base.PlainWords(job.Job))
	}
	if d.CleanJobs > 0 {
		fmt.Fprintf(b, "\nWith the %s that did not: %s of %s.\n", phrase.Count(d.CleanJobs, "other job"), phrase.Number(d.Total.Failures), phrase.Count(d.Total.Runs, "run"))
	}
	if uncounted := d.Runs - d.Total.Failures; uncounted > 0 {
		fmt.Fprintf(b, "\nIt also showed in %s that no rate counts.\n", phrase.Count(uncounted, "run"))
	}
}

// writeBlocked gives the jobs' own results in place of a rate, which aggregators and jobs that are not followed do not have.
func (d draft) writeBlocked(b *strings.Builder) {
	b.WriteString("Rate: unknown, since no run that shows it counts in a rate\n")
	if len(d.blocked) > 0 {
		fmt.Fprintf(b, "\nOn %s it failed %s. Results up to then, whatever the cause:\n", d.blockedOn, phrase.Count(len(d.blocked), "blocking job"))
	}
	for _, job := range d.blocked[:min(len(d.blocked), draftedJobs)] {
		failed := slices.DeleteFunc(slices.Clone(job.History), func(past view.PastResult) bool { return !past.Failed })
		fmt.Fprintf(b, "- %s failed %d of %s; %s\n", base.PlainWords(job.Name), len(failed), phrase.Count(len(job.History), "payload"), job.StreakWords())
	}
}

// suspectedRepo returns the repository of the first suspect, if that is a pull request.
func (d draft) suspectedRepo() string {
	if len(d.Regressions) == 0 || len(d.Regressions[0].Suspects) == 0 || !d.Regressions[0].Suspects[0].StandsOut || d.Regressions[0].Suspects[0].Kind != ci.PullRequest {
		return ""
	}
	repo, _, _ := strings.Cut(d.Regressions[0].Suspects[0].Name, "#")
	return repo
}

func writeRegression(b *strings.Builder, g view.Regression) {
	fmt.Fprintf(b, "\nRange: %s\n", base.PlainWords(g.Summary))
	for _, r := range g.Ranges {
		span, rates := base.RangeWords(r), "; the rate is "+phrase.Percent(r.RateDuring)
		if r.LastGood != nil {
			span += " (" + phrase.Probability(r.Confidence) + " confidence)"
			rates = fmt.Sprintf("; the rate rose from %s to %s", phrase.Percent(*r.RateBefore), phrase.Percent(r.RateDuring))
		}
		if g.Tentative {
			rates = "" // they take in job results, which are no runs
		}
		fmt.Fprintf(b, "- %s%s\n", span, rates)
	}
	named := view.Named(g.Suspects)
	for i, s := range named[:min(len(named), draftedSuspects)] {
		if i == 0 {
			b.WriteString("\nSuspects:\n")
		}
		fmt.Fprintf(b, "- %s: %s %s\n", phrase.Probability(s.Probability), base.PlainWords(s.Subject), s.URL)
	}
}
