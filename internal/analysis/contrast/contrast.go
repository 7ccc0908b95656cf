// Package contrast finds the lines that the runs of a signature hold and passing
// runs lack. It is pure: stored logs in, lines out.
package contrast

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/artifact/cluster"
	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
)

const (
	maxLines = 8 // from each source
	// A line is offered if at least half of the failed runs hold it, and at most a tenth of the passing.
	minFailedShare  = 0.5
	maxPassingShare = 0.1
)

// Run is what is stored of one run's logs.
type Run struct {
	ci.Location
	Logs []ci.Log
	Gaps []ci.Gap
}

// Source is a kind of text that is compared only with text of the same kind.
type Source string

// The sources. The build log and the step logs are one, because ci-operator
// copies a step's output into the build log only if the step failed.
const (
	Journals Source = "journal"
	Logs     Source = "log"
)

// Comparison is the contrast in one source.
type Comparison struct {
	Source Source
	// Failed and Passing count the runs that have the source. The others say nothing about a line.
	Failed, Passing int
	Missing         []Absence // the failed runs that lack it
	Lines           []Line    // the most telling first
}

// Absence is a run without a source, and why.
type Absence struct {
	Run  ci.RunKey
	Kind ci.GapKind
}

// Line is a line as the first run that holds it wrote it, and how many runs hold a line with the same key.
type Line struct {
	Text            string
	Run             ci.Location
	Artifact        string
	Failed, Passing int

	weight logline.Weight
}

// Compare returns a comparison for each source, journals first. It offers no
// line from a source that no passing run has, since all its lines would seem telling.
func Compare(failed, passing []Run) []Comparison {
	return []Comparison{compare(Journals, failed, passing), compare(Logs, failed, passing)}
}

func compare(source Source, failed, passing []Run) Comparison {
	c := Comparison{Source: source}
	keys := keyCache{}
	found := map[uint64]*Line{}
	var lines []*Line
	for _, run := range failed {
		if !source.in(run) {
			c.Missing = append(c.Missing, Absence{run.RunKey, source.whyNotIn(run)})
			continue
		}
		c.Failed++
		source.visit(run, keys, func(key uint64, line Line) {
			if found[key] == nil {
				found[key] = &line
				lines = append(lines, &line)
			}
			found[key].Failed++
		})
	}
	for _, run := range passing {
		if !source.in(run) {
			continue
		}
		c.Passing++
		source.visit(run, keys, func(key uint64, _ Line) {
			if line := found[key]; line != nil {
				line.Passing++
			}
		})
	}
	for _, line := range lines {
		if c.distinguishes(*line) {
			c.Lines = append(c.Lines, *line)
		}
	}
	slices.SortStableFunc(c.Lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(b.Failed*c.Passing-b.Passing*c.Failed, a.Failed*c.Passing-a.Passing*c.Failed), cmp.Compare(b.weight, a.weight))
	})
	c.Lines = c.Lines[:min(len(c.Lines), maxLines)]
	return c
}

func (c Comparison) distinguishes(line Line) bool {
	return c.Passing > 0 && line.Failed >= min(2, c.Failed) &&
		float64(line.Failed) >= minFailedShare*float64(c.Failed) && float64(line.Passing) <= maxPassingShare*float64(c.Passing)
}

// holds leaves out pods' logs: no passing run's are read, so every line of theirs would stand out.
func (s Source) holds(log ci.Log) bool {
	return log.Kind != ci.PodLog && (log.Kind == ci.Journal) == (s == Journals)
}

func (s Source) in(run Run) bool { return slices.ContainsFunc(run.Logs, s.holds) }

func (s Source) whyNotIn(run Run) ci.GapKind {
	name := map[Source]string{Journals: "journal", Logs: "build-log.txt"}[s]
	for _, gap := range run.Gaps {
		if strings.Contains(gap.Artifact, name) {
			return gap.Kind
		}
	}
	return ci.NotGathered
}

// visit calls found once for each distinct line of a run that names some trouble.
// Only those are stored from the whole length of a log, so only their absence means anything.
func (s Source) visit(run Run, keys keyCache, found func(key uint64, line Line)) {
	seen := map[uint64]bool{}
	for _, log := range run.Logs {
		if !s.holds(log) {
			continue
		}
		for line := range strings.SplitSeq(log.Text, "\n") {
			text, _ := buildlog.Message(line)
			if s == Journals {
				_, _, text = cluster.Entry(line)
			}
			weight := logline.Weigh(text)
			if weight < logline.Warned {
				continue
			}
			if key := keys.of(text); !seen[key] {
				seen[key] = true
				found(key, Line{Text: line, Run: run.Location, Artifact: log.Artifact, weight: max(weight, logline.Hint)})
			}
		}
	}
}

// keyCache maps a line's shape to what the line is compared by. A log keeps one
// line of each shape, so no key may tell two lines of one shape apart.
type keyCache map[uint64]uint64

func (c keyCache) of(text string) uint64 {
	shape := buildlog.Shape(text)
	key, ok := c[shape]
	if !ok {
		key = buildlog.Shape(signature.Mask(text))
		c[shape] = key
	}
	return key
}
