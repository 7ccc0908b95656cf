package server

import (
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/web"
)

func (s *server) streamPages(r chi.Router) {
	r.Get("/streams", page(s, s.report.Streams, web.Streams))
	r.Get("/streams/{stream}", page(s, s.report.Stream, web.Stream))
}
