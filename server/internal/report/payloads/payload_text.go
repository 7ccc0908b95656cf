package payloads

import (
	"fmt"
	"strings"

	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// How much of a payload's answer its text holds.
const (
	textCauses       = 5
	textExcerptLines = 3
)

// payloadText is a payload's answer, to paste into a bug or to read in a terminal.
func payloadText(p view.PayloadPage) string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	line("%s: %s\n\n%s", p.Tag, p.Phase, p.Summary)

	if len(p.Unread) > 0 {
		line("\nBlocking jobs without a known cause")
	}
	for _, job := range p.Unread {
		line("  %s: %s", job.Name, job.Why)
		if job.Command != nil {
			line("    %s", *job.Command)
		}
	}

	if len(p.Causes) > 0 {
		line("\nCauses")
	}
	groups := view.GroupCauses(p.Causes)
	for i, c := range groups[:min(len(groups), textCauses)] {
		line("  %d. [%s] %s", i+1, c.Standing, c.Title)
		for _, detail := range causeLines(c.PayloadCause) {
			line("     %s", detail)
		}
		if len(c.Alike) > 0 {
			line("     With it came %s, such as “%s”.", phrase.Count(len(c.Alike), "more failure"), phrase.Clip(c.Alike[0].Title, 120))
		}
	}
	if more := max(len(groups)-textCauses, 0) + p.OmittedCauses; more > 0 {
		line("  and %d more", more)
	}

	if len(p.Suspects) > 0 {
		line("\nSuspects, by their share of the blame for all open causes")
		line("%s", strings.Join(suspectLines(p.Suspects, p.Diffs), "\n"))
	}
	for _, rerun := range p.Reruns {
		line("\nRerun %s on %s\n  %s\n  %s", rerun.Job, rerun.Payload, rerun.Why, rerun.Instruction())
	}
	line("\nRelease controller: %s\nSippy: %s", p.Links.ReleaseController, p.Links.Sippy)
	return b.String()
}

func causeLines(c view.PayloadCause) []string {
	failed := "no blocking job"
	if len(c.Blocked) > 0 {
		failed = strings.Join(c.Blocked, ", ")
	}
	lines := []string{fmt.Sprintf("Signature %s, in %s; it failed %s.", c.SignatureID, phrase.Count(len(c.Runs), "run"), failed), c.Why}
	for _, rng := range c.Ranges {
		since := "no good payload is known"
		if rng.LastGood != nil {
			since = "after " + *rng.LastGood
		}
		likeliest := ""
		if rng.LastGood != nil && len(rng.Candidates) > 1 {
			likeliest = fmt.Sprintf(" (%s on %s)", phrase.Probability(rng.Likeliest().Probability), web.ShortTag(rng.Likeliest().Payload))
		}
		lines = append(lines, fmt.Sprintf("Range: %s, up to %s%s", since, rng.FirstBad, likeliest))
	}
	if named := view.Named(c.Suspects); len(named) > 0 {
		lines = append(lines, fmt.Sprintf("First suspect: %s (%s)", named[0].Name, phrase.Percent(named[0].Probability)))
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
	quoted := strings.FieldsFunc(c.Excerpt, func(r rune) bool { return r == '\n' })
	for _, text := range quoted[:min(len(quoted), textExcerptLines)] {
		lines = append(lines, "> "+phrase.Clip(text, 240))
	}
	return append(lines, fmt.Sprintf("(%s in %s/%s)", c.Evidence.Artifact, c.Evidence.Job, c.Evidence.BuildID))
}
