package report

import (
	"context"

	"github.com/flaketrail/flaketrail/web/view"
)

// Signature returns a signature with its history.
func (r *Reporter) Signature(ctx context.Context, q view.SignatureQuery) (view.SignaturePage, error) {
	sig, err := r.Store.Signature(ctx, q.ID)
	if err != nil {
		return view.SignaturePage{}, err
	}
	page := view.SignaturePage{ID: sig.ID, Title: sig.Title, Component: view.OrNil(sig.Component), Bugs: []view.Bug{}}
	return page, nil
}
