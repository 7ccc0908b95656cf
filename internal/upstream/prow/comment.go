package prow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	mostCommentJobs = 5  // that one /payload-job takes
	aggregatedRuns  = 10 // as the release controller starts for an aggregator
)

// TestComment returns the comment that runs periodic jobs on a pull request of a repository, or "" if none can be run.
// It runs the jobs that always fail once each. Without such a job, it aggregates the first of those that fail at times.
func TestComment(repo string, always, atTimes []string) string {
	runnable := func(jobs []string) []string {
		jobs = slices.DeleteFunc(slices.Clone(jobs), func(job string) bool { return !validJob(job) || IsAggregator(job) })
		return jobs[:min(len(jobs), mostCommentJobs)]
	}
	always, atTimes = runnable(always), runnable(atTimes)
	switch {
	case len(always)+len(atTimes) == 0:
		return ""
	case repo == ci.StepRepo: // no payload is built from it
		return "/pj-rehearse " + strings.Join(runnable(slices.Concat(always, atTimes)), " ")
	case len(always) > 0:
		return "/payload-job " + strings.Join(always, " ")
	}
	return fmt.Sprintf("/payload-aggregate %s %d", atTimes[0], aggregatedRuns)
}

// IsPayloadAgent reports whether a job result is that of the agent which writes its own report on a payload.
func IsPayloadAgent(result string) bool { return strings.Contains(result, "payload-agent") }
