package payloads

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/brief"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/together"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/internal/upstream/release"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// Payload says why a payload was rejected, and what to do about it.
func (r Views) Payload(ctx context.Context, q view.PayloadQuery) (view.PayloadPage, error) {
	if err := r.ExpandTags(ctx, "", &q.Tag); err != nil {
		return view.PayloadPage{}, err
	}
	tag, ok := ci.ParseTag(q.Tag)
	if !ok {
		return view.PayloadPage{}, ci.Errorf(ci.ErrNotFound, "%.100q is not the tag of a payload, such as 4.22.0-0.nightly-2026-03-20-053450", q.Tag)
	}
	d, err := r.Store.StoredPayload(ctx, tag.Name)
	if err == nil {
		err = r.Store.Analyst().Gather(ctx, &d.Evidence)
	}
	if err != nil {
		return view.PayloadPage{}, err
	}
	var (
		bugs   map[string][]view.Bug
		answer advice.Answer
	)
	err = together.Do(
		func() (err error) {
			bugs, err = r.faultBugs(ctx, d)
			return err
		},
		func() (err error) {
			answer, err = r.Store.Analyst().Advise(ctx, d.Evidence)
			return err
		},
	)
	if err != nil {
		return view.PayloadPage{}, err
	}
	page := view.PayloadPage{
		Tag: tag.Name, Stream: tag.Stream, Phase: d.Payload.Phase, BuiltAt: view.OrNil(tag.BuiltAt),
		Advice: answer.Advice, Summary: answer.Summary, ForceAccept: answer.ForceAccept, OmittedCauses: answer.Omitted,
		Suspects: view.Map(answer.Suspects, signatures.SuspectView),
		Unread: view.Map(answer.Unread, func(result ci.JobResult) view.UnreadJob {
			job := r.unreadJob(d, result)
			if answer.OtherRunsExplained(result) {
				job.Why += " That is its last attempt; the causes of earlier ones are listed."
			}
			return job
		}),
		Results: r.jobResults(d), Runs: view.Map(d.Summaries, base.RunSummary), Rate: ownRate(d),
		Links: view.PayloadLinks{ReleaseController: release.PageURL(d.Payload.Controller, tag.Name), Sippy: prow.SippyPayloadURL(tag.Name)},
	}
	page.Causes = view.Map(answer.Causes, func(c advice.Cause) view.PayloadCause { return payloadCause(d, c, bugs[c.Signature.ID]) })
	page.FailedJobs = view.Map(d.FailedJobs(answer), func(job advice.FailedJob) view.FailedJob { return r.failedJob(d, job) })
	page.NamedSuspects = view.Map(answer.Named(), func(s advice.NamedSuspect) view.NamedSuspect { return namedSuspect(d, answer, s) })
	addNeighbours(&page, d)
	if drought := d.Drought(); page.Phase != ci.Accepted && page.Previous != nil && drought.Length > 0 {
		page.Drought = &view.Drought{LastAccepted: view.OrNil(drought.LastAccepted), Hours: int(drought.Length.Hours())}
	}
	page.Links.AgentReport = agentReport(d.Payload.Results)
	if page.Advice == ci.Revert && len(page.NamedSuspects) > 0 {
		page.Links.Revert = new(r.BaseURL + web.RevertURL(tag.Name, ""))
	}
	err = together.Do(
		func() error { return r.addConclusions(ctx, &page, d.Evidence, answer) },
		func() (err error) {
			page.Diffs, err = signatures.UnreadDiffs(ctx, r.Store.Analyst(), answer.OpenRanges())
			return err
		},
		func() error {
			reruns, err := r.Store.Analyst().Reruns(ctx, tag.Name, answer)
			if err == nil {
				page.Reruns, err = r.rerunViews(ctx, reruns...)
			}
			return err
		},
		func() (err error) {
			page.Brief, err = brief.Write(ctx, r.Store, d.Evidence, answer, r.BaseURL+web.PayloadURL(tag.Name))
			return err
		},
	)
	if err != nil {
		return page, err
	}
	page.Text = payloadText(page)
	return page, nil
}

// faultBugs returns the bugs of the payload's faults, each with the state of its fix.
func (r Views) faultBugs(ctx context.Context, d *store.PayloadDetail) (map[string][]view.Bug, error) {
	// A fault of the version upgraded from has its fix there.
	bySource := map[string][]string{}
	for _, id := range slices.Sorted(maps.Keys(d.Records)) {
		from := storedRun(d, d.Records[id].Run).FromPayload
		bySource[from] = append(bySource[from], id)
	}
	bugs := map[string][]view.Bug{}
	for from, ids := range bySource {
		found, err := r.BugsIn(ctx, ids, d.Payload.Tag, from)
		if err != nil {
			return nil, err
		}
		maps.Copy(bugs, found)
	}
	return bugs, nil
}

func payloadCause(d *store.PayloadDetail, c advice.Cause, bugs []view.Bug) view.PayloadCause {
	record := d.Records[c.Signature.ID]
	quote := store.Quotation{Location: storedRun(d, record.Run).Location, Artifact: record.Artifact, Excerpt: record.Excerpt}
	at := c.Runs[0].StartedAt
	v := view.PayloadCause{
		SignatureID: c.Signature.ID, Title: c.Signature.Title, Excerpt: quote.Excerpt, Evidence: base.Evidence(quote),
		Standing: c.Standing, Why: c.Why, Open: c.Open(), Weight: c.Weight, Blocked: view.All(c.Blocked),
		Runs:      view.Map(c.Runs, func(run advice.Run) view.RunRef { return view.RunRef(run.RunKey) }),
		BisectURL: web.URL("/bisect", "signature", c.Signature.ID, "window", view.WindowAround(at, at, time.Time{}), "payload", d.Payload.Tag),
		Ranges:    view.Map(c.Ranges, func(rng ci.Range) view.Range { return signatures.RangeView(rng, d.Payload.Controller) }),
		FixedIn:   view.OrNil(c.FixedIn), Suspects: view.Map(c.Suspects, signatures.SuspectView), Bugs: view.All(bugs),
		Effects: view.Map(c.Effects, signatures.RelatedSignature), Beside: view.OrNil(c.Beside),
	}
	if c.Regression != nil && len(c.Regression.ConfinedTo) > 0 {
		v.ConfinedTo = &c.Regression.ConfinedTo
	}
	return v
}

func ownRate(d *store.PayloadDetail) view.Rate {
	runs, failures := 0, 0
	for _, run := range d.Summaries {
		if run.Counts && run.Payload == d.Payload.Tag {
			runs, failures = runs+1, failures+oneIf(run.Outcome == ci.Failed)
		}
	}
	return view.NewRate(failures, runs)
}

// addNeighbours gives the page the payloads on either side, and its changelog.
func addNeighbours(page *view.PayloadPage, d *store.PayloadDetail) {
	page.Changelog = view.Changelog{From: view.OrNil(d.ChangelogFrom), Changes: []view.Change{}}
	for i, n := range d.Stream {
		if n.Tag != page.Tag {
			continue
		}
		if i > 0 {
			page.Previous = &d.Stream[i-1].Tag
		}
		if i+1 < len(d.Stream) {
			page.Next = &d.Stream[i+1].Tag
		}
		page.Changelog.Changes = view.Map(n.Changes, func(c ci.Change) view.Change {
			return view.Change{
				Name: c.Name(), Kind: c.Kind, URL: view.OrNil(c.URL), Subject: c.Subject, Images: view.All(c.Images), Bugs: view.All(c.Bugs), Packages: c.Packages,
			}
		})
	}
	switch {
	case d.ChangelogFrom != "":
	case page.Phase == ci.UnknownPhase:
		page.Changelog.Missing = new("No release controller listed this payload when flaketrail asked; it was probably pruned.")
	case page.Phase == ci.NeverBuilt:
		page.Changelog.Missing = new("The payload was never built.")
	case d.ChangelogPending:
		page.Changelog.Missing = new("It is not stored yet. A sync asks for the changelogs of the streams in use, and the status page lists those that failed.")
	default:
		page.Changelog.Missing = new("The release controller listed no earlier payload to compare it with.")
	}
}

func storedRun(d *store.PayloadDetail, key ci.RunKey) *store.RunSummary {
	if at := slices.IndexFunc(d.Summaries, func(run store.RunSummary) bool { return run.RunKey == key }); at >= 0 {
		return &d.Summaries[at]
	}
	return nil
}

func (r Views) jobResults(d *store.PayloadDetail) []view.JobResult {
	results := view.Map(d.Payload.Results, func(result ci.JobResult) view.JobResult { return r.jobResult(d, result) })
	states := []ci.ResultState{ci.ResultFailed, ci.ResultPending, ci.ResultSucceeded}
	slices.SortStableFunc(results, func(a, b view.JobResult) int {
		return cmp.Or(ci.CompareBool(b.Blocking, a.Blocking), slices.Index(states, a.State)-slices.Index(states, b.State), cmp.Compare(a.Name, b.Name))
	})
	return results
}

func (r Views) jobResult(d *store.PayloadDetail, result ci.JobResult) view.JobResult {
	return view.JobResult{
		Name: result.Name, Blocking: result.Blocking, State: result.State,
		Attempts: view.Map(result.Attempts, func(a ci.Attempt) view.Attempt { return r.attempt(d, a) }),
	}
}

func (r Views) attempt(d *store.PayloadDetail, a ci.Attempt) view.Attempt {
	key := ci.RunKey{Job: a.Job, BuildID: a.BuildID}
	v := view.Attempt{RunRef: view.RunRef(key), URL: a.URL}
	reason, setAside := d.SetAside[key]
	_, sought := d.Queued[key]
	switch run := storedRun(d, key); {
	case run != nil:
		v.Run = new(base.RunSummary(*run))
	case setAside:
		v.Missing = new("could not be read: " + reason)
	case d.Queued[key]:
		v.Missing = new("it is waiting to be read")
	case !r.Follows(a.Job) && !sought:
		v.Missing = new("its job is not followed")
	default:
		v.Missing = new("not found in the bucket so far")
	}
	return v
}

func (r Views) unreadJob(d *store.PayloadDetail, result ci.JobResult) view.UnreadJob {
	job := view.UnreadJob{Name: result.Name, Why: "The release controller names no run."}
	if len(result.Attempts) == 0 {
		return job
	}
	a := r.attempt(d, result.Attempts[0])
	job.URL = view.OrNil(a.URL)
	switch {
	case a.Run == nil:
		job.Why = "The run is not stored: " + *a.Missing + "."
		if at, err := prow.ParseRunURL(a.URL); err == nil && prow.RunURL(at) != "" {
			job.Command = new("flaketrail ingest '" + prow.RunURL(at) + "'") // escaped, so it holds no quote
		}
		if _, sought := d.Queued[ci.RunKey(a.RunRef)]; !sought && !r.Follows(a.Job) {
			job.Why += " To read it, add " + a.Job + " to --jobs, or use --blocking."
		}
		return job
	case a.Run.Aggregator:
		job.Why = "This job only judges other runs, and none that failed is stored. Its own run's page lists those that its log names."
	case a.Run.Outcome == ci.Failed:
		job.Why = "The run is stored, and its artifacts show no cause. Its page lists what could not be read."
	default:
		job.Why = "The run is stored with the outcome “" + string(a.Run.Outcome) + "”, and shows no cause."
	}
	job.Run = &a.RunRef
	return job
}
