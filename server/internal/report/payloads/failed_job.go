package payloads

import (
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// shownHistory is how many payloads a failed job's history shows. Its streak may be longer.
const shownHistory = 10

func (r Views) failedJob(d *store.PayloadDetail, job advice.FailedJob) view.FailedJob {
	v := view.FailedJob{
		JobResult: r.jobResult(d, job.JobResult), Member: view.OrNil(job.Member), Intermittent: job.Intermittent,
		Streak: job.Streak, Since: job.History[job.Streak-1].Payload, StreakOpen: job.Streak == len(job.History),
		History: view.Map(job.History[:min(len(job.History), shownHistory)], func(past advice.PastResult) view.PastResult { return view.PastResult(past) }),
	}
	if len(job.Attempts) > 0 {
		v.Job, v.Aggregator = &job.Attempts[0].Job, prow.IsAggregator(job.Attempts[0].Job)
	}
	if job.Cause != nil {
		v.Cause, v.Phase = new(signatures.RelatedSignature(job.Cause.Signature)), view.OrNil(job.Phase)
	}
	return v
}

func namedSuspect(d *store.PayloadDetail, answer advice.Answer, s advice.NamedSuspect) view.NamedSuspect {
	v := view.NamedSuspect{Suspect: signatures.SuspectView(s.Suspect), Cause: view.OrNil(s.Cause), Open: s.Open, Blocked: view.All(s.Blocked)}
	if at := slices.IndexFunc(answer.Causes, func(c advice.Cause) bool { return c.Signature.ID == s.Cause }); at >= 0 {
		v.Package = view.OrNil(suspect.NamedPackage(s.Packages, answer.Causes[at].Signature.Title, d.Records[s.Cause].Excerpt))
	}
	return v
}

// agentReport returns the run of the payload agent, whose page in Prow shows its report once it has ended.
func agentReport(results []ci.JobResult) *string {
	for _, result := range results {
		if prow.IsPayloadAgent(result.Name) && len(result.Attempts) > 0 {
			return view.OrNil(result.Attempts[0].URL)
		}
	}
	return nil
}
