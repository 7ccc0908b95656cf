// Package paste reads whatever a person hands over: a log, a JUnit file or a whole
// bug report. It finds the failures in it, and the runs, payloads and bugs that it
// names. It needs no database and no network, and all text that it returns is redacted.
package paste

import (
	"context"
	"html"
	"io"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/diagnose"
)

// Limits on one paste.
const (
	MaxBytes      = 64 << 20 // of text, after decompression
	MaxLines      = 2_000_000
	MaxErrors     = 100_000 // lines that speak of trouble, in a text that is no build log
	MaxSignatures = 50
)

// Result is what a paste holds.
type Result struct {
	Failures []Failure // one for each signature, the leading cause first
	Omitted  int       // the signatures beyond MaxSignatures
	Ending   Ending    // of ci-operator's log, if the paste is one; Merge drops it
	References
}

// Failure is the first failure with its signature.
type Failure struct {
	ci.Failure
	Count int // of the failures that share the signature
}

// Read reads a paste as textfile does. Binary input and a broken JUnit file are
// ci.ErrInvalid, and a text beyond the limits is ci.ErrTooLarge.
func Read(ctx context.Context, r io.Reader) (Result, error) {
	text, err := textfile.Read(r, MaxBytes)
	if err != nil {
		return Result{}, err
	}
	if strings.Count(text, "\n") > MaxLines {
		return Result{}, ci.Errorf(ci.ErrTooLarge, "the text has more than the limit of %d lines", MaxLines)
	}
	text, by := unquote(textfile.Normalise(text))
	failures, rest, err := readJUnit(text)
	if err != nil {
		return Result{}, err
	}
	inText, err := readText(ctx, rest, by)
	if err != nil {
		return Result{}, err
	}
	if len(rest) < len(text) {
		text = html.UnescapeString(text) // XML escapes the line ends and quotes around a link
	}
	result := Result{References: findReferences(text), Ending: findEnding(rest)}
	for _, f := range slices.Concat(failures, inText) {
		result.Failures = append(result.Failures, Failure{f, 1})
	}
	result.bound()
	return result, nil
}

// Merge joins the results of several pastes, such as the files of one run.
func Merge(results ...Result) Result {
	var merged Result
	for _, r := range results {
		merged.Failures = append(merged.Failures, r.Failures...)
		merged.Omitted += r.Omitted
		merged.merge(r.References)
	}
	merged.bound()
	return merged
}

var roleOrder = []ci.Role{ci.Cause, ci.Effect, ci.Informing, ci.Flake}

// bound puts causes first, keeps one failure for each signature, and applies the limit.
func (r *Result) bound() {
	slices.SortStableFunc(r.Failures, func(a, b Failure) int {
		return slices.Index(roleOrder, a.Role) - slices.Index(roleOrder, b.Role)
	})
	var distinct []Failure
	index := map[string]int{}
	for _, f := range r.Failures {
		if at, ok := index[f.Signature.ID]; ok {
			distinct[at].Count += f.Count
			continue
		}
		index[f.Signature.ID] = len(distinct)
		distinct = append(distinct, f)
	}
	r.Failures = distinct[:min(len(distinct), MaxSignatures)]
	r.Omitted += len(distinct) - len(r.Failures)
}

// readJUnit reads the JUnit document in a text, and returns the text around it.
func readJUnit(text string) (failures []ci.Failure, rest string, err error) {
	start := strings.Index(text, "<testsuite")
	if start < 0 {
		return nil, text, nil
	}
	// A document's suite begins a line or follows other markup.
	if line := strings.TrimSpace(text[strings.LastIndexByte(text[:start], '\n')+1 : start]); line != "" && !strings.HasSuffix(line, ">") {
		return nil, text, nil
	}
	end := len(text)
	if closing := strings.LastIndex(text, "</testsuite"); closing > start {
		if n := strings.IndexByte(text[closing:], '>'); n >= 0 && !strings.Contains(text[closing:], "<test") {
			end = closing + n + 1
		}
	}
	failures, err = diagnose.JUnit(strings.NewReader(text[start:end]))
	before := strings.TrimSpace(text[:start])
	switch isFile := before == "" || before[0] == '<'; {
	case isFile:
		return failures, "", err
	case err != nil:
		return nil, text, nil // a report may quote a part of a file
	}
	return failures, before + "\n" + text[end:], nil
}
