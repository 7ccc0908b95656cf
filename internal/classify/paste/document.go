package paste

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

// An author is who wrote a line, as far as its surroundings tell.
type author uint8

const (
	unknown author = iota
	program        // the line is set as code, follows a command, or is an object's condition
	person
)

// authors are kept by the line's text, which stays the same while lines are joined and split around it.
type authors map[string]author

// maxAuthored bounds the lines whose author is noted. A longer text is a log, and needs no such help.
const maxAuthored = 10_000

func (a authors) of(line string) author { return a[strings.TrimSpace(line)] }

func (a authors) note(line string, who author) {
	if len(a) < maxAuthored {
		a[strings.TrimSpace(line)] = who
	}
}

// htmlEscapes are what text keeps of a web page's source or a feed. html.UnescapeString would also change a URL's "&param".
var htmlEscapes = strings.NewReplacer("&quot;", `"`, "&#39;", "'", "&apos;", "'", "&lt;", "<", "&gt;", ">", "&amp;", "&")

// statements rewrites a text so that each statement of a program is one line, or one block, of its own.
func statements(text string, by authors) []string {
	if strings.Contains(text, "&quot;") {
		text = htmlEscapes.Replace(text)
	}
	lines := readConditions(unwrap(joinEntries(strings.Split(strings.TrimSuffix(text, "\n"), "\n")), by), by)
	noteOutput(lines, by)
	var out []string
	for _, line := range splitLines(lines) {
		if isCommand(line) {
			by.note(line, person)
		}
		if row, ok := readRow(line); ok {
			by.note(row, program)
			out = append(out, row)
		} else {
			out = append(out, liftQuotes(line, by)...)
		}
	}
	return out
}

const maxEntryLines = 40

// joinEntries puts back on one line each entry of a JSON log that jq or a log viewer has spread out.
func joinEntries(lines []string) []string {
	out := lines[:0]
	for at := 0; at < len(lines); at++ {
		line := lines[at]
		if line == "{" {
			entry := lines[at:min(len(lines), at+maxEntryLines)]
			entry = entry[:slices.Index(entry, "}")+1]
			var compact bytes.Buffer
			if json.Compact(&compact, []byte(strings.Join(entry, ""))) == nil && logline.Parse(compact.String()).Framed {
				line, at = compact.String(), at+len(entry)-1
			}
		}
		out = append(out, line)
	}
	return out
}

// noteOutput takes the lines after a command for its output, up to a blank line or a sentence.
func noteOutput(lines []string, by authors) {
	answering := false
	for _, line := range lines {
		text := strings.TrimSpace(line)
		switch {
		case isCommand(line):
			answering = true
		case !answering:
		case text == "" || isProse(text) || strings.HasSuffix(text, ".") && !strings.Contains(text, ": "):
			answering = false
		default:
			by.note(line, program)
		}
	}
}

var command = regexp.MustCompile(`^(?:[$%❯] \S|(?:\[\w+@[^\]]+\]|\w+@\S+|sh-[\d.]+) ?[#$%] |(?:# )?(?:sudo )?(?:oc|kubectl) (?:-|[a-z]+(?: |$)))`)

func isCommand(line string) bool {
	line = strings.TrimSpace(line)
	start := line[:min(len(line), 80)]
	return (strings.ContainsAny(start, "$#%❯") || hasPrefix(start, "oc ", "kubectl ", "sudo ")) && command.MatchString(start)
}

// An operatorRow is a row of oc get clusteroperators: name, version, three conditions, age and message.
var operatorRow = regexp.MustCompile(`^\s*([a-z][a-z-]+)\s+(\d\S*\s+)?(True|False|Unknown)\s+(?:True|False|Unknown)\s+(True|False|Unknown)(?:\s+(?:\d\w*|<invalid>))?(?:\s+(.*))?$`)

var (
	// versionRow is the row of oc get clusterversion: version, two conditions, age and status.
	versionRow = regexp.MustCompile(`^\s*version\s+(?:\d\S*\s+)?(?:True|False)\s+(?:True|False)\s+(\d\w*)\s+([A-Z].*)$`)
	// underAnHour is an age at which an update that is only working towards its version is not yet late.
	underAnHour = regexp.MustCompile(`^(?:\d+s|[1-5]?\dm(?:\d+s)?)$`)
)

// eventRow is a warning of oc get events or of oc describe, up to its message.
var eventRow = regexp.MustCompile(`^\s*(?:\S+\s+){0,2}Warning\s+[A-Z]\w+\s+(?:\d\w*(?: \(x\d+ over \w+\))?\s+)?[a-z]\S+\s+(\S.*)$`)

// readRow returns what a row of one of oc's tables states, which is nothing for a heading or a healthy operator.
func readRow(line string) (string, bool) {
	if text := strings.TrimSpace(line); strings.HasPrefix(text, "|") && strings.HasSuffix(text, "|") { // a table in Jira or Markdown
		line = strings.TrimSpace(strings.ReplaceAll(text, "|", " "))
	}
	if hasPrefix(strings.TrimSpace(line), "NAME ", "NAMESPACE ") && line == strings.ToUpper(line) {
		return "", true
	}
	if strings.Contains(line, "Warning ") {
		if m := eventRow.FindStringSubmatch(line); m != nil {
			return m[1], true
		}
	}
	if !logline.Holds(line, "True", "False") {
		return "", false
	}
	if m := versionRow.FindStringSubmatch(line); m != nil {
		age, status := m[1], m[2]
		if onItsWay := underAnHour.MatchString(age) && strings.HasPrefix(status, "Working towards ") && !strings.Contains(status, " minutes"); onItsWay {
			return "", true
		}
		return status, true
	}
	m := operatorRow.FindStringSubmatch(line)
	if m == nil {
		return "", false
	}
	name, available, degraded, message := m[1], m[3] != "False", m[4] == "True", m[5]
	state := "degraded"
	if !available {
		state = "not available"
	}
	switch {
	case available && !degraded:
		return "", true
	case message == "":
		return "Cluster operator " + name + " is " + state, true
	default:
		return "clusteroperator/" + name + " is " + state + " because " + message, true
	}
}
