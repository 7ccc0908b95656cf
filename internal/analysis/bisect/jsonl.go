package bisect

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// The limits of a history. Years of one stream's nightlies fit.
const (
	maxPayloads = 10_000
	maxRuns     = 1_000_000 // of one payload
	maxLine     = 16 << 20
)

type historyLine struct {
	ID       json.RawMessage `json:"id"`
	Payloads []struct {
		Tag      string   `json:"tag"`
		Runs     *float64 `json:"runs"`
		Failures *float64 `json:"failures"`
		Changes  *float64 `json:"changes"`
	} `json:"payloads"`
}

type answerLine struct {
	ID       json.RawMessage `json:"id"`
	Episodes []episodeLine   `json:"episodes"`
	RunNext  *string         `json:"run_next"`
}

type episodeLine struct {
	LastGood             *string `json:"last_good"`
	FirstBad             *string `json:"first_bad"`
	Confidence           float64 `json:"confidence"`
	Likeliest            *string `json:"likeliest"`
	LikeliestProbability float64 `json:"likeliest_probability"`
	FixedIn              *string `json:"fixed_in"`
}

// AnswerLines reads one history a line, as JSON in UTF-8, and writes one answer
// a line. A malformed line does not stop it: the error names the first few of them.
func AnswerLines(out io.Writer, in io.Reader) error {
	const named = 20
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLine)
	lines.Split(scanLines)
	answers := json.NewEncoder(out)
	answers.SetEscapeHTML(false)
	var faults []error
	number, malformed := 1, 0
	for ; lines.Scan(); number++ {
		// Files that were joined have a byte order mark in the middle.
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		answer, err := answerTo(line)
		if err != nil {
			if malformed++; malformed <= named {
				faults = append(faults, ci.Errorf(ci.ErrInvalid, "line %d: %w", number, err))
			}
		} else if err := answers.Encode(answer); err != nil {
			return fmt.Errorf("write an answer: %w", err)
		}
	}
	if malformed > named {
		faults = append(faults, ci.Errorf(ci.ErrInvalid, "and %d more malformed lines", malformed-named))
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		faults = append(faults, ci.Errorf(ci.ErrTooLarge, "line %d: longer than %d MB; nothing after it was read", number, maxLine>>20))
	} else if err != nil {
		faults = append(faults, fmt.Errorf("line %d: %w", number, err))
	}
	return errors.Join(faults...)
}

// scanLines also ends a line at a carriage return that stands alone.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func answerTo(line []byte) (answerLine, error) {
	var h historyLine
	if err := json.Unmarshal(line, &h); err != nil {
		return answerLine{}, plainJSONError(err)
	}
	history, err := h.check()
	if err != nil {
		return answerLine{}, err
	}
	tag := func(i int) *string {
		if i == None {
			return nil
		}
		return &h.Payloads[i].Tag
	}
	round := func(p float64) float64 { return math.Round(p*1e4) / 1e4 }
	answer := answerLine{ID: h.ID, Episodes: []episodeLine{}}
	for _, e := range Find(history) {
		answer.Episodes = append(answer.Episodes, episodeLine{
			LastGood: tag(e.LastGood), FirstBad: tag(e.FirstBad), Confidence: round(e.Confidence),
			Likeliest: tag(e.Likeliest), LikeliestProbability: round(e.Onset[e.Likeliest]), FixedIn: tag(e.FixedIn),
		})
		// The latest episode that is still in doubt is the one to settle.
		if rerun, ok := NextRun(history, e); ok {
			answer.RunNext = tag(rerun.Payload)
		}
	}
	return answer, nil
}

func (h historyLine) check() ([]Payload, error) {
	switch {
	case h.ID == nil || string(h.ID) == "null":
		return nil, errors.New(`"id" is missing`)
	case h.Payloads == nil:
		return nil, errors.New(`"payloads" is missing`)
	case len(h.Payloads) > maxPayloads:
		return nil, fmt.Errorf("%d payloads are more than the limit of %d", len(h.Payloads), maxPayloads)
	}
	isCount := func(v *float64) bool { return v != nil && *v >= 0 && *v <= maxRuns && *v == math.Trunc(*v) }
	history := make([]Payload, len(h.Payloads))
	seen := make(map[string]bool, len(h.Payloads))
	for i, p := range h.Payloads {
		fault := ""
		switch {
		case p.Tag == "":
			fault = `"tag" is missing`
		case seen[p.Tag]:
			fault = fmt.Sprintf("the tag %q comes twice", p.Tag)
		case !isCount(p.Runs):
			fault = fmt.Sprintf(`"runs" must be a whole number from 0 to %d`, maxRuns)
		case !isCount(p.Failures) || *p.Failures > *p.Runs:
			fault = fmt.Sprintf(`"failures" must be a whole number from 0 to its %.0f runs`, *p.Runs)
		case p.Changes != nil && !isCount(p.Changes):
			fault = fmt.Sprintf(`"changes" must be a whole number from 0 to %d`, maxRuns)
		}
		if fault != "" {
			return nil, fmt.Errorf("payload %d: %s", i+1, fault)
		}
		seen[p.Tag] = true
		history[i] = Payload{Runs: int(*p.Runs), Failures: int(*p.Failures), Changes: -1}
		if p.Changes != nil {
			history[i].Changes = *p.Changes
		}
	}
	if len(history) > 1 {
		first := ci.TagOf(h.Payloads[0].Tag)
		last := ci.TagOf(h.Payloads[len(history)-1].Tag)
		if first.Stream == last.Stream && first.Order > last.Order {
			return nil, fmt.Errorf("payloads must come oldest first, but %s is newer than %s", first.Name, last.Name)
		}
	}
	return history, nil
}

// plainJSONError leaves Go's types out of a decoding error.
func plainJSONError(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return fmt.Errorf("not JSON: %w", err)
	case wrong.Field == "":
		return fmt.Errorf(`a history is an object with "id" and "payloads", not a JSON %s`, wrong.Value)
	}
	return fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
}
