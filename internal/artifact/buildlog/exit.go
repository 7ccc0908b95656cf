package buildlog

import (
	"regexp"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

// Exit is the line of a program's output that best says why it failed, with the
// indented lines below it. The zero Exit means that no line says so.
type Exit struct {
	Text   string
	Weight logline.Weight
}

// reach is how many lines before the end a line of each weight can still be the reason for it.
var reach = [...]int{logline.Verdict: 20, logline.Hint: 16, logline.Stated: 150, logline.Final: 1 << 62}

// exitFinder finds the gravest line within reach of the end of some output.
type exitFinder struct {
	last  logline.Gravest[sighting]
	open  *sighting // takes indented lines
	line  int
	task  string // the heading of Ansible's current task, which its error does not repeat
	ended bool   // what follows is clean-up
}

type sighting struct {
	text string
	line int
}

// continues reports whether text belongs to the sighting: it is indented, or part of a panic's stack.
func (s *sighting) continues(text string) bool {
	if s == nil || len(s.text) >= maxLine/2 {
		return false
	}
	return text[0] == ' ' || text[0] == '\t' ||
		strings.HasPrefix(s.text, "panic: ") && (text[0] == '[' || strings.HasPrefix(text, "goroutine ") || strings.HasSuffix(text, ")"))
}

func (f *exitFinder) add(text string, weight logline.Weight) {
	if f.ended || text == "" || text[0] == '+' {
		return
	}
	f.line++
	isWarning := weight == logline.Warned || weight == logline.Hint && strings.Contains(strings.ToLower(text), "warn")
	switch {
	case strings.HasPrefix(text, `{"component":"entrypoint"`):
		f.ended = strings.Contains(text, `"level":"error"`)
		if reason := killed.FindString(text); reason != "" {
			f.last[logline.Final] = sighting{reason, f.line}
		}
	case strings.HasPrefix(text, "make: *** "):
		f.ended = true
		f.last[logline.Hint] = sighting{text, f.line}
	case strings.HasPrefix(text, "TASK ["), strings.HasPrefix(text, "RUNNING HANDLER ["):
		f.task, f.open = text, nil
	case text == "...ignoring" && f.open != nil:
		*f.open, f.open = sighting{}, nil
	case f.open.continues(text):
		f.open.text += "\n" + text
	case weight == logline.Plain, isWarning: // a program goes on after a warning
		f.open = nil
	default:
		if weight == logline.Verdict {
			// A suite's verdict closes its output: the errors above belong to its tests.
			f.last[logline.Hint], f.last[logline.Stated] = sighting{}, sighting{}
		}
		if f.task != "" && strings.HasPrefix(text, "fatal: [") {
			text = f.task + "\n" + text
		}
		f.last[weight] = sighting{text, f.line}
		f.open = &f.last[weight]
	}
}

func (f *exitFinder) exit() Exit {
	near := f.last
	for weight, s := range near {
		if f.line-s.line > reach[weight] {
			near[weight] = sighting{}
		}
	}
	s, weight := near.Pick()
	return Exit{Safe(s.text), weight}
}

// killed matches the message with which Prow's entrypoint ends a process.
var killed = regexp.MustCompile(`(?:Process did not (?:finish|exit) before|Entrypoint received interrupt)[^"]*`)
