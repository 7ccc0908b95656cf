package paste

import (
	"iter"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
)

const maxPassageLines = 60

// A passage is a line, or the few lines of a block, that may state one failure.
type passage struct {
	lines  []string
	at     int // the number of its first line
	first  logline.Line
	author author
	block  bool // its form shows that a program wrote it
}

// passages cuts a text into the passages that are worth classifying.
func passages(lines []string) iter.Seq[passage] {
	return func(yield func(passage) bool) {
		var task []string // the heading of the task that Ansible is running
		for at := 0; at < len(lines); at++ {
			p := passage{lines: lines[at : at+1], at: at, first: logline.Parse(lines[at])}
			following := lines[at+1 : min(len(lines), at+maxPassageLines)]
			if hasPrefix(p.first.Text, "TASK [", "RUNNING HANDLER [", "FAILED - RETRYING: ") {
				task = p.lines
				continue
			}
			if n, ok := blockLen(p.first, following); ok {
				p.lines, p.block = lines[at:at+1+n], true
				at += n
			}
			if isAnsibleFailure(p.first) {
				if at+1 < len(lines) && strings.TrimSpace(lines[at+1]) == "...ignoring" {
					continue
				}
				p.lines = slices.Concat(task, p.lines)
			}
			if p.first.Text != "" && !yield(p) {
				return
			}
		}
	}
}

// blockLen counts the lines that belong to a line that opens a block.
func blockLen(first logline.Line, following []string) (int, bool) {
	switch text := first.Text; {
	case text == "":
		return 0, false
	case hasPrefix(text, "fail [") && strings.Contains(text, ".go:"), text == "Unexpected error:", text == "Expected" && isIndented(following, 0):
		return while(following, isAssertionLine), true
	case hasPrefix(text, "panic: ", "fatal error: ", "Observed a panic", `"Observed a panic`):
		return while(following, isStackLine), true
	case text == "Traceback (most recent call last):":
		return min(len(following), 1+while(following, func(line string) bool { return hasPrefix(line, " ", "\t") })), true
	case strings.HasSuffix(text, `" is invalid:`):
		return while(following, func(line string) bool { return hasPrefix(strings.TrimSpace(line), "* ") }), true
	case isAnsibleFailure(first):
		if strings.HasSuffix(text, "{") {
			return 1 + slices.IndexFunc(following, func(line string) bool { return line == "}" }), true
		}
		return 0, true
	case hasPrefix(text, "● ", "× "):
		active := slices.IndexFunc(following, func(line string) bool { return hasPrefix(strings.TrimSpace(line), "Active: ", "● ", "× ") })
		failed := active >= 0 && strings.Contains(following[active], "Active: failed")
		return active + 1, failed
	case first.Interval || isLocated(text):
		return while(following, isFinding), true
	}
	return findingsLen(first, following)
}

// findingsLen recognises a monitor test's report: a headline, then its findings.
func findingsLen(first logline.Line, following []string) (int, bool) {
	next := slices.IndexFunc(following[:min(len(following), 3)], func(line string) bool { return strings.TrimSpace(line) != "" })
	if next < 0 || first.Framed {
		return 0, false
	}
	if !signature.Introduces(first.Text) {
		if !isFinding(following[next]) || isProse(first.Text) || isCommand(first.Text) {
			return 0, false
		}
		return next + while(following[next:], isFinding), true
	}
	if n, ok := blockLen(logline.Parse(following[next]), following[next+1:]); ok && !isFinding(following[next]) {
		return next + 1 + n, true
	}
	return next + while(following[next:], func(line string) bool { return strings.TrimSpace(line) != "" }), true
}

func isFinding(line string) bool {
	parsed := logline.Parse(line)
	return parsed.Interval || isLocated(parsed.Text)
}

func isAnsibleFailure(line logline.Line) bool {
	return line.Level >= logline.Error && strings.HasPrefix(line.Text, "[") && strings.Contains(line.Text, " => {")
}

func isAssertionLine(line string) bool {
	return hasPrefix(line, " ", "\t", "Expected", "Unexpected error", "to ", "not to ", "occurred")
}

func isStackLine(line string) bool {
	return line == "" || hasPrefix(line, " ", "\t", "goroutine ", "[signal ", "created by ", "panic(") ||
		strings.HasSuffix(line, ")") && !strings.Contains(line[:strings.LastIndexByte(line, '(')+1], " ")
}

func isIndented(lines []string, at int) bool {
	return at < len(lines) && hasPrefix(lines[at], " ", "\t")
}

// while counts the leading lines that pass a test, without blank ones at the end.
func while(lines []string, test func(string) bool) int {
	n := 0
	for i, line := range lines {
		blank := strings.TrimSpace(line) == ""
		if !test(line) && (!blank || i+1 == len(lines) || !isIndented(lines, i+1)) {
			break
		}
		if !blank {
			n = i + 1
		}
	}
	return n
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
