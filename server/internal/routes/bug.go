package routes

import (
	"context"
	"net/http"
	"net/url"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/server/internal/edit"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// longestKeptRef keeps the address that carries a refused reference within what proxies take.
const longestKeptRef = 2000

func (s *site) bugRoutes() {
	const tag = "Bugs"
	twin(s, route{"/bugs", "list-bugs", tag, "List the linked bugs, by runs lost"}, s.Report.Bugs, web.Bugs)
	twinWithPage(s, route{"/bugs/{key}", "get-bug", tag, "Get a bug with its signatures and rates"}, s.Report.Bug, s.bugPage)
	twin(s, route{"/triage", "get-triage", tag, "Get the day's work"}, s.Report.Triage, web.Triage)
	twin(s, route{"/audit", "list-audit", tag, "List the changes of links, rules and conclusions, newest first"}, s.Report.Audit, web.Audit)
	twin(s, route{"/events", "list-events", tag, "List what was announced, newest first"}, s.Report.Events, web.Events)
	twin(s, route{"/signatures/{id}/bugs", "get-signature-bugs", tag, "Get a signature's bugs, fix states and suggestions"}, s.Report.SignatureBugs, web.FindBug)
	twin(s, route{"/signatures/{id}/draft", "draft-bug", tag, "Draft a bug for a person to file"}, s.Report.Draft, web.Draft)
	s.pages.Get(web.FeedPath, s.feed)

	links := edit.Links{Sources: s.Report.Sources}
	add := func(id, ref string) view.AddReference { return view.AddReference{ID: id, Body: view.RefBody{Ref: ref}} }
	send(s, route{"/signatures/{id}/bugs", "link-bug", tag, "Look a bug up and link it"}.operation(http.MethodPost), links.LinkBug)
	s.pages.Post("/signatures/{id}/bugs", linkForm(s, web.RefusedBug, links.LinkBug, add))
	send(s, route{"/signatures/{id}/bugs/{key}", "unlink-bug", tag, "Remove a link"}.operation(http.MethodDelete), links.UnlinkBug)
	s.pages.Post("/signatures/{id}/bugs/remove", linkForm(s, "", links.UnlinkBug, func(id, ref string) view.RemoveBug { return view.RemoveBug{ID: id, Key: ref} }))
	send(s, route{"/signatures/{id}/fixes", "name-fix", tag, "Name the pull request or the payload that holds the fix"}.operation(http.MethodPost), links.NameFix)
	s.pages.Post("/signatures/{id}/fixes", linkForm(s, web.RefusedFix, links.NameFix, add))
	send(s, route{"/signatures/{id}/fixes", "unname-fix", tag, "Withdraw a named fix"}.operation(http.MethodDelete), links.UnnameFix)
	s.pages.Post("/signatures/{id}/fixes/remove", linkForm(s, "", links.UnnameFix, func(id, ref string) view.RemoveFix { return view.RemoveFix{ID: id, Ref: ref} }))
}

// linkForm handles a form about a signature. It leads back to the signature's page, unless the form names another.
// What was typed and refused goes back in the parameter refused, if the form has a field for it.
func linkForm[Q any](s *site, refused string, change func(context.Context, Q) (view.LinkChange, error), query func(id, ref string) Q) http.HandlerFunc {
	return s.action(func(r *http.Request) (next, notice string, err error) {
		id := pathValue(r, "id")
		if next = r.PostFormValue("next"); next == "" {
			next = web.SignatureURL(id)
		}
		changed, err := change(r.Context(), query(id, r.PostFormValue("ref")))
		if err != nil && refused != "" {
			next = withRefused(next, refused, r.PostFormValue("ref"))
		}
		return next, changed.Message, err
	})
}

// withRefused returns the address of a page whose form shows a reference again.
func withRefused(page, parameter, ref string) string {
	back, err := url.Parse(page)
	if err != nil {
		return page
	}
	parameters := back.Query()
	parameters.Set(parameter, phrase.Clip(ref, longestKeptRef))
	back.RawQuery = parameters.Encode()
	return back.String()
}

func (s *site) bugPage(r *http.Request, q view.BugQuery) (_ templ.Component, err error) {
	if r.URL.Query().Get("window") == "" {
		if q.Window, err = s.Report.BugWindow(r.Context(), q.Key); err != nil {
			return nil, err
		}
	}
	bug, err := s.Report.Bug(r.Context(), q)
	if err != nil {
		return nil, err
	}
	runs, err := s.runTable(r, view.RunsQuery{Filter: q.Filter, Bug: bug.Key})
	return web.InWindow(q.Window, web.Bug(bug, runs)), err
}
