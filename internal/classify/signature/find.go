package signature

import (
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

// maxListed bounds the items of a list that are compared.
const maxListed = 24

// read finds the statement of a failure among the lines of its text, and reduces it.
func (r reading) read(text string) reading {
	if strings.Contains(text, gap) {
		return r.readCut(text)
	}
	lines := splitLines(text)
	if len(lines) == 0 {
		return r.reduce("")
	}
	for _, block := range [...]func(reading, []string) (reading, bool){readPanic, readGinkgo, readAnsible, readUnitStatus, readTraceback} {
		if found, ok := block(r, lines); ok {
			return found
		}
	}
	if r.isLog(text, lines) {
		return r.readLog(lines)
	}
	return r.readMessage(lines)
}

// splitLines returns the lines that are not blank, each trimmed and bounded.
func splitLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, strings.ToValidUTF8(line[:min(len(line), maxLineBytes)], ""))
		}
	}
	return lines
}

// isLog tells a program's output, whose error comes last, from a message, whose error comes first.
func (r reading) isLog(text string, lines []string) bool {
	if stepTests.matches(r.test) && len(lines) > 1 || strings.Contains(text, "failed to execute wrapped command") {
		return true
	}
	if len(lines) == 1 {
		return false
	}
	first := logline.Parse(lines[0])
	if first.Interval || headerOf(first.Text) != nil {
		return false
	}
	if first.Framed || first.Level != logline.Unstated || logline.Noise(first.Text) {
		return true
	}
	if Troubled(first.Text) {
		return stepFailures.matches(fold(first.Text))
	}
	return slices.ContainsFunc(lines[1:], func(raw string) bool {
		line := logline.Parse(raw)
		return line.Level >= logline.Error && !line.Interval
	})
}

func headerOf(line string) *header {
	s := fold(line)
	for i := range headers {
		if headers[i].when.matches(s) {
			return &headers[i]
		}
	}
	return nil
}

// skipHeaders drops the lines that only introduce others.
func (r *reading) skipHeaders(lines []string) []string {
	for len(lines) > 1 && !strings.Contains(lines[0], gap) {
		h := headerOf(logline.Parse(lines[0]).Text)
		if h == nil {
			break
		}
		if lines = lines[1:]; h.component != "" {
			r.component = h.component
		}
	}
	return lines
}

func (r reading) readMessage(lines []string) reading {
	lines = r.skipHeaders(lines)
	first := logline.Parse(lines[0])
	// A line that ends in a colon goes on, unless the monitor's list of places follows.
	for next := 1; next < min(len(lines), maxNesting+1) && strings.HasSuffix(first.Text, ":"); next++ {
		line := logline.Parse(lines[next])
		if line.Interval || locate(line.Text).atStart || !Troubled(line.Text) && countWords(first.Text) >= minSpecificWords && !strings.HasSuffix(first.Text, " is invalid:") {
			break
		}
		first.Text += " " + line.Text
	}
	best := r.readLine(first)
	if best.sentence == nil || !best.sentence.listed {
		return best
	}
	for _, raw := range lines[1:min(len(lines), maxListed)] {
		item := r
		item.statement = logline.Parse(raw).Text
		if c, ok := best.sentence.match(fold(item.statement)); ok {
			if item.word(best.sentence, c); item.title() < best.title() {
				best = item
			}
		}
	}
	return best
}

func (r reading) readLine(line logline.Line) reading {
	r.process = line.Process
	return r.reduce(line.Text)
}

// readLog reads the gravest line. A Go test goes on after it fails, so among its lines the first counts.
func (r reading) readLog(lines []string) reading {
	c, _ := stepTests.match(r.test)
	r.step = stepName(c)
	var lastOf, none logline.Gravest[logline.Line]
	for _, raw := range lines {
		line := logline.Parse(raw)
		s := fold(line.Text[:min(len(line.Text), maxJudgedBytes)])
		if lastOf != none && logline.EndsScript(s.text) {
			break
		}
		if c, ok := stepFailures.match(s); ok {
			r.step = stepName(c)
		}
		fromTest := strings.Contains(strings.TrimSuffix(raw, line.Text), ".go:") && line.Level == logline.Unstated
		if w := weigh(line, s); w > logline.Plain && (!fromTest || lastOf[w].Text == "") {
			lastOf[w] = line
		}
	}
	if best, weight := lastOf.Pick(); weight > logline.Warned || weight == logline.Warned && r.step == "" {
		return r.readLine(best)
	}
	if r.step != "" {
		r.component, r.kind, r.message = r.step, Summary, "step "+r.step+" failed"
		return r
	}
	if logline.Noise(logline.Parse(lines[0]).Text) && r.test.text != "" {
		return r.reduce("failed")
	}
	return r.readMessage(lines)
}

const maxJudgedBytes = 1000

// weigh gives a line its weight, with the classifier's own words for trouble.
func weigh(line logline.Line, s folded) logline.Weight {
	if line.Level == logline.Info || s.text == "" || logline.Noise(s.text) || stepFailures.matches(s) {
		return logline.Plain
	}
	weight := line.Weight((Troubled(s.text) || isBareAssertion(s.text)) && countWords(s.text) >= 2)
	if weight == logline.Hint && strings.HasPrefix(s.lower, "error") {
		return logline.Stated
	}
	return weight
}

// readCut reads a message whose middle is missing as one statement.
func (r reading) readCut(text string) reading {
	text = strings.Join(r.skipHeaders(splitLines(text)), "\n")
	if c, ok := ginkgoFailures.match(fold(text)); ok {
		r.file, text = testFile(c.get("file")), c.get("rest")
	}
	head, tail, _ := strings.Cut(text, gap)
	if first, _, several := strings.Cut(head, "\n"); several && countWords(first) >= minSpecificWords {
		return r.readLine(logline.Parse(first))
	}
	line := logline.Parse(head + gap)
	line.Text += tail
	return r.readLine(line)
}

// Introduces reports whether a line's message only announces the errors below it.
func Introduces(message string) bool { return headerOf(message) != nil }
