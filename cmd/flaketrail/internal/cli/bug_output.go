package cli

import (
	"io"
	"strings"

	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// printedCauses keeps triage to a screen; --json has them all.
const printedCauses = 20

// describeBug is a bug in a line, with the details of the end of its chain.
func describeBug(b view.Bug) string {
	parts := []string{b.Key}
	if b.DuplicateOf != nil {
		parts = append(parts, "duplicate of "+*b.DuplicateOf)
	}
	end := b.End()
	if end.Status != nil {
		parts = append(parts, "["+web.BugStatus(end)+"]", view.Value(end.Title))
	}
	if end.Problem != nil {
		parts = append(parts, "("+*end.Problem+")")
	}
	return strings.Join(parts, " ")
}

func printChange(w io.Writer, c view.LinkChange) {
	say(w, "%s", c.Message)
	printBugsAndFixes(w, c.SignatureBugs)
}

func printBugsAndFixes(w io.Writer, s view.SignatureBugs) {
	for _, bug := range s.Bugs {
		say(w, "  %s", describeBug(bug))
	}
	for _, stream := range s.Streams {
		if stream.Fix == nil {
			say(w, "  %s: %s", stream.Stream, stream.Label)
			continue
		}
		say(w, "  %s: %s (%s)", stream.Stream, stream.Label, strings.TrimSpace(view.Value(stream.Fix.Name)+" in "+stream.Fix.Payload))
	}
}

func printSignatureBugs(w io.Writer, s view.SignatureBugs) {
	say(w, "%s  %s", s.ID, s.Title)
	if len(s.Bugs) == 0 {
		say(w, "  No bug is linked.")
	}
	printBugsAndFixes(w, s)
	if len(s.Suggestions) > 0 {
		say(w, "\nSuggested:")
	}
	for _, suggestion := range s.Suggestions {
		suggestion.Problem = nil // that it was not looked up is no news
		say(w, "  %s\n    %s", describeBug(suggestion.Bug), suggestion.Reason)
	}
	for _, problem := range s.Unsearched {
		say(w, "Not searched: %s", problem)
	}
}

func printDraft(w io.Writer, d view.Draft) {
	say(w, "%s\n\n%s", d.Title, d.Text)
	for _, form := range d.Forms {
		say(w, "File in %s: %s", form.Place, form.URL)
	}
	if d.Problem != nil {
		say(w, "%s", *d.Problem)
	}
}

func printBugList(w io.Writer, list view.BugList) {
	say(w, "Linked bugs, by runs lost in %s:", list.Window.Label)
	printBugs(w, list.Items)
}

func printBugs(w io.Writer, bugs []view.BugSummary) {
	if len(bugs) == 0 {
		say(w, "  none")
	}
	for _, bug := range bugs {
		say(w, "%5d  %s", bug.RunsLost, describeBug(bug.Bug))
		for _, sig := range bug.Signatures {
			say(w, "         %s  %s", sig.ID, phrase.Clip(sig.Title, 90))
			for _, stream := range sig.Streams {
				say(w, "           %s: %s", stream.Stream, stream.Label)
			}
		}
	}
}

func printTriage(w io.Writer, t view.Triage) {
	say(w, "Causes with no bug, by runs lost in %s:", t.Window.Label)
	for _, cause := range t.NoBug[:min(len(t.NoBug), printedCauses)] {
		say(w, "%5d  %s  %s", cause.RunsLost, cause.SignatureID, phrase.Clip(cause.Title, 90))
	}
	if more := len(t.NoBug) - printedCauses; more > 0 {
		say(w, "       and %d more", more)
	} else if len(t.NoBug) == 0 {
		say(w, "  none")
	}
	say(w, "\nClosed bugs that still fail:")
	printBugs(w, t.StillFailing)
	say(w, "\nOpen bugs whose signatures have gone:")
	printBugs(w, t.Gone)
}
