package buildlog

import (
	"regexp"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

// This file tells an error from what a script prints after it. A line here is aftermath only by its place in a
// failed step's output, and quoted alone it is an error. The lines that never are one are in package logline.

const (
	// A script that cleans up within this many lines of an error does so because of it.
	cleanUpGap = 3
	// An unannounced clean-up is over within this many lines; more means that the script went on.
	cleanUpLength = 150
	// echoGap is how many lines may lie between an error and its echo.
	echoGap = 10
	// Echoes and announcements are short, which spares most lines of a log the search for them.
	maxShortLine = 140
)

// leaseErrors are ci-operator's own clean-up, which comes after the step has failed.
var leaseErrors = []string{"^Failed to release ", "^Could not release ", "^Would leak leases"}

// echoes, in lower case, are what programs say when another has failed. One is the reason only if no error is near.
var echoes = []string{
	"broken pipe", "interrupted by user", "previous errors", "^rsync error: ", "connection unexpectedly closed",
	"error is not recoverable", "non-zero exit code", "command terminated with exit code", "^error: exit status ",
	"use of closed network connection", "context canceled",
}

var (
	// cleanUpWords, in lower case, are in a line that announces a clean-up.
	cleanUpWords = []string{"clean", "tear", "collecting ", "gathering ", "dumping ", "trap", "handler"}
	cleansUp     = regexp.MustCompile(`^[\W\d]*(?:info\W+)?(?:(?:running|starting|performing|executing|in) (?:\w+ )?)?` +
		`(?:clean(?:ing)?[ _-]?up|tear(?:ing)?[ _-]?down|(?:collecting|gathering|dumping) .*(?:logs|artifacts|diagnostics|must-gather|debug)|` +
		`(?:exit|err|error)[ _](?:trap|handler)|trap )`)
	// afterFailure is in the announcement of a clean-up that only a failure sets off.
	afterFailure = regexp.MustCompile(`(?:exit|code|status|rc)[ :=]+[1-9]|(?:after|on|due to) (?:an? |the )?(?:fail|error)`)
	tracedTrap   = regexp.MustCompile(`^(?:\w+_)?(?:clean_?up|teardown|on_exit|on_error|exit_trap|exit_handler|finish(?:ed)?)(?:_\w+)?$`)
	toolMessage  = regexp.MustCompile(`^[a-z][\w.+-]*: \S`)
)

// cleanUp is the beginning of a script's clean-up.
type cleanUp struct {
	line    int
	certain bool     // the script said that it had failed
	before  sighting // the error that set it off
	weight  logline.Weight
}

// holds reports whether the clean-up can still be going on at a line.
func (c cleanUp) holds(line int) bool {
	return c.weight > logline.Plain && (c.certain || line-c.line <= cleanUpLength)
}

// addTrace reports whether text is a shell's trace of a command.
func (f *ExitFinder) addTrace(text string) bool {
	if text[0] != '+' {
		return false
	}
	command, _, _ := strings.Cut(strings.TrimLeft(text, "+ "), " ")
	switch {
	case logline.EndsScript(text):
		f.beginCleanUp(true)
	case f.line > 0 && tracedTrap.MatchString(command):
		f.beginCleanUp(false)
	}
	f.command = command
	return true
}

func (f *ExitFinder) noteCleanUp(text string) {
	if len(text) > maxShortLine {
		return
	}
	if lower := strings.ToLower(text); logline.Holds(lower, cleanUpWords...) && cleansUp.MatchString(lower) {
		f.beginCleanUp(afterFailure.MatchString(lower))
	}
}

// beginCleanUp sets aside the error so far, so that the clean-up's own cannot displace it.
func (f *ExitFinder) beginCleanUp(certain bool) {
	if f.cleanUp.holds(f.line) {
		return
	}
	f.trustLastWords(certain)
	if _, near := f.gravest(cleanUpGap); certain || near > logline.Verdict {
		before, weight := f.gravest(f.line)
		f.cleanUp = cleanUp{f.line, certain, before, weight}
	}
}

// trustLastWords takes a last line such as "mount: /data: device is busy" as an error, whatever
// its words, if the script is known to have failed there or that tool is the last that it ran.
func (f *ExitFinder) trustLastWords(failedHere bool) {
	text := f.previous.text
	fromCommand := f.command != "" && strings.HasPrefix(text, f.command+": ")
	if !fromCommand && !failedHere || !toolMessage.MatchString(text) {
		return
	}
	weight, lower := logline.Weigh(text), strings.ToLower(text)
	unweighed := weight == logline.Plain || weight == logline.Hint
	if unweighed && !logline.Holds(lower, echoes...) && !logline.Holds(lower, "warn", "^info: ", "removing leading") {
		f.last[logline.Stated] = f.previous
	}
}

// passOverEcho reports whether text only echoes an error just before it. That error then weighs as much as its echo.
func (f *ExitFinder) passOverEcho(text string, weight logline.Weight) bool {
	if weight == logline.Final || len(text) > maxShortLine || !logline.Holds(strings.ToLower(text), echoes...) {
		return false
	}
	s, near := f.gravest(echoGap)
	if near == logline.Hint {
		f.last[weight] = s
	}
	return near > logline.Plain
}
