package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// LongestTesting is how long a payload's jobs can take, with their retries.
const LongestTesting = 48 * time.Hour

func (e Evidence) decide(a Answer) (ci.Advice, string) {
	blocking, open := a.Blocking()
	open = append(open, a.confirmedUnread()...)
	var advice ci.Advice
	var summary string
	switch {
	case len(open) > 0:
		advice, summary = e.blame(open, a.Suspects)
		lead, _ := a.Lead()
		summary += ExcusedJobs(e.FailedJobs(a), lead)
	case len(a.Unread)+a.Omitted > 0 && e.wholeOutage():
		return ci.RevertNothing, "Revert nothing: an outage failed the payload." + e.remark()
	case len(a.Unread) > 0:
		return ci.Investigate, fmt.Sprintf("Investigate %s.%s%s", jobNames(a.Unread), a.unreadRemark(), e.remark())
	case a.Omitted > 0:
		return ci.Investigate, fmt.Sprintf("Investigate a mass failure: it has %s than could be weighed.", phrase.Count(a.Omitted, "more cause"))
	case len(blocking) > 0:
		advice, summary = ci.RevertNothing, "Revert nothing: "+excuses(blocking)+"."
	default:
		return e.withoutFailures()
	}
	return advice, summary + a.unreadRemark() + e.remark()
}

// unreadRemark names the unread jobs. It sets apart those that are shown with a cause all the same:
// a job whose other runs have one, and an aggregator that says only that too few of its members ran.
func (a Answer) unreadRemark() (remark string) {
	var wholly, partly, aggregators []ci.JobResult
	for _, result := range a.Unread {
		switch {
		case a.OtherRunsExplained(result):
			partly = append(partly, result)
		case slices.ContainsFunc(a.Causes, func(c Cause) bool { return slices.Contains(c.Blocked, result.Name) }):
			aggregators = append(aggregators, result)
		default:
			wholly = append(wholly, result)
		}
	}
	if len(wholly) > 0 {
		remark = fmt.Sprintf(" Nothing stored says why %s failed.", jobNames(wholly))
	}
	if len(aggregators) > 0 {
		remark += fmt.Sprintf(" The failed runs that %s judged are not stored.", jobNames(aggregators))
	}
	if len(partly) > 0 {
		remark += fmt.Sprintf(" The last attempt of %s is unexplained; the causes listed are those of earlier attempts.", jobNames(partly))
	}
	return remark
}

// OtherRunsExplained reports whether a cause is known for a run of a result's job, other than the run that decided it.
func (a Answer) OtherRunsExplained(result ci.JobResult) bool {
	other := func(run Run) bool { return isOf(result, run) && run.BuildID != result.Attempts[0].BuildID }
	return slices.ContainsFunc(a.Causes, func(c Cause) bool { return slices.ContainsFunc(c.Runs, other) })
}

// blame advises on the causes that a change may be behind.
func (e Evidence) blame(open []Cause, suspects []ci.Suspect) (ci.Advice, string) {
	if at := convicted(open, suspects); at >= 0 {
		c, s := open[at], open[at].Suspects[0]
		if tag := e.later(func(later ci.Change) bool { return suspect.Reverts(later, s.Change) }); tag != "" {
			return ci.Investigate, fmt.Sprintf("Investigate whether %s still shows %s: it already reverts the first suspect, %s.", tag, c.Name(), s.Name())
		}
		if e.Records[c.Signature.ID].FixMerged {
			return ci.Investigate, fmt.Sprintf("Investigate before reverting %s: a fix for %s has merged, and is not in this payload.", s.Name(), c.Name())
		}
		return ci.Revert, fmt.Sprintf("Revert %s: %s %s, which %s.%s",
			s.Name(), charge(s), c.Name(), c.describe(), OtherOpen(open))
	}
	return ci.Investigate, fmt.Sprintf("Investigate %s, which %s. %s%s", open[0].Name(), open[0].describe(), startWith(open), OtherOpen(open))
}

// startWith names the change to look at first, if one is likely enough.
func startWith(open []Cause) string {
	const none = "No change stands out for it."
	best := likeliest(open)
	if best < 0 {
		return none
	}
	s := open[best].Suspects[0]
	but := "the evidence is too weak for a revert"
	if s.ConfirmedBy != "" {
		but = "it is no pull request that could be reverted"
	}
	if best == 0 {
		return fmt.Sprintf("Start with %s: %s this, but %s.", s.Name(), charge(s), but)
	}
	other := fmt.Sprintf("Start with %s: %s %s, but %s.", s.Name(), charge(s), open[best].Name(), but)
	if open[0].namedSuspect() == "" {
		return none + " " + other
	}
	return other
}

// convicts reports whether the evidence against a cause's first suspect carries a revert.
func (c Cause) convicts() bool {
	if c.confirmed() {
		return c.Suspects[0].Kind == ci.PullRequest
	}
	if len(c.Suspects) == 0 || c.external || c.Standing == Unclear {
		return false
	}
	lasted := c.established && c.payloads > 1
	return suspect.Convicts(c.Suspects[0], lasted || len(c.Blocked) >= widespread && c.addedByFirstSuspect())
}

// addedByFirstSuspect reports whether that suspect's diff adds a long name or phrase of the error itself, and
// not only of what was printed around it. Like a rise that lasts, that tells a change from an outage that came with it.
func (c Cause) addedByFirstSuspect() bool {
	const tellingLength = 16
	return slices.ContainsFunc(c.Suspects[0].Quotes, func(q ci.Quote) bool {
		return strings.HasPrefix(q.Text, "+") && len(q.Shared) >= tellingLength && strings.Contains(c.Signature.Title, q.Shared)
	})
}

// withoutFailures advises on a payload that no blocking job is known to have failed.
func (e Evidence) withoutFailures() (ci.Advice, string) {
	switch e.Payload.Phase {
	case ci.Accepted:
		return ci.RevertNothing, "Revert nothing: the payload was accepted, and no blocking job failed."
	case ci.Pending:
		return ci.RevertNothing, "Revert nothing yet: the payload is still being built."
	case ci.Ready:
		if e.resultsOverdue() {
			return ci.Investigate, "Investigate elsewhere: the payload was still being tested when the release controller last listed it, and its final results are not known."
		}
		return ci.RevertNothing, "Revert nothing yet: no blocking job has failed so far." + e.remark()
	case ci.Rejected:
		return ci.Investigate, "Investigate on the release controller: the payload was rejected, though it lists no failed blocking job. Somebody may have rejected it by hand."
	case ci.NeverBuilt:
		return ci.Investigate, "Investigate on the release controller: the payload could not be built, so no job tested it."
	}
	if !slices.ContainsFunc(e.Runs, func(r Run) bool { return r.Outcome == ci.Success }) {
		return ci.Investigate, "Investigate elsewhere: no release controller listed this payload when flaketrail asked, and no finished run of it is stored."
	}
	return ci.RevertNothing, "Revert nothing: none of its stored runs failed. No release controller listed it when flaketrail asked, so its job results are not known."
}

// resultsOverdue reports whether the stream has moved on so far that a Ready payload's jobs must have ended.
func (e Evidence) resultsOverdue() bool {
	self := ci.TagOf(e.Payload.Tag)
	newest := ci.TagOf(e.Stream[len(e.Stream)-1].Tag)
	return newest.BuiltAt.Sub(self.BuiltAt) > LongestTesting
}

// remark is what a payload's phase adds to any advice.
func (e Evidence) remark() string {
	running, failed := 0, 0
	for _, r := range e.Payload.Results {
		switch {
		case !r.Blocking:
		case failedWhilePending(r, e.Runs):
			failed++
		case r.State == ci.ResultPending:
			running++
		}
	}
	switch {
	case e.Payload.Phase == ci.UnknownPhase:
		return " No release controller listed this payload when flaketrail asked, so every job that failed is taken as blocking."
	case e.Payload.Phase == ci.Accepted:
		return " The payload was accepted all the same."
	case failed > 0:
		return fmt.Sprintf(" The stored runs show %s failed that the release controller last listed as pending.", phrase.Count(failed, "blocking job"))
	case running > 0 && !e.resultsOverdue():
		return fmt.Sprintf(" It still waits for %s.", phrase.Count(running, "blocking job"))
	}
	return ""
}

// The words for each Standing, which the advice, the brief and the pages share. A standing that a
// change may be behind has a novelty, and any other an excuse.
var noveltyOf = map[Standing]string{
	New:        "is new",
	Ongoing:    "came with an earlier payload",
	Unclear:    "may not be new: too little is stored to tell",
	StepChange: "came with a change to CI",
}

var excuseOf = map[Standing]string{
	Flake:          "a standing flake",
	Infrastructure: "a failure of the CI system",
	Outside:        "the error of an outside service",
	Outage:         "an outage",
	SourceVersion:  "a fault of the version upgraded from",
	Rebase:         "version skew after a Kubernetes rebase, so wait for the OS image to be rebuilt",
}

// labelOf holds the labels that are not the standing's own name.
var labelOf = map[Standing]string{
	StepChange: "change to CI", Outside: "outside service", SourceVersion: "source version", Rebase: "awaits the OS image",
}

// Label is the standing in a few words, for a badge.
func (s Standing) Label() string { return cmp.Or(labelOf[s], string(s)) }

// StandingWords completes a sentence whose subject is the cause: whether it is new, or why it calls for no revert.
func (c Cause) StandingWords() string {
	switch {
	case !c.Open():
		return c.Excuse()
	case c.worsened:
		return "is not new, but may have become more frequent"
	case c.Standing == Ongoing:
		return "is not new: it " + noveltyOf[Ongoing]
	}
	return noveltyOf[c.Standing]
}

// excuses says why none of the causes calls for a revert.
func excuses(causes []Cause) string {
	var parts []string
	for _, c := range causes[:min(len(causes), 2)] {
		parts = append(parts, c.Name()+" "+c.Excuse())
	}
	if len(causes) > len(parts) {
		parts = append(parts, "no other cause calls for a revert either")
	}
	return strings.Join(parts, "; ")
}

// Name is the cause as a sentence names it: its quoted title, or its job if nothing says why that failed.
func (c Cause) Name() string {
	if c.Signature.Title == "" {
		return "the failure of " + strings.Join(c.Blocked, ", ")
	}
	return phrase.Quote(c.Signature.Title, 120)
}

func (c Cause) describe() string {
	failed := "failed " + phrase.Count(len(c.Blocked), "blocking job")
	if novelty := noveltyOf[c.Standing]; novelty != "" && c.Standing != Unclear {
		return novelty + " and " + failed
	}
	return failed
}

// OtherOpen is a sentence, with a space before it, that counts the distinct open causes beyond the first. It may be empty.
func OtherOpen(open []Cause) string {
	distinct := len(slices.DeleteFunc(slices.Clone(open), func(c Cause) bool { return c.Beside != "" }))
	switch distinct {
	case 0, 1:
		return ""
	case 2:
		return " One other cause is open."
	}
	return fmt.Sprintf(" %d other causes are open.", distinct-1)
}

func jobNames(results []ci.JobResult) string {
	var names []string
	for _, r := range results {
		names = append(names, r.Name)
	}
	return phrase.List(names, 3)
}
