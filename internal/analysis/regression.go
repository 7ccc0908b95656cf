package analysis

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
)

type regressionReads interface {
	Regressions(ctx context.Context, f RegressionFilter) ([]ci.Regression, error)
	// FailedPayloads returns the payloads that a signature failed lately: those with most such runs first, then the newest.
	FailedPayloads(ctx context.Context, signature string, scope Scope) ([]FailedPayload, error)
	// SharedFamilies returns the jobs that have a run that counts on each of two payloads. It is never nil.
	SharedFamilies(ctx context.Context, a, b string) ([]string, error)
}

// FailedPayload is a payload that a signature failed, with the start of the first such run.
type FailedPayload struct {
	Tag string
	At  time.Time
}

// RegressionFilter narrows a list of regressions. The zero filter matches all but the minor ones.
type RegressionFilter struct {
	// Signatures keeps the regressions of these signatures.
	Signatures []string
	// WithEffects also keeps those that have one of Signatures among their effects.
	WithEffects bool
	Stream      string
	Verdict     ci.Verdict
	Open        bool // only those that have not ended
	Minor       bool // the minor ones too
	// Since and Until keep those that lasted into the span between them.
	Since, Until time.Time
	// BeganBefore and BeforeID continue a list after the regression that has them.
	BeganBefore time.Time
	BeforeID    int64
	Limit       int // zero for all
}

// Account is what is claimed about a signature. It is what the pages of the payloads that it failed say.
type Account struct {
	// Regressions are its own and those of which it is an effect, stored or tentative, in the order of byUrgency.
	Regressions []ci.Regression
	// Cause is its standing on a payload that none of them covers, if one was assessed.
	Cause *advice.Cause
	// Asked is its standing on the payload that was asked about, if it failed that.
	Asked *advice.Cause
}

// assessedPayloads bounds the payloads that one Account assesses, each of which takes several queries.
const assessedPayloads = 4

// Account returns all of a signature's stored regressions, and the tentative ones of the payloads that it failed in a scope.
// Asked, unless it is empty, is a payload that is assessed first, so that the account holds all that this payload's page says.
func (a *Analyst) Account(ctx context.Context, signature string, scope Scope, asked string) (account Account, err error) {
	account.Regressions, err = a.db.Regressions(ctx, RegressionFilter{Signatures: []string{signature}, WithEffects: true, Minor: true})
	if err != nil {
		return account, err
	}
	failed, err := a.db.FailedPayloads(ctx, signature, Scope{Stream: scope.Stream, Since: scope.Since, Until: scope.Until})
	if err != nil {
		return account, err
	}
	if at := slices.IndexFunc(failed, func(p FailedPayload) bool { return p.Tag == asked }); at > 0 {
		failed = slices.Concat(failed[at:at+1], failed[:at], failed[at+1:])
	}
	for range assessedPayloads {
		failed = slices.DeleteFunc(failed, func(p FailedPayload) bool { return p.Tag != asked && account.covers(p) })
		if len(failed) == 0 {
			break
		}
		cause, err := a.causeOn(ctx, failed[0].Tag, signature, nil)
		if err != nil {
			return account, err
		}
		if failed[0].Tag == asked {
			account.Asked = cause
		}
		if failed = failed[1:]; cause == nil || cause.Regression != nil {
			continue
		}
		if cause.Tentative != nil {
			account.add(*cause.Tentative)
			continue
		}
		account.Cause = cmp.Or(account.Cause, cause)
		if !cause.Open() || cause.Recurring() {
			break // a flake, or a fault outside the payloads, is the same on the others
		}
	}
	slices.SortStableFunc(account.Regressions, byUrgency)
	return account, nil
}

// byUrgency puts the regressions that are established and open first, and otherwise the latest to begin.
func byUrgency(a, b ci.Regression) int {
	urgent := func(g ci.Regression) bool { return g.Open() && !g.Tentative() && g.Minor == "" }
	return cmp.Or(ci.CompareBool(urgent(b), urgent(a)), b.BeganAt.Compare(a.BeganAt))
}

// add keeps a tentative regression unless another payload of its episode has given it already.
func (a *Account) add(g ci.Regression) {
	same := func(o ci.Regression) bool { return o.Tentative() && o.Ranges[0].FirstBad == g.Ranges[0].FirstBad }
	if !slices.ContainsFunc(a.Regressions, same) {
		a.Regressions = append(a.Regressions, g)
	}
}

// covers reports whether a stored regression lasted in a payload's stream when it failed.
func (a *Account) covers(p FailedPayload) bool {
	at := ci.Regression{Streams: []string{ci.TagOf(p.Tag).Stream}, BeganAt: p.At, EndedAt: p.At}
	return slices.ContainsFunc(a.Regressions, func(g ci.Regression) bool { return !g.Tentative() && !explainsNoFailure(g) && overlap(g, at) })
}

// explainsNoFailure reports whether a rise is one that costs no runs. A payload that its signature does fail is judged without it.
func explainsNoFailure(g ci.Regression) bool { return g.Minor == ci.MinorHarmless }

// overlap reports whether two regressions lasted at the same time in some stream.
func overlap(a, b ci.Regression) bool { return shareStream(a, b) && a.LastedInto(b.BeganAt, b.EndedAt) }

func shareStream(a, b ci.Regression) bool {
	return slices.ContainsFunc(a.Streams, func(stream string) bool { return slices.Contains(b.Streams, stream) })
}

// closeRanges finds a good payload for each of a rise's ranges that has none, from the job results of payloads without stored runs.
func (a *Analyst) closeRanges(ctx context.Context, signature string, rise *verdict.Rise) error {
	rise.Ranges = slices.Clone(rise.Ranges)
	for i, rng := range rise.Ranges {
		if rng.LastGood != "" || rise.Verdict != ci.VerdictRegression {
			continue
		}
		cause, err := a.causeOn(ctx, rng.FirstBad, signature, []ci.Regression{})
		if err != nil {
			return err
		}
		if cause != nil && cause.ClosedRange != nil {
			rise.Ranges[i] = *cause.ClosedRange
			rise.Ranges[i].FixedIn, rise.Ranges[i].RateDuring = rng.FixedIn, rng.RateDuring
		}
	}
	return nil
}
