package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
)

// parseSettings reads the YAML file, whose keys are the names of flags.
func parseSettings(path, text string, known map[string]*kong.Flag) (map[string]string, error) {
	settings := map[string]string{}
	decoder := yaml.NewDecoder(strings.NewReader(textfile.Clean(text)))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return settings, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		root := document.Content[0]
		if root.Kind != yaml.MappingNode && root.ShortTag() != "!!null" {
			return nil, fmt.Errorf(`%s:%d: want lines of the form "key: value"`, path, root.Line)
		}
		for pair := range slices.Chunk(root.Content, 2) {
			key := pair[0]
			name, origin := strings.ToLower(strings.ReplaceAll(key.Value, "_", "-")), fmt.Sprintf("%s:%d: %s", path, key.Line, key.Value)
			flag, ok := known[name]
			if !ok {
				return nil, fmt.Errorf("%s is not a setting; the keys are %s", origin, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
			}
			if _, twice := settings[name]; twice {
				return nil, fmt.Errorf("%s is set twice", origin)
			}
			values, err := valuesOf(pair[1], flag.IsSlice())
			if err != nil {
				return nil, fmt.Errorf("%s %w", origin, err)
			}
			if len(values) == 0 {
				continue
			}
			settings[name] = strings.Join(values, ",")
			if err := checkValue(flag, settings[name]); err != nil {
				return nil, fmt.Errorf("%s: %w", origin, err)
			}
		}
	}
}

// valuesOf returns a value as it was typed, so that 4.20 does not become 4.2.
func valuesOf(node *yaml.Node, list bool) ([]string, error) {
	switch {
	case node.Kind == yaml.AliasNode:
		return valuesOf(node.Alias, list)
	case node.ShortTag() == "!!null":
		return nil, nil
	case node.Kind == yaml.ScalarNode:
		return []string{strings.TrimSpace(node.Value)}, nil
	case node.Kind == yaml.SequenceNode && list:
		if len(node.Content) == 0 {
			return []string{""}, nil // an empty list replaces the default too
		}
		var values []string
		for _, item := range node.Content {
			value, err := valuesOf(item, false)
			if err != nil {
				return nil, err
			}
			values = append(values, value...)
		}
		return values, nil
	case list:
		return nil, errors.New("takes a value or a list of values")
	}
	return nil, errors.New("takes a single value")
}
