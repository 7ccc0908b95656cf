package streams

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/together"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	// stripPayloads is how many of its payloads stand for a stream in a list.
	stripPayloads = 20
	// maxNewCauses keeps the front page short after a first backfill, when every cause is new.
	maxNewCauses = 50
)

func streamSummary(s store.StreamSummary, recent []view.PayloadRate) view.StreamSummary {
	var failures, runs int
	for _, p := range recent {
		failures, runs = failures+p.Failures, runs+p.Runs
	}
	return view.StreamSummary{
		Name: s.Name, Release: s.Release, HasRuns: s.HasRuns, LastAccepted: view.OrNil(s.LastAccepted), AcceptedBuilt: s.AcceptedAt,
		RejectedSince: s.RejectedSince, Recent: recent, Total: view.NewRate(failures, runs),
	}
}

// streams sums up the streams in a scope: those with runs first, then the newest release.
func (r Views) streams(ctx context.Context, scope store.Scope) ([]view.StreamSummary, error) {
	streams, err := r.Store.Streams(ctx, scope.Stream)
	if err != nil {
		return nil, err
	}
	streams = slices.DeleteFunc(streams, func(s store.StreamSummary) bool { return scope.Release != "" && s.Release != scope.Release })
	summaries, err := together.Map(streams, func(s store.StreamSummary) (view.StreamSummary, error) {
		if s.NewestBuilt != nil && s.NewestBuilt.Before(scope.Since.Truncate(time.Second)) {
			// Retired streams pile up, and are not worth a query each.
			return streamSummary(s, []view.PayloadRate{}), nil
		}
		q := store.TallyQuery{Scope: scope, Limit: stripPayloads}
		q.Stream = s.Name
		tallies, err := r.Store.PayloadTallies(ctx, q)
		return streamSummary(s, view.Map(tallies, payloadRate)), err
	})
	slices.SortStableFunc(summaries, func(a, b view.StreamSummary) int {
		return cmp.Or(cmp.Compare(min(1, b.Total.Runs), min(1, a.Total.Runs)), view.CompareReleases(b.Release, a.Release), cmp.Compare(b.Name, a.Name))
	})
	return summaries, err
}

// Streams lists the streams with their recent payloads.
func (r Views) Streams(ctx context.Context, q view.StreamsQuery) (view.List[view.StreamSummary], error) {
	scope, _, err := r.Scope(ctx, q.Filter)
	if err != nil {
		return view.List[view.StreamSummary]{}, err
	}
	streams, err := r.streams(ctx, scope)
	if err != nil {
		return view.List[view.StreamSummary]{}, err
	}
	return view.Paginate(streams, q.Paging)
}

// rejections returns the advice on each stream's newest payload, if that is rejected.
func (r Views) rejections(ctx context.Context, streams []view.StreamSummary) ([]view.Rejection, error) {
	rejected := slices.DeleteFunc(slices.Clone(streams), func(s view.StreamSummary) bool { return s.Decided().Phase != ci.Rejected })
	return together.Map(rejected, func(s view.StreamSummary) (view.Rejection, error) {
		_, answer, err := r.Store.Analyst().AdviceOn(ctx, s.Decided().Tag)
		return view.Rejection{Stream: s.Name, Tag: s.Decided().Tag, Advice: answer.Advice, Summary: answer.Summary}, err
	})
}

// Overview gathers what needs attention now.
func (r Views) Overview(ctx context.Context, q view.OverviewQuery) (o view.Overview, err error) {
	if o.Freshness, err = r.Freshness(ctx); err != nil {
		return o, err
	}
	var scope store.Scope
	if scope, o.Window, err = r.Scope(ctx, q.Filter); err != nil {
		return o, err
	}
	if o.Streams, err = r.streams(ctx, scope); err != nil {
		return o, err
	}
	known := len(o.Streams)
	o.Streams = slices.DeleteFunc(o.Streams, func(s view.StreamSummary) bool { return s.Total.Runs == 0 && s.Decided().Phase != ci.Rejected })
	o.QuietStreams = known - len(o.Streams)
	slices.SortStableFunc(o.Streams, func(a, b view.StreamSummary) int { return cmp.Compare(b.RejectedSince, a.RejectedSince) })
	if o.Rejections, err = r.rejections(ctx, o.Streams); err != nil {
		return o, err
	}
	if !scope.Since.IsZero() {
		earlier, err := r.Store.NewestRun(ctx, store.Scope{Stream: scope.Stream, Until: scope.Since})
		if err != nil {
			return o, err
		}
		o.HasEarlierRuns = !earlier.IsZero()
	}
	if o.Regressions, err = signatures.Views(r).OpenRegressions(ctx, o.Streams); err != nil {
		return o, err
	}
	if o.Jumps, err = signatures.Views(r).Jumps(ctx, scope); err != nil {
		return o, err
	}
	o.Jumps = slices.DeleteFunc(o.Jumps, func(j view.Jump) bool { return j.EndedAt != nil || !j.Mixed })
	o.NewCauses, err = signatures.Views(r).SignatureSummaries(ctx, store.SignatureSelection{Scope: scope, Role: ci.Cause, NewAndUnlinked: true, Limit: maxNewCauses})
	return o, err
}
