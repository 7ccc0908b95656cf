package buildlog

import "strings"

// Exit is the line of a program's output that best says why it failed, with the
// indented lines below it. The zero Exit means that no line says so.
type Exit struct {
	Text   string
	Weight Weight
}

// reach is how many lines before the end a line of each weight can still be the reason for it.
var reach = [...]int{Verdict: 20, Hint: 16, Stated: 150, Fatal: 1 << 62}

// exitFinder picks the heaviest line within reach of the end of some output, and the last among equals.
type exitFinder struct {
	last  [Fatal + 1]sighting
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

// isWarning tells a hint that a program outlived from one that it may have ended with.
func isWarning(text string) bool {
	return klogLevel(text) == 'W' || strings.Contains(strings.ToLower(text), "warn")
}

func (f *exitFinder) add(text string, weight Weight) {
	if f.ended || text == "" || text[0] == '+' {
		return
	}
	f.line++
	switch {
	case strings.HasPrefix(text, `{"component":"entrypoint"`):
		f.ended = strings.Contains(text, `"level":"error"`)
		if reason := killedBecause(text); reason != "" {
			f.last[Fatal] = sighting{reason, f.line}
		}
	case strings.HasPrefix(text, "make: *** "):
		f.ended = true
		f.last[Hint] = sighting{text, f.line}
	case strings.HasPrefix(text, "TASK ["), strings.HasPrefix(text, "RUNNING HANDLER ["):
		f.task, f.open = text, nil
	case text == "...ignoring" && f.open != nil:
		*f.open, f.open = sighting{}, nil
	case f.open.continues(text):
		f.open.text += "\n" + text
	case weight == Plain, weight == Hint && isWarning(text):
		f.open = nil
	default:
		if weight == Verdict {
			// A suite's verdict closes its output: the errors above belong to its tests.
			f.last[Hint], f.last[Stated] = sighting{}, sighting{}
		}
		if f.task != "" && strings.HasPrefix(text, "fatal: [") {
			text = f.task + "\n" + text
		}
		f.last[weight] = sighting{text, f.line}
		f.open = &f.last[weight]
	}
}

func (f *exitFinder) exit() Exit {
	for weight := Fatal; weight > Plain; weight-- {
		if s := f.last[weight]; s.text != "" && f.line-s.line <= reach[weight] {
			return Exit{Safe(s.text), weight}
		}
	}
	return Exit{}
}

// killedBecause returns the message with which Prow's entrypoint ends a process, if line has one.
func killedBecause(line string) string {
	for _, start := range []string{"Process did not finish before", "Process did not exit before", "Entrypoint received interrupt"} {
		if i := strings.Index(line, start); i >= 0 {
			text, _, _ := strings.Cut(line[i:], `"`)
			return text
		}
	}
	return ""
}
