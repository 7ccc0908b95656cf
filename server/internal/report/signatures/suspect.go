package signatures

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/web/view"
)

// SuspectView is a suspect as a page lists it.
func SuspectView(s ci.Suspect) view.Suspect {
	v := view.Suspect{
		URL: s.URL, Probability: s.Probability, Reasons: view.All(s.Reasons),
		Name: s.Name(), Kind: s.Kind, Subject: s.Subject, Payload: view.OrNil(s.Payload),
		StandsOut: s.StandsOut(), ConfirmedBy: view.OrNil(s.ConfirmedBy), Author: view.OrNil(s.Author), RevertURL: view.OrNil(s.OpenRevert),
		Evidence: view.Map(s.Quotes, func(q ci.Quote) view.DiffLine { return diffLine(s.URL, q) }),
	}
	if s.RevertSought {
		v.RevertOpen = new(s.OpenRevert != "")
	}
	return v
}

var lineChanges = map[byte]string{'+': "added", '-': "removed", ' ': "context"}

func diffLine(pull string, q ci.Quote) view.DiffLine {
	line := view.DiffLine{
		Path: q.Path, Text: q.Path, Change: "path", Failure: q.Failure, Shared: q.Shared,
		URL: fmt.Sprintf("%s/files#diff-%x", pull, sha256.Sum256([]byte(q.Path))), // GitHub's anchor of a file
	}
	if q.Text != "" {
		line.Text, line.Change = q.Text[1:], lineChanges[q.Text[0]]
	}
	return line
}

// UnreadDiffs says how many of the pull requests in some ranges were ranked without their diffs, and why.
func UnreadDiffs(ctx context.Context, analyst *analysis.Analyst, ranges []ci.Range) (view.UnreadDiffs, error) {
	count, err := analyst.UnreadDiffs(ctx, ranges)
	v := view.UnreadDiffs{Pulls: count.Pulls, Unread: count.Unread}
	if count.Unread == 0 {
		return v, err
	}
	why := count.Why
	if why == "" {
		why = "A sync reads those of open regressions, and of each stream's newest failed payloads."
	}
	v.Note = new(fmt.Sprintf("%s of %s unread, which counts neither for nor against a change. %s",
		phrase.Number(count.Unread), phrase.Count(count.Pulls, "diff"), why))
	return v, err
}
