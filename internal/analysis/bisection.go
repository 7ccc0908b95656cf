package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/together"
)

const (
	// A rate that is to be called steady needs this many runs, on this many payloads.
	leastRuns     = 10
	leastPayloads = 3
	// earlierSightings bounds the presubmits, and the other runs, shown from before a rise.
	earlierSightings = 5
	// MaxBisectedRuns keeps one request's memory to some tens of megabytes.
	MaxBisectedRuns = 300_000
)

// BisectQuery names what to bisect: a signature, a test, the runs that a search found, or else every failed run.
type BisectQuery struct {
	HistoryQuery
	Signature ci.Signature // only its title is set for another subject
	Test      string
	Searched  bool
	Found     []int64
	// Payload, if set, is the one whose regression of the signature comes first.
	Payload string
	Marks
}

// narrowed reports whether the query asks about less than all the runs of its window.
func (q BisectQuery) narrowed() bool {
	return q.Release != "" || q.Stream != "" || q.Job != "" || len(q.Variant) > 0 || q.KeepPayload != nil
}

// Result says what a bisection came to.
type Result string

// The results of a bisection.
const (
	Rose       Result = "rose"
	Steady     Result = "steady"
	NotSeen    Result = "not-seen"
	TooFewRuns Result = "too-few-runs"
)

// Bisection is a subject's history, and what explains it.
type Bisection struct {
	*History
	Counts map[verdict.Edge]ci.Count // of the runs that could have shown the subject
	Shown  []verdict.Sighting        // of the subject
	Rises  []Rise                    // that of the query's payload, then open ones, then the latest
	// Conflicts has a sentence for each mark that the runs contradict. Such a mark is not applied.
	Conflicts []string
	Result    Result
	Answer    string // the result in one sentence
	// OnPayload is what the page of the query's payload says of the signature, if the answer does not say that.
	OnPayload string
}

// Rise is one regression of a bisection.
type Rise struct {
	ci.Regression
	Rival   ci.Verdict // another verdict that fits about as well
	Overall string     // the summary from all runs, if they give another verdict than this bisection's
	Reruns  []verdict.Rerun
	Earlier []ci.Sighting // presubmits first
}

// Bisect explains a subject's history. For a signature without filters or marks,
// the ranges, verdicts and suspects are those of its Account.
func (a *Analyst) Bisect(ctx context.Context, q BisectQuery) (b Bisection, err error) {
	var (
		account Account
		marks   Marks
	)
	// An account says nothing of filters or marks. Whether the marks hold is known only after the runs are read.
	accounted := q.Signature.ID != "" && !q.narrowed()
	err = together.Do(
		func() (err error) {
			marks, err = a.explain(ctx, q, &b)
			return err
		},
		func() (err error) {
			if accounted {
				account, err = a.Account(ctx, q.Signature.ID, q.Scope, q.Payload)
			}
			return err
		},
	)
	if err != nil {
		return b, err
	}
	if accounted && marks == (Marks{}) {
		b.adopt(account, q.Signature.ID)
	} else {
		account = Account{}
	}
	if err := a.completeRises(ctx, b.Rises); err != nil {
		return b, err
	}
	var own *ci.Regression // of the query's payload
	if account.Asked != nil {
		own = cmp.Or(account.Asked.Regression, account.Asked.Tentative)
	}
	isOwn := func(r Rise) bool { return own != nil && r.ID == own.ID && r.Summary == own.Summary }
	slices.SortStableFunc(b.Rises, func(x, y Rise) int { return ci.CompareBool(isOwn(y), isOwn(x)) })
	b.Result, b.Answer = b.answer(q.Signature.ID, marks, account.Cause)
	// A window can hold a rise that spared this payload, be too long to show that it has more failures, or count none of its runs.
	if c := account.Asked; c != nil && own == nil && (b.Result == Rose || b.Result == Steady && c.Open() || len(b.Shown) == 0) {
		b.OnPayload = fmt.Sprintf("On %s it %s. %s", q.Payload, c.StandingWords(), c.Why)
	}
	return b, nil
}

// explain gives a bisection its history and the rises that this alone shows. It returns the marks that the runs do not contradict.
func (a *Analyst) explain(ctx context.Context, q BisectQuery, b *Bisection) (marks Marks, err error) {
	q.Known = q.known()
	if b.History, err = a.db.ReadHistory(ctx, q.HistoryQuery); err != nil {
		return marks, err
	}
	subject, err := a.subject(ctx, q, b.History)
	if err != nil {
		return marks, err
	}
	b.Counts, b.Shown = b.Tally(subject), subject.Sightings
	rises, marks := b.explainMarked(subject, q.Marks)
	for _, rise := range rises {
		b.Rises = append(b.Rises, Rise{Regression: rise.Regression(q.Signature), Rival: rise.Rival, Reruns: rise.Reruns})
	}
	b.Rises = slices.DeleteFunc(b.Rises, func(r Rise) bool { return !marks.enclose(r.Regression) })
	return marks, nil
}

func (a *Analyst) subject(ctx context.Context, q BisectQuery, h *History) (subject verdict.Subject, err error) {
	switch {
	case q.Signature.ID != "":
		err = a.db.SignatureSubjects(ctx, h, []string{q.Signature.ID}, func(_ string, s verdict.Subject) { subject = s })
		if err == nil {
			err = a.db.AddExecuted(ctx, h, &subject)
		}
		return subject, err
	case q.Test != "":
		return a.db.TestSubject(ctx, h, q.Test)
	case q.Searched:
		return h.RunsSubject(q.Found), nil
	}
	return h.FailureSubject(), nil
}

// adopt replaces the rises that this window alone gives with the account's regressions for the same
// runs, and adds those that the window is too short to show. Any other rise says that it is not listed.
func (b *Bisection) adopt(account Account, signature string) {
	found := b.Rises
	b.Rises = nil
	for _, g := range account.Regressions {
		same := func(r Rise) bool { return r.Signature.ID == signature && overlap(r.Regression, g) }
		at := slices.IndexFunc(found, same)
		inWindow := g.Tentative() || len(b.Shown) > 0 && g.LastedInto(b.Scope.Since, b.Scope.Until)
		switch {
		case at >= 0 && found[at].Verdict == g.Verdict:
			b.Rises = append(b.Rises, Rise{Regression: g, Rival: found[at].Rival, Reruns: found[at].Reruns})
		case at >= 0:
			b.Rises = append(b.Rises, Rise{Regression: g, Rival: found[at].Verdict})
		case inWindow:
			b.Rises = append(b.Rises, Rise{Regression: g})
		}
		found = slices.DeleteFunc(found, same)
	}
	// What a payload's page calls a flake or an outside fault is not blamed on a change here.
	if c := account.Cause; c != nil && !c.Open() {
		at := c.Runs[0].StartedAt
		found = slices.DeleteFunc(found, func(r Rise) bool { return r.Verdict == ci.VerdictRegression && r.LastedInto(at, at) })
	}
	for _, r := range found {
		r.Summary += " It is not among the listed regressions, which allow for the many signatures that are tested."
		b.Rises = append(b.Rises, r)
	}
}

// completeRises orders rises, and gives each what the runs of its window do not hold.
func (a *Analyst) completeRises(ctx context.Context, rises []Rise) (err error) {
	slices.SortStableFunc(rises, func(a, b Rise) int { return byUrgency(a.Regression, b.Regression) })
	for i := range rises {
		r := &rises[i]
		if r.Earlier, err = a.db.SightingsBefore(ctx, []string{r.Signature.ID}, r.BeganAt, earlierSightings); err != nil {
			return err
		}
		slices.SortStableFunc(r.Earlier, func(a, b ci.Sighting) int { return ci.CompareBool(len(b.Pulls) > 0, len(a.Pulls) > 0) })
		if ranked := r.ID != 0 || r.Tentative(); ranked {
			continue
		}
		if r.Suspects, err = a.Suspects(ctx, r.Regression); err != nil {
			return err
		}
		// Narrowed to one stream, an outage can pass for a regression.
		stored, err := a.db.Regressions(ctx, RegressionFilter{Signatures: []string{r.Signature.ID}, Since: r.BeganAt, Until: r.EndedAt})
		if err != nil {
			return err
		}
		if len(stored) > 0 && !slices.ContainsFunc(stored, func(g ci.Regression) bool { return g.Verdict == r.Verdict }) {
			r.Overall = stored[0].Summary
		}
	}
	return nil
}

// BadEdge reports whether an upgrade is to be marked as bad: an established rise follows the
// payloads, and most of the upgrade's runs showed the subject.
func (b *Bisection) BadEdge(edge verdict.Edge) bool {
	return b.Counts[edge].Mostly() && slices.ContainsFunc(b.Rises, func(r Rise) bool { return len(r.Ranges) > 0 && !r.Tentative() })
}

// byPayload returns the counts of the payloads that have a run that could have shown the subject, by tag.
func (b *Bisection) byPayload() map[string]ci.Count {
	counts := map[string]ci.Count{}
	for edge, count := range b.Counts {
		tag := b.Payloads[edge.To].Tag
		counts[tag] = counts[tag].Plus(count)
	}
	return counts
}

// answer says what the bisection came to. Cause, if there is one, is what a payload's page says of the signature.
func (b *Bisection) answer(signature string, marks Marks, cause *advice.Cause) (Result, string) {
	var all, affected ci.Count
	byStream := map[string]ci.Count{}
	for edge, count := range b.Counts {
		stream := b.Payloads[edge.To].Stream
		all, byStream[stream] = all.Plus(count), byStream[stream].Plus(count)
	}
	// Clean runs of a stream that never had the flake say nothing about a fix.
	for _, count := range byStream {
		if count.Shown > 0 {
			affected = affected.Plus(count)
		}
	}
	switch tested := len(b.byPayload()); {
	case len(b.Rises) > 0 && b.Rises[0].Signature.ID != signature:
		return Rose, b.asEffect(b.Rises[0].Regression)
	case len(b.Rises) > 0:
		return Rose, b.Rises[0].Summary
	case cause != nil && !cause.Recurring() && cause.Standing != advice.Infrastructure:
		return TooFewRuns, "No range is known. " + cause.Why
	case all.Runs == 0:
		return TooFewRuns, "Not enough runs: none in this window could have shown it. Try a longer window or fewer filters."
	case marks.Good != "" && marks.Bad != "":
		return NotSeen, fmt.Sprintf("The runs show no rise that came after %s and no later than %s.", marks.Good, marks.Bad)
	case marks.Bad != "":
		return NotSeen, fmt.Sprintf("The runs do not bear out that %s is bad: none of its own or of the payloads beside it showed this.", marks.Bad)
	case all.Runs < leastRuns || tested < leastPayloads:
		return TooFewRuns, fmt.Sprintf(
			"Not enough runs to bisect: %d of %s showed it, on %s. That takes at least %d runs on %d payloads; try a longer window or fewer filters.",
			all.Shown, phrase.Count(all.Runs, "run"), phrase.Count(tested, "payload"), leastRuns, leastPayloads)
	case all.Shown == 0:
		return NotSeen, fmt.Sprintf("Not seen: none of the %d runs in this window showed it.", all.Runs)
	case all.Shown < verdict.LeastSightings:
		return TooFewRuns, fmt.Sprintf("Not enough runs showed it to tell a rise from a rare flake: %d of %d.", all.Shown, all.Runs)
	}
	s := fmt.Sprintf("A standing flake, with no onset in this window and nothing to revert: %d of %d runs showed it", affected.Shown, affected.Runs)
	if affected != all {
		s += " in the streams that have it"
	}
	if affected.Shown < affected.Runs {
		clean := fix.CleanRunsNeeded(affected)
		s += fmt.Sprintf(", so it takes %s in a row to be 95%% sure of a fix", phrase.Count(clean, "clean run"))
	}
	return Steady, s + "."
}

// asEffect is the answer for a signature that rose with another's regression, whose counts and fix are not its own.
func (b *Bisection) asEffect(g ci.Regression) string {
	led := 0
	for _, s := range b.Shown {
		if b.Runs[s.Run].Cause == g.Signature.ID {
			led++
		}
	}
	return fmt.Sprintf("It rose as an effect of %s, which led %d of the %s that showed it. What follows is about that cause. %s",
		phrase.Quote(g.Signature.Title, 120), led, phrase.Count(len(b.Shown), "run"), g.Summary)
}
