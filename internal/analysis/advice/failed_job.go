package advice

import (
	"fmt"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// FailedJob is a blocking job that failed the payload.
type FailedJob struct {
	ci.JobResult
	// History is how the job ended on this payload and the earlier ones, newest first.
	// A payload on which it has no final result is left out.
	History []PastResult
	// Streak is how many of History failed in a row, which is at least one.
	Streak int
	// Cause is nil if nothing stored says why it failed.
	Cause *Cause
	// Phase is the one in which its own run showed the cause. One cause can strike jobs in different phases.
	Phase ci.Phase
	// Member is the job whose runs an aggregator judged. It is empty for another job, and if no member is known.
	Member string
	// Intermittent says that the job has also passed since its cause came in, so that one pass proves no fix.
	Intermittent bool
}

// PastResult is how a job ended on one payload.
type PastResult struct {
	Payload string
	Failed  bool
}

// FailedJobs returns the blocking jobs that stand against the payload, with the causes that the answer gives them.
func (e Evidence) FailedJobs(a Answer) (jobs []FailedJob) {
	for _, result := range failedBlocking(e.Payload, e.Runs) {
		job := FailedJob{JobResult: result, History: e.pastResults(result), Cause: e.causeOf(a, result), Member: e.memberOf(result)}
		if job.Streak = slices.IndexFunc(job.History, func(r PastResult) bool { return !r.Failed }); job.Streak < 0 {
			job.Streak = len(job.History)
		}
		if job.Cause != nil {
			job.Phase, job.Intermittent = job.Cause.phaseIn(result), e.passedDuring(result, *job.Cause)
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// pastResults goes by the stored runs of a payload that no release controller has listed.
func (e Evidence) pastResults(result ci.JobResult) []PastResult {
	history := []PastResult{{Payload: e.Payload.Tag, Failed: true}}
	ended := func(n Neighbour, outcome ci.Outcome) bool {
		return n.Phase == ci.UnknownPhase && slices.ContainsFunc(n.Runs, func(run Run) bool { return isOf(result, run) && run.Outcome == outcome })
	}
	for _, n := range slices.Backward(e.earlier()) {
		if at := slices.IndexFunc(n.Results, func(r ci.JobResult) bool { return r.Name == result.Name && r.State != ci.ResultPending }); at >= 0 {
			history = append(history, PastResult{Payload: n.Tag, Failed: n.Results[at].State == ci.ResultFailed})
		} else if passed := ended(n, ci.Success); passed || ended(n, ci.Failed) {
			history = append(history, PastResult{Payload: n.Tag, Failed: !passed})
		}
	}
	return history
}

// earlier returns the payloads before this one, oldest first.
func (e Evidence) earlier() []Neighbour {
	return e.Stream[:max(slices.IndexFunc(e.Stream, func(n Neighbour) bool { return n.Tag == e.Payload.Tag }), 0)]
}

// causeOf returns the leading cause of the run that decided a result, or else the weightiest cause that failed its job.
func (e Evidence) causeOf(a Answer, result ci.JobResult) (found *Cause) {
	own, read := runsOf(result, e.Runs)
	for i, c := range a.Causes {
		leads := read && own[0].Cause == c.Signature.ID
		if slices.Contains(c.Blocked, result.Name) && (found == nil || leads) {
			found = &a.Causes[i]
		}
	}
	return found
}

// phaseIn returns the phase in which a result's job showed the cause, or else the earliest in which any job did.
func (c Cause) phaseIn(result ci.JobResult) ci.Phase {
	for _, run := range c.Runs {
		at := slices.IndexFunc(run.Failures, func(f Failure) bool { return f.Signature.ID == c.Signature.ID })
		if at >= 0 && isOf(result, run) {
			return run.Failures[at].Phase
		}
	}
	return c.Sighted.Phase
}

// memberOf names only a job that the aggregator's own log names, since a command is built on it.
func (e Evidence) memberOf(result ci.JobResult) string {
	for _, run := range e.Runs {
		if isOf(result, run) && len(run.Members) > 0 {
			return run.Members[0].Job
		}
	}
	return ""
}

// passedDuring reports whether a run of a result's job passed on a payload, up to this one, that surely held the cause.
func (e Evidence) passedDuring(result ci.JobResult, c Cause) bool {
	passed := func(run Run) bool { return isOf(result, run) && run.Outcome == ci.Success }
	held := func(n Neighbour) bool {
		return len(c.Ranges) > 0 && c.Ranges[0].Stream == e.Payload.Stream && ci.TagOrder(n.Tag) >= ci.TagOrder(c.Ranges[0].FirstBad)
	}
	return slices.ContainsFunc(e.Runs, passed) ||
		slices.ContainsFunc(e.earlier(), func(n Neighbour) bool { return held(n) && slices.ContainsFunc(n.Runs, passed) })
}

// ExcusedJobs is a sentence, with a space before it, on the failed jobs that neither the leading cause nor an open one accounts for.
func ExcusedJobs(failed []FailedJob, lead Cause) string {
	var excuses []string
	for _, job := range failed {
		if job.Cause != nil && !job.Cause.Open() && !slices.Contains(lead.Blocked, job.Name) {
			excuses = append(excuses, job.Cause.Excuse())
		}
	}
	if len(excuses) == 0 {
		return ""
	}
	jobs, excuse := phrase.Count(len(excuses), "other job"), excuses[0]
	if len(slices.Compact(excuses)) > 1 {
		excuse = "calls for no revert"
	}
	return fmt.Sprintf(" In %s the cause %s.", jobs, excuse)
}
