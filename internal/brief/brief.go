// Package brief words the advice on a payload in at most five lines. The page,
// the API, the feed and Slack all carry this one text.
package brief

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// How much of what others wrote a line quotes, in characters, and how many bugs it names.
const (
	longestTitle   = 160
	longestSubject = 80
	longestSummary = 400
	mostBugs       = 3
)

// Bugs reads the bugs that are linked to signatures.
type Bugs interface {
	BugsOf(ctx context.Context, signatureIDs []string) (map[string][]ci.LinkedBug, error)
}

// Write returns the brief: the advice, the cause, the suspect, the bug and the link, a line each.
// Without a known cause the advice's reason takes the place of those three. An empty link is left out.
func Write(ctx context.Context, db Bugs, e advice.Evidence, a advice.Answer, link string) (string, error) {
	lines := []string{headline(e, a), phrase.Clip(a.Summary, longestSummary)}
	if lead, known := a.Lead(); known {
		bugs, err := db.BugsOf(ctx, []string{lead.Signature.ID})
		if err != nil {
			return "", err
		}
		lines = []string{lines[0], causeLine(a, lead) + advice.ExcusedJobs(e.FailedJobs(a), lead), suspectLine(a, lead), bugLine(bugs[lead.Signature.ID])}
	}
	if link != "" {
		lines = append(lines, link)
	}
	for i, line := range lines {
		// Each line begins with our own words, so nothing quoted can pose as a line or a command.
		lines[i] = strings.Join(strings.Fields(textfile.Clean(line)), " ")
	}
	return strings.Join(lines, "\n"), nil
}

// Action is the advice in a few words. It differs between two answers only if they call for different things.
func Action(a advice.Answer) string {
	blamed, _, found := a.Blamed()
	switch {
	case a.Advice == ci.Revert && found:
		return "Revert " + blamed.Suspects[0].Name()
	case a.Advice == ci.RevertNothing:
		return "Revert nothing"
	}
	return "Investigate"
}

var states = map[ci.PayloadPhase]string{
	ci.Pending: "is being built", ci.Ready: "is under test", ci.Accepted: "was accepted", ci.Rejected: "was rejected",
	ci.NeverBuilt: "could not be built", ci.UnknownPhase: "is listed by no release controller",
}

func headline(e advice.Evidence, a advice.Answer) string {
	line := e.Payload.Tag + " " + states[e.Payload.Phase]
	if failed := e.FailedJobs(a); len(failed) > 0 && e.Payload.Phase != ci.UnknownPhase {
		line += ": " + phrase.Count(len(failed), "blocking job") + " failed"
		if unexplained := len(slices.DeleteFunc(failed, func(j advice.FailedJob) bool { return j.Cause != nil })); unexplained > 0 {
			line += fmt.Sprintf(", %d with no known cause", unexplained)
		}
	}
	line += ". " + Action(a)
	if a.ForceAccept {
		line += "; it can be force-accepted"
	}
	return line + "."
}

func causeLine(a advice.Answer, lead advice.Cause) string {
	where := phrase.Count(len(lead.Blocked), "job")
	if len(lead.Blocked) == 1 {
		where = phrase.Clip(lead.Blocked[0], longestSubject)
	}
	_, open := a.Blocking()
	return fmt.Sprintf("Cause: %s, in %s, %s.%s", phrase.Quote(lead.Signature.Title, longestTitle), where, lead.StandingWords(), advice.OtherOpen(open))
}

// suspectLine answers for the leading cause first, so that nobody takes another cause's suspect for its own.
func suspectLine(a advice.Answer, lead advice.Cause) string {
	blamed, convicts, found := a.Blamed()
	if !found {
		return "No suspect: " + whyNone(lead) + "." + a.ConclusionRemark()
	}
	s := blamed.Suspects[0]
	line := "Suspect: "
	if blamed.Signature.ID != lead.Signature.ID {
		line = "No suspect for it: " + whyNone(lead)
		if len(lead.Suspects) > 0 && lead.Suspects[0].StandsOut() {
			line = "Suspect: " + lead.Suspects[0].Name() + ", " + likelihood(lead.Suspects[0])
		}
		line += ". For " + blamed.Name() + ": "
	}
	line += s.Name() + " " + phrase.Quote(s.Subject, longestSubject)
	if s.Author != "" {
		line += " by " + s.Author
	}
	line += ", " + likelihood(s) + "."
	switch {
	case s.OpenRevert != "":
		return line + " A revert is open: " + s.OpenRevert
	case a.Advice == ci.Revert:
	case s.ConfirmedBy != "" && !convicts:
		line += " It is no pull request that could be reverted."
	case convicts:
		line += " A revert or a fix has merged since."
	default:
		line += " The evidence is too weak for a revert."
	}
	return line + a.ConclusionRemark()
}

func likelihood(s ci.Suspect) string {
	if s.ConfirmedBy != "" {
		return "confirmed by " + s.ConfirmedBy
	}
	return phrase.Probability(s.Probability) + " likely"
}

func whyNone(lead advice.Cause) string {
	switch {
	case lead.FixedIn != "":
		return "nothing is left to revert"
	case !lead.Open():
		return "it is not put down to a change in this payload"
	case len(lead.Ranges) == 0:
		return "its failures are too scattered to tell where it came in"
	case lead.Ranges[0].LastGood == "":
		return "no good payload is known, and no change stands out"
	case len(lead.Suspects) == 0:
		return "no stored changelog lists a change after " + lead.Ranges[0].LastGood + " that could be behind it"
	}
	return "no change after " + lead.Ranges[0].LastGood + " stands out"
}

func bugLine(bugs []ci.LinkedBug) string {
	var names []string
	for _, bug := range bugs {
		name := bug.End().Key
		if status := bug.End().Status; status != "" {
			name += " (" + phrase.Clip(status, longestSubject) + ")"
		}
		if !slices.Contains(names, name) && len(names) < mostBugs {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return "No bug is linked."
	}
	return "Bug: " + strings.Join(names, ", ") + "."
}
