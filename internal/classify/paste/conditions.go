package paste

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/flaketrail/flaketrail/internal/artifact/cluster"
	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

// This file reads objects' conditions as oc prints them. People paste a part of an
// object between their own sentences, so it goes by lines, and parses only single values.
var (
	conditionFields = regexp.MustCompile(`(?i)^\s*(- )?"?(type|status|reason|message|severity|observed ?generation|last ?\w+ ?time)"?:(?:\s+(.*))?$`)
	// conditionHeading is how oc adm upgrade begins a condition.
	conditionHeading = regexp.MustCompile(`^\s*([A-Z]\w+)=(True|False|Unknown):?$`)
	// conditionRow is a row of oc describe node: type, status, times, reason and message.
	conditionRow = regexp.MustCompile(`^\s+([A-Z]\w+) {2,}(True|False|Unknown) {2,}(?:\w{3}, \d\d \w{3} \d{4} \S+ \S+\s+)*([A-Z]\w+)(?:\s+(.*))?$`)
	// knownRisk comes before the reason why oc adm upgrade does not recommend an update that it lists.
	knownRisk = regexp.MustCompile(`^\s*(?:Recommended: (?:False|Unknown)|Image: \S+)$`)
	// flatObject is a JSON object that holds no other.
	flatObject = regexp.MustCompile(`\{\s*"(?:[^"\\]|\\.)*"(?:[^{}"]|"(?:[^"\\]|\\.)*")*\}`)

	objectKind = regexp.MustCompile(`^\s{0,8}(?:- )?"?[Kk]ind"?:\s+"?(\w+)`)
	objectName = regexp.MustCompile(`^\s{0,12}"?[Nn]ame"?:\s+"?([\w.-]+)`)
	// askedOperator is a command that prints one operator.
	askedOperator = regexp.MustCompile(`(?:get|describe) (?:co|clusteroperators?)[ /]([a-z][a-z-]+)`)
)

const maxMessageLines = 40

// conditionField returns the dash, the name and the value of a line that is a condition's field.
func conditionField(line string) []string {
	colon := strings.IndexByte(line, ':')
	if colon < 0 || colon-indent(line) > len(`- "Last Transition Time"`) {
		return nil
	}
	if !logline.Holds(line[:colon], "ype", "tatus", "eason", "essage", "everity", "eneration", "Time") {
		return nil
	}
	return conditionFields.FindStringSubmatch(line)
}

// readConditions replaces each failed condition with one line, and removes the others.
func readConditions(lines []string, by authors) []string {
	out := make([]string, 0, len(lines))
	var about subject
	for at := 0; at < len(lines); {
		conditions, n := conditionsInLine(lines[at]), 1
		if len(conditions) == 0 {
			var c cluster.Condition
			c, n = readCondition(lines[at:])
			conditions = []cluster.Condition{c}
		}
		if n == 0 {
			if field := conditionField(lines[at]); field != nil && strings.EqualFold(field[2], "message") {
				by.note(lines[at], program)
			}
			about.note(lines[at])
			out = append(out, lines[at])
			at++
			continue
		}
		at += n
		for _, c := range conditions {
			if c.Failed() {
				c.Reason = cmp.Or(c.Reason, c.Type) // without a message, it is all that names the fault
				text := c.Text(about.operator())
				by.note(text, program)
				out = append(out, text)
			}
		}
	}
	return out
}

// conditionsInLine reads the conditions in a line of JSON, as jsonpath and jq -c print them.
func conditionsInLine(line string) []cluster.Condition {
	if !hasPrefix(strings.TrimSpace(line), `{"`, `[{"`) || !strings.Contains(line, `"status":`) || logline.Parse(line).Framed {
		return nil
	}
	var conditions []cluster.Condition
	for _, object := range flatObject.FindAllString(line, -1) {
		var c cluster.Condition
		if json.Unmarshal([]byte(object), &c) == nil && isWhole(c) {
			c.Message = oneLine(c.Message)
			conditions = append(conditions, c)
		}
	}
	return conditions
}

func isWhole(c cluster.Condition) bool {
	return c.Type != "" && (c.Status == "True" || c.Status == "False" || c.Status == "Unknown")
}

// oneLine writes a line end as the monitor does.
func oneLine(message string) string {
	return strings.ReplaceAll(strings.TrimSpace(message), "\n", `\n`)
}

// readCondition reads the condition that the lines begin with, and counts its lines.
func readCondition(lines []string) (c cluster.Condition, n int) {
	if logline.Holds(lines[0], "True", "False", "Unknown") {
		if m := conditionRow.FindStringSubmatch(lines[0]); m != nil {
			return cluster.Condition{Type: m[1], Status: m[2], Reason: m[3], Message: m[4]}, 1
		}
		if m := conditionHeading.FindStringSubmatch(lines[0]); m != nil {
			if c.Type, c.Status, n = m[1], m[2], 1; len(lines) > 2 && lines[1] == "" && conditionField(lines[2]) != nil {
				n = 2
			}
		}
	}
	if len(lines) > 1 && strings.HasPrefix(strings.TrimSpace(lines[1]), "Reason: ") && knownRisk.MatchString(lines[0]) {
		c.Type, c.Status, n = "Recommended", "False", 1
	}
	if n == 0 && conditionField(lines[0]) == nil {
		return c, 0
	}
	fields := map[string]*string{"type": &c.Type, "status": &c.Status, "reason": &c.Reason, "message": &c.Message}
	seen := map[string]bool{}
	for n < len(lines) {
		field := conditionField(lines[n])
		if field == nil {
			break
		}
		name := strings.ToLower(field[2])
		// oc describe sorts the fields, and marks no item: one ends with its type.
		described := c.Type != "" && seen["status"] && n > 0 && strings.HasPrefix(strings.TrimSpace(lines[n-1]), "Type:")
		opensObject := name == "status" && field[3] == "" || field[3] == "{"
		if n > 0 && field[1] != "" || seen[name] || described || opensObject {
			break
		}
		seen[name] = true
		more := 0
		if name == "message" {
			more = messageLen(lines[n:])
		}
		if into := fields[name]; into != nil {
			*into = fieldValue(field, lines[n+1:n+1+more])
		}
		n += 1 + more
	}
	if !isWhole(c) {
		return c, 0
	}
	return c, n
}

// messageLen counts the lines that continue a message: all up to the condition's
// next field, or else those that are indented further.
func messageLen(lines []string) int {
	depth := len(lines[0]) - len(strings.TrimLeft(lines[0], " \t-"))
	following := lines[1:min(len(lines), maxMessageLines)]
	deeper := while(following, func(line string) bool { return indent(line) > depth && conditionField(line) == nil })
	for i := deeper; i < len(following) && following[i] != ""; i++ {
		if field := conditionField(following[i]); field != nil && field[1] == "" && indent(following[i]) == depth {
			return i
		} else if field != nil || strings.HasPrefix(strings.TrimSpace(following[i]), "}") {
			break
		}
	}
	return deeper
}

// fieldValue decodes a field's value to one line.
func fieldValue(field, more []string) string {
	raw := field[3]
	for _, line := range more {
		raw += "\n " + strings.TrimSpace(line)
	}
	value := strings.ReplaceAll(raw, "\n ", "\n")
	if described := field[2][0] < 'a'; !described {
		// A value that was cut short or edited is no longer YAML, and stays as it is.
		if yaml.Unmarshal([]byte(strings.TrimSuffix(raw, ",")), &value) != nil {
			value = strings.Trim(strings.ReplaceAll(raw, "\n", ""), `"',`)
		}
	}
	return oneLine(value)
}

// subject is the object whose conditions are being read.
type subject struct {
	kind, name string
	named      bool // its name is settled: later names are those of related objects
}

func (s *subject) note(line string) {
	switch start := line[:min(len(line), 32)]; {
	case isCommand(line) || strings.Contains(line, "`oc "):
		*s = subject{}
		if m := askedOperator.FindStringSubmatch(line); m != nil {
			*s = subject{kind: "ClusterOperator", name: m[1], named: true}
		}
	case logline.Holds(start, "^Name:", "^apiVersion:", "^- apiVersion:"):
		*s = subject{}
		fallthrough
	case logline.Holds(start, "ame:", `ame":`):
		if m := objectName.FindStringSubmatch(line); m != nil && !s.named {
			s.name, s.named = m[1], true
		}
	case logline.Holds(start, "ind:", `ind":`):
		if m := objectKind.FindStringSubmatch(line); m != nil && s.kind == "" {
			s.kind = m[1]
		}
	}
}

func (s *subject) operator() string {
	if s.kind == "ClusterOperator" {
		return s.name
	}
	return ""
}
