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

// ExitFinder finds the gravest line within reach of the end of some output.
type ExitFinder struct {
	last  logline.Gravest[sighting]
	open  *sighting // takes indented lines
	line  int
	task  string // the heading of Ansible's current task, which its error does not repeat
	ended bool   // the program is over

	command  string   // the program that a script last traced
	previous sighting // the last line of output
	cleanUp  cleanUp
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

// Add offers the next line.
func (f *ExitFinder) Add(text string, weight logline.Weight) {
	if f.ended || strings.Trim(text, "#*=- ") == "" || f.addTrace(text) {
		return
	}
	if weight > logline.Plain && (logline.Aside(text) || logline.Holds(text, leaseErrors...)) {
		return
	}
	if weight < logline.Stated {
		f.noteCleanUp(text)
	}
	if i := strings.Index(text, "curl: ("); i > 0 && strings.Contains(text[:i], "--:--") {
		text = text[i:] // curl writes its error onto its progress meter
	}
	if strings.HasPrefix(text, "level=error") && bootstrapFault.MatchString(text) {
		weight = logline.Final
	}
	f.line++
	isWarning := weight == logline.Warned || weight == logline.Hint && strings.Contains(strings.ToLower(text), "warn")
	switch {
	case strings.HasPrefix(text, `{"component":"entrypoint"`):
		if f.ended = strings.Contains(text, `"level":"error"`); f.ended {
			f.trustLastWords(false)
		}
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
	case f.passOverEcho(text, weight):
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
	f.previous = sighting{text, f.line}
}

// Exit returns the reason for the end of the output so far.
func (f *ExitFinder) Exit() Exit {
	s, weight := f.gravest(f.line)
	if c := f.cleanUp; c.holds(f.line) && (weight < logline.Final || c.weight == logline.Final) {
		s, weight = c.before, c.weight
	}
	return Exit{Safe(s.text), weight}
}

// gravest returns the gravest line that is within its reach, and within so many lines of the last.
func (f *ExitFinder) gravest(lines int) (sighting, logline.Weight) {
	near := f.last
	for weight, s := range near {
		if f.line-s.line > min(lines, reach[weight]) {
			near[weight] = sighting{}
		}
	}
	return near.Pick()
}

// bootstrapFault matches what the installer finds in the bootstrap machine's logs. It says why bootstrap timed out.
var bootstrapFault = regexp.MustCompile(`The (?:\S+ service failed at stage \\?"\w|bootstrap machine (?:failed|is unable|did not) )`)

// killed matches the message with which Prow's entrypoint ends a process.
var killed = regexp.MustCompile(`(?:Process did not (?:finish|exit) before|Entrypoint received interrupt)[^"]*`)
