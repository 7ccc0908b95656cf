package signature

import (
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

var (
	ginkgoFailures = when("fail [{file}]: {rest*}", "fail [{file}]:$", "[FAILED] {rest*}")
	ginkgoPlaces   = when("In [*] at: {file}")
	sourcePlaces   = when("{_}.go:{#}$")
	// gomegaErrors introduce an error's dump and its text.
	gomegaErrors = when("Unexpected error:$", "*: Unexpected error:$", "Expected success, but got an error:$")
	gomegaWaits  = when("{Timed out|Failed} after {_}$")
	gomegaValues = when("<*>: {value*}", "<*>:$")
)

const maxValueBytes = 40 // a longer value is data, and no part of a title

// readGinkgo reads a failed spec: where it failed, then a message or Gomega's assertion.
func readGinkgo(r reading, lines []string) (reading, bool) {
	for i, line := range lines {
		if line[0] != 'f' && line[0] != '[' {
			continue
		}
		c, ok := ginkgoFailures.match(fold(line))
		if !ok {
			continue
		}
		r.file = testFile(c.get("file"))
		body := splitLines(logline.Parse(c.get("rest")).Text)
		for _, line := range lines[i+1:] {
			if place, ok := ginkgoPlaces.match(fold(line)); ok {
				r.file = testFile(place.get("file"))
				break
			}
			body = append(body, line)
		}
		return r.readAssertion(body), true
	}
	// Ginkgo's first version gave the spec's place first, and the assertion's last.
	if len(lines) > 1 && sourcePlaces.matches(fold(lines[0])) {
		r.file = testFile(lines[0])
		return r.readAssertion(slices.DeleteFunc(lines, func(line string) bool { return sourcePlaces.matches(fold(line)) })), true
	}
	if len(lines) > 1 && (lines[0] == "Expected" || gomegaErrors.matches(fold(lines[0])) || gomegaWaits.matches(fold(lines[0]))) {
		return r.readAssertion(lines), true
	}
	return r, false
}

// testFile is the last folder and the name of a source file, unless it is the framework's own.
func testFile(position string) string {
	path, _, _ := strings.Cut(position, ".go:")
	if path == position || strings.Contains(path, "onsi/") {
		return ""
	}
	elements := strings.Split(path, "/")
	return Mask(strings.Join(elements[max(0, len(elements)-2):], "/")) + ".go"
}

func (r reading) readAssertion(body []string) reading {
	if len(body) > 1 && gomegaWaits.matches(fold(body[0])) {
		body = body[1:]
	}
	if len(body) == 0 {
		return r.reduce("")
	}
	for i, line := range body[:min(len(body)-1, maxNesting)] {
		isError := line == "Expected" && strings.HasPrefix(body[i+1], "<*") && strings.Contains(lower(body[i+1]), "error")
		if isError || gomegaErrors.matches(fold(line)) {
			switch text := errorText(body[i+1:]); {
			case slices.Index(text, "StdErr>") > 0: // the error quotes a command's output
				return r.readLog(text[1:])
			case len(text) > 0:
				return r.readMessage(text)
			}
		}
	}
	if body[0] != "Expected" {
		return r.readMessage(body)
	}
	r.statement, r.kind = body[0], Known
	r.assert(expectation(body[1:]))
	return r
}

// errorText returns the lines of an error's text, without Gomega's dump of its
// fields. If the dump is all there is, it returns the dump's first string.
func errorText(lines []string) []string {
	var text []string
	var field string
	depth := 0
	for _, line := range lines {
		if depth == 0 && (line == "occurred" || line == "to be nil") {
			break
		}
		switch _, value, quoted := strings.Cut(line, `: "`); {
		case strings.HasSuffix(line, "{"):
			depth++
		case depth > 0 && line[0] == '}':
			depth--
		case depth > 0 || line[0] == '<':
			if quoted && field == "" {
				field, _ = logline.Unquote(value)
			}
		default:
			text = append(text, line)
		}
	}
	if len(text) == 0 {
		return splitLines(field)
	}
	return text
}

// expectation words the lines after "Expected": a value, a matcher, and maybe another value.
func expectation(lines []string) string {
	at := slices.IndexFunc(lines, func(line string) bool {
		return strings.HasPrefix(line, "to ") || strings.HasPrefix(line, "not to ")
	})
	if at < 1 {
		return "an assertion failed"
	}
	words := "expected " + shortValue(lines[0]) + " " + lines[at]
	if at+1 < len(lines) && lines[at+1][0] == '<' {
		words += " " + shortValue(lines[at+1])
	}
	return tidy(Mask(words))
}

func shortValue(line string) string {
	c, _ := gomegaValues.match(fold(line))
	value := c.get("value")
	if masked := tidy(Mask(value)); masked == "" || len(masked) > maxValueBytes || strings.ContainsAny(masked, "[{") {
		return "a value"
	}
	return value
}
