package literal

import (
	"bytes"
	"fmt"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// The limits on a pattern. Matching a line takes at most its length times the steps.
const (
	maxLength = 4096 // bytes
	maxSteps  = 4500 // instructions, with repeats written out
)

// MinSelective is the length in bytes below which a string rules out too little.
const MinSelective = 4

// maxSelective is the most strings that a set may have and still be cheap to look for.
const maxSelective = 128

// Pattern is a regular expression in Go's syntax that is matched against one
// line at a time. It is safe for concurrent use.
type Pattern struct {
	source   string
	re       *regexp.Regexp
	required []AnyOf
	steps    int
	done     <-chan struct{} // see Within
}

// Compile compiles a pattern as it is written. Its error is a *Fault.
func Compile(source string) (*Pattern, error) { return compile("pattern", source, source, false) }

// CompileOptional is Compile, but gives nil for an empty source.
func CompileOptional(source string) (*Pattern, error) {
	if source == "" {
		return nil, nil
	}
	return Compile(source)
}

// CompileSmartCase is Compile, but the pattern ignores case unless it holds a capital.
func CompileSmartCase(source string) (*Pattern, error) {
	return compile("pattern", source, source, !hasCapital(notation.ReplaceAllString(source, "")))
}

// CompileText returns the pattern that finds text as it stands. It ignores case unless the text holds a capital.
func CompileText(text string) (*Pattern, error) {
	return compile("text", text, regexp.QuoteMeta(text), !hasCapital(text))
}

// notation matches the syntax whose capitals stand for no letter, such as \S and (?P<Name>.
var notation = regexp.MustCompile(`\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\.|\(\?P?<\w+>|\(\?[a-zA-Z-]+`)

func hasCapital(text string) bool { return strings.ContainsFunc(text, unicode.IsUpper) }

// compile takes what a person wrote, the word for that in messages, and the expression that it stands for.
func compile(noun, source, expression string, anyCase bool) (*Pattern, error) {
	if len(source) > maxLength {
		return nil, &Fault{Reason: fmt.Sprintf("the %s has %d bytes, and the limit is %d", noun, len(source), maxLength)}
	}
	// The pattern is parsed without added flags first, so that a fault's position is the one that its author sees.
	tree, err := syntax.Parse(expression, syntax.Perl)
	flagged := expression
	if anyCase && err == nil {
		flagged = "(?i)" + expression
		tree, err = syntax.Parse(flagged, syntax.Perl)
	}
	if err != nil {
		return nil, locate(expression, err)
	}
	n := steps(tree)
	if n > maxSteps {
		return nil, &Fault{Reason: fmt.Sprintf(
			"the pattern is too costly: with its repeats written out it has %d steps, and the limit is %d; use * or + in place of large counts",
			n, maxSteps)}
	}
	if needsLineBreak(tree) {
		return nil, lineBreakFault(source)
	}
	re, err := regexp.Compile(flagged)
	if err != nil {
		return nil, locate(expression, err)
	}
	return &Pattern{source: source, re: re, steps: n, required: asFolded.analyse(tree.Simplify()).required()}, nil
}

// steps estimates the size of the compiled program without building it.
func steps(re *syntax.Regexp) int {
	if re.Op == syntax.OpLiteral {
		return len(re.Rune)
	}
	n := 1
	for _, sub := range re.Sub {
		n += steps(sub)
	}
	if re.Op == syntax.OpRepeat {
		n *= max(re.Min, re.Max, 1)
	}
	return n
}

func needsLineBreak(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, needsLineBreak)
	default:
		return false
	}
}

// String returns the pattern as it was written.
func (p *Pattern) String() string { return p.source }

// Explicit returns a pattern for Compile that matches the same lines.
func (p *Pattern) Explicit() string { return p.re.String() }

// Selective returns the required sets that are worth looking for first, the best
// one first. The folded form of a matching line holds a string of every set.
func (p *Pattern) Selective() []AnyOf {
	return slices.DeleteFunc(slices.Clone(p.required), func(a AnyOf) bool { return a.shortest() < MinSelective || len(a) > maxSelective })
}

// MatchLine reports whether the pattern matches within one line.
func (p *Pattern) MatchLine(line string) bool {
	if p.needsChecks(line) {
		return p.re.MatchReader(stoppableLine{strings.NewReader(line), p}) && !p.stopped()
	}
	return !p.stopped() && p.re.MatchString(line)
}

// Spans returns the byte ranges of up to n matches within one line.
// A pattern from Within gives only the first in a line that is costly to match.
func (p *Pattern) Spans(line string, n int) [][]int {
	if p.stopped() {
		return nil
	}
	if !p.needsChecks(line) {
		return p.re.FindAllStringIndex(line, n)
	}
	if first := p.re.FindReaderIndex(stoppableLine{strings.NewReader(line), p}); first != nil && !p.stopped() {
		return [][]int{first}
	}
	return nil
}

// admits reports whether folded text holds what every match requires.
func (p *Pattern) admits(folded []byte) bool {
	return !slices.ContainsFunc(p.required, func(a AnyOf) bool { return !a.in(folded) })
}

// Match reports whether the pattern matches a line of text.
func (p *Pattern) Match(text string) bool {
	for range p.Lines(text) {
		return true
	}
	return false
}

// foldBuffers spare a search one allocation of a block's size for each block that it rules out.
var foldBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Lines yields the lines of text that match, with their index in Split(text).
func (p *Pattern) Lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		folded := foldBuffers.Get().(*[]byte)
		defer foldBuffers.Put(folded)
		if *folded = AppendFold((*folded)[:0], text); !p.admits(*folded) {
			return
		}
		foldedLines := bytes.Split(*folded, []byte("\n"))
		for i, line := range Split(text) {
			if p.admits(foldedLines[i]) && p.MatchLine(line) && !yield(i, line) {
				return
			}
		}
	}
}

// Split returns the lines of text. A final line break starts no new line, and
// empty text is one empty line.
func Split(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }
