package suspect

import (
	"cmp"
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
	// The lines before a step's error that may belong to it.
	lastWords = 3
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
	return strings.Join(append(linesNear(excerpt, logs, linesBefore, linesAfter), effects...), "\n")
}

// linesNear returns the lines of logs before and after an excerpt's first line, without that line.
func linesNear(excerpt string, logs []string, before, after int) (near []string) {
	first, _, _ := strings.Cut(strings.TrimSpace(excerpt), "\n")
	for _, log := range logs {
		lines := strings.Split(log, "\n")
		if at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, first) }); at >= 0 && first != "" {
			near = slices.Concat(near, lines[max(at-before, 0):at], lines[at+1:min(at+1+after, len(lines))])
		}
	}
	return near
}

// stepEnd is what CI prints after the output of a step that failed.
const stepEnd = "failed to execute wrapped command"

var (
	complaint = regexp.MustCompile(`(?i)\b(?:error|fail\w*|fatal|unable|cannot|could not)\b`)
	// ciOperators matches the lines that ci-operator prints about a step, which are not the step's.
	ciOperators = regexp.MustCompile(`(?:INFO|ERRO|WARN)\S*\[\d{4}-`)
)

// WithLastWords returns the excerpt of a step's failure with the complaints just before it, since the last
// error is often the vaguest. A run that has no excerpt gets the last lines of its failed step.
func WithLastWords(excerpt string, logs []string) string {
	anchor := cmp.Or(excerpt, stepEnd)
	lines := []string{excerpt}
	for _, line := range linesNear(anchor, logs, lastWords, 0) {
		if at := ciOperators.FindStringIndex(line); at != nil {
			// A step's first line of output follows ci-operator's prefix.
			if _, line, _ = strings.Cut(line[at[1]:], "] "); aboutStep.MatchString(line) {
				continue
			}
		}
		if excerpt == "" || complaint.MatchString(line) {
			lines = append(lines, line)
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

var aboutStep = regexp.MustCompile(`^(?:Running |Logs for |Step )`)

// aboutHarness matches the words of the program that finds, loads and runs the tests.
var aboutHarness = regexp.MustCompile(`(?i)\b(?:list|load|extract|build|regist|discover)\w* (?:\w+ ){0,2}(?:tests|specs|suites)\b|` +
	`\btest (?:binar|extension)|\bextension binar|-tests?-ext\b`)

// failedHarness reports whether the test harness itself failed, rather than a test.
func (e Evidence) failedHarness() bool {
	return len(e.Tests) == 0 && aboutHarness.MatchString(e.Excerpt)
}
