package suspect

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/patch"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
)

const maxCaseBytes = 256 << 20

// CaseLine is one line of a file of cases. It needs nothing outside itself.
type CaseLine struct {
	Culprit string       `json:"culprit"` // the URL of one of the changes; empty if none was to blame
	Tests   []string     `json:"tests"`
	Text    string       `json:"text"`
	Around  string       `json:"around,omitempty"` // what else the run printed near the failure
	Source  string       `json:"source,omitempty"` // IMAGE/BINARY of the test
	Jobs    []string     `json:"jobs"`
	Changes []CaseChange `json:"changes"`
}

// CaseChange is a change in a case's range. With neither Diff nor Digest, its diff is unread.
type CaseChange struct {
	ci.Change
	Diff   string   `json:"diff,omitempty"` // as git prints it
	Digest *ci.Diff `json:"digest,omitempty"`
}

// ReadCases reads a CaseLine from each line that is not blank.
func ReadCases(r io.Reader) (cases []Case, err error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxCaseBytes)
	for n := 1; lines.Scan(); n++ {
		text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(text) == 0 {
			continue
		}
		c, err := parseCase(text)
		if err != nil {
			return nil, ci.Errorf(ci.ErrInvalid, "line %d: %w", n, err)
		}
		cases = append(cases, c)
	}
	switch {
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return nil, ci.Errorf(ci.ErrTooLarge, "a case is longer than %d MB", maxCaseBytes>>20)
	case lines.Err() == nil && len(cases) == 0:
		return nil, ci.Errorf(ci.ErrInvalid, "there are no cases")
	}
	return cases, lines.Err()
}

func parseCase(text []byte) (Case, error) {
	var line CaseLine
	if err := json.Unmarshal(text, &line); err != nil {
		return Case{}, err
	}
	if line.Text == "" && len(line.Tests) == 0 {
		return Case{}, errors.New("the case has neither text nor tests")
	}
	c := Case{Culprit: line.Culprit, Around: line.Around, Diffs: map[string]ci.Diff{}, Evidence: Evidence{
		Signature: signature.Of(strings.Join(line.Tests[:min(len(line.Tests), 1)], ""), line.Text),
		Excerpt:   line.Text, Tests: line.Tests, Jobs: line.Jobs, Source: line.Source,
	}}
	for _, change := range line.Changes {
		if _, known := kindWeights[change.Kind]; !known {
			return c, fmt.Errorf("%s: the kind must be pull-request, rebuilt-image or os-image, not %q", change.URL, change.Kind)
		}
		c.Changes = append(c.Changes, change.Change)
		switch {
		case change.Digest != nil:
			c.Diffs[change.URL] = *change.Digest
		case change.Diff != "":
			digest, err := patch.Parse(change.Diff)
			if err != nil {
				return c, fmt.Errorf("%s: %w", change.URL, err)
			}
			c.Diffs[change.URL] = digest
		}
	}
	if c.Culprit != "" && !slices.ContainsFunc(c.Changes, func(change ci.Change) bool { return change.URL == c.Culprit }) {
		return c, fmt.Errorf("the culprit %s is not among the changes", c.Culprit)
	}
	return c, nil
}
