package server

import (
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/web"
)

func (s *server) payloadPages(r chi.Router) {
	r.Get("/payloads/{tag}", page(s, s.report.Payload, web.Payload))
}
