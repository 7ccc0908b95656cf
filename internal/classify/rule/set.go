package rule

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/coregx/ahocorasick"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/literal"
)

const (
	// blockSize is how much text is folded and filtered at a time, so that it stays in the processor's cache.
	blockSize = 32 << 10
	// maxTrigger bounds the automaton; a longer string would rule out little more.
	maxTrigger = 32
	// contextLines is how many lines on each side of a match in a log are kept as its excerpt.
	contextLines = 2
)

// Set is rules in order; of several that match a failure, the last wins. It is
// safe for concurrent use.
type Set struct {
	rules      []*Compiled
	automaton  *ahocorasick.Automaton // of the strings that text patterns require; nil if there are none
	triggers   [][]int                // for each of those strings, the rules that need it
	unfiltered []int                  // rules whose text pattern is tried on every line
}

// NewSet builds the prefilter for rules.
func NewSet(rules []*Compiled) (*Set, error) {
	s := &Set{rules: rules}
	builder := ahocorasick.NewBuilder()
	known := map[string]int{}
	for i, r := range rules {
		if !selective(r.text) {
			if r.text != nil {
				s.unfiltered = append(s.unfiltered, i)
			}
			continue
		}
		for _, required := range r.text.Selective()[0] {
			required = required[:min(len(required), maxTrigger)]
			if _, ok := known[required]; !ok {
				known[required] = len(s.triggers)
				s.triggers = append(s.triggers, nil)
				builder.AddPattern([]byte(required))
			}
			s.triggers[known[required]] = append(s.triggers[known[required]], i)
		}
	}
	if len(known) > 0 {
		var err error
		if s.automaton, err = builder.Build(); err != nil {
			return nil, fmt.Errorf("build the prefilter of %d rules: %w", len(rules), err)
		}
	}
	return s, nil
}

// ReadsLogs reports whether any rule looks in logs.
func (s *Set) ReadsLogs() bool {
	return slices.ContainsFunc(s.rules, func(r *Compiled) bool { return r.Logs })
}

// hits yields a rule's index and the offset of a line of text that its text
// pattern matches, once for each such pair. One rule's lines come in order.
func (s *Set) hits(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		if s.automaton == nil && len(s.unfiltered) == 0 {
			return
		}
		text = strings.TrimSuffix(text, "\n")
		tried := make([]int, len(s.rules)) // one more than the offset of the last line tried
		try := func(rule, offset int, line string) bool {
			if tried[rule] == offset+1 {
				return true
			}
			tried[rule] = offset + 1
			return !s.rules[rule].text.MatchLine(line) || yield(rule, offset)
		}
		var folded []byte
		for start := 0; start <= len(text); {
			block := text[start:lineEnd(text, min(start+blockSize, len(text)))]
			folded = literal.AppendFold(folded[:0], block)
			if !s.tryBlock(block, folded, start, try) {
				return
			}
			start += len(block) + 1
		}
	}
}

// tryBlock tries on each line of a block the rules that the prefilter leaves, until try returns false.
func (s *Set) tryBlock(block string, folded []byte, base int, try func(rule, offset int, line string) bool) bool {
	var found []ahocorasick.Match
	if s.automaton != nil {
		found = s.automaton.FindAllOverlapping(folded)
	}
	// Folding may shorten a line, so the two texts are walked side by side.
	for offset, foldedEnd := 0, -1; offset <= len(block) && len(found)+len(s.unfiltered) > 0; {
		line := block[offset:lineEnd(block, offset)]
		if len(folded) == len(block) {
			foldedEnd = offset + len(line)
		} else {
			foldedEnd += 1 + len(literal.Fold(line))
		}
		for ; len(found) > 0 && found[0].End <= foldedEnd; found = found[1:] {
			for _, rule := range s.triggers[found[0].PatternID] {
				if !try(rule, base+offset, line) {
					return false
				}
			}
		}
		for _, rule := range s.unfiltered {
			if !try(rule, base+offset, line) {
				return false
			}
		}
		offset += len(line) + 1
	}
	return true
}

func lineEnd(text string, from int) int {
	if i := strings.IndexByte(text[from:], '\n'); i >= 0 {
		return from + i
	}
	return len(text)
}

// Match returns the rule that takes a failure in a run of job, or nil.
func (s *Set) Match(job string, f ci.Failure) *Compiled {
	applies := func(i int) bool { return s.rules[i].coversTest(f.Test.Name) && s.rules[i].Covers(job) }
	winner := -1
	for i := range s.hits(f.Excerpt) {
		if i > winner && applies(i) {
			winner = i
		}
	}
	for i, r := range slices.Backward(s.rules) {
		if i == winner || r.text == nil && applies(i) {
			return r
		}
	}
	return nil
}

// Run is what rules see of a run.
type Run struct {
	Job      string
	Outcome  ci.Outcome
	Phase    ci.Phase
	Failures []ci.Failure // as the classifier left them
	Logs     []ci.Log
}

// Result is what rules make of a run.
type Result struct {
	// Signatures has the signature of each of the run's failures.
	Signatures []ci.Signature
	// Leading and Trailing are the causes found in logs, which go before and after the run's failures.
	Leading, Trailing []ci.Failure
}

// Apply applies the rules to a run. Only a run that failed has causes to find in its logs.
func (s *Set) Apply(run Run) Result {
	var result Result
	present := map[string]bool{}
	leader := ""
	for _, f := range run.Failures {
		if r := s.Match(run.Job, f); r != nil {
			f.Signature = r.Signature()
		}
		result.Signatures = append(result.Signatures, f.Signature)
		present[f.Signature.ID] = true
		if leader == "" && f.Role == ci.Cause {
			leader = f.Signature.ID
		}
	}
	if run.Outcome != ci.Failed && run.Outcome != ci.Errored || !s.ReadsLogs() {
		return result
	}
	found, added := s.findInLogs(run), map[string]bool{}
	for i, r := range slices.Backward(s.rules) {
		f, ok := found[i]
		switch id := f.Signature.ID; {
		case !ok || added[id]:
		case r.Leads && (id != leader || len(result.Leading) > 0):
			result.Leading, added[id] = append(result.Leading, f), true
		case !present[id]:
			result.Trailing, added[id] = append(result.Trailing, f), true
		}
	}
	return result
}

// findInLogs returns each rule's first match in a run's logs, by the rule's index.
func (s *Set) findInLogs(run Run) map[int]ci.Failure {
	found := map[int]ci.Failure{}
	for _, log := range run.Logs {
		for i, offset := range s.hits(log.Text) {
			if _, done := found[i]; !done && s.rules[i].Logs && s.rules[i].Covers(run.Job) {
				found[i] = ci.Failure{
					Signature: s.rules[i].Signature(), Role: ci.Cause, Phase: cmp.Or(run.Phase, ci.PhaseInfrastructure),
					Artifact: log.Artifact, Excerpt: around(log.Text, offset),
				}
			}
		}
	}
	return found
}

func around(text string, offset int) string {
	start, end := offset, lineEnd(text, offset)
	for range contextLines {
		start = strings.LastIndexByte(text[:max(start-1, 0)], '\n') + 1
		end = lineEnd(text, min(end+1, len(text)))
	}
	return strings.TrimSuffix(text[start:end], "\n")
}
