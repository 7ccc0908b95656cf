package cli

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/web/view"
)

type bugCmd struct {
	Link   bugLinkCmd   `cmd:"" help:"Look a bug up, and link it to a signature." example:"bug link 3f9c1a7be204 OCPBUGS-123"`
	Unlink bugUnlinkCmd `cmd:"" help:"Remove a link." example:"bug unlink 3f9c1a7be204 OCPBUGS-123"`
	Fix    bugFixCmd    `cmd:"" help:"Name the pull request or the payload that holds a signature's fix." example:"bug fix 3f9c1a7be204 openshift/machine-config-operator#1234"`
	Status bugStatusCmd `cmd:"" help:"Show a signature's bugs, how its fix stands, and bugs to consider." example:"bug status 3f9c1a7be204 --search"`
	Draft  bugDraftCmd  `cmd:"" help:"Print a bug to file about a signature." example:"bug draft 3f9c1a7be204"`
	List   bugListCmd   `cmd:"" help:"List the linked bugs, by runs lost." example:"bug list --window 7d"`
	Triage bugTriageCmd `cmd:"" help:"List the day's work, by runs lost." example:"bug triage --stream 4.22.0-0.nightly"`
}

type signatureArg struct {
	Signature string `arg:"" help:"A signature's id."`
}

func (a signatureArg) path(rest string) string {
	return "/signatures/" + url.PathEscape(a.Signature) + rest
}

type bugLinkCmd struct {
	signatureArg
	Bug []string `arg:"" help:"Any spelling of a bug: OCPBUGS-123, BZ 1706632, org/repo#12, a URL or a pull request's title."`
	answering
}

func (c *bugLinkCmd) Run(ctx context.Context, proc Process) error {
	// Words that the shell split are one spelling; several whole bugs are a list.
	ref := strings.Join(c.Bug, " ")
	if _, err := bugref.Parse(c.Bug[len(c.Bug)-1]); err == nil {
		ref = strings.Join(c.Bug, ",")
	}
	return answer(ctx, proc, &c.answering, withJSON(http.MethodPost, c.path("/bugs"), view.RefBody{Ref: ref}), printChange)
}

type bugUnlinkCmd struct {
	signatureArg
	Bug string `arg:"" help:"Any spelling of the bug."`
	answering
}

func (c *bugUnlinkCmd) Run(ctx context.Context, proc Process) error {
	return answer(ctx, proc, &c.answering, request{method: http.MethodDelete, path: c.path("/bugs/" + url.PathEscape(c.Bug))}, printChange)
}

type bugFixCmd struct {
	signatureArg
	Fix      string `arg:"" help:"A pull request, or the first payload of a stream that holds the fix."`
	Withdraw bool   `help:"Take back a fix that was named."`
	answering
}

func (c *bugFixCmd) Run(ctx context.Context, proc Process) error {
	change := withJSON(http.MethodPost, c.path("/fixes"), view.RefBody{Ref: c.Fix})
	if c.Withdraw {
		change = request{method: http.MethodDelete, path: c.path("/fixes"), query: url.Values{"ref": {c.Fix}}}
	}
	return answer(ctx, proc, &c.answering, change, printChange)
}

type bugStatusCmd struct {
	signatureArg
	Search bool `help:"Also search the trackers for bugs to consider."`
	answering
}

func (c *bugStatusCmd) Run(ctx context.Context, proc Process) error {
	return answer(ctx, proc, &c.answering, get(c.path("/bugs"), url.Values{"search": {strconv.FormatBool(c.Search)}}), printSignatureBugs)
}

type bugDraftCmd struct {
	signatureArg
	answering
}

func (*bugDraftCmd) Help() string { return "Nothing is written to a tracker." }

func (c *bugDraftCmd) Run(ctx context.Context, proc Process) error {
	return answer(ctx, proc, &c.answering, get(c.path("/draft"), nil), printDraft)
}

// bugWindow narrows the runs that are counted.
type bugWindow struct {
	Window string `default:"${list_window}" help:"Hours or days back from the newest run, dates such as 2026-07-01..2026-07-13, or all."`
	Stream string `help:"Count only this stream's runs."`
}

func (w bugWindow) query() url.Values {
	return view.Filter{Window: w.Window, Stream: w.Stream}.Values()
}

type bugListCmd struct {
	bugWindow
	answering
}

func (c *bugListCmd) Run(ctx context.Context, proc Process) error {
	return answerWith(ctx, proc, &c.answering, func(ctx context.Context, api *client) (view.BugList, error) {
		return getPages(ctx, api, "/bugs", c.query(), 0, func(b *view.BugList) *view.List[view.BugSummary] { return &b.List })
	}, printBugList)
}

type bugTriageCmd struct {
	bugWindow
	answering
}

func (c *bugTriageCmd) Run(ctx context.Context, proc Process) error {
	return answer(ctx, proc, &c.answering, get("/triage", c.query()), printTriage)
}
