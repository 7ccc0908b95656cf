package routes

import (
	"net/http"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func (s *site) signatureRoutes() {
	twinWithQuery(s, route{"/signatures", "list-signatures", "Signatures", "List signatures, those that led the most runs first"}, s.Report.Signatures, web.Signatures)
	twinWithPage(s, route{"/signatures/{id}", "get-signature", "Signatures", "Get a signature with its history and bugs"}, s.Report.Signature, s.signaturePage)
}

func (s *site) signaturePage(r *http.Request, q view.SignatureQuery) (_ templ.Component, err error) {
	if r.URL.Query().Get("window") == "" {
		if q.Window, err = s.Report.SignatureWindow(r.Context(), q.ID); err != nil {
			return nil, err
		}
	}
	signature, err := s.Report.Signature(r.Context(), q)
	if err != nil {
		return nil, err
	}
	runs, err := s.runTable(r, view.RunsQuery{Filter: q.Filter, Signature: signature.ID})
	return web.InWindow(q.Window, web.Signature(signature, runs)), err
}
