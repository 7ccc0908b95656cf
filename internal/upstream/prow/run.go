package prow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	// lostAfter is Prow's limit on a running pod.
	lostAfter = 48 * time.Hour
	// settlesAfter covers the hour of grace in which an aborted pod may still upload, and the upload.
	settlesAfter = 90 * time.Minute

	releaseKey = "release.openshift.io/"
)

// ReadRun reads what a run's metadata says at the time now. A file that is
// damaged becomes one of the run's Gaps. A run without any file is ci.ErrNotFound.
func ReadRun(ctx context.Context, at ci.Location, files ci.Artifacts, now time.Time) (ci.Run, error) {
	reader := &metadataReader{files: files}
	// In this order, a run that ends between two reads is not taken for lost.
	prowJob := readJSON[prowJobFile](ctx, reader, "prowjob.json")
	started := readJSON[startedFile](ctx, reader, "started.json")
	finished := readJSON[finishedFile](ctx, reader, "finished.json")
	if !prowJob.exists && !started.exists && !finished.exists && len(reader.list(ctx, "", "**")) == 0 && reader.err == nil {
		return ci.Run{}, ci.Errorf(ci.ErrNotFound, "run %s not found in bucket %s; its files may have expired", at.RunKey, at.Bucket)
	}

	job := &prowJob.value
	issued, _ := BuildTime(at.BuildID)
	_, labelled := job.Metadata.Labels[releaseKey+"aggregator"]
	run := ci.Run{
		Location:   at,
		Aggregator: labelled || IsAggregator(at.Job),
		Target:     plain(job.container().target()),
		Cluster:    plain(job.Spec.Cluster),
		StartedAt:  cmp.Or(started.value.Timestamp.time(), job.Status.StartTime.time(), issued, finished.value.Timestamp.time()),
		Pulls:      pullsOf(at, job, started.value),
	}
	run.Kind = kindOf(at, job, len(run.Pulls) > 0)
	conclude(&run, job, finished, now)
	if run.Kind == ci.Periodic || run.Kind == ci.Postsubmit {
		run.Payload, run.FromPayload = findPayloads(ctx, reader, run, job)
	}
	if reader.err != nil {
		return ci.Run{}, fmt.Errorf("read run %s: %w", at.RunKey, reader.err)
	}
	run.Gaps = reader.gaps
	return run, nil
}

// AwaitsLog reports whether a run has just ended and lacks its build log, which may be seen after its finished.json.
func AwaitsLog(run ci.Run, gaps []ci.Gap, now time.Time) bool {
	lacksLog := slices.ContainsFunc(gaps, func(g ci.Gap) bool { return g.Artifact == "build-log.txt" && g.Kind == ci.NotGathered })
	return lacksLog && run.Bucket != "" && now.Sub(run.FinishedAt).Abs() < settlesAfter
}

// outcomeOf reads a state or result in either case. It is empty for one that is no end.
func outcomeOf(word string) ci.Outcome {
	switch outcome := ci.Outcome(strings.ToLower(word)); outcome {
	case ci.Success, ci.Failed, ci.Aborted, ci.Errored:
		return outcome
	}
	return ""
}

// conclude sets how and when the run ended, and whether that is final.
func conclude(run *ci.Run, job *prowJobFile, finished document[finishedFile], now time.Time) {
	state, result := outcomeOf(job.Status.State), outcomeOf(finished.value.Result)
	if passed := finished.value.Passed; result == "" && passed != nil {
		switch {
		case *passed:
			result = ci.Success
		case state == ci.Aborted || state == ci.Errored:
			result = state
		default:
			result = ci.Failed
		}
	}
	if finished.exists {
		result = cmp.Or(result, state)
	}
	ended := cmp.Or(finished.value.Timestamp.time(), job.Status.CompletionTime.time())
	if run.StartedAt.IsZero() {
		run.StartedAt = cmp.Or(ended, now)
	}
	expired := now.Sub(run.StartedAt) >= lostAfter
	quiet := expired
	if !ended.IsZero() {
		quiet = now.Sub(ended) >= settlesAfter
	}

	switch {
	case result != "":
		run.Outcome, run.FinishedAt = result, cmp.Or(ended, run.StartedAt)
		run.Settled = quiet || (finished.parsed && !finished.value.byCrier())
	case state != "" || finished.exists:
		run.Outcome, run.Settled = ci.Lost, quiet
	case expired:
		run.Outcome, run.Settled = ci.Lost, true
	default:
		run.Outcome = ci.Running
	}
	if description := job.Status.Description; state != "" && description != "Job succeeded." && description != "Job failed." {
		run.Description = plain(description)
	}
}

// payloadTestName is ORG-REPO-PR-VARIANT-TEST, or one of the two forms that name no pull request.
var payloadTestName = regexp.MustCompile(`^(no-included-prs-|aggregator-periodic-|[\w.-]+?-\d+-(ci|nightly)-\d+\.\d+-)`)

func kindOf(at ci.Location, job *prowJobFile, hasPulls bool) ci.RunKind {
	labelled := func(key string) bool { _, ok := job.Metadata.Labels[key]; return ok }
	named := func(prefix string) bool { return strings.HasPrefix(at.Job, prefix) }
	switch kind := ci.RunKind(job.Spec.Type); {
	case named("rehearse-") || labelled("ci.openshift.io/rehearse"):
		return ci.Rehearsal
	case kind == ci.Batch || strings.HasPrefix(at.Path, "pr-logs/pull/batch/"):
		return ci.Batch
	case kind == ci.Presubmit || strings.HasPrefix(at.Path, "pr-logs/") || (kind == "" && named("pull-")):
		return ci.Presubmit
	case hasPulls, job.Metadata.Annotations["releaseJobName"] != "",
		labelled("pullrequestpayloadqualificationruns.ci.openshift.io"), labelled(releaseKey + "aggregation-id"),
		!named("periodic-") && !named("release-") && !named("branch-") && payloadTestName.MatchString(at.Job):
		return ci.PayloadTest
	case kind == ci.Postsubmit || (kind == "" && named("branch-")):
		return ci.Postsubmit
	}
	return ci.Periodic
}

var (
	repoName = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)
	pullPath = regexp.MustCompile(`^pr-logs/pull/(?:([^/_]+)_([^/]+)/)?(\d+)/`)
)

// pullsOf takes the unmerged pull requests from the first place that names any.
func pullsOf(at ci.Location, job *prowJobFile, started startedFile) (pulls []ci.Pull) {
	add := func(repo string, number int, title string) {
		url := fmt.Sprintf("https://github.com/%s/pull/%d", repo, number)
		if number > 0 && repoName.MatchString(repo) && !slices.ContainsFunc(pulls, func(p ci.Pull) bool { return p.URL == url }) {
			pulls = append(pulls, ci.Pull{Repo: repo, Number: number, URL: url, Title: plain(title)})
		}
	}
	for _, ref := range append([]refs{job.Spec.Refs}, job.Spec.ExtraRefs...) {
		for _, pull := range ref.Pulls {
			add(ref.Org+"/"+ref.Repo, pull.Number, pull.Title)
		}
	}
	if len(pulls) > 0 {
		return pulls
	}
	for _, repo := range slices.Sorted(maps.Keys(started.Repos)) {
		for _, ref := range strings.Split(started.Repos[repo], ",")[1:] {
			digits, _, _ := strings.Cut(ref, ":")
			number, _ := strconv.Atoi(digits) // zero is left out
			add(repo, number, "")
		}
	}
	if m := pullPath.FindStringSubmatch(at.Path); m != nil && len(pulls) == 0 {
		number, _ := strconv.Atoi(m[3])
		add(cmp.Or(m[1], "openshift")+"/"+cmp.Or(m[2], "origin"), number, "") // the default repository has no folder
	}
	return pulls
}
