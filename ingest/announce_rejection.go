package ingest

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/brief"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
)

const (
	// A payload built this long before the newest run is not announced, nor is a change of its advice.
	rejectionHorizon = 3 * ci.Day
	// mostFollowUps keeps advice that wavers from filling the channel.
	mostFollowUps = 3
)

// noticeRejections records each rejected payload that passes the test once, and then each change of its advice.
// Those of a backfill, and of a stream that is not announced, are recorded in silence and stay so.
func (p *pass) noticeRejections(ctx context.Context, n noticer, test func(tag string) bool) error {
	rejections, err := p.store.Rejections(ctx, n.newest.Add(-rejectionHorizon))
	if err != nil {
		return err
	}
	for _, r := range rejections {
		if !test(r.Tag) || r.Told > mostFollowUps {
			continue
		}
		notice := store.Notice{Event: ci.Event{Kind: ci.PayloadRejected, Title: r.Tag, Path: "/payloads/" + url.PathEscape(r.Tag)}, Key: r.Tag}
		used, err := p.inUse(ctx, p.withControllers([]store.ListedPayload{r.ListedPayload}))
		if err != nil {
			return err
		}
		// A wider --since brings in payloads that were rejected before the first backfill ended.
		history := n.backfill || r.Told == 0 && r.EndedAt != nil && r.EndedAt.Before(n.state.BackfilledTo)
		notice.Silent = history || len(used) == 0 || !matchesStream(p.announced, r.Stream)
		if notice.Silent {
			err = p.store.RecordEvent(ctx, notice)
		} else if !r.Unread { // until its runs are read, the brief would say that nothing is known
			err = p.tell(ctx, r, notice)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tell records a payload's brief, unless its advice is the one that was told last.
func (p *pass) tell(ctx context.Context, r store.Rejection, notice store.Notice) error {
	evidence, answer, err := p.store.Analyst().AdviceOn(ctx, r.Tag)
	if err != nil {
		return err
	}
	notice.Advice = brief.Action(answer)
	if r.Told > 0 {
		// A fix is announced once, and not for each payload that the fault had failed.
		if lead, _ := answer.Lead(); notice.Advice == r.LastAdvice || lead.FixedIn != "" {
			return nil
		}
		notice.Kind, notice.Key = ci.AdviceChanged, fmt.Sprint(r.Tag, " ", r.Told)
	}
	link := ""
	if p.opts.PublicURL != "" {
		link = strings.TrimSuffix(p.opts.PublicURL, "/") + notice.Path
	}
	if notice.Body, err = brief.Write(ctx, p.store, evidence, answer, link); err != nil {
		return err
	}
	return p.store.RecordEvent(ctx, notice)
}

// announceWatched tells of the watched payloads that are rejected, without waiting for a pass.
func (p *pass) announceWatched(ctx context.Context, watched []listedPayload) error {
	n, err := p.noticer(ctx)
	if err != nil || n.backfill {
		return err
	}
	tags := tagsOf(watched)
	if err := p.noticeRejections(ctx, n, func(tag string) bool { return slices.Contains(tags, tag) }); err != nil {
		return err
	}
	return p.postEvents(ctx)
}
