package logline

import (
	"regexp"
	"strings"
)

// This file says which lines sound like trouble and are not the error. The lists are in lower case, as Holds takes them.

// machinery is what a shell, a suite and ci-operator print around every failure. It has no weight.
var machinery = []string{
	"^+", "^started: ", "^passed: ", "^skipped: ", "failed to execute wrapped command", "wrapped process failed",
	"some steps failed", "reporting job state", "some tests failed aggregation",
}

// asides keep their weight, so a stored log has them, but they are never why a program failed.
var asides = []string{
	"^failed to add the host to the list of known hosts", "^could not chdir to home directory",
	"^bash: warning: ", "^bash: cannot set terminal process group", "^failed - retrying", "because <missing>",
}

var (
	// tally says only that a test, a step or a tool ran or failed. A step with no better line is quoted by one, but it gives no title.
	tally = regexp.MustCompile(`^(?:(?:===|---) (?:run|pause|cont|name|pass|skip|fail)|done \d+ tests|failing tests:|ginkgo exit error|` +
		`tar: error is not recoverable|step .* failed after|container \S+ exited with code|error executing test process: process (?:aborted|timed out))`)
	scriptEnd = regexp.MustCompile(`^(?:\+ exit [1-9]|make\S+ .*\] Error \d)`)
)

// Aside reports whether a message is never why its program failed, whatever it sounds like.
func Aside(message string) bool { return isAside(opening(message)) }

func isAside(lower string) bool {
	return Holds(lower, asides...) || strings.HasPrefix(lower, "could not create directory '") && strings.Contains(lower, "/.ssh'")
}

// Noise reports whether a message follows any failure, or none, and so names no fault.
func Noise(message string) bool {
	lower := opening(message)
	return Holds(lower, machinery...) || isAside(lower) || tally.MatchString(lower) || EndsScript(message)
}

// EndsScript reports whether a script gave up with this message. What follows is its clean-up.
func EndsScript(message string) bool {
	return Holds(message, "^+ exit ", "^make") && scriptEnd.MatchString(message)
}

// opening is as much of a line as is judged, in lower case.
func opening(line string) string { return strings.ToLower(line[:min(len(line), maxJudged)]) }
