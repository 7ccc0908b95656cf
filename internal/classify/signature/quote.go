package signature

import (
	"slices"
	"strings"
)

// TellingLines returns at most n lines of a test's excerpt, from the one that states the failure.
func TellingLines(test, excerpt string, n int) []string {
	statement, _, _ := strings.Cut(Find(test, excerpt).Statement, "\n")
	var lines []string
	for line := range strings.Lines(excerpt) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	from := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, statement) })
	from = max(0, min(from, len(lines)-n))
	return lines[from:min(len(lines), from+n)]
}
