package buildlog

import (
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

// Weight says how surely a line names a fault.
type Weight uint8

// The weights of a line, lightest first.
const (
	Plain   Weight = iota
	Verdict        // says that something failed, and not what
	Hint           // a warning, or a sentence with a word of trouble
	Stated         // logged as an error
	Fatal          // what a program gave up with
)

// boilerplate is what the machinery prints around every failure, in lower case.
var boilerplate = []string{
	`{"component":"entrypoint"`, "failed to execute wrapped command", "containerfailed one or more containers",
	"exited with code", "failed, exit code", "some steps failed", "could not run steps", "reporting job state",
	"on registry info site", "ignoring the failure", "step phase ", "some tests failed aggregation",
}

// markers are tried in order on a line in lower case; the first that it holds
// gives its weight. One that starts with ^ must begin the line.
var markers = []struct {
	weight Weight
	texts  []string
}{
	{Plain, []string{"^+", "^started: ", "^passed: ", "^skipped: ", "^skip [", "^step: ", "level=info", "level=debug", "failed=0"}},
	{Verdict, []string{
		" blocking fail, ", " fail, ", "due to a monitortest failure", "mass test failures", "^failed: (", `^failed: "`,
		"test failures:", "^failing tests:", "^failing invariants:", "finished with ret=", " failed after ",
	}},
	{Hint, []string{"level=warn", "^warn"}},
	{Fatal, []string{
		"^panic: ", "^fatal error: ", "level=fatal", "bootstrap failed to complete", "failed to initialize the cluster",
		"failed to fetch cluster", "failed to create cluster", "error running a test suite",
	}},
	{Stated, []string{"^error", "^fatal", "^fail [", "^[error]", "level=error", "error: ", "exception: ", "failed! => ", "failed with result"}},
	{Hint, []string{
		"error", "fail", "warn", "exception", "|err|", "timed out", "unable to", "cannot ", "could not", "denied", "refused",
		"not found", "no such ", "invalid", "not ready", "degraded", "out of memory", "segfault", "regression",
	}},
}

// Weigh returns the weight of a line, judged by its beginning.
func Weigh(line string) Weight {
	line = strings.TrimLeft(line[:min(len(line), 320)], " \t")
	switch klogLevel(line) {
	case 'I':
		return Plain
	case 'W':
		return Hint
	case 'E':
		return Stated
	case 'F':
		return Fatal
	}
	lower := strings.ToLower(line)
	// Most lines have no word of trouble, and leave here.
	if holdsAny(lower, markers[0].texts) ||
		!holdsAny(lower, markers[len(markers)-1].texts) && !holdsAny(lower, []string{"fatal", "^panic", " ret="}) ||
		holdsAny(lower, boilerplate) {
		return Plain
	}
	// A script that gives up often prints the journal of the unit that it waited for.
	if strings.Contains(line, "]: F") {
		if entry := logline.Parse(line); entry.Process != "" && entry.Level == logline.Fatal {
			return Fatal
		}
	}
	for _, m := range markers[1:] {
		if holdsAny(lower, m.texts) {
			return m.weight
		}
	}
	return Plain
}

func holdsAny(line string, texts []string) bool {
	return slices.ContainsFunc(texts, func(text string) bool {
		if text[0] == '^' {
			return strings.HasPrefix(line, text[1:])
		}
		return strings.Contains(line, text)
	})
}

// klogLevel returns the letter of a prefix such as "E0713 05:33:26", or 0.
func klogLevel(line string) byte {
	if len(line) > 14 && line[5] == ' ' && line[8] == ':' && line[11] == ':' && strings.Trim(line[1:5], "0123456789") == "" {
		return line[0]
	}
	return 0
}
