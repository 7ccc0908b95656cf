package runs

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/paste"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// sentenceWords is the number of words from which a text without regex syntax is classified, not searched for.
const sentenceWords = 12

var (
	logStamp  = regexp.MustCompile(`\d\d:\d\d:\d\d|^level=\w+ `)
	testLabel = regexp.MustCompile(`^\[[\w :/"-]{4,}\]`)

	toClassify = view.Destination{Kind: view.LogDestination, Path: "/classify"}
)

// Resolve says where a text from the box leads. What is stored under that name
// comes first; failing that, the text's shape decides.
func (r Views) Resolve(ctx context.Context, q view.BoxQuery) (view.Destination, error) {
	text := strings.Trim(q.Text, " \t\r\n\u00a0\u200b\ufeff")
	if text == "" {
		return view.Destination{}, ci.Errorf(ci.ErrInvalid, "the box is empty")
	}
	if len(text) > base.MaxName || strings.ContainsAny(text, "\r\n") {
		return toClassify, nil
	}
	bare := strings.Trim(text, "<>\"'`.,;")
	for _, resolve := range []func() (view.Destination, error){
		func() (view.Destination, error) { return r.resolveName(ctx, text) },
		func() (view.Destination, error) { return r.resolveName(ctx, strings.TrimPrefix(bare, "#")) },
		func() (view.Destination, error) { return r.resolveRun(ctx, bare) },
		func() (view.Destination, error) { return r.resolveSippyRun(ctx, bare) },
		func() (view.Destination, error) { return r.resolvePull(ctx, bare) },
		func() (view.Destination, error) { return resolveReference(bare), nil },
		func() (view.Destination, error) { return r.resolveTestBehindSuite(ctx, text) },
		func() (view.Destination, error) { return r.resolveTest(ctx, text) },
	} {
		if to, err := resolve(); err != nil || to.Kind != "" {
			return to, err
		}
	}
	isLogLine := !search.LooksLikeRegex(text) && (logStamp.MatchString(text) || len(strings.Fields(text)) >= sentenceWords)
	if isLogLine {
		if classify, err := r.worthClassifying(ctx, text); err != nil || classify {
			return toClassify, err
		}
	}
	return view.Destination{Kind: "search", Path: web.SearchURL(text)}, nil
}

// worthClassifying reports whether a line of a log tells more by its signature than by a search:
// it gives one, and no run in the search page's window holds the line as it stands.
func (r Views) worthClassifying(ctx context.Context, line string) (bool, error) {
	pasted, err := paste.Read(ctx, strings.NewReader(line))
	if err != nil || len(pasted.Failures) == 0 {
		return false, err
	}
	q, err := search.Compile(search.Terms{Patterns: []string{line}, Syntax: search.AsLiteral, Type: "junit+build-log+journal"})
	if err != nil {
		return false, err
	}
	scope, _, err := r.Scope(ctx, view.Filter{Window: view.ListWindow})
	if err != nil {
		return false, err
	}
	q.MaxBytes = 0 // so the first match ends the search
	found, err := r.Store.Search(ctx, scope, q)
	return found.Partial != search.OutOfSize, err
}

func (r Views) resolveName(ctx context.Context, text string) (view.Destination, error) {
	n, err := r.Store.Named(ctx, text)
	switch {
	case n.Payload != "":
		return view.Destination{Kind: "payload", Path: web.PayloadURL(n.Payload)}, nil
	case n.Stream != "":
		return view.Destination{Kind: "stream", Path: web.StreamURL(n.Stream)}, nil
	case n.Signature != "":
		return view.Destination{Kind: "signature", Path: web.SignatureURL(n.Signature)}, nil
	case n.RunJob != "":
		return view.Destination{Kind: "run", Path: web.RunURL(n.RunJob, text)}, nil
	case n.Job != "":
		return view.Destination{Kind: "job", Path: web.JobURL(n.Job)}, nil
	case n.Test != "":
		return view.Destination{Kind: "test", Path: web.TestURL(n.Test)}, nil
	}
	return view.Destination{}, err
}

func (r Views) resolveRun(ctx context.Context, text string) (view.Destination, error) {
	at, notRun := prow.ParseRunURL(text)
	if notRun != nil || strings.Contains(text, " ") {
		return view.Destination{}, nil
	}
	_, err := r.Store.RunDetail(ctx, at.RunKey)
	if errors.Is(err, ci.ErrNotFound) {
		return view.Destination{Kind: "unknown-run", Path: web.URL("/ingest", "url", text)}, nil
	}
	return view.Destination{Kind: "run", Path: web.RunURL(at.Job, at.BuildID)}, err
}

// resolveSippyRun finds a run by its build id, since Sippy's link may leave out the job.
func (r Views) resolveSippyRun(ctx context.Context, text string) (view.Destination, error) {
	at, ok := prow.ParseSippyRunURL(text)
	if !ok {
		return view.Destination{}, nil
	}
	if at.Path != "" {
		return r.resolveRun(ctx, prow.RunURL(at))
	}
	to, err := r.resolveName(ctx, at.BuildID)
	if err == nil && to.Kind == "" {
		err = ci.Errorf(ci.ErrNotFound, "run %s is not stored; to ingest it, paste its link in Prow", at.BuildID)
	}
	return to, err
}

// resolvePull finds the first payload that brought a pull request. One that no payload holds is left to the page of a bug, which says so.
func (r Views) resolvePull(ctx context.Context, text string) (view.Destination, error) {
	url, ok := bugref.PullURL(text)
	if !ok || strings.Contains(text, " ") {
		return view.Destination{}, nil
	}
	return r.resolveName(ctx, url)
}

// TagIn finds a payload's tag alone, in a pull spec, or in a link to the release controller or Sippy.
func TagIn(text string) (string, bool) {
	for part := range strings.FieldsFuncSeq(text, func(c rune) bool { return strings.ContainsRune("/:?#", c) }) {
		if tag, ok := ci.ParseTag(part); ok {
			return tag.Name, true
		}
	}
	return "", false
}

// resolveReference knows a job, a payload or a bug by its shape. Their pages say so if it is not stored, or is ambiguous.
func resolveReference(text string) view.Destination {
	if job, ok := prow.ParseJobHistoryURL(text); ok {
		return view.Destination{Kind: "job", Path: web.JobURL(job)}
	}
	if _, ok := ci.ParseShortTag(text); ok {
		return view.Destination{Kind: "payload", Path: web.PayloadURL(text)}
	}
	if tag, ok := TagIn(text); ok && (tag == text || strings.Contains(text, "/") && !strings.Contains(text, " ")) {
		return view.Destination{Kind: "payload", Path: web.PayloadURL(tag)}
	}
	// Parse takes any word and number for a key, which suits a form that asks for a bug. In the box, ip-10 must stay a search.
	bugs, err := bugref.Parse(text)
	if err != nil || len(strings.Fields(text)) > 3 || len(bugref.Find(text)) == 0 && text != strings.ToUpper(text) {
		return view.Destination{}
	}
	return view.Destination{Kind: "bug", Path: web.BugURL(bugs[0].Key)}
}

func (r Views) resolveTestBehindSuite(ctx context.Context, text string) (view.Destination, error) {
	names, err := r.Store.TestsBehindSuite(ctx, text)
	if len(names) != 1 {
		return view.Destination{}, err
	}
	return view.Destination{Kind: "test", Path: web.TestURL(names[0])}, nil
}

// resolveTest finds a test by a name that was cut short or copied without its labels.
func (r Views) resolveTest(ctx context.Context, text string) (view.Destination, error) {
	if !testLabel.MatchString(text) && len(strings.Fields(text)) < 4 {
		return view.Destination{}, nil
	}
	names, err := r.Store.TestsNamedLike(ctx, text)
	if len(names) > 1 && testLabel.MatchString(text) {
		return view.Destination{Kind: "test", Path: web.TestURL(text)}, nil // its page lists the candidates
	}
	if len(names) != 1 {
		return view.Destination{}, err
	}
	return view.Destination{Kind: "test", Path: web.TestURL(names[0])}, nil
}

// Suggest offers pages for a name that was not found where it was asked for.
func (r Views) Suggest(ctx context.Context, name string) ([]web.Suggestion, error) {
	var suggestions []web.Suggestion
	to, err := r.resolveName(ctx, name)
	if err != nil {
		return nil, err
	}
	if to.Kind != "" {
		suggestions = append(suggestions, web.Suggestion{Text: "Open the " + to.Kind + " " + name, URL: to.Path})
	} else if tag, ok := ci.ParseTag(name); ok {
		around, err := r.Store.PayloadsAround(ctx, tag)
		if err != nil {
			return nil, err
		}
		for _, near := range around {
			suggestions = append(suggestions, web.Suggestion{Text: "Open its neighbour " + near, URL: web.PayloadURL(near)})
		}
	}
	return suggestions, nil
}
