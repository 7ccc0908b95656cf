package routes

import (
	"cmp"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/web"
)

func (s *site) signInRoutes() {
	s.pages.Get("/sign-in", func(w http.ResponseWriter, r *http.Request) {
		s.render(w, r, http.StatusOK, web.SignIn(localURL(r.URL.Query().Get("next"))), nil)
	})
	s.pages.Post("/sign-in", func(w http.ResponseWriter, r *http.Request) {
		s.action(func(r *http.Request) (next, notice string, err error) {
			next = r.PostForm.Get("next")
			if err := s.Access.SignIn(w, r, r.PostForm.Get("token")); err != nil {
				return web.URL("/sign-in", "next", next), "", err
			}
			return next, "You are signed in.", nil
		})(w, r)
	})
	s.pages.Post("/sign-out", func(w http.ResponseWriter, r *http.Request) {
		if session, ok := s.Access.Session(r); ok {
			if err := s.Report.Store.EndSession(r.Context(), session.ID, session.Expires); err != nil {
				s.fail(w, r, err)
				return
			}
		}
		s.Access.SignOut(w, r)
		http.Redirect(w, r, "/", http.StatusSeeOther)
	})
}

// maxKeptForm is the largest form that is carried through a sign-in, in an address.
const maxKeptForm = 64 << 10

// isForm reports whether a request is what a form on one of the pages sends.
func isForm(r *http.Request) bool {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return !strings.HasPrefix(r.URL.Path, APIPrefix) && (mediaType == "application/x-www-form-urlencoded" || mediaType == "multipart/form-data")
}

// typedPage returns the address of the page whose form sent a refused write, with what was typed filled in.
func (s *site) typedPage(w http.ResponseWriter, r *http.Request) string {
	r.Body = http.MaxBytesReader(w, r.Body, maxKeptForm)
	_ = r.ParseForm() // a form that cannot be read still leads back to its page
	form, path := r.PostForm, r.URL.EscapedPath()
	signaturePage := cmp.Or(form.Get("next"), path[:max(0, strings.LastIndexByte(path, '/'))])
	switch s.pages.Find(chi.NewRouteContext(), http.MethodPost, path) {
	case "/signatures/{id}/bugs":
		return withRefused(localURL(signaturePage), web.RefusedBug, form.Get("ref"))
	case "/signatures/{id}/fixes":
		return withRefused(localURL(signaturePage), web.RefusedFix, form.Get("ref"))
	case "/rules/new", "/rules/{id}", "/ingest":
		form.Del("previewed")
		return path + "?" + form.Encode()
	}
	from, err := url.Parse(r.Referer())
	if err != nil {
		return "/"
	}
	return localURL(cmp.Or(form.Get("next"), from.RequestURI()))
}
