package report

import (
	"context"
	"strconv"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

func payloadRate(t store.PayloadTally) view.PayloadRate {
	in := view.FailedIn{Infrastructure: t.FailedIn[0], Install: t.FailedIn[1], Upgrade: t.FailedIn[2], Test: t.FailedIn[3]}
	in.Unknown = t.Failures - in.Infrastructure - in.Install - in.Upgrade - in.Test
	p := view.PayloadRate{
		Tag: t.Tag, Phase: t.Phase, BuiltAt: t.BuiltAt, Rate: view.NewRate(t.Failures, t.Runs),
		FailedIn: in, PullRequests: t.PullCount, Blocking: t.Blocking,
	}
	if t.CauseID != "" {
		p.LeadingCause = &view.LeadingCause{SignatureID: t.CauseID, Title: t.CauseTitle, Runs: t.CauseRuns}
	}
	return p
}

// streamScope is what a StreamQuery stands for.
type streamScope struct {
	stream store.StreamSummary
	tally  store.TallyQuery
	window view.Window
}

func (r *Reporter) streamScope(ctx context.Context, q view.StreamQuery) (streamScope, error) {
	streams, err := r.Store.Streams(ctx, q.Name)
	if err != nil {
		return streamScope{}, err
	}
	if len(streams) != 1 {
		return streamScope{}, ci.Errorf(ci.ErrNotFound, "no stream is named %q", q.Name)
	}
	q.Stream = q.Name
	scope, window, err := r.Scope(ctx, q.Filter)
	return streamScope{streams[0], store.TallyQuery{Scope: scope, WithoutInfrastructure: q.Infrastructure == "out"}, window}, err
}

// StreamPayloads lists a stream's payloads, newest first.
func (r *Reporter) StreamPayloads(ctx context.Context, q view.PayloadsQuery) (view.List[view.PayloadRate], error) {
	var list view.List[view.PayloadRate]
	s, err := r.streamScope(ctx, q.StreamQuery)
	if err != nil {
		return list, err
	}
	if s.tally.Offset, err = q.Offset(); err != nil {
		return list, err
	}
	s.tally.Limit = q.Limit + 1
	tallies, err := r.Store.PayloadTallies(ctx, s.tally)
	if len(tallies) > q.Limit {
		tallies, list.NextCursor = tallies[:q.Limit], new(strconv.Itoa(s.tally.Offset+q.Limit))
	}
	list.Items = view.Map(tallies, payloadRate)
	return list, err
}
