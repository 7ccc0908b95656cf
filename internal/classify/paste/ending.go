package paste

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
)

// An Ending is the end of ci-operator's log, by which its run can be recognised among the stored ones.
type Ending struct {
	At    time.Time // of its last line; zero if the paste is no such log
	Stamp string    // that time, as the log writes it
	lines []string
}

const (
	endingBytes     = 6 << 10 // less than is stored of a log's end
	endingLineBytes = 300     // and of a line
	minEndingLines  = 3
)

var ciOperatorStamp = regexp.MustCompile(`(?m)^(?:INFO|WARN|ERRO)\[(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)\].*$`)

func findEnding(text string) Ending {
	text = text[max(0, len(text)-4*endingBytes):]
	stamps := ciOperatorStamp.FindAllStringSubmatchIndex(text, -1)
	if len(stamps) == 0 {
		return Ending{}
	}
	last := stamps[len(stamps)-1]
	e := Ending{Stamp: text[last[2]:last[3]]}
	lines := strings.Split(redact.Text(text[:last[1]]), "\n")
	size := 0
	for _, line := range slices.Backward(lines) {
		if size += len(line); size > endingBytes && len(e.lines) >= minEndingLines {
			break
		}
		if line = strings.TrimSpace(line); line != "" {
			e.lines = append(e.lines, line[:min(len(line), endingLineBytes)])
		}
	}
	if len(e.lines) >= minEndingLines {
		e.At, _ = time.Parse(time.RFC3339, e.Stamp) // an impossible time leaves it zero
	}
	return e
}

// Among returns the index of the stored log that has this ending, or -1 if none or several
// do. A fifth of the lines may differ, since a person may have put a sentence before them.
func (e Ending) Among(logs []string) int {
	best, most, tied := -1, 0, false
	for i, log := range logs {
		log = textfile.Normalise(log)
		held := 0
		for _, line := range e.lines {
			if strings.Contains(log, line) {
				held++
			}
		}
		if held > most {
			best, most, tied = i, held, false
		} else if held == most {
			tied = true
		}
	}
	if tied || 5*most < 4*len(e.lines) {
		return -1
	}
	return best
}
