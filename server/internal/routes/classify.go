package routes

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/paste"
	"github.com/flaketrail/flaketrail/server/internal/problem"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// maxEchoed is the longest paste that the form shows again.
const maxEchoed = 256 << 10

func (s *site) classifyRoutes() {
	op := route{"/classify", "classify", "Signatures", "Find the signatures and references in a log, a JUnit file or a bug report"}.operation(http.MethodPost)
	op.MaxBodyBytes, op.BodyReadTimeout = paste.MaxBytes, time.Minute
	send(s, op, func(ctx context.Context, in struct{ Body view.Paste }) (view.Classification, error) {
		return s.Report.Classify(ctx, in.Body)
	})
	s.pages.Get("/classify", page(s, s.classifyPage))
	s.pages.Post("/classify", page(s, s.classifyPage))
}

func (s *site) classifyPage(r *http.Request, _ struct{}) (templ.Component, error) {
	var page view.ClassifyPage
	// A link to the box brings its text in the address.
	if r.Method != http.MethodPost && r.URL.Query().Get("text") == "" {
		return web.Classify(page), nil
	}
	text, results, err := readPasteForm(r)
	if len(text) <= maxEchoed {
		page.Text = redact.Text(textfile.Clean(text))
	}
	var c view.Classification
	if err == nil {
		c, err = s.Report.Recognise(r.Context(), results)
	}
	if err != nil {
		p := problem.Of(r.Context(), s.Logger, err)
		page.Problem = sentence(p.Detail)
		return nil, refusal{p.Status, web.Classify(page)}
	}
	page.Result = &c
	return web.Classify(page), nil
}

// readPasteForm reads the page's own form, which may hold files, or the one box's.
func readPasteForm(r *http.Request) (text string, results []paste.Result, err error) {
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		text, results, err = readPasteParts(r)
	} else if err = parseForm(r); err == nil {
		text = r.Form.Get("text")
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return "", nil, ci.Errorf(ci.ErrTooLarge, "the form is larger than the limit of %d MiB", maxBody>>20)
	}
	if err != nil {
		return text, nil, err
	}
	if strings.TrimSpace(text) == "" && len(results) == 0 {
		return "", nil, ci.Errorf(ci.ErrInvalid, "there is nothing to classify: paste some text or choose a file")
	}
	typed, err := paste.Read(r.Context(), strings.NewReader(text))
	return text, append([]paste.Result{typed}, results...), err
}

// readPasteParts streams the files, so that none is written to disk unredacted.
func readPasteParts(r *http.Request) (text string, files []paste.Result, err error) {
	parts, err := r.MultipartReader()
	for err == nil {
		part, partErr := parts.NextPart()
		switch {
		case partErr != nil:
			err = partErr
		case part.FormName() == "text":
			var b strings.Builder
			_, err = io.Copy(&b, part)
			text = b.String()
		case part.FileName() != "" && len(files) == view.MaxAttachments:
			return text, nil, ci.Errorf(ci.ErrTooLarge, "at most %d files are classified together", view.MaxAttachments)
		case part.FileName() != "":
			result, err := paste.Read(r.Context(), part)
			if err != nil {
				kind := ci.ErrInvalid
				if errors.Is(err, ci.ErrTooLarge) {
					kind = ci.ErrTooLarge
				}
				return text, nil, ci.Errorf(kind, "the file %q: %w", part.FileName(), err)
			}
			files = append(files, result)
		}
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a form that was cut short
		return text, files, nil
	}
	return text, nil, ci.Errorf(ci.ErrInvalid, "the form could not be read: %w", err)
}
