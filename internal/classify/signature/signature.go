// Package signature reduces a failure to what all failures of its fault share:
// the component and the innermost error, without volatile values. It is pure, so
// a failure has the same signature on every machine and in any order.
//
// A text goes through four steps. find.go picks the line that states the failure;
// reduce.go removes the wrappers listed in frames.go; a row of sentences.go words
// it, or else chain.go takes its innermost error; mask.go hides what varies.
package signature

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Version rises with every change that gives some failure another signature.
const Version = 9

// Bounds on what is read, and so on the time that any input takes.
const (
	maxTextBytes = 128 << 10 // half from each end
	maxLineBytes = 8 << 10
	idBytes      = 6
)

// Kind says what sort of statement a failure is. It helps to tell causes from effects.
type Kind int

// The kinds of statement.
const (
	Plain     Kind = iota // nothing in its wording is known
	Known                 // a well-known failure of a test or a tool
	Condition             // an operator's condition
	Unit                  // systemd's word that a unit failed
	Panic                 // a program crashed
	Summary               // it says only that something else failed
)

// Finding is a failure's signature, with how it was reached.
type Finding struct {
	ci.Signature
	Kind      Kind
	Statement string // the unmasked line that the signature was taken from
}

// Of returns the signature of a failure's text. The name of its test may be
// empty; it counts only where the text does not say what failed.
func Of(test, text string) ci.Signature { return Find(test, text).Signature }

// Find is Of, and also tells which line decided and what kind of statement it is.
func Find(test, text string) Finding {
	r := reading{test: fold(textfile.Normalise(ends(test, maxLineBytes)))}
	r = r.read(markCut(textfile.Normalise(ends(text, maxTextBytes))))
	component, title := printable.Replace(r.who()), printable.Replace(r.title())
	sum := sha256.Sum256([]byte(component + "\n" + title))
	return Finding{
		Signature: ci.Signature{ID: hex.EncodeToString(sum[:idBytes]), Title: title, Component: component},
		Kind:      r.kind,
		Statement: strings.ReplaceAll(r.statement, gap, ellipsis),
	}
}

// TellingLines returns at most n lines of a test's excerpt, from the one that states the failure.
func TellingLines(test, excerpt string, n int) []string {
	statement, _, _ := strings.Cut(Find(test, excerpt).Statement, "\n")
	lines := splitLines(excerpt)
	from := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, statement) })
	from = max(0, min(from, len(lines)-n))
	return lines[from:min(len(lines), from+n)]
}

var printable = strings.NewReplacer(gap, "…", "\n", " ")

// ends keeps the beginning and the end of a long text.
func ends(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:limit/2] + "\n" + text[len(text)-limit/2:]
}
