package prow

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// maxPrefixes bounds the listings that one pattern costs. Past it, prefixes get shorter.
const maxPrefixes = 32

// JobPattern selects jobs by their whole name.
type JobPattern struct {
	whole    *regexp.Regexp
	prefixes []string // every match starts with one of them
}

// CompileJobs reads a regular expression that must match a job's whole name.
func CompileJobs(expression string) (*JobPattern, error) {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, ci.Errorf(ci.ErrInvalid, "bad job pattern: %w", err)
	}
	whole, err := regexp.Compile("^(?:" + tree.String() + ")$")
	if err != nil {
		return nil, ci.Errorf(ci.ErrInvalid, "bad job pattern: %w", err)
	}
	starts, _ := literalStarts(tree)
	slices.Sort(starts)
	var prefixes []string
	for _, start := range starts {
		if len(prefixes) == 0 || !strings.HasPrefix(start, prefixes[len(prefixes)-1]) {
			prefixes = append(prefixes, start)
		}
	}
	return &JobPattern{whole: whole, prefixes: prefixes}, nil
}

// Matches reports whether the pattern selects a job.
func (p *JobPattern) Matches(job string) bool { return p.whole.MatchString(job) }

// literalStarts returns strings with one of which every match of re starts, and
// whether they are its whole matches, so that what follows re may extend them.
func literalStarts(re *syntax.Regexp) (starts []string, whole bool) {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginText, syntax.OpBeginLine, syntax.OpEndText, syntax.OpEndLine:
		return []string{""}, true
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase == 0 {
			return []string{string(re.Rune)}, true
		}
	case syntax.OpCapture:
		return literalStarts(re.Sub[0])
	case syntax.OpQuest:
		starts, whole = literalStarts(re.Sub[0])
		return append(starts, ""), whole
	case syntax.OpCharClass:
		return classStarts(re.Rune)
	case syntax.OpAlternate:
		return alternativeStarts(re.Sub)
	case syntax.OpConcat:
		return sequenceStarts(re.Sub)
	}
	return []string{""}, false
}

// classStarts expands a small class, which is what the parser makes of (1|2).
func classStarts(ranges []rune) (starts []string, whole bool) {
	for bounds := range slices.Chunk(ranges, 2) {
		for r := bounds[0]; r <= bounds[1]; r++ {
			if starts = append(starts, string(r)); len(starts) > 4 {
				return []string{""}, false
			}
		}
	}
	return starts, true
}

func alternativeStarts(alternatives []*syntax.Regexp) (starts []string, whole bool) {
	whole = true
	for _, alternative := range alternatives {
		more, ok := literalStarts(alternative)
		starts, whole = append(starts, more...), whole && ok
	}
	if len(starts) > maxPrefixes {
		return []string{""}, false
	}
	return starts, whole
}

func sequenceStarts(parts []*syntax.Regexp) (starts []string, whole bool) {
	starts = []string{""}
	for _, part := range parts {
		tails, whole := literalStarts(part)
		if len(starts)*len(tails) > maxPrefixes {
			return starts, false
		}
		var longer []string
		for _, start := range starts {
			for _, tail := range tails {
				longer = append(longer, start+tail)
			}
		}
		if starts = longer; !whole {
			return starts, false
		}
	}
	return starts, true
}
