package payloads

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/web/view"
)

// How much of a payload's answer its text holds.
const (
	textJobs         = 8
	textCauses       = 3
	textExcerptLines = 2
	textNote         = 400
)

// payloadText is a payload's page for a terminal, in the same order. What failed no blocking job is only counted.
func payloadText(p view.PayloadPage) string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	line("%s: %s\n\n%s", p.Tag, p.Phase, p.Summary)
	if p.Drought != nil {
		line("%s", p.Drought.Sentence())
	}

	if len(p.FailedJobs) > 0 {
		line("\nFailed blocking jobs")
	}
	groups := view.GroupCauses(p.BlockingCauses())
	for _, job := range p.FailedJobs[:min(len(p.FailedJobs), textJobs)] {
		line("  %s: %s; %s%s", job.Name, job.AttemptWords(), job.StreakWords(), causeRemark(job, groups))
		if unread := p.UnreadJob(job.Name); unread != nil {
			line("    %s", unread.Why)
			if unread.Command != nil {
				line("    %s", *unread.Command)
			}
		}
	}
	if more := len(p.FailedJobs) - textJobs; more > 0 {
		line("  and %d more", more)
	}

	for i, c := range groups[:min(len(groups), textCauses)] {
		line("\nCause %d [%s]: %s", i+1, c.Standing, c.Title)
		for _, detail := range causeLines(p, c) {
			line("  %s", detail)
		}
	}
	if more := max(len(groups)-textCauses, 0) + p.OmittedCauses; more > 0 {
		line("\nThe page has %s.", phrase.Count(more, "lesser cause"))
	}
	if loose := p.SuspectsWithoutCause(); len(loose) > 0 {
		line("\nSuspected for an effect, or for a job with no known cause\n  %s", strings.Join(suspectItem(loose[0]), "\n  "))
	}
	if p.Diffs.Note != nil {
		line("\n%s", *p.Diffs.Note)
	}
	for _, rerun := range p.Reruns[:min(len(p.Reruns), 1)] {
		line("\nRerun %s on %s\n  %s\n  %s", rerun.Job, rerun.Payload, rerun.Why, instruction(rerun))
	}

	if len(p.Conclusions) > 0 {
		line("\nConclusions")
	}
	for _, c := range p.Conclusions {
		said := fmt.Sprintf("On %s, %s %s", c.At.Format("2 Jan 15:04 UTC"), c.Actor, c.Deed)
		if c.Note != nil {
			said += ": " + phrase.Quote(*c.Note, textNote)
		}
		line("  %s", strings.Join(strings.Fields(said), " "))
	}

	line("")
	if failed, _ := p.CountResults(false, ci.ResultFailed); failed > 0 {
		line("%s failed too, and did not count against the payload.", phrase.Count(failed, "informing job"))
	}
	if p.Links.Revert != nil {
		line("Drafts of the revert: %s", *p.Links.Revert)
	}
	if p.Links.AgentReport != nil {
		line("Payload agent's report: %s", *p.Links.AgentReport)
	}
	line("Release controller: %s\nSippy: %s", p.Links.ReleaseController, p.Links.Sippy)
	return b.String()
}

// causeRemark refers to a job's cause by its number, or by its title if the text has no room for that cause.
func causeRemark(job view.FailedJob, groups []view.CauseGroup) string {
	if job.Cause == nil {
		return ""
	}
	at := slices.IndexFunc(groups, func(g view.CauseGroup) bool { return g.Holds(job.Cause.SignatureID) })
	if at >= 0 && at < textCauses {
		return fmt.Sprintf("; cause %d", at+1)
	}
	return "; " + phrase.Quote(job.Cause.Title, 120)
}

func causeLines(p view.PayloadPage, c view.CauseGroup) []string {
	lines := []string{c.Why}
	quoted := strings.FieldsFunc(c.Excerpt, func(r rune) bool { return r == '\n' })
	// A bare label, such as "Message:", would take the place of the line that it introduces.
	quoted = slices.DeleteFunc(quoted, func(text string) bool {
		return len(strings.Fields(text)) == 1 && strings.HasSuffix(strings.TrimSpace(text), ":")
	})
	for _, text := range quoted[:min(len(quoted), textExcerptLines)] {
		lines = append(lines, "> "+phrase.Clip(text, 240))
	}
	lines = append(lines, fmt.Sprintf("(signature %s; %s in %s/%s)", c.SignatureID, c.Evidence.Artifact, c.Evidence.Job, c.Evidence.BuildID))
	if len(c.Alike) > 0 {
		title := phrase.Clip(c.Alike[0].Title, 120)
		if len(c.Alike) == 1 {
			lines = append(lines, fmt.Sprintf("With it came “%s”.", title))
		} else {
			lines = append(lines, fmt.Sprintf("With it came %d more failures, such as “%s”.", len(c.Alike), title))
		}
	}
	for _, rng := range c.Ranges[:min(len(c.Ranges), 1)] {
		lines = append(lines, "Range: "+base.RangeWords(rng))
	}
	named, elsewhere := p.SuspectsOf(c)
	for _, s := range named[:min(len(named), textCauses)] {
		lines = append(lines, suspectItem(s.Suspect)...)
	}
	switch {
	case elsewhere != nil:
		lines = append(lines, "Its first suspect is "+elsewhere.Name+" too.")
	case len(named) == 0 && c.Open:
		lines = append(lines, "No change stands out.")
	}
	for _, bug := range c.Bugs {
		text := "Bug: " + bug.Key
		if bug.DuplicateOf != nil {
			text += ", a duplicate of " + *bug.DuplicateOf
		}
		if status := bug.End().Status; status != nil {
			text += ", " + *status
		}
		if bug.Fix != nil {
			text += ", " + bug.Fix.Label
		}
		lines = append(lines, text)
	}
	if len(c.Bugs) == 0 {
		lines = append(lines, "No bug is linked.")
	}
	return lines
}
