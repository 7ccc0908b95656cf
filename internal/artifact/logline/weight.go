package logline

import (
	"slices"
	"strings"
)

// Weight says how surely a line names a fault.
type Weight uint8

// The weights of a line, lightest first.
const (
	Plain   Weight = iota
	Verdict        // says that something failed, and not what
	Warned         // logged as a warning
	Hint           // has no level, but a word of trouble
	Stated         // logged as an error
	Final          // what a program gave up with
)

// Weight returns the weight that a line has by its level. Below an error, a line
// counts only if its words speak of trouble, which the caller judges.
func (l Line) Weight(troubled bool) Weight {
	if l.Level < Error && !troubled {
		return Plain
	}
	return [...]Weight{Unstated: Hint, Info: Plain, Warning: Warned, Error: Stated, Fatal: Final}[l.Level]
}

// Gravest holds a log's last line of each weight. The last counts among equals: a
// program writes it as it gives up, and it survives when only a log's end is kept.
type Gravest[T comparable] [Final + 1]T

// Pick returns the heaviest line, or the weight Plain if there is none.
func (g *Gravest[T]) Pick() (line T, weight Weight) {
	for weight = Final; weight > Plain; weight-- {
		if g[weight] != line {
			return g[weight], weight
		}
	}
	return line, Plain
}

// maxJudged is how many bytes of a line its weight depends on.
const maxJudged = 320

// relayed is how ci-operator and Prow pass on a step's failure, in lower case. Package buildlog reads these lines by their structure.
var relayed = []string{
	`{"component":"entrypoint"`, "containerfailed one or more containers", "exited with code", "failed, exit code",
	"could not run steps", "on registry info site", "ignoring the failure", "step phase ",
}

// markers are tried in order on a line in lower case; the first that it holds gives its weight.
var markers = []struct {
	weight Weight
	texts  []string
}{
	{Plain, []string{"^skip [", "^step: ", "level=info", "level=debug", "failed=0"}},
	{Verdict, []string{
		" blocking fail, ", " fail, ", "due to a monitortest failure", "mass test failures", "^failed: (", `^failed: "`,
		"test failures:", "^failing tests:", "^failing invariants:", "finished with ret=", " failed after ",
	}},
	{Warned, []string{"level=warn", "^warn"}},
	{Final, []string{
		"^panic: ", "^fatal error: ", "level=fatal", "bootstrap failed to complete", "failed to initialize the cluster",
		"failed to fetch cluster", "failed to create cluster", "error running a test suite",
	}},
	{Stated, []string{"^error", "^fatal", "^fail [", "^[error]", "level=error", "error: ", "exception: ", "failed! => ", "failed with result"}},
	{Hint, []string{
		"error", "fail", "warn", "exception", "|err|", "timed out", "unable to", "cannot ", "could not", "denied", "refused",
		"not found", "no such ", "invalid", "not ready", "degraded", "out of memory", "segfault", "regression",
	}},
}

// Weigh returns the weight of a raw line, judged by its beginning. It seldom parses the
// line, so it is fast enough for every line of a gigabyte.
func Weigh(line string) Weight {
	line = strings.TrimLeft(line[:min(len(line), maxJudged)], " \t")
	if level := klogLevel(line); level != Unstated {
		return Line{Level: level}.Weight(true)
	}
	lower := strings.ToLower(line)
	// Most lines have no word of trouble, and leave here.
	if !Holds(lower, markers[len(markers)-1].texts...) && !Holds(lower, "fatal", "^panic", " ret=") {
		return Plain
	}
	if Holds(lower, markers[0].texts...) || Holds(lower, machinery...) || Holds(lower, relayed...) {
		return Plain
	}
	// A script that gives up often prints the journal of the unit that it waited for.
	if strings.Contains(line, "]: F") {
		if entry := Parse(line); entry.Process != "" && entry.Level == Fatal {
			return Final
		}
	}
	for _, m := range markers[1:] {
		if Holds(lower, m.texts...) {
			return m.weight
		}
	}
	return Plain
}

// Holds reports whether a line holds one of the texts. One that starts with ^ must begin the line.
func Holds(line string, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool {
		if text[0] == '^' {
			return strings.HasPrefix(line, text[1:])
		}
		return strings.Contains(line, text)
	})
}
