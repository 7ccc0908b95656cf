package routes

import (
	"net/http"

	"github.com/flaketrail/flaketrail/web"
)

func (s *site) signInRoutes() {
	s.pages.Get("/sign-in", func(w http.ResponseWriter, r *http.Request) {
		s.render(w, r, http.StatusOK, web.SignIn(localURL(r.URL.Query().Get("next"))))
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
		s.Access.SignOut(w, r)
		http.Redirect(w, r, "/", http.StatusSeeOther)
	})
}
