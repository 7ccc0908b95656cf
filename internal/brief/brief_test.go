package brief

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/ci"
)

func cause(title string, standing advice.Standing, job string, suspects ...ci.Suspect) advice.Cause {
	return advice.Cause{
		Fault:    advice.Fault{Signature: ci.Signature{ID: title, Title: title}, Weight: 1, Blocked: []string{job}},
		Standing: standing, Ranges: []ci.Range{{LastGood: "GOOD"}}, Suspects: suspects,
	}
}

func suspected(number int, probability float64) ci.Suspect {
	return ci.Suspect{
		Change:      ci.Change{Kind: ci.PullRequest, Repo: "org/repo", Number: number, Subject: "Spin faster", URL: fmt.Sprint("pull/", number)},
		Probability: probability, Tied: true, Clues: 1,
	}
}

func TestTheSuspectLineAnswersForTheLeadingCauseFirst(t *testing.T) {
	t.Parallel()
	other := cause("it melted", advice.New, "b", suspected(7, 0.4))
	const rest = `. For “it melted”: org/repo#7 “Spin faster”, 40% likely. The evidence is too weak for a revert.`
	for want, lead := range map[string]advice.Cause{
		"No suspect for it: no change after GOOD stands out" + rest: cause("it jammed", advice.New, "a"),
		"Suspect: org/repo#8, 20% likely" + rest:                    cause("it jammed", advice.New, "a", suspected(8, 0.2)),
	} {
		lead.Suspects = append(lead.Suspects, suspected(9, 0.01))
		if got := suspectLine(advice.Answer{Advice: ci.Investigate, Causes: []advice.Cause{lead, other}}, lead); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestJobsWithAnExcuseAreAccountedFor(t *testing.T) {
	t.Parallel()
	lead := cause("it jammed", advice.Outage, "a")
	for want, standings := range map[string][]advice.Standing{
		"": {advice.New},
		"In 2 other jobs the cause is a failure of the CI system.": {advice.Infrastructure, advice.Infrastructure},
		"In 2 other jobs the cause calls for no revert.":           {advice.Infrastructure, advice.New, advice.Flake},
	} {
		failed := []advice.FailedJob{{JobResult: ci.JobResult{Name: "a"}, Cause: &lead}, {JobResult: ci.JobResult{Name: "unread"}}}
		for _, standing := range standings {
			failed = append(failed, advice.FailedJob{JobResult: ci.JobResult{Name: "b"}, Cause: new(cause("it melted", standing, "b"))})
		}
		if got := strings.TrimSpace(advice.ExcusedJobs(failed, lead)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
