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
		for _, line := range suspectItem(s) {
			add("  %s", line)
		}
	}
	if len(named) == 0 {
		add("  No change stands out.")
	} else {
		if len(named) < len(suspects) {
			add("  %4s  %s", phrase.Percent(view.Unlisted(named)-view.Unlisted(suspects)), phrase.Count(len(suspects)-len(named), "other change"))
		}
		add("  %4s  none of these", phrase.Percent(view.Unlisted(suspects)))
	}
	if diffs.Note != nil {
		add("  %s", *diffs.Note)
	}
	return lines
}

func suspectItem(s view.Suspect) []string {
	lines := []string{fmt.Sprintf("%4s  %s: %s", phrase.Probability(s.Probability), s.Name, s.Subject), "      " + cmp.Or(s.URL, s.Name)}
	if s.RevertURL != nil {
		lines = append(lines, "      A revert is open: "+*s.RevertURL)
	}
	for _, reason := range s.Reasons {
		lines = append(lines, "      - "+reason)
	}
	for _, quote := range s.Evidence[:min(len(s.Evidence), 1)] {
		lines = append(lines, fmt.Sprintf("      %s (%s): %s", quote.Path, quote.Change, quote.Text))
	}
	return lines
}
