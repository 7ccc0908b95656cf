package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/release"
	"github.com/flaketrail/flaketrail/store"
)

// A release controller clones repositories to answer, so it is asked for few things at once.
const controllerRequests = 6

// listedPayload is a payload as its stream lists it.
type listedPayload struct {
	ci.Payload
	predecessor string // empty for a stream's oldest
}

// collectPayloads stores a release controller's recent payloads at once, because
// it prunes them within days, and older ones when the runs that name them are stored.
func (p *pass) collectPayloads(ctx context.Context, controller *release.Client, runsStored <-chan struct{}) error {
	var upstream setbacks
	streams, err := controller.Streams(ctx)
	if err != nil {
		upstream.add(err)
	}
	var recent, older []listedPayload
	for _, payload := range listPayloads(ctx, controller, streams, &upstream) {
		if tag, _ := ci.ParseTag(payload.Tag); !tag.BuiltAt.IsZero() && !tag.BuiltAt.Before(p.since) {
			recent = append(recent, payload)
		} else {
			older = append(older, payload)
		}
	}
	if err := p.storePayloads(ctx, controller, recent, true, &upstream); err != nil {
		return err
	}
	if len(older) > 0 {
		<-runsStored
		if err := p.storePayloads(ctx, controller, older, false, &upstream); err != nil {
			return err
		}
	}
	if err := p.storePackages(ctx, controller, slices.Concat(older, recent)); err != nil {
		return err
	}
	return p.recordSource(ctx, store.ControllerSource, controller.URL(), &upstream)
}

func listPayloads(ctx context.Context, controller *release.Client, streams []string, upstream *setbacks) []listedPayload {
	listed := make([][]listedPayload, len(streams))
	var group errgroup.Group
	group.SetLimit(controllerRequests)
	for s, stream := range streams {
		group.Go(func() error {
			payloads, err := controller.Payloads(ctx, stream)
			if err != nil && !errors.Is(err, ci.ErrNotFound) {
				upstream.add(err)
			}
			for i, payload := range payloads {
				predecessor, _ := release.Predecessor(payloads, i)
				listed[s] = append(listed[s], listedPayload{payload, predecessor})
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in upstream
	return slices.Concat(listed...)
}

// storePayloads brings the listed payloads up to date: all of them, or only those that have a row.
func (p *pass) storePayloads(ctx context.Context, controller *release.Client, listed []listedPayload, all bool, upstream *setbacks) error {
	tags := make([]string, len(listed))
	for i, payload := range listed {
		tags[i] = payload.Tag
	}
	progress, err := p.store.PayloadProgress(ctx, tags)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(controllerRequests)
	for _, payload := range listed {
		stored, known := progress[payload.Tag]
		if !known && !all {
			continue
		}
		group.Go(func() error {
			if stored.Phase != payload.Phase || stored.ResultsPending || payload.Phase == ci.Ready {
				if err := p.storeDetail(ctx, controller, payload.Payload, upstream); err != nil {
					return err
				}
			}
			if known && !stored.NeedsChangelog || payload.Phase == ci.Pending {
				return nil
			}
			return p.storeChangelog(ctx, controller, payload)
		})
	}
	return group.Wait()
}

func (p *pass) storeDetail(ctx context.Context, controller *release.Client, listed ci.Payload, upstream *setbacks) error {
	payload, err := controller.Detail(ctx, listed)
	if errors.Is(err, ci.ErrNotFound) {
		return nil // pruned since it was listed
	}
	if err != nil {
		upstream.add(err)
		return nil
	}
	changed, err := p.store.SavePayload(ctx, payload)
	if changed {
		p.update(func(s *Summary) { s.Payloads++ })
	}
	return err
}

func (p *pass) storeChangelog(ctx context.Context, controller *release.Client, payload listedPayload) error {
	if payload.predecessor == "" || !release.Built(payload.Payload) {
		return p.store.SaveChangelog(ctx, payload.Tag, ci.Changelog{})
	}
	changelog, err := controller.Changelog(ctx, payload.predecessor, payload.Tag)
	if err != nil {
		p.warn(fmt.Errorf("the changelog of %s is not ready, and is asked for again in the next pass: %w", payload.Tag, err))
		return nil
	}
	return p.store.SaveChangelog(ctx, payload.Tag, changelog)
}
