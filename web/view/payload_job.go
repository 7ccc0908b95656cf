package view

import (
	"fmt"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// FailedJob is a blocking job that failed a payload.
type FailedJob struct {
	JobResult
	Job          *string           `json:"job" doc:"Its name in Prow; null if the release controller names no run"`
	Aggregator   bool              `json:"aggregator"`
	Member       *string           `json:"member" doc:"The job whose runs an aggregator judged"`
	Cause        *RelatedSignature `json:"cause" doc:"Null if nothing stored says why it failed"`
	Phase        *ci.Phase         `json:"phase" doc:"In which its cause strikes"`
	Streak       int               `json:"streak" doc:"The payloads in a row that it failed, this one included"`
	StreakOpen   bool              `json:"streak_open" doc:"No earlier pass is stored, so the streak may be longer"`
	Since        string            `json:"since" doc:"The first payload of the streak"`
	History      []PastResult      `json:"history" doc:"Its last ten results, newest first"`
	Intermittent bool              `json:"intermittent" doc:"It has also passed since its cause came in"`
}

// AttemptWords counts the attempts, and those of them that are not stored.
func (j FailedJob) AttemptWords() string {
	words := phrase.Count(len(j.Attempts), "attempt")
	if unread := slices.DeleteFunc(slices.Clone(j.Attempts), func(a Attempt) bool { return a.Run != nil }); len(unread) > 0 {
		words += fmt.Sprintf(", %d not stored", len(unread))
	}
	return words
}

// StreakWords says for how long the job has failed.
func (j FailedJob) StreakWords() string {
	switch {
	case j.Streak == 1 && j.StreakOpen:
		return "no earlier result"
	case j.Streak == 1:
		return "passed the payload before"
	case j.StreakOpen:
		return fmt.Sprintf("failed %d or more in a row", j.Streak)
	}
	return fmt.Sprintf("failed %d in a row", j.Streak)
}

// PastResult is how a job ended on one payload.
type PastResult struct {
	Payload string `json:"payload"`
	Failed  bool   `json:"failed"`
}

// Drought is the time before a payload in which its stream built nothing that it accepted.
type Drought struct {
	LastAccepted *string `json:"last_accepted" doc:"Null if it is not known; the hours are then a lower bound"`
	Hours        int     `json:"hours" doc:"Until now for a stream's current payload, and otherwise until the payload's last run started"`
}

// Words gives the drought's length.
func (d Drought) Words() string {
	words := phrase.Count(d.Hours, "hour") + " since the last accepted payload"
	if d.LastAccepted == nil {
		return "At least " + words
	}
	return words
}

// Sentence is Words with that payload.
func (d Drought) Sentence() string {
	if d.LastAccepted == nil {
		return d.Words() + "."
	}
	return d.Words() + ", " + *d.LastAccepted + "."
}

// CountResults counts the blocking or the informing jobs that are in a state, and all of them.
func (p PayloadPage) CountResults(blocking bool, state ci.ResultState) (n, of int) {
	for _, r := range p.Results {
		if r.Blocking != blocking {
			continue
		}
		if of++; r.State == state {
			n++
		}
	}
	return n, of
}

// UnreadJob returns why a failed job's last attempt has no known cause, or nil if it has one.
func (p PayloadPage) UnreadJob(name string) *UnreadJob {
	if at := slices.IndexFunc(p.Unread, func(job UnreadJob) bool { return job.Name == name }); at >= 0 {
		return &p.Unread[at]
	}
	return nil
}
