package literal

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Fault is what is wrong with a pattern, and where. It is a ci.ErrInvalid.
type Fault struct {
	Reason string
	// Before, At and After together are the pattern. All are empty when the
	// fault lies in no one part of it.
	Before, At, After string
}

// Error sets the faulty part between » and «.
func (f *Fault) Error() string {
	if f.At == "" {
		return f.Reason
	}
	const around = 30
	before, at, after := []rune(f.Before), []rune(f.At), []rune(f.After)
	if len(before) > around {
		before = append([]rune("…"), before[len(before)-around:]...)
	}
	clip := func(text []rune) string {
		if len(text) > around {
			return string(text[:around]) + "…"
		}
		return string(text)
	}
	marked := string(before) + "»" + clip(at) + "«" + clip(after)
	return f.Where() + ": " + strings.ReplaceAll(marked, "\n", `\n`)
}

// Where returns the reason with the fault's position.
func (f *Fault) Where() string {
	return fmt.Sprintf("%s at character %d", f.Reason, utf8.RuneCountInString(f.Before)+1)
}

func (f *Fault) Unwrap() error { return ci.ErrInvalid }

func faultAt(source, reason string, start, length int) *Fault {
	if start < 0 {
		return &Fault{Reason: reason}
	}
	return &Fault{Reason: reason, Before: source[:start], At: source[start : start+length], After: source[start+length:]}
}

// locate finds the place of a syntax error, of which the parser tells only the text.
func locate(source string, err error) *Fault {
	bad, ok := errors.AsType[*syntax.Error](err)
	if !ok {
		return &Fault{Reason: err.Error()}
	}
	reason := bad.Code.String()
	switch bad.Code {
	case syntax.ErrMissingParen, syntax.ErrUnexpectedParen:
		return faultAt(source, reason, unpairedParen(source), 1)
	case syntax.ErrTrailingBackslash:
		return faultAt(source, reason, len(source)-1, 1)
	case syntax.ErrMissingBracket, syntax.ErrInvalidUTF8:
		_, size := utf8.DecodeRuneInString(bad.Expr)
		return faultAt(source, reason, strings.LastIndex(source, bad.Expr), size)
	case syntax.ErrLarge, syntax.ErrNestingDepth:
		return &Fault{Reason: "the pattern is too costly: " + reason}
	}
	if rest := strings.TrimPrefix(strings.TrimPrefix(bad.Expr, "(?"), "<"); strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, "!") {
		reason = "Go's syntax has no lookahead or lookbehind"
	}
	// The faulty text may also occur earlier, where it is valid. The shortest prefix that gives the same error ends at the fault.
	end := sort.Search(len(source), func(n int) bool {
		var same *syntax.Error
		_, err := syntax.Parse(source[:n], syntax.Perl)
		return errors.As(err, &same) && *same == *bad
	})
	return faultAt(source, reason, strings.LastIndex(source[:end], bad.Expr), len(bad.Expr))
}

// parenOrQuoted matches a parenthesis, and whatever may hold one that does not count: \Q...\E, an escape and a class.
var parenOrQuoted = regexp.MustCompile(`(?s)[()]|\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]`)

// unpairedParen returns the offset of the first ) that closes nothing, else of
// the last ( that stays open, else -1.
func unpairedParen(source string) int {
	open := []int{-1}
	for _, m := range parenOrQuoted.FindAllStringIndex(source, -1) {
		switch c := source[m[0]]; {
		case c == '(':
			open = append(open, m[0])
		case c == ')' && len(open) == 1:
			return m[0]
		case c == ')':
			open = open[:len(open)-1]
		}
	}
	return open[len(open)-1]
}

func lineBreakFault(source string) *Fault {
	const reason = "a pattern matches within one line, so nothing matches the line break"
	if i := strings.IndexByte(source, '\n'); i >= 0 {
		return faultAt(source, reason, i, 1)
	}
	return faultAt(source, reason, strings.Index(source, `\n`), 2)
}
