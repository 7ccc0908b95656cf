package signature

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

// This file reads the failures that span several lines, other than Ginkgo's.

var (
	panics = when("panic: {message*}", "fatal error: {message*}", `{"|}Observed a panic{: |" panic=}{message*}`, "Test Panicked: {message*}")
	// panicPlumbing are the libraries that handle a panic.
	panicPlumbing = when("*/util/runtime.", "*onsi/ginkgo")

	ansibleFailures = when("{fatal|failed}: [*]*=> {result*}")
	ansibleTasks    = when("{TASK|RUNNING HANDLER} [* : {task*}]", "{TASK|RUNNING HANDLER} [{task*}]",
		"FAILED - RETRYING: [*]: {task*} ({#} retries", "FAILED - RETRYING: {task*} ({#} retries")
	// ansibleStock are the messages that say only that a task failed.
	ansibleStock = when("non-zero return code", "{All|One or more} items {completed|failed}", "MODULE FAILURE")
)

// readPanic reads a Go panic as its message and the function that it came from.
func readPanic(r reading, lines []string) (reading, bool) {
	for i, raw := range lines {
		if !strings.Contains(raw, "anic") && !strings.Contains(raw, "fatal error: ") {
			continue
		}
		text := logline.Parse(raw).Text
		if c, ok := ginkgoFailures.match(fold(text)); ok {
			text = c.get("rest")
		}
		c, ok := panics.match(fold(text))
		if !ok {
			continue
		}
		r.statement, r.kind, r.component = raw, Panic, panicOrigin(lines[i+1:])
		r.message = "panic: " + cmp.Or(parseChain(c.get("message")).inner, "no message")
		return r, true
	}
	return r, false
}

func panicOrigin(stack []string) string {
	for _, raw := range stack {
		line := logline.Parse(raw).Text
		call := strings.LastIndexByte(line, '(')
		if call < 1 || !strings.HasSuffix(line, ")") || strings.Contains(line[:call], " ") || isStandard(line[:call]) || panicPlumbing.matches(fold(line)) {
			continue
		}
		name := line[strings.LastIndexByte(line[:call], '/')+1 : call]
		name, _, _ = strings.Cut(name, ".func") // closures are numbered
		return strings.NewReplacer("(*", "", ")", "").Replace(name)
	}
	return ""
}

// isStandard reports whether a function is in Go's standard library, whose paths name no host.
func isStandard(function string) bool {
	root, _, nested := strings.Cut(function, "/")
	if nested {
		return !strings.Contains(root, ".")
	}
	return !strings.HasPrefix(function, "main.")
}

// readAnsible reads the last failed task as its message or, if that says nothing, as its name.
func readAnsible(r reading, lines []string) (reading, bool) {
	for i, line := range slices.Backward(lines) {
		at := max(strings.Index(line, "fatal: ["), strings.Index(line, "failed: ["))
		if at < 0 || i+1 < len(lines) && lines[i+1] == "...ignoring" {
			continue
		}
		c, ok := ansibleFailures.match(fold(line[at:]))
		if !ok {
			continue
		}
		r.statement = line
		if message := splitLines(ansibleMessage(strings.Join(append([]string{c.get("result")}, lines[i+1:]...), "\n"))); len(message) > 0 {
			r = r.readLog(message)
			r.kind = cmp.Or(r.kind, Known)
			return r, true
		}
		r.component, r.kind, r.message = "ansible", Known, "a task failed"
		for _, before := range slices.Backward(lines[:i+1]) {
			if task, ok := ansibleTasks.match(fold(logline.Parse(before).Text)); ok {
				r.message = "task failed: " + tidy(Mask(task.get("task")))
				break
			}
		}
		return r, true
	}
	return r, false
}

// ansibleMessage returns a result's own message. The result may be cut short, and
// the messages of the objects that it holds are not its own.
func ansibleMessage(result string) string {
	var message, stderr string
	in := json.NewDecoder(strings.NewReader(result))
	_, err := in.Token()
	for err == nil && in.More() {
		var key json.Token
		var value json.RawMessage
		if key, err = in.Token(); err == nil {
			err = in.Decode(&value)
		}
		if err != nil || value[0] != '"' {
			continue
		}
		switch text, _ := logline.Unquote(string(value)); key {
		case "msg":
			message = text
		case "stderr":
			stderr = text
		}
	}
	if message == "" || ansibleStock.matches(fold(message)) {
		return stderr
	}
	return message
}

// readUnitStatus reads the output of systemctl status.
func readUnitStatus(r reading, lines []string) (reading, bool) {
	unit := ""
	for _, line := range lines {
		switch {
		case strings.HasPrefix(line, "● ") || strings.HasPrefix(line, "× "):
			unit = line
		case unit != "" && strings.HasPrefix(line, "Active: failed"):
			return r.reduce(unit + " " + line), true
		}
	}
	return r, false
}

// readTraceback reads Python's last exception, as the interpreter or pytest prints it.
func readTraceback(r reading, lines []string) (reading, bool) {
	traced := slices.Contains(lines, "Traceback (most recent call last):")
	for _, line := range slices.Backward(lines) {
		line, marked := strings.CutPrefix(line, "E ")
		if !traced && !marked {
			continue
		}
		line = strings.TrimSpace(line)
		name, _, _ := strings.Cut(line, ":")
		if !strings.Contains(name, " ") && (strings.HasSuffix(name, "Error") || strings.HasSuffix(name, "Exception")) {
			r = r.reduce(line)
			r.kind = Panic
			return r, true
		}
	}
	return r, false
}
