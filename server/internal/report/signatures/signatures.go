package signatures

import (
	"context"
	"strconv"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

func (r Views) SignatureSummaries(ctx context.Context, q store.SignatureSelection) ([]view.SignatureSummary, error) {
	tallies, err := r.Store.SignatureTallies(ctx, q)
	if err != nil {
		return nil, err
	}
	bugs, err := r.BugsOf(ctx, view.Map(tallies, func(t store.SignatureTally) string { return t.ID }))
	return view.Map(tallies, func(t store.SignatureTally) view.SignatureSummary {
		return view.SignatureSummary{
			ID: t.ID, Title: t.Title, Component: view.OrNil(t.Component), Runs: t.Runs, Led: t.Led,
			FirstSeen: t.FirstSeen, LastSeen: t.LastSeen, Trend: t.Trend, Bugs: bugs[t.ID],
		}
	}), err
}

// Signatures lists signatures, those that led the most runs first.
func (r Views) Signatures(ctx context.Context, q view.SignaturesQuery) (list view.SignatureList, err error) {
	selection := store.SignatureSelection{Text: q.Title}
	if q.Role != "any" {
		selection.Role = ci.Role(q.Role)
	}
	if selection.Scope, list.Window, err = r.Scope(ctx, q.Filter); err != nil {
		return list, err
	}
	if selection.Offset, err = q.Offset(); err != nil {
		return list, err
	}
	if q.Limit > 0 {
		selection.Limit = q.Limit + 1
	}
	list.Items, err = r.SignatureSummaries(ctx, selection)
	if q.Limit > 0 && len(list.Items) > q.Limit {
		list.Items, list.NextCursor = list.Items[:q.Limit], new(strconv.Itoa(selection.Offset+q.Limit))
	}
	return list, err
}
