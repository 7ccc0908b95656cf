package payloads

import (
	"cmp"
	"fmt"

	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/web/view"
)

// suspectLines words the suspects that stand out, each with its reasons and the best line of its diff.
func suspectLines(suspects []view.Suspect, diffs view.UnreadDiffs) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	named := view.Named(suspects)
	named = named[:min(len(named), textSuspects)]
	for _, s := range named {
		add("  %4s  %s: %s", phrase.Percent(s.Probability), s.Name, s.Subject)
		add("        %s", cmp.Or(s.URL, s.Name))
		for _, reason := range s.Reasons {
			add("        - %s", reason)
		}
		for _, quote := range s.Evidence[:min(len(s.Evidence), 1)] {
			add("        %s (%s): %s", quote.Path, quote.Change, quote.Text)
		}
	}
	if len(named) == 0 {
		add("  No change stands out.")
	} else {
		add("  %4s  none of these", phrase.Percent(view.Unlisted(named)))
	}
	if diffs.Note != nil {
		add("  %s", *diffs.Note)
	}
	return lines
}
