package routes

import (
	"bytes"
	"context"
	"errors"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/server/internal/problem"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	noticeCookie = "flaketrail_notice"
	// frameTimeout keeps an error page quick when the database is what failed.
	frameTimeout = 5 * time.Second
)

// A pageBuilder makes the page that answers a request and its query.
type pageBuilder[Q any] = func(*http.Request, Q) (templ.Component, error)

// showing is the pageBuilder of a page that shows one view.
func showing[Q, V any](build func(context.Context, Q) (V, error), show func(Q, V) templ.Component) pageBuilder[Q] {
	return func(r *http.Request, q Q) (templ.Component, error) {
		v, err := build(r.Context(), q)
		if err != nil {
			return nil, err
		}
		return show(q, v), nil
	}
}

// A refusal is an error that its page explains beside the form that can mend it.
type refusal struct {
	status int
	page   templ.Component
}

func (r refusal) Error() string { return http.StatusText(r.status) }

// page returns the handler of a page. An error other than a refusal gets a page of its own.
func page[Q any](s *site, build pageBuilder[Q]) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		q, err := bind[Q](r, r.URL.Query())
		var c templ.Component
		if err == nil {
			c, err = build(r, q)
		}
		switch refused, ok := errors.AsType[refusal](err); {
		case ok:
			s.render(w, r, refused.status, refused.page, q)
		case err != nil:
			s.fail(w, r, err)
		default:
			s.render(w, r, http.StatusOK, c, q)
		}
	}
}

// render answers with a page, or with the table that the URL asks for as CSV.
// The query may be nil. If it filters runs, the page's links carry its filter on.
func (s *site) render(w http.ResponseWriter, r *http.Request, status int, c templ.Component, query any) {
	var filter view.Filter
	if q, ok := query.(interface{ RunFilter() view.Filter }); ok {
		filter = q.RunFilter()
	}
	frame := s.frame(w, r, filter)
	if q, ok := query.(interface{ WithoutInfrastructure() bool }); ok {
		frame.WithoutInfrastructure = q.WithoutInfrastructure()
	}
	table := r.URL.Query().Get(web.ExportParameter)
	if table != "" && status == http.StatusOK {
		frame.Export = &web.Export{}
	}
	var body bytes.Buffer
	if err := c.Render(web.WithFrame(r.Context(), frame), &body); err != nil {
		p := problem.Of(r.Context(), s.Logger, err)
		http.Error(w, p.Detail, p.Status)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	switch {
	case frame.Export == nil:
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_, _ = body.WriteTo(w)
	case frame.Export.Found():
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": table + ".csv"}))
		_ = frame.Export.WriteCSV(w) // only a caller that has left makes it fail
	default:
		s.fail(w, r, ci.Errorf(ci.ErrNotFound, "this page has no table %q", table))
	}
}

// frame leaves out what the database does not give, and the layout then says so.
func (s *site) frame(w http.ResponseWriter, r *http.Request, filter view.Filter) web.Frame {
	frame := web.Frame{
		URL: r.URL, Posted: r.Method == http.MethodPost, Now: time.Now(), Filter: filter, Window: filter.Window,
		StaleAfter: s.StaleAfter, Simulated: s.Simulated, Visitor: access.From(r.Context()), Notice: takeNotice(w, r),
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), frameTimeout)
	defer cancel()
	freshness, err := s.Report.Freshness(ctx)
	if err == nil {
		frame.Choices, err = s.Report.Choices(ctx)
	}
	if err == nil && filter.Window != "" {
		frame.NewestInFilter, err = s.Report.NewestRun(ctx, filter)
	}
	if err != nil {
		s.Logger.WarnContext(ctx, "page without its freshness", "error", err)
		return frame
	}
	frame.Freshness = &freshness
	return frame
}

// action returns the handler of a form that changes something. It sends the person
// on to the page at next, which shows the notice, or else the error. An error with
// no next page gets a page of its own.
func (s *site) action(do func(r *http.Request) (next, notice string, err error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := parseForm(r); err != nil {
			s.fail(w, r, err)
			return
		}
		next, text, err := do(r)
		notice := web.Notice{Tone: web.Good, Text: text}
		if err != nil && next == "" {
			s.fail(w, r, err)
			return
		} else if err != nil {
			notice = web.Notice{Tone: web.Bad, Text: sentence(problem.Of(r.Context(), s.Logger, err).Detail)}
		}
		if notice.Text != "" {
			setNotice(w, url.QueryEscape(string(notice.Tone)+":"+phrase.Clip(notice.Text, 300)), 60)
		}
		http.Redirect(w, r, localURL(next), http.StatusSeeOther)
	}
}

func parseForm(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return ci.Errorf(ci.ErrInvalid, "the form could not be read: %w", err)
	}
	return nil
}

// localURL keeps a redirect on this site, whatever a form said.
func localURL(next string) string {
	u, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(u.Path, `\`) {
		return "/"
	}
	return next
}

func setNotice(w http.ResponseWriter, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{Name: noticeCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode})
}

func takeNotice(w http.ResponseWriter, r *http.Request) web.Notice {
	cookie, err := r.Cookie(noticeCookie)
	if err != nil {
		return web.Notice{}
	}
	setNotice(w, "", -1)
	value, _ := url.QueryUnescape(cookie.Value) // a mangled notice is no notice
	tone, text, _ := strings.Cut(value, ":")
	if web.Tone(tone) == web.Good {
		return web.Notice{Tone: web.Good, Text: text}
	}
	return web.Notice{Tone: web.Bad, Text: text}
}
