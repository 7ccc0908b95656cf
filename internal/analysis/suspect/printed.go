package suspect

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	// One error can fail a thousand tests, and their names then say nothing.
	maxTests = 5
	// The lines of a log that count as being around a failure.
	linesBefore, linesAfter = 30, 5
)

// Text is the failure's own words, against which diffs are matched.
func (e Evidence) Text() string {
	lines := slices.Clone(e.Tests[:min(len(e.Tests), maxTests)])
	if image, binary := e.source(); generalTests[image] == "" {
		lines = append(lines, binary)
	}
	return strings.Join(append(lines, e.Excerpt), "\n")
}

func (e Evidence) source() (image, binary string) {
	image, binary = path.Split(e.Source)
	return strings.TrimSuffix(image, "/"), binary
}

// Around returns what else a run printed of a failure: its logs' lines near the excerpt, and the failure's effects.
func Around(excerpt string, logs, effects []string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(excerpt), "\n")
	var around []string
	for _, log := range logs {
		lines := strings.Split(log, "\n")
		if at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, first) }); at >= 0 && first != "" {
			around = append(around, lines[max(at-linesBefore, 0):min(at+1+linesAfter, len(lines))]...)
		}
	}
	return strings.Join(append(around, effects...), "\n")
}

// aboutHarness matches the words of the program that finds, loads and runs the tests.
var aboutHarness = regexp.MustCompile(`(?i)\b(?:list|load|extract|build|regist|discover)\w* (?:\w+ ){0,2}(?:tests|specs|suites)\b|` +
	`\btest (?:binar|extension)|\bextension binar|-tests?-ext\b`)

// failedHarness reports whether the test harness itself failed, rather than a test.
func (e Evidence) failedHarness() bool {
	return len(e.Tests) == 0 && aboutHarness.MatchString(e.Excerpt)
}
