package rule

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// MaxFile is the size in bytes of the largest file of rules that is read.
const MaxFile = 4 << 20

// Export returns rules as a YAML file that Import reads back.
func Export(rules []Rule) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	file := struct {
		Rules []Rule `yaml:"rules"`
	}{rules}
	if err := errors.Join(encoder.Encode(file), encoder.Close()); err != nil {
		return nil, fmt.Errorf("write rules as YAML: %w", err)
	}
	return out.Bytes(), nil
}

// Import reads and checks a YAML file of rules: a list, alone or under the key
// "rules", in one document or several. An error names the line at fault.
func Import(r io.Reader) ([]Rule, error) {
	text, err := textfile.Read(r, MaxFile)
	if err != nil {
		return nil, err
	}
	entries, err := readEntries(unpasted(text))
	if err != nil {
		return nil, err
	}
	if len(entries) > MaxRules {
		return nil, ci.Errorf(ci.ErrTooLarge, "the file has %d rules, and the limit is %d", len(entries), MaxRules)
	}
	rules := make([]Rule, 0, len(entries))
	for _, entry := range entries {
		r, err := readRule(entry)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(rules, r.SameConditions); i >= 0 {
			return nil, errorAt(entry, "this rule has the same text, test and job as the one on line %d", entries[i].Line)
		}
		rules = append(rules, r)
	}
	return rules, nil
}

var (
	codeFence = regexp.MustCompile("(?m)^```\\w* *$")
	keyPrefix = regexp.MustCompile(`(?m)^[ \x{a0}-]*(\w+:[ \x{a0}]*)?`)
)

// unpasted undoes what a trip through a chat or a web page does to YAML, and keeps the lines' numbers.
func unpasted(text string) string {
	return keyPrefix.ReplaceAllStringFunc(codeFence.ReplaceAllString(text, ""), func(prefix string) string {
		return strings.ReplaceAll(prefix, "\u00a0", " ")
	})
}

func readEntries(text string) ([]*yaml.Node, error) {
	var entries []*yaml.Node
	empty := true
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && empty:
			return nil, ci.Errorf(ci.ErrInvalid, `the file is empty; it should hold a list under "rules:"`)
		case errors.Is(err, io.EOF):
			return entries, nil
		case err != nil:
			return nil, syntaxError(err)
		}
		list := document.Content[0]
		if list.Tag == "!!null" {
			continue
		}
		empty = false
		if list.Kind == yaml.MappingNode && len(list.Content) > 0 {
			for i := 0; i < len(list.Content); i += 2 {
				if key := list.Content[i]; i > 0 || key.Value != "rules" {
					return nil, errorAt(key, `unexpected key %q; the file should hold one list under "rules:"`, key.Value)
				}
			}
			list = list.Content[1]
		}
		if list.Kind != yaml.SequenceNode && list.Tag != "!!null" {
			return nil, errorAt(list, `expected a list of rules, each starting with "- title:"`)
		}
		entries = append(entries, list.Content...)
	}
}

func syntaxError(err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if !strings.HasPrefix(message, "line ") && !strings.Contains(message, "anchor") && !strings.Contains(message, "control characters") {
		message = "line 1: " + message // the parser leaves out the first line's number
	}
	hint := "put a pattern in 'single quotes' if it holds a backslash or \": \", or starts with punctuation"
	if strings.Contains(message, "cannot start any token") || strings.Contains(message, "tab character") {
		hint = "indent with spaces, not tabs, and " + hint
	}
	return ci.Errorf(ci.ErrInvalid, "%s; %s", message, hint)
}

func readRule(entry *yaml.Node) (Rule, error) {
	if entry.Kind != yaml.MappingNode {
		return Rule{}, errorAt(entry, `expected a rule with keys such as "title:" and "text:"`)
	}
	var r Rule
	texts := map[string]*string{"title": &r.Title, "component": &r.Component, "text": &r.Text, "test": &r.Test, "job": &r.Job, "exclude_job": &r.ExcludeJob, "note": &r.Note}
	switches := map[string]*bool{"logs": &r.Logs, "leads": &r.Leads}
	places := map[string]*yaml.Node{}
	for pair := range slices.Chunk(entry.Content, 2) {
		key, value := pair[0], pair[1]
		if value.Kind == yaml.AliasNode {
			value = value.Alias
		}
		switch name := key.Value; {
		case places[name] != nil:
			return Rule{}, errorAt(key, "%s is given twice; does a new rule lack its \"- \"?", name)
		case texts[name] != nil:
			if value.Kind != yaml.ScalarNode || !strings.HasPrefix(value.Tag, "!!") || value.Anchor != "" && value.Value == "" {
				return Rule{}, errorAt(key, "%s: expected text; put it in 'single quotes' if it starts with punctuation", name)
			}
			if value.Tag != "!!null" {
				*texts[name] = value.Value
			}
		case switches[name] != nil:
			if value.Decode(switches[name]) != nil {
				return Rule{}, errorAt(key, "%s: expected true or false, without quotes", name)
			}
		default:
			return Rule{}, errorAt(key, "unknown key %q; a rule has title, component, text, test, job, exclude_job, logs, leads and note", name)
		}
		places[key.Value] = key
	}
	compiled, err := Compile(r)
	if err != nil {
		if field, ok := errors.AsType[*FieldError](err); ok && places[field.Field] != nil {
			entry = places[field.Field]
		}
		return Rule{}, errorAt(entry, "%w", err)
	}
	return compiled.Rule, nil
}

func errorAt(node *yaml.Node, format string, args ...any) error {
	return ci.Errorf(ci.ErrInvalid, "line %d: %w", node.Line, fmt.Errorf(format, args...))
}
