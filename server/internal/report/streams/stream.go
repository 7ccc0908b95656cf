package streams

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/together"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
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

func (r Views) streamScope(ctx context.Context, q view.StreamQuery) (streamScope, error) {
	streams, err := r.Store.Streams(ctx, q.Name)
	if err != nil {
		return streamScope{}, err
	}
	if len(streams) != 1 {
		return streamScope{}, ci.Errorf(ci.ErrNotFound, "no stream is named %q", q.Name)
	}
	scope, window, err := r.Scope(ctx, q.RunFilter())
	return streamScope{streams[0], store.TallyQuery{Scope: scope, WithoutInfrastructure: q.WithoutInfrastructure()}, window}, err
}

// StreamPayloads lists a stream's payloads, newest first.
func (r Views) StreamPayloads(ctx context.Context, q view.PayloadsQuery) (view.List[view.PayloadRate], error) {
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

const (
	// drawnPayloads is as many columns as a heat map can show legibly.
	drawnPayloads = 60
	drawnCauses   = 15
)

// Stream returns a stream's payloads in a window, with the ranges and the heat maps of the newest.
func (r Views) Stream(ctx context.Context, q view.StreamQuery) (view.StreamPage, error) {
	s, err := r.streamScope(ctx, q)
	if err != nil {
		return view.StreamPage{}, err
	}
	tallies, err := r.Store.PayloadTallies(ctx, s.tally)
	if err != nil {
		return view.StreamPage{}, err
	}
	page := view.StreamPage{Window: s.window, Infrastructure: q.Infrastructure, Payloads: view.Map(tallies, payloadRate)}
	page.StreamSummary = streamSummary(s.stream, page.Payloads[:min(len(tallies), drawnPayloads)])
	tags := view.Map(page.Recent, func(p view.PayloadRate) string { return p.Tag })
	var (
		regressions []ci.Regression
		b           analysis.Breakdown
	)
	err = together.Do(
		func() (err error) {
			page.Fixes, err = r.standingFixes(ctx, tags)
			return err
		},
		func() (err error) {
			drawn := analysis.RateQuery{Scope: analysis.Scope(s.tally.Scope), Payloads: tags, WithoutInfrastructure: s.tally.WithoutInfrastructure}
			b, err = r.Store.Analyst().Breakdown(ctx, drawn, drawnCauses)
			return err
		},
		func() (err error) {
			regressions, err = r.Store.Regressions(ctx, store.RegressionFilter{Stream: q.Name, Since: s.tally.Since, Until: s.tally.Until})
			return err
		},
	)
	if err != nil {
		return page, err
	}
	page.Ranges = signatures.RangesIn(q.Name, regressions)
	page.Jobs, page.Unexplained = JobRows(tags, b.Jobs), unexplainedCells(tags, b.Jobs)
	page.Causes, page.MoreCauses = CauseRows(tags, b.Causes), b.MoreCauses
	page.Spells = risesWithoutRange(page, regressions)
	return page, nil
}

// standingFixes returns the fixes that were verified in the payloads, without those that a person has since unlinked.
func (r Views) standingFixes(ctx context.Context, tags []string) ([]view.VerifiedFix, error) {
	verified, err := r.Store.VerifiedFixes(ctx, tags)
	if err != nil {
		return nil, err
	}
	fixes := []view.VerifiedFix{}
	for _, f := range verified {
		sig, err := r.Store.Signature(ctx, f.SignatureID)
		if err != nil {
			return nil, err
		}
		stands, err := r.Store.Analyst().HasFix(ctx, sig.ID, f.Payload)
		if err != nil {
			return nil, err
		}
		if stands {
			fixes = append(fixes, view.VerifiedFix{Payload: f.Payload, SignatureID: sig.ID, Title: sig.Title})
		}
	}
	return fixes, nil
}

// risesWithoutRange finds the payloads that showed a rise whose range lies in another stream, or in none.
func risesWithoutRange(page view.StreamPage, regressions []ci.Regression) []view.Spell {
	found := []view.Spell{}
	for _, reg := range regressions {
		row := slices.IndexFunc(page.Causes, func(row view.HeatRow) bool { return row.ID == reg.Signature.ID })
		if row < 0 || slices.ContainsFunc(reg.Ranges, func(r ci.Range) bool { return r.Stream == page.Name }) {
			continue
		}
		span := view.Spell{SignatureID: reg.Signature.ID, Title: reg.Signature.Title, Verdict: reg.Verdict}
		for i, p := range page.Recent {
			built := view.Value(p.BuiltAt)
			if page.Causes[row].Cells[i].Failures > 0 && built.Add(ci.RunsStartWithin).After(reg.BeganAt) && (reg.Open() || built.Before(reg.EndedAt)) {
				span.First, span.Last = p.Tag, cmp.Or(span.Last, p.Tag)
			}
		}
		if span.First != "" {
			found = append(found, span)
		}
	}
	return found
}

// JobRows is the heat map of jobs by payload, the job with most failures first.
func JobRows(tags []string, cells []store.JobCell) []view.HeatRow {
	byJob := map[string]*view.HeatRow{}
	for _, c := range cells {
		row := byJob[c.Job]
		if row == nil {
			row = &view.HeatRow{ID: c.Job, Title: c.Job, Cells: make([]view.HeatCell, len(tags))}
			byJob[c.Job] = row
		}
		sum := &row.Cells[slices.Index(tags, c.Payload)]
		sum.Runs += c.Runs
		sum.Failures += c.Failures
		row.Failures += c.Failures
	}
	rows := slices.SortedFunc(maps.Values(byJob), func(a, b *view.HeatRow) int { return cmp.Or(b.Failures-a.Failures, cmp.Compare(a.ID, b.ID)) })
	return view.Map(rows, view.Value)
}

func unexplainedCells(tags []string, runs []store.JobCell) []view.HeatCell {
	cells := make([]view.HeatCell, len(tags))
	for _, c := range runs {
		cell := &cells[slices.Index(tags, c.Payload)]
		cell.Runs, cell.Failures = cell.Runs+c.Runs, cell.Failures+c.Unexplained
	}
	return cells
}

// CauseRows is the heat map of causes by payload.
func CauseRows(tags []string, causes []analysis.CauseRate) []view.HeatRow {
	return view.Map(causes, func(c analysis.CauseRate) view.HeatRow {
		cells := view.Map(tags, func(tag string) view.HeatCell {
			return view.HeatCell{Runs: c.Parts[tag].Runs, Failures: c.Parts[tag].Shown}
		})
		return view.HeatRow{ID: c.ID, Title: c.Title, Failures: c.Total().Shown, Cells: cells}
	})
}
