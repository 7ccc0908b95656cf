package server

import (
	"context"
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/server/internal/edit"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

func (s *server) bugPages(r chi.Router) {
	r.Get("/bugs", page(s, s.report.Bugs, web.Bugs))
	r.Get("/bugs/{key}", pageWith(s, s.bugPage))
	r.Get("/triage", page(s, s.report.Triage, web.Triage))
	r.Get("/audit", page(s, s.report.Audit, web.Audit))
	r.Get("/events", page(s, s.report.Events, web.Events))
	r.Get(web.FeedPath, s.feed)
	r.Get("/signatures/{id}/bugs", page(s, s.report.SignatureBugs, web.FindBug))
	r.Get("/signatures/{id}/draft", page(s, s.report.Draft, web.Draft))

	r.Post("/signatures/{id}/bugs", s.changeLink(func(ctx context.Context, id, ref string) (view.LinkChange, error) {
		return edit.Links{Sources: (*base.Sources)(s.report)}.LinkBug(ctx, view.AddReference{ID: id, Body: view.RefBody{Ref: ref}})
	}))
	r.Post("/signatures/{id}/bugs/remove", s.changeLink(func(ctx context.Context, id, ref string) (view.LinkChange, error) {
		return edit.Links{Sources: (*base.Sources)(s.report)}.UnlinkBug(ctx, view.RemoveBug{ID: id, Key: ref})
	}))
	r.Post("/signatures/{id}/fixes", s.changeLink(func(ctx context.Context, id, ref string) (view.LinkChange, error) {
		return edit.Links{Sources: (*base.Sources)(s.report)}.NameFix(ctx, view.AddReference{ID: id, Body: view.RefBody{Ref: ref}})
	}))
	r.Post("/signatures/{id}/fixes/remove", s.changeLink(func(ctx context.Context, id, ref string) (view.LinkChange, error) {
		return edit.Links{Sources: (*base.Sources)(s.report)}.UnnameFix(ctx, view.RemoveFix{ID: id, Ref: ref})
	}))
}

// changeLink handles a form about a signature. It leads back to the signature's page, unless the form names another.
func (s *server) changeLink(change func(ctx context.Context, id, ref string) (view.LinkChange, error)) http.HandlerFunc {
	return s.action(func(r *http.Request) (next, notice string, err error) {
		id := pathValue(r, "id")
		if next = r.PostFormValue("next"); next == "" {
			next = web.SignatureURL(id)
		}
		changed, err := change(r.Context(), id, r.PostFormValue("ref"))
		return next, changed.Message, err
	})
}

func (s *server) bugPage(r *http.Request, q view.BugQuery) (_ templ.Component, err error) {
	if r.URL.Query().Get("window") == "" {
		if q.Window, err = s.report.BugWindow(r.Context(), q.Key); err != nil {
			return nil, err
		}
	}
	bug, err := s.report.Bug(r.Context(), q)
	if err != nil {
		return nil, err
	}
	runs, err := s.runTable(r, view.RunsQuery{Filter: q.Filter, Bug: bug.Key})
	return web.InWindow(q.Window, web.Bug(bug, runs)), err
}
