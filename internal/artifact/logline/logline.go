// Package logline takes the logger's framing off one line of a log: times,
// levels, hosts, source positions and the quoting of structured loggers. It also
// weighs lines, and picks the gravest line of a log.
package logline

import (
	"slices"
	"strings"
)

// Level is how grave the logger said that a line is.
type Level int

// The levels, in rising order.
const (
	Unstated Level = iota
	Info
	Warning
	Error
	Fatal
)

// Line is one line of a log, taken apart.
type Line struct {
	Text     string // the message
	Level    Level
	Host     string // as the journal names it
	Process  string // likewise
	Framed   bool   // a logger's framing was found, so a program wrote the line
	Interval bool   // it is an entry of openshift-tests' monitor
}

// maxLayers bounds the loggers that one line passes through, such as ci-operator
// quoting a journal that holds klog's output.
const maxLayers = 8

// Parse removes every layer of framing from a line. The innermost level counts.
func Parse(raw string) Line {
	l := Line{Text: strings.TrimSpace(raw)}
	for range maxLayers {
		if l.Text == "" || !l.peel() {
			break
		}
		l.Text = strings.TrimSpace(l.Text)
	}
	return l
}

func (l *Line) peel() bool {
	if l.stamp() || l.podPrefix() || l.ciOperator() || l.klog() || l.logfmt() || l.json() || l.zap() || l.openVSwitch() || l.goTest() {
		l.Framed = true
		return true
	}
	if shaped(l.Text, "* ") || shaped(l.Text, "- ") { // an item of a list
		l.Text = l.Text[2:]
		return true
	}
	return l.levelWord()
}

// stamp removes a leading time, and what the journal or the monitor puts after it.
func (l *Line) stamp() bool {
	s, bracketed := strings.CutPrefix(l.Text, "[")
	n := TimeLen(s)
	if !strings.Contains(s[:n], ":") {
		return false // people begin a line with a date too
	}
	if s = s[n:]; bracketed {
		s = strings.TrimPrefix(s, "]")
	}
	l.Text = strings.TrimLeft(strings.TrimPrefix(s, ":"), " \t")
	if !l.interval() {
		l.journal()
	}
	return true
}

// interval reads "- 12s  E locator" and "E locator".
func (l *Line) interval() bool {
	s := l.Text
	if shaped(s, "- 9") {
		_, s, _ = strings.Cut(s[2:], " ")
		s = strings.TrimLeft(s, " ")
	}
	if len(s) < 3 || s[1] != ' ' || letterLevel(s[0]) == Unstated {
		return false
	}
	l.Text, l.Level, l.Interval = s[2:], letterLevel(s[0]), true
	return true
}

// journal reads "host process[123]: ". Without a process id, the two words must
// look like a host and a program, or "open file: denied" would pass for them.
func (l *Line) journal() {
	host, s, _ := strings.Cut(l.Text, " ")
	process, text, _ := strings.Cut(s, " ")
	process, ok := strings.CutSuffix(process, ":")
	if !ok || strings.ContainsAny(host, ":/=\"") {
		return
	}
	name, pid, hasPID := strings.Cut(process, "[")
	if hasPID && skipDigits(pid) != "]" {
		return
	}
	if !hasPID && (!strings.ContainsAny(host, "-.0123456789") && host != "localhost" || strings.ContainsAny(name, "/\"") || shaped(host, "-")) {
		return
	}
	l.Text, l.Host, l.Process = text, host, name
}

// podPrefix reads "[pod/name/container] ", which oc logs --prefix writes.
func (l *Line) podPrefix() bool {
	if !strings.HasPrefix(l.Text, "[pod/") {
		return false
	}
	prefix, text, _ := strings.Cut(l.Text, " ")
	if !strings.HasSuffix(prefix, "]") {
		return false
	}
	l.Text = text
	return true
}

var ciOperatorLevels = []string{"INFO", "WARN", "ERRO", "FATA", "DEBU", "TRAC"}

// ciOperator reads "INFO[time] ". Its level is ignored: ci-operator gives every
// line of a step's log the same one.
func (l *Line) ciOperator() bool {
	if len(l.Text) < 6 || l.Text[4] != '[' || !slices.Contains(ciOperatorLevels, l.Text[:4]) {
		return false
	}
	_, text, ok := strings.Cut(l.Text, "]")
	if ok {
		l.Text = text
	}
	return ok
}

// klog reads `E0102 03:04:05.678 1 file.go:9] text`, where the text may be `"message" err="error"`.
func (l *Line) klog() bool {
	if klogLevel(l.Text) == Unstated {
		return false
	}
	_, text, ok := strings.Cut(l.Text, "] ")
	if !ok {
		return false
	}
	l.Text, l.Level = text, letterLevel(l.Text[0])
	if strings.Contains(text, `"msg"=`) { // as logr once wrote it
		l.Text = chain(field(text, `"msg"=`), field(text, `"error"=`))
	} else if shaped(text, `"`) {
		message, fields := Unquote(text)
		if key, _, _ := strings.Cut(strings.TrimSpace(fields), " "); key == "" || strings.Contains(key, "=") {
			l.Text = chain(message, field(fields, " err="))
		}
	}
	return true
}

// klogLevel returns the level in a prefix such as "E0102 03:04:05".
func klogLevel(s string) Level {
	if s == "" || !shaped(s[1:], "9999 99:99:99") {
		return Unstated
	}
	return letterLevel(s[0])
}

// logfmt reads `time="..." level=error msg="message" error="error"`.
func (l *Line) logfmt() bool {
	s := l.Text
	if !shaped(s, "time=") && !shaped(s, "level=") && !shaped(s, "ts=") {
		return false
	}
	head, text, ok := strings.Cut(s, "msg=")
	if !ok {
		return false
	}
	_, level, _ := strings.Cut(head, "level=")
	level, _, _ = strings.Cut(level, " ")
	l.Text, l.Level = text, levels[level]
	if shaped(text, `"`) {
		message, fields := Unquote(text)
		l.Text = chain(message, field(fields, " error=", " err="))
	}
	return true
}

// json reads {"level":"error","msg":"message","error":"error"}, even when it is cut short.
func (l *Line) json() bool {
	if !shaped(l.Text, `{"`) {
		return false
	}
	level := levels[strings.ToLower(field(l.Text, `"level":`, `"severity":`))]
	if level == Unstated {
		return false
	}
	l.Text, l.Level = chain(field(l.Text, `"msg":`, `"message":`), field(l.Text, `"error":`, `"err":`)), level
	return true
}

// openVSwitch reads "ovs|00001|module|WARN|".
func (l *Line) openVSwitch() bool {
	if !shaped(l.Text, "ovs|9") && !shaped(l.Text, "|99999|") {
		return false
	}
	parts := strings.SplitN(l.Text, "|", 5)
	if len(parts) < 5 {
		return false
	}
	l.Text, l.Level = parts[4], levels[strings.ToLower(parts[3])]
	return true
}

// goTest reads "file_test.go:12: ", and the "main.go:12] " that people keep of klog's prefix.
func (l *Line) goTest() bool {
	word, text, _ := strings.Cut(l.Text, " ")
	_, position, ok := strings.Cut(word, ".go:")
	if !ok || skipDigits(position) != ":" && skipDigits(position) != "]" {
		return false
	}
	l.Text = text
	return true
}

// levelWord reads "error: ", "[ERROR] " and "ERROR ".
func (l *Line) levelWord() bool {
	word, text, _ := strings.Cut(l.Text, " ")
	name := strings.Trim(word, "[]:")
	if len(name) < 3 || len(name) > len("critical") {
		return false
	}
	level := levels[strings.ToLower(name)]
	if level == Unstated || name == word && (name != strings.ToUpper(name) || shaped(name, "FAIL")) {
		return false
	}
	if l.Text = text; level != Error || l.Level != Fatal {
		l.Level = level
	}
	return true
}

var levels = map[string]Level{
	"trace": Info, "debug": Info, "dbg": Info, "info": Info, "notice": Info,
	"warn": Warning, "warning": Warning,
	"err": Error, "error": Error, "fail": Error, "failed": Error,
	"fatal": Fatal, "critical": Fatal, "emer": Fatal,
}

func letterLevel(c byte) Level {
	return Level(strings.IndexByte("IWEF", c) + 1)
}

func chain(outer, inner string) string {
	switch {
	case inner == "" || inner == "<nil>":
		return outer
	case outer == "":
		return inner
	}
	return strings.TrimRight(outer, ".: ") + ": " + inner
}
