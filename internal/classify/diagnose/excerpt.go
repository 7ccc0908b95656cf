package diagnose

import (
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
)

const (
	maxExcerpt      = 8 << 10
	maxFlakeExcerpt = 2 << 10 // a run has hundreds
)

// quote returns a failure's excerpt and the signature that follows from it. The excerpt
// opens at the line that decides the signature, unless the lines before it have a part in that.
func quote(f ci.Failure) (string, signature.Finding) {
	text := excerpt(f.Excerpt, f.Role)
	found := signature.Find(f.Test.Name, text)
	decided := found
	if len(f.Excerpt) > maxExcerpt && f.Role != ci.Flake {
		decided = signature.Find(f.Test.Name, f.Excerpt) // the line may be in the part that was left out
	}
	if at := opening(f.Excerpt, decided.Statement); at > 0 {
		opened := excerpt(f.Excerpt[at:], f.Role)
		if again := signature.Find(f.Test.Name, opened); again.ID == decided.ID {
			return opened, again
		}
	}
	return text, found
}

// headings introduce an error, and say where it happened.
var headings = []string{"^fail [", "^[FAILED]", "^TASK [", "^Error Trace:"}

// opening returns where in text an excerpt should begin: at the line that holds the
// statement, or at its heading. One line before it may stay, since that often introduces it.
func opening(text, statement string) int {
	const maxCompared = 80
	statement, _, _ = strings.Cut(strings.TrimSpace(statement), "\n")
	statement = statement[:min(len(statement), maxCompared)]
	var starts []int // of the lines that are not blank
	heading, at := -1, 0
	for raw := range strings.Lines(text) {
		line := strings.TrimSpace(raw)
		if line != "" {
			starts = append(starts, at)
		}
		if logline.Holds(line, headings...) {
			heading = at
		}
		at += len(raw)
		// A structured logger's line holds the statement in quotes.
		if !strings.Contains(line, statement) && (!strings.Contains(line, `"`) || !strings.HasPrefix(logline.Parse(line).Text, statement)) {
			continue
		}
		switch {
		case heading >= 0:
			return heading
		case len(starts) > 2 || len(starts) == 2 && strings.HasPrefix(text[starts[0]:], "=== "):
			return slices.Max(starts)
		}
		break
	}
	return 0
}

// excerpt returns the beginning and the last lines of a text, as they may be stored.
func excerpt(text string, role ci.Role) string {
	limit := maxExcerpt
	if role == ci.Flake {
		limit = maxFlakeExcerpt
	}
	if len(text) > limit {
		_, tail, _ := strings.Cut(text[len(text)-limit/4:], "\n")
		text = buildlog.Cut(text, limit*3/4) + "\n[...]\n" + tail
	}
	return strings.TrimSpace(buildlog.Safe(text))
}
