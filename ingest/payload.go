package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/release"
	"github.com/flaketrail/flaketrail/store"
)

// A release controller is one server that everybody shares, so it is asked for few things at once.
const controllerRequests = 6

// listedPayload is a payload as its stream lists it.
type listedPayload struct {
	ci.Payload
	controller  *release.Client
	predecessor string // empty for a stream's oldest
}

func (l listedPayload) builtAt() time.Time { return ci.TagOf(l.Tag).BuiltAt }

func newestFirst(listed []listedPayload) []listedPayload {
	return slices.SortedStableFunc(slices.Values(listed), func(a, b listedPayload) int { return b.builtAt().Compare(a.builtAt()) })
}

func tagsOf(listed []listedPayload) []string {
	tags := make([]string, len(listed))
	for i, payload := range listed {
		tags[i] = payload.Tag
	}
	return tags
}

// eachController calls work for all release controllers at once, and notes how each answered.
func (p *pass) eachController(ctx context.Context, work func(context.Context, *release.Client, *setbacks) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, controller := range p.controllers {
		group.Go(func() error {
			var upstream setbacks
			if err := work(p.reportSilence(ctx, store.ControllerSource, controller.URL()), controller, &upstream); err != nil {
				return err
			}
			return p.recordSource(ctx, store.ControllerSource, controller.URL(), &upstream)
		})
	}
	return group.Wait()
}

// collectPayloads stores the payloads that were built since the pass's earliest time.
func (p *pass) collectPayloads(ctx context.Context) error {
	return p.eachController(ctx, func(ctx context.Context, controller *release.Client, upstream *setbacks) error {
		all, err := controller.Streams(ctx)
		if err != nil {
			upstream.add(err)
			return nil
		}
		streams := slices.DeleteFunc(slices.Clone(all), func(stream string) bool { return !p.wantsStream(stream) })
		if len(streams) == 0 && len(all) > 0 {
			p.warn(fmt.Errorf("no stream of %s matches the patterns of streams, which must match the whole name; it has %s", controller.URL(), strings.Join(all, ", ")))
		}
		listed := p.listPayloads(ctx, controller, streams, upstream)
		return p.storePayloads(ctx, slices.DeleteFunc(listed, func(l listedPayload) bool { return !p.recent(l) }), upstream)
	})
}

func (p *pass) recent(l listedPayload) bool {
	built := l.builtAt()
	return !built.IsZero() && !built.Before(p.since)
}

// completePayloads follows the runs that were just stored. It stores the older payloads that they
// name, reads the results again of those that they show to have been run again, and notes which are pruned.
func (p *pass) completePayloads(ctx context.Context) error {
	progress, err := p.store.PayloadProgress(ctx, tagsOf(p.listed))
	if err != nil {
		return err
	}
	byStream := map[string][]string{}
	var older []listedPayload
	for _, payload := range p.listed {
		byStream[payload.Stream] = append(byStream[payload.Stream], payload.Tag)
		if stored, named := progress[payload.Tag]; named && !p.recent(payload) && outdated(stored, payload) {
			older = append(older, payload)
		}
	}
	for stream, tags := range byStream {
		if err := p.store.RecordListing(ctx, stream, tags); err != nil {
			return err
		}
	}
	runAgain, err := p.store.PayloadsRunAgain(ctx, p.since)
	if err != nil {
		return err
	}
	return p.refreshDetails(ctx, append(older, p.withControllers(runAgain)...))
}

// withControllers returns those of the stored payloads whose release controller and stream are configured.
func (in *Ingester) withControllers(stored []store.ListedPayload) (listed []listedPayload) {
	for _, s := range stored {
		at := slices.IndexFunc(in.controllers, func(c *release.Client) bool { return c.URL() == s.Controller })
		if at >= 0 && in.wantsStream(s.Stream) {
			payload := ci.Payload{Tag: s.Tag, Stream: s.Stream, Phase: s.Phase, PullSpec: s.PullSpec}
			listed = append(listed, listedPayload{Payload: payload, controller: in.controllers[at]})
		}
	}
	return listed
}

// inUse keeps the payloads of the streams that a stored run names, and the recent ones whose blocking jobs are read.
func (p *pass) inUse(ctx context.Context, listed []listedPayload) ([]listedPayload, error) {
	var streams []string
	for _, payload := range listed {
		if !slices.Contains(streams, payload.Stream) {
			streams = append(streams, payload.Stream)
		}
	}
	used, err := p.store.StreamsInUse(ctx, streams)
	return slices.DeleteFunc(listed, func(l listedPayload) bool {
		gated := p.readsBlocking(l.Stream) && p.recent(l)
		return !gated && !slices.Contains(used, l.Stream)
	}), err
}

// listPayloads returns the streams' payloads, and adds them to those that the pass knows.
func (p *pass) listPayloads(ctx context.Context, controller *release.Client, streams []string, upstream *setbacks) []listedPayload {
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
				listed[s] = append(listed[s], listedPayload{payload, controller, predecessor})
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in upstream
	all := slices.Concat(listed...)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listed = append(p.listed, all...)
	return all
}

// outdated reports whether a payload's stored results may differ from the release controller's.
func outdated(stored store.PayloadProgress, listed listedPayload) bool {
	return stored.Phase != listed.Phase || stored.ResultsPending || listed.Phase == ci.Ready
}

// storePayloads brings the listed payloads up to date.
func (p *pass) storePayloads(ctx context.Context, listed []listedPayload, upstream *setbacks) error {
	progress, err := p.store.PayloadProgress(ctx, tagsOf(listed))
	if err != nil {
		return err
	}
	return p.storeDetails(ctx, slices.DeleteFunc(listed, func(l listedPayload) bool { return !outdated(progress[l.Tag], l) }), upstream)
}

// refreshDetails reads the results of some payloads, and reports each release controller that fails to answer.
// It reports no success, which would hide a failure to list the streams.
func (p *pass) refreshDetails(ctx context.Context, listed []listedPayload) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, controller := range p.controllers {
		own := slices.DeleteFunc(slices.Clone(listed), func(l listedPayload) bool { return l.controller != controller })
		group.Go(func() error {
			var upstream setbacks
			ctx := p.reportSilence(ctx, store.ControllerSource, controller.URL())
			if err := p.storeDetails(ctx, own, &upstream); err != nil || len(upstream.errs) == 0 {
				return err
			}
			return p.recordSource(ctx, store.ControllerSource, controller.URL(), &upstream)
		})
	}
	return group.Wait()
}

func (p *pass) storeDetails(ctx context.Context, listed []listedPayload, upstream *setbacks) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(controllerRequests)
	for _, payload := range listed {
		group.Go(func() error { return p.storeDetail(ctx, payload, upstream) })
	}
	return group.Wait()
}

func (p *pass) storeDetail(ctx context.Context, listed listedPayload, upstream *setbacks) error {
	payload, err := listed.controller.Detail(ctx, listed.Payload)
	if errors.Is(err, ci.ErrNotFound) {
		return p.store.RecordPruned(ctx, listed.Tag)
	}
	if err != nil {
		upstream.add(err)
		return nil
	}
	changed, err := p.store.SavePayload(ctx, payload)
	if err != nil {
		return err
	}
	if changed {
		p.update(func(s *Summary) { s.Payloads++ })
	}
	return p.store.RecordResultsRead(ctx, payload.Tag, changed, p.now())
}
