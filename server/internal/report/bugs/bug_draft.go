package bugs

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	draftedRuns     = 5
	draftedSuspects = 3
	draftedJobs     = 3
	draftedExcerpt  = 1500
	draftedTitle    = 200 // Jira takes 255 characters
	// formPatience is short, since the draft is of use without Jira's answer.
	formPatience = 2 * time.Second
)

// A draft holds the facts of a bug to file, and writes them in either tracker's markup.
type draft struct {
	view.SignaturePage
	url        string
	runs       []string
	regression *ci.Regression
}

// Draft writes a bug about a signature, for a person to file.
func (r Views) Draft(ctx context.Context, q view.DraftQuery) (view.Draft, error) {
	d, err := r.gatherDraft(ctx, q.ID)
	if err != nil {
		return view.Draft{}, err
	}
	out := view.Draft{
		SignatureID: d.ID, Title: phrase.Clip(d.Title, draftedTitle), Component: d.Component,
		Text: d.text(indented), Forms: []view.DraftForm{}, Bugs: d.Bugs,
	}
	if r.Trackers == nil {
		return out, nil
	}
	bounded, cancel := context.WithTimeout(ctx, formPatience)
	defer cancel()
	link, lacking := r.Trackers.JiraForm(bounded, tracker.Draft{Title: out.Title, Body: d.text(noFormat)})
	jira := view.DraftForm{Tracker: ci.Jira, Place: ci.Jira.Name(), URL: link}
	if lacking != nil {
		jira.Problem = new(lacking.Error())
	}
	out.Forms = append(out.Forms, jira)
	if d.regression != nil && len(d.regression.Suspects) > 0 {
		repo := d.regression.Suspects[0].Repo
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
	if d.SignaturePage, err = signatures.Views(r).Signature(ctx, view.SignatureQuery{ID: id, Filter: view.Filter{Window: window}}); err != nil {
		return d, err
	}
	d.url = r.BaseURL + web.SignatureURL(d.ID)
	runs, err := r.Store.Runs(ctx, store.RunSelection{Scope: base.ScopeOf(view.Filter{}, d.Window), Signature: d.ID}, store.RunPart{Limit: draftedRuns})
	if err != nil {
		return d, err
	}
	for _, run := range runs {
		link := r.BaseURL + web.RunURL(run.Job, run.BuildID)
		if run.Bucket != "" { // whoever reads the bug can reach Prow, and perhaps not us
			link = prow.RunURL(run.Location)
		}
		d.runs = append(d.runs, link)
	}
	regressions, err := r.Store.Regressions(ctx, store.RegressionFilter{Signatures: []string{d.ID}, WithEffects: true, Limit: 1})
	if len(regressions) > 0 {
		d.regression = &regressions[0]
	}
	return d, err
}

// text puts the link and the facts before the lists, since a form's link may be cut at the end.
func (d draft) text(quote func(string) string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Signature: %s\n", d.url)
	if d.Component != nil {
		fmt.Fprintf(&b, "Component: %s\n", plainWords(*d.Component))
	}
	if d.Total.Rate != nil {
		fmt.Fprintf(&b, "Rate over all jobs: %s (%s of %s that could show it, in %s)\n",
			phrase.Percent(*d.Total.Rate), phrase.Number(d.Total.Failures), phrase.Count(d.Total.Runs, "run"), d.Window.Label)
	} else {
		b.WriteString("Rate: unknown, since no run that shows it counts towards a payload\n")
	}
	for _, job := range d.Jobs[:min(len(d.Jobs), draftedJobs)] {
		fmt.Fprintf(&b, "- %d of %d in %s\n", job.Failures, job.Runs, plainWords(job.Job))
	}
	d.writeRegression(&b)
	if len(d.Examples) > 0 {
		e := d.Examples[0]
		fmt.Fprintf(&b, "\nExcerpt, from %s:\n\n%s\n", plainWords(e.Artifact), quote(phrase.Clip(strings.TrimSpace(e.Excerpt), draftedExcerpt)))
	}
	if len(d.runs) > 0 {
		fmt.Fprintf(&b, "\nRuns (the newest %d of %s):\n- %s\n", len(d.runs), phrase.Number(d.Runs), strings.Join(d.runs, "\n- "))
	}
	return b.String()
}

func (d draft) writeRegression(b *strings.Builder) {
	if d.regression == nil {
		b.WriteString("\nRange: none; no rise in its rate was found.\n")
		return
	}
	fmt.Fprintf(b, "\nRange: %s\n", plainWords(d.regression.Summary))
	for _, r := range d.regression.Ranges {
		if r.LastGood == "" {
			fmt.Fprintf(b, "- no later than %s, at a rate of %s; no good payload is known\n", r.FirstBad, phrase.Percent(r.RateDuring))
			continue
		}
		fmt.Fprintf(b, "- after %s, no later than %s (%s confidence); the rate rose from %s to %s\n",
			r.LastGood, r.FirstBad, phrase.Probability(r.Confidence), phrase.Percent(r.RateBefore), phrase.Percent(r.RateDuring))
	}
	for i, s := range d.regression.Suspects[:min(len(d.regression.Suspects), draftedSuspects)] {
		if i == 0 {
			b.WriteString("\nSuspects:\n")
		}
		fmt.Fprintf(b, "- %s: %s %s\n", phrase.Percent(s.Probability), plainWords(s.Subject), s.URL)
	}
}

// markup is what could mention a person, embed an image or forge a link in Jira or GitHub.
var markup = strings.NewReplacer("[", "(", "]", ")", "{", "(", "}", ")", "<", "(", ">", ")", "@", "(at)", "!", ".", "`", "'", "\n", " ", "\r", " ")

func plainWords(s string) string { return markup.Replace(s) }

// indented is Markdown's code block that no text can close.
func indented(s string) string {
	return "    " + strings.NewReplacer("\r\n", "\n    ", "\r", "\n    ", "\n", "\n    ").Replace(s)
}

var closesNoFormat = regexp.MustCompile(`(?i)\{(noformat)`)

func noFormat(s string) string {
	return "{noformat}\n" + closesNoFormat.ReplaceAllString(s, "{ $1") + "\n{noformat}"
}
