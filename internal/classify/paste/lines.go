package paste

import (
	"regexp"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

// lineStart finds where a program's line begins within another line. Trackers and
// chat run pasted output together, and people write "we see: " in front of it.
var lineStart = regexp.MustCompile(`\s(` + strings.Join([]string{
	`[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d(?:\.\d+)? \S+ [\w.@-]+(?:\[\d+\])?: `, // the journal
	`(?:fatal|failed): \[[^\]]+\]`, `(?:TASK|RUNNING HANDLER) \[`,               // Ansible
	`fail \[\S+\.go:\d+\]: `, `time="[^"]+" level=`,
	`clusteroperator/\S+ is `,
	`[a-z][a-z-]+ +\d+\.\d+\.\S+ +(?:True|False) +(?:True|False) `, // oc get clusteroperators
	`[●×] \S+\.service`, `Active: `, `Failed Units: `,
	`error: [a-z]`,
	`\[\w+@[\w.-]+ \S+\][#$] `, `<-*snip-*>`, // a prompt, or a person's mark, ends a line
	`Version-Release number|(?:Description of problem|How reproducible|Steps to Reproduce|(?:Actual|Expected) results|Additional info):`,
}, "|") + `)`)

// lineStartMarks spare most lines the regular expression.
var lineStartMarks = []string{
	": [", "TASK [", "HANDLER [", "fail [", " level=", "clusteroperator/", " True ", " False ", ".service", "Active: ", "Failed Units",
	") error: ", ". error: ", "]# ", "]$ ", "snip", "Version-Release", "problem:", "eproduc", " results:", " info:",
}

// splitLines takes apart the lines that were run together.
func splitLines(joined []string) []string {
	var lines []string
	for _, line := range joined {
		if !mayBeJoined(line) {
			lines = append(lines, line)
			continue
		}
		from := 0
		for _, m := range lineStart.FindAllStringSubmatchIndex(line, -1) {
			before := strings.TrimSpace(line[from:m[2]])
			// In a chain such as "rpc error: code", the word goes on with the line.
			if before != "" && (!strings.HasPrefix(line[m[2]:], "error: ") || strings.HasSuffix(before, ")") || strings.HasSuffix(before, ".")) {
				lines, from = append(lines, line[from:m[0]]), m[2]
			}
		}
		lines = append(lines, line[from:])
	}
	return lines
}

// mayBeJoined rules out the lines of programs that quote others' lines.
func mayBeJoined(line string) bool {
	parsed := logline.Parse(line)
	if parsed.Framed && (parsed.Process == "" || !strings.Contains(parsed.Text, " "+parsed.Host+" ")) || isLocated(parsed.Text) ||
		strings.HasPrefix(line, "condition/") {
		return false
	}
	return hasClock(line) || logline.Holds(line, lineStartMarks...)
}

func hasClock(line string) bool {
	for i := 1; i+3 < len(line); i++ {
		if line[i] == ':' && line[i+3] == ':' && logline.TimeLen(line[i-1:]) > 0 {
			return true
		}
	}
	return false
}

// isLocated reports whether a line begins as the monitor's findings do. oc's "node/a cordoned" is not one.
func isLocated(text string) bool {
	return hasPrefix(text, "namespace/", "ns/", "node/") && strings.Count(text, " ") > 1 && !strings.HasSuffix(text, "cordoned")
}
