package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/store"
)

const (
	// An event this much older than the newest run is not announced. A wider --since brings in such events.
	newsHorizon = 30 * ci.Day
	// A fix is watched for so long after its signature's last failure. A new failure starts the watch again.
	watchHorizon = 90 * ci.Day
	// An event that Slack could not take for a day is left to the feed.
	postHorizon = ci.Day
	postBudget  = 30 * time.Second
	postGrace   = 10 * time.Second // for one event
)

// announce ends a pass: it records what is new, and posts it to Slack. During
// the first backfill all that it notices is recorded in silence.
func (p *pass) announce(ctx context.Context) error {
	n, err := p.noticer(ctx)
	if err != nil {
		return err
	}
	if err := p.noticeRejections(ctx, n, func(string) bool { return true }); err != nil {
		return err
	}
	if err := n.regressions(ctx); err != nil {
		return err
	}
	if err := n.fixes(ctx); err != nil {
		return err
	}
	if n.backfill {
		return p.store.EndBackfill(ctx)
	}
	if err := n.staleness(ctx, cmp.Or(p.opts.StaleAfter, ci.StaleAfter)); err != nil {
		return err
	}
	return p.postEvents(ctx)
}

// A noticer records events. The store drops those that it has already.
type noticer struct {
	store    *store.Store
	state    store.Announcer
	newest   time.Time
	backfill bool
}

func (p *pass) noticer(ctx context.Context) (n noticer, err error) {
	n.store = p.store
	if n.state, err = p.store.Announcer(ctx); err != nil {
		return n, err
	}
	n.backfill = n.state.BackfilledTo.IsZero()
	n.newest, err = p.store.NewestRun(ctx, store.Scope{})
	return n, err
}

func signatureEvent(kind ci.EventKind, sig ci.Signature, body string) ci.Event {
	return ci.Event{Kind: kind, Title: sig.Title, Body: body, Path: "/signatures/" + url.PathEscape(sig.ID)}
}

func (n noticer) regressions(ctx context.Context) error {
	regressions, err := n.store.Regressions(ctx, store.RegressionFilter{Since: n.newest.Add(-newsHorizon)})
	if err != nil {
		return err
	}
	for _, r := range slices.Backward(regressions) {
		recent, err := n.store.FailedAfter(ctx, r.Signature.ID, n.state.BackfilledTo)
		if err != nil {
			return err
		}
		notice := store.Notice{
			Event:      signatureEvent(ci.NewRegression, r.Signature, describeRegression(r)),
			Signatures: []string{r.Signature.ID},
			Key:        strconv.FormatInt(r.ID, 10), From: r.BeganAt, Until: cmp.Or(r.EndedAt, n.newest),
			Silent: n.backfill || !recent || !r.Open() && r.EndedAt.Before(n.state.BackfilledTo),
		}
		// More runs can make another of the signatures the cause; it is still the same regression.
		for _, effect := range r.Effects {
			notice.Signatures = append(notice.Signatures, effect.ID)
		}
		if err := n.recordRegression(ctx, r, notice); err != nil {
			return err
		}
	}
	return nil
}

// recordRegression keeps silent about a rise that is announced as a fault that came back.
func (n noticer) recordRegression(ctx context.Context, r ci.Regression, notice store.Notice) error {
	if noticed, err := n.store.Noticed(ctx, notice); err != nil || noticed {
		return err
	}
	if !notice.Silent && r.Open() {
		report, err := n.store.Analyst().FixReport(ctx, r.Signature.ID, false)
		if err != nil {
			return err
		}
		notice.Silent = slices.ContainsFunc(report.Streams, func(j fix.Judgement) bool { return fix.CameBackWith(j, r) })
	}
	return n.store.RecordEvent(ctx, notice)
}

func describeRegression(r ci.Regression) string {
	top, named := ci.FirstSuspect(r.Suspects)
	if !named || top.Kind != ci.PullRequest {
		return r.Summary
	}
	return fmt.Sprintf("%s\nLeading suspect (%s): %s, %s", r.Summary, phrase.Probability(top.Probability), top.Name(), top.Subject)
}

func (n noticer) fixes(ctx context.Context) error {
	signatures, err := n.store.WatchedSignatures(ctx, n.newest.Add(-watchHorizon))
	if err != nil {
		return err
	}
	for _, sig := range signatures {
		report, err := n.store.Analyst().FixReport(ctx, sig.ID, false)
		if err != nil {
			return err
		}
		for _, judgement := range report.Streams {
			if err := n.judged(ctx, sig, judgement); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n noticer) judged(ctx context.Context, sig ci.Signature, j fix.Judgement) error {
	if j.Fix == nil {
		return nil
	}
	notice := store.Notice{Signatures: []string{sig.ID}, Key: j.Since, Silent: n.backfill || fix.DecidedAt(j).Before(n.newest.Add(-newsHorizon))}
	notice.Event = signatureEvent(ci.VerifiedFix, sig, fmt.Sprintf(
		"Fixed in %s: %d clean runs, where %d of %d failed before.", j.Since, j.Clean, j.Before.Failures, j.Before.Runs))
	switch j.State {
	case fix.Fixed:
		return n.store.RecordEvent(ctx, notice)
	case fix.StillFailing:
		// A late run can fail on the very payload that was announced as fixed.
		if wasFixed, err := n.store.Noticed(ctx, notice); err != nil || !wasFixed {
			return err
		}
		j.FixedIn = j.Since
	case fix.CameBack:
	default:
		return nil
	}
	// Keyed by the fix that it ends, since a late run can show that it began a payload earlier.
	notice.Key = j.FixedIn
	notice.Event = signatureEvent(ci.FaultCameBack, sig, fmt.Sprintf("It fails again in %s, after the fix in %s was verified.", j.Stream, j.Fix.Payload))
	return n.store.RecordEvent(ctx, notice)
}

// staleness keys each event by the last success, so that one stale period is announced once.
func (n noticer) staleness(ctx context.Context, limit time.Duration) error {
	sources, err := n.store.Sources(ctx)
	if err != nil {
		return err
	}
	stale := func(name string, since time.Time, title, body string) error {
		return n.store.RecordEvent(ctx, store.Notice{
			Event: ci.Event{Kind: ci.StaleData, Title: title + " since " + since.UTC().Format("2 Jan 15:04 UTC"), Body: body, Path: "/status"},
			Key:   name + " " + since.UTC().Format(time.RFC3339Nano),
		})
	}
	failing := false
	for _, s := range sources {
		if s.Kind == store.TrackerSource || s.Error == "" || s.SucceededAt == nil || s.AttemptedAt.Sub(*s.SucceededAt) <= limit {
			continue
		}
		failing = true
		if err := stale(s.Name, *s.SucceededAt, s.Name+" has not been read", s.Error); err != nil {
			return err
		}
	}
	if failing || time.Since(n.state.ArrivedAt) <= max(limit, ci.QuietAfter) {
		return nil
	}
	return stale("runs", n.state.ArrivedAt, "No new run has arrived", "The jobs may have stopped, or have names that --jobs no longer matches.")
}

// postEvents leaves what Slack does not take for the next pass.
func (p *pass) postEvents(ctx context.Context) error {
	if p.opts.Slack == nil {
		return nil
	}
	for deadline := time.Now().Add(postBudget); time.Now().Before(deadline) && ctx.Err() == nil; {
		if marked, err := p.postNextEvent(ctx); err != nil || !marked {
			return err
		}
	}
	return ctx.Err()
}

// postNextEvent ignores cancellation: stopping between the post and its record would post the event twice.
func (p *pass) postNextEvent(ctx context.Context) (marked bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), postGrace)
	defer cancel()
	return p.store.PostNextEvent(ctx, postHorizon, func(e ci.Event) bool {
		err := p.opts.Slack.Post(ctx, e, p.opts.PublicURL)
		if err != nil {
			p.warn(err)
		}
		return err == nil || errors.Is(err, ci.ErrInvalid)
	})
}
