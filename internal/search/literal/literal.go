// Package literal compiles the regular expressions that people write, and finds
// the strings that every match must hold, so that most text is ruled out
// without running the expression.
package literal

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxSet   = 32 // strings in one set; a larger product says little more
	maxClass = 4  // characters of a class that are spelled out
)

// AnyOf is a set of folded strings, at least one of which is in the folded
// text of every match.
type AnyOf []string

// shortest is the length in bytes of the set's shortest string, which bounds how selective it is.
func (a AnyOf) shortest() int {
	return len(slices.MinFunc(a, func(x, y string) int { return len(x) - len(y) }))
}

func (a AnyOf) in(folded []byte) bool {
	return slices.ContainsFunc(a, func(s string) bool { return bytes.Contains(folded, []byte(s)) })
}

// These two are the only letters outside ASCII that (?i) equates with one inside.
const kelvin, longS = "\u212a", "\u017f"

var toASCII = strings.NewReplacer(kelvin, "k", longS, "s")

// Fold returns text in the form that required strings are in: every letter that
// (?i) equates with an ASCII letter becomes that letter in lower case. The
// result is never longer, and offsets carry over if it is as long.
func Fold(text string) string { return string(AppendFold(nil, text)) }

// AppendFold appends Fold(text) to buf.
func AppendFold(buf []byte, text string) []byte {
	if strings.Contains(text, kelvin) || strings.Contains(text, longS) {
		text = toASCII.Replace(text)
	}
	buf = append(buf, text...)
	added := buf[len(buf)-len(text):]
	// A search folds every block that it unpacks, so eight bytes are lowered at once.
	for ; len(added) >= 8; added = added[8:] {
		binary.LittleEndian.PutUint64(added, lowered(binary.LittleEndian.Uint64(added)))
	}
	for i, c := range added {
		added[i] = byte(lowered(uint64(c)))
	}
	return buf
}

// lowered puts the ASCII capitals among eight bytes in lower case.
func lowered(eight uint64) uint64 {
	const each, top = 0x0101010101010101, 0x80
	// Each sum carries into a byte's top bit if its other seven bits have reached the letter.
	low := eight &^ (each * top)
	fromA, pastZ := low+each*(top-'A'), low+each*(top-'Z'-1)
	capitals := fromA &^ pastZ &^ eight & (each * top)
	return eight | capitals>>2 // the top bit becomes the bit of lower case
}

// A spelling is the form in which the strings of an analysis are.
type spelling bool

const (
	asWritten spelling = false
	asFolded  spelling = true
)

func (s spelling) of(runes ...rune) string {
	if s == asFolded {
		return Fold(string(runes))
	}
	return string(runes)
}

// facts is what is known of the matches of an expression.
type facts struct {
	exact  bool  // starts, which then equals ends, lists every match whole
	starts AnyOf // every match starts with one of these
	ends   AnyOf
	inner  []AnyOf
}

func exactly(set ...string) facts {
	set = distinct(set)
	return facts{exact: true, starts: set, ends: set}
}

func unknown() facts { return facts{starts: AnyOf{""}, ends: AnyOf{""}} }

// required returns the useful sets, the most selective first.
func (f facts) required() []AnyOf {
	sets := append([]AnyOf{f.starts, f.ends}, f.inner...)
	sets = slices.DeleteFunc(sets, func(a AnyOf) bool { return a.shortest() == 0 })
	slices.SortStableFunc(sets, func(a, b AnyOf) int { return cmp.Or(b.shortest()-a.shortest(), len(a)-len(b)) })
	var kept []AnyOf
	for _, set := range sets {
		implies := func(stronger AnyOf) bool {
			return !slices.ContainsFunc(stronger, func(s string) bool { return !set.in([]byte(s)) })
		}
		if !slices.ContainsFunc(kept, implies) {
			kept = append(kept, set)
		}
	}
	return kept
}

// analyse learns nothing of a counted repeat, which a simplified expression does not have.
func (s spelling) analyse(re *syntax.Regexp) facts {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return exactly("")
	case syntax.OpLiteral:
		return s.analyseLiteral(re)
	case syntax.OpCharClass:
		return s.analyseClass(re.Rune)
	case syntax.OpCapture:
		return s.analyse(re.Sub[0])
	case syntax.OpQuest:
		return either([]facts{s.analyse(re.Sub[0]), exactly("")})
	case syntax.OpPlus:
		f := s.analyse(re.Sub[0])
		f.exact = false
		return f
	case syntax.OpConcat:
		f := exactly("")
		for _, sub := range re.Sub {
			f = sequence(f, s.analyse(sub))
		}
		return f
	case syntax.OpAlternate:
		branches := make([]facts, len(re.Sub))
		for i, sub := range re.Sub {
			branches[i] = s.analyse(sub)
		}
		return either(branches)
	default:
		return unknown()
	}
}

func (s spelling) analyseLiteral(re *syntax.Regexp) facts {
	f, start := exactly(""), 0
	for i, r := range re.Rune {
		// U+FFFD also matches any invalid byte, and Fold leaves other alphabets alone.
		if r == utf8.RuneError || re.Flags&syntax.FoldCase != 0 && (s == asWritten || r >= utf8.RuneSelf) && unicode.SimpleFold(r) != r {
			f = sequence(sequence(f, exactly(s.of(re.Rune[start:i]...))), unknown())
			start = i + 1
		}
	}
	return sequence(f, exactly(s.of(re.Rune[start:]...)))
}

func (s spelling) analyseClass(ranges []rune) facts {
	var set AnyOf
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= ranges[i+1]; r++ {
			if set = distinct(append(set, s.of(r))); len(set) > maxClass || r == utf8.RuneError {
				return unknown()
			}
		}
	}
	if len(set) == 0 {
		return unknown()
	}
	return exactly(set...)
}

func sequence(a, b facts) facts {
	f := facts{starts: a.starts, ends: b.ends, inner: slices.Concat(a.inner, b.inner)}
	if len(a.ends)*len(b.starts) > maxSet {
		f.inner = append(f.inner, a.ends, b.starts)
		return f
	}
	var seam AnyOf
	for _, left := range a.ends {
		for _, right := range b.starts {
			seam = append(seam, left+right)
		}
	}
	seam = distinct(seam)
	f.exact = a.exact && b.exact
	if a.exact {
		f.starts = seam
	}
	if b.exact {
		f.ends = seam
	}
	if !a.exact && !b.exact && seam.shortest() > 0 {
		f.inner = append(f.inner, seam)
	}
	return f
}

func either(branches []facts) facts {
	f := facts{exact: true}
	var best AnyOf
	for _, b := range branches {
		f.exact = f.exact && b.exact
		f.starts = append(f.starts, b.starts...)
		f.ends = append(f.ends, b.ends...)
		if sets := b.required(); len(sets) > 0 {
			best = append(best, sets[0]...)
		} else {
			best = append(best, "")
		}
	}
	f.starts, f.ends = distinct(f.starts), distinct(f.ends)
	if !f.exact {
		f.inner = []AnyOf{distinct(best)}
	}
	return f
}

func distinct(set AnyOf) AnyOf {
	slices.Sort(set)
	return slices.Compact(set)
}
