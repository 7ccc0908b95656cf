package rule

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/coregx/ahocorasick"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/literal"
)

const (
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

// Within is Compiled.Within for every rule of the set.
func (s *Set) Within(ctx context.Context) *Set {
	bound := *s
	bound.rules = make([]*Compiled, len(s.rules))
	for i, r := range s.rules {
		bound.rules[i] = r.Within(ctx)
	}
	return &bound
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
		tried := make([]int, len(s.rules)) // one more than the offset of the last line tried
		offset := 0
		// try reports whether the caller wants more hits.
		try := func(rules []int, line string) bool {
			for _, rule := range rules {
				if tried[rule] <= offset && s.rules[rule].text.MatchLine(line) && !yield(rule, offset) {
					return false
				}
				tried[rule] = offset + 1
			}
			return true
		}
		var folded []byte
		for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
			if s.automaton != nil {
				folded = literal.AppendFold(folded[:0], line)
				for _, found := range s.automaton.FindAllOverlapping(folded) {
					if !try(s.triggers[found.PatternID], line) {
						return
					}
				}
			}
			if !try(s.unfiltered, line) {
				return
			}
			offset += len(line) + 1
		}
	}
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
