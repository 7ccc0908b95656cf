package cli

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/url"
	"strconv"
	"time"

	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/web/view"
)

type searchCmd struct {
	Patterns    []string `arg:"" name:"regex" sep:"none" help:"In Go's syntax, matched within a line. It ignores case unless it holds a capital."`
	Literal     bool     `short:"F" help:"Search for the text as it stands, such as a pasted line with brackets."`
	Type        string   `placeholder:"KINDS" help:"Some of junit (failures), build-log, journal, bug and issue, joined by +. All by default."`
	Name        string   `placeholder:"REGEX" help:"Only jobs whose name matches."`
	ExcludeName string   `placeholder:"REGEX" help:"No jobs whose name matches."`
	Stream      string   `help:"Only runs of this stream's payloads."`
	Window      string   `placeholder:"AGE" help:"Hours or days back from the newest run (48h, 14d), or dates (2026-07-01..2026-07-13). All history by default."`
	Context     int      `short:"C" default:"1" help:"Lines around a match, up to 15; --context=-1 prints no lines."`
	Limit       uint     `default:"20" help:"Most runs to print; 0 prints all. The shares always count all."`
	answering
}

func (*searchCmd) Help() string {
	return `It searches the text of failures and logs (uncut in recent runs), excerpts of journals, and the titles of linked bugs.`
}

func (c *searchCmd) Run(ctx context.Context, proc Process) error {
	query := url.Values{
		"search": c.Patterns, "type": {c.Type}, "name": {c.Name}, "excludeName": {c.ExcludeName},
		"stream": {c.Stream}, "window": {c.Window}, "context": {strconv.Itoa(c.Context)},
	}
	if c.Literal {
		query.Set("syntax", search.AsLiteral)
	}
	return answerWith(ctx, proc, &c.answering, func(ctx context.Context, api *client) (view.Search, error) {
		found, err := getPages(ctx, api, "/search", query, int(min(c.Limit, math.MaxInt)), func(s *view.Search) *view.List[view.SearchRun] { return &s.List })
		if found.Partial != nil {
			say(proc.Stderr, "warning: the results are partial: the search hit its %s limit, and covers the runs from %s on",
				*found.Partial, view.Value(found.SearchedFrom).Format(time.DateTime))
		}
		return found, err
	}, printSearch)
}

func printSearch(w io.Writer, found view.Search) {
	for _, bug := range found.Bugs {
		say(w, "%s (%s): %s\n", bug.Key, bug.Status, bug.Title)
	}
	for _, run := range found.Items {
		say(w, "%s/%s  %s  %s", run.Job, run.BuildID, run.Outcome, run.StartedAt.Format(time.DateTime))
		for _, match := range run.Matches {
			printSearchMatch(w, match)
		}
		say(w, "")
	}
	if more := found.MatchingRuns - len(found.Items); more > 0 {
		say(w, "And %s; --limit=0 prints all.\n", phrase.Count(more, "older run"))
	}
	for _, job := range found.Jobs {
		say(w, "%5d of %-5d %s (%d searched whole)", job.MatchingRuns, job.Runs, job.Job, job.SearchedWhole)
	}
	share := func(part, whole int, noun string) string {
		if whole == 0 {
			return "0 of " + phrase.Count(whole, noun)
		}
		return fmt.Sprintf("%d of %s (%s)", part, phrase.Count(whole, noun), phrase.Percent(float64(part)/float64(whole)))
	}
	say(w, "Matches in %s and %s, in %s.",
		share(found.MatchingRuns, found.Runs, "run"), share(found.MatchingFailed, found.Failed, "failed run"), found.Window.Label)
	say(w, "%d of the runs were searched whole, and %d in their excerpts.", found.SearchedWhole, found.Runs-found.SearchedWhole)
}

func printSearchMatch(w io.Writer, match view.SearchMatch) {
	if match.Role == nil {
		say(w, "  %s", match.Artifact)
	} else {
		say(w, "  %s (%s, signature %s)", match.Artifact, *match.Role, view.Value(match.Signature))
	}
	for i, block := range match.Blocks {
		if i > 0 {
			say(w, "    --")
		}
		for _, line := range block {
			if len(line.Spans) > 0 {
				say(w, "  > %s", line.Text)
			} else {
				say(w, "    %s", line.Text)
			}
		}
	}
	if match.Omitted() > 0 {
		say(w, "    (%s not shown)", phrase.Count(match.Omitted(), "matching line"))
	}
}
