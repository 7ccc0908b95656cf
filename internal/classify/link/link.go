// Package link works out which signatures a bug or a fix is linked to, from what people
// have said and from where the failures are now. It is pure.
//
// A statement is about failures, not about an id: those that its signature held under the rules
// of that time, and those that the same rules hold now. Of the statements about a failure the
// last one counts, and a signature has the link if any of its failures has. So the answer does
// not depend on which other rules came and went in between.
package link

import (
	"fmt"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
)

// Statement is a person's word that one bug or fix belongs to a signature, or does not.
type Statement struct {
	Signature string
	Linked    bool
	Actor     string
	At        time.Time
	Origins   []string   // the computed signatures of its failures at the time
	Rules     []PastRule // those that told its failures from others at the time, in order
	Heirs     []string   // the present signatures of the rules that made Signature, if any of them remain
}

// PastRule is a rule as it stood when a statement was made.
type PastRule struct{ Signature, Text, Test, Job, ExcludeJob string }

// Homes returns the signatures on which a statement rests when no stored failure is left to follow.
func (s Statement) Homes() []string {
	if len(s.Heirs) > 0 {
		return s.Heirs
	}
	return s.Origins
}

// Rename says that a version of the classifier gave failures of one computed signature another.
type Rename struct {
	From, To   string
	Classifier int
	At         time.Time
}

// Failure is a stored failure. Only statements with rules need its job, test and excerpt.
type Failure struct {
	Signature, Computed string // Computed is empty if only a rule found it, in a log
	Job, Test, Excerpt  string
}

// Derivation takes the failures that the statements about one bug or fix may concern.
type Derivation struct {
	statements []Statement // oldest first
	rules      [][]*rule.Compiled
	renames    map[string][]Rename // by To

	links    map[string]int  // by signature, the first statement that links it
	followed map[int]bool    // the statements that concern a stored failure
	failing  map[string]bool // the signatures that have one
}

// New starts a derivation from statements in the order in which they were made.
func New(statements []Statement, renames []Rename) (*Derivation, error) {
	d := &Derivation{
		statements: statements, rules: make([][]*rule.Compiled, len(statements)), renames: map[string][]Rename{},
		links: map[string]int{}, followed: map[int]bool{}, failing: map[string]bool{},
	}
	for _, r := range renames {
		d.renames[r.To] = append(d.renames[r.To], r)
	}
	for i, s := range statements {
		for _, r := range s.Rules {
			compiled, err := rule.Compile(rule.Rule{Title: r.Signature, Text: r.Text, Test: r.Test, Job: r.Job, ExcludeJob: r.ExcludeJob})
			if err != nil {
				return nil, fmt.Errorf("a former rule of signature %s: %w", r.Signature, err)
			}
			d.rules[i] = append(d.rules[i], compiled)
		}
	}
	return d, nil
}

// Add takes one failure into account.
func (d *Derivation) Add(f Failure) {
	d.failing[f.Signature] = true
	for _, past := range d.pasts(f.Computed, nil) {
		since := -1 // the first link that no unlink followed
		for i, s := range d.statements {
			if !slices.Contains(s.Heirs, f.Signature) && d.signatureThen(i, f, past) != s.Signature {
				continue
			}
			if d.followed[i] = true; !s.Linked {
				since = -1
			} else if since < 0 {
				since = i
			}
		}
		if since >= 0 {
			d.link(f.Signature, since)
		}
	}
}

func (d *Derivation) link(signature string, statement int) {
	if first, ok := d.links[signature]; !ok || statement < first {
		d.links[signature] = statement
	}
}

// pasts returns each series of renames, newest first, by which a failure may have come to a computed signature.
func (d *Derivation) pasts(computed string, later []Rename) (pasts [][]Rename) {
	merged := false // the signature was in use before failures were renamed to it
	for _, r := range d.renames[computed] {
		if len(later) > 0 && r.Classifier >= later[len(later)-1].Classifier {
			continue
		}
		pasts = append(pasts, d.pasts(r.From, append(slices.Clip(later), r))...)
		merged = merged || slices.ContainsFunc(d.statements, func(s Statement) bool { return s.At.Before(r.At) && slices.Contains(s.Origins, computed) })
	}
	if len(pasts) == 0 || merged {
		pasts = append(pasts, later)
	}
	return pasts
}

// signatureThen returns the signature that a failure had, or would have had, when statement i was made.
func (d *Derivation) signatureThen(i int, f Failure, past []Rename) string {
	if f.Computed == "" {
		return ""
	}
	for k, r := range slices.Backward(d.rules[i]) {
		if r.Matches(f.Job, ci.Failure{Test: ci.TestKey{Name: f.Test}, Excerpt: f.Excerpt}) {
			return d.statements[i].Rules[k].Signature
		}
	}
	computed := f.Computed
	for _, r := range past {
		if d.statements[i].At.Before(r.At) {
			computed = r.From
		}
	}
	return computed
}

// Links returns, by signature, the statement that links it. Successors has the successor
// of each of the statements' homes that has one, and theirs in turn.
func (d *Derivation) Links(successors map[string]string) map[string]Statement {
	for i, s := range d.statements {
		for _, home := range s.Homes() {
			path := pathFrom(home, successors)
			// A signature keeps its link without any failure: retention may have dropped them, or its rule has matched none yet.
			quiet := len(path) == 1 && !d.failing[home] && (home == s.Signature || len(s.Heirs) > 0)
			if s.Linked && (quiet || !d.followed[i]) && !d.unlinkedAfter(i, path) {
				d.link(path[len(path)-1], i)
			}
		}
	}
	links := make(map[string]Statement, len(d.links))
	for signature, i := range d.links {
		links[signature] = d.statements[i]
	}
	return links
}

func pathFrom(id string, successors map[string]string) (path []string) {
	for ; id != "" && !slices.Contains(path, id); id = successors[id] {
		path = append(path, id)
	}
	return path
}

func (d *Derivation) unlinkedAfter(i int, path []string) bool {
	onPath := func(id string) bool { return slices.Contains(path, id) }
	return slices.ContainsFunc(d.statements[i+1:], func(s Statement) bool {
		return !s.Linked && (onPath(s.Signature) || slices.ContainsFunc(s.Homes(), onPath))
	})
}
