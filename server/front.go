package server

import (
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/web"
)

func (s *server) frontPages(r chi.Router) {
	r.Get("/", s.orSearchCI(page(s, s.report.Overview, web.Front)))
	r.Get("/status", page(s, s.report.Status, web.Status))
}
