package server

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func (s *server) signaturePages(r chi.Router) {
	r.Get("/signatures", pageWith(s, func(r *http.Request, q view.SignaturesQuery) (templ.Component, error) {
		list, err := s.report.Signatures(r.Context(), q)
		return web.Signatures(q, list), err
	}))
	r.Get("/signatures/{id}", pageWith(s, s.signaturePage))
}

func (s *server) signaturePage(r *http.Request, q view.SignatureQuery) (_ templ.Component, err error) {
	if r.URL.Query().Get("window") == "" {
		if q.Window, err = s.report.SignatureWindow(r.Context(), q.ID); err != nil {
			return nil, err
		}
	}
	signature, err := s.report.Signature(r.Context(), q)
	if err != nil {
		return nil, err
	}
	runs, err := s.runTable(r, view.RunsQuery{Filter: q.Filter, Signature: signature.ID})
	return web.InWindow(q.Window, web.Signature(signature, runs)), err
}
